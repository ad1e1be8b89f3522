package userfile

import (
	"encoding/csv"
	"reflect"
	"strings"
	"testing"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := Record{Username: "owner", Phone: "12025550119", Groups: []string{"home staff", "family"}, Disabled: true}
	for _, file := range []string{
		"sep=;\nUser Name;Mobile;Groups;Disabled\nowner;12025550119;home staff, family;WAHR\n",
		"Staff list,,,\n,,,\n\nLOGIN, Phone (mobile), Group, Active,,\n,,,\n" +
			" owner , '12025550119, \"home staff;family\", no,,\n",
		"user\temail\tphone_number\tgroups\tstatus\nowner\t\t12025550119.0\thome staff|family\tSuspended\n",
		"user|email|tel|groups|blocked|enabled\nowner|NULL|\u202a12025550119\u202c|home staff;family|x|\n",
		`username,phone,groups,disabled` + "\n" + `owner,"=""12025550119""","[""home staff"",""family""]",1` +
			"\nusername,phone,groups,disabled\n",
	} {
		got, faults := readAll(file, Auto)
		if len(got) == 1 {
			got[0].Line = 0
		}
		if faults != nil || !reflect.DeepEqual(got, []Record{want}) {
			t.Errorf("%q gave %+v, %v", file, got, faults)
		}
	}
}

func TestCSVSaysWhatItLeftOut(t *testing.T) {
	file := "user,on leave,email,email_confirmed_at\n" +
		"owner,yes,owner@example.com,\nadmin,no,admin@example.com,2024-01-02 10:00\n"
	got, faults := readAll(file, Auto)
	want := []Record{
		{Line: 2, Username: "owner", Notes: []string{
			`not known, and ignored: "on leave"`, "the email is not verified and was left out",
		}},
		{Line: 3, Username: "admin", Email: "admin@example.com"},
	}
	if faults != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, faults)
	}
}

func TestCSVNames(t *testing.T) {
	for _, file := range []string{
		"user,Display Name\nowner,Account Owner\n", "user,Surname,First name\nowner,Owner,Account\n",
		"user,name,full name,first_name\nowner,Account Owner,other,other\n",
	} {
		if got, faults := readAll(file, Auto); faults != nil || len(got) != 1 || got[0].Name != "Account Owner" {
			t.Errorf("%q gave %+v, %v", file, got, faults)
		}
	}
}

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "owner@example.com": "owner@example.com", "it's a-b": "it's a-b",
		"+12025550119": "'+12025550119", "=1+1": "'=1+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" =1": "' =1", "'=1": "''=1", "\tx": "'\tx", "a;=1": "a;'=1", "a\n\"=1": "a\n'\"=1",
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzAnExportIsSafeAndReadsBackUnchanged(f *testing.F) {
	texts := []string{
		"owner", "=1+1", "'=1", "'", "a;@b", `="x"`, `say "a, b"`, "[a]", "NULL", "null", "'t Hooft",
		"007", "username", "invité",
	}
	for _, text := range texts {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, group string) {
		user := Record{
			Line: 2, Username: name, Name: "=Owner, The", Phone: "+12025550119", PasswordHash: argon2Hash,
			Groups: []string{group}, Admin: true,
		}
		if user.check() != nil || group == "" || strings.ContainsRune(name+group, 0) ||
			name != strings.TrimFunc(name, isBlank) || group != strings.TrimFunc(group, isBlank) {
			t.Skip("no account has such a name")
		}
		var file strings.Builder
		if err := WriteCSV(&file, func(yield func(Record, error) bool) { yield(user, nil) }); err != nil {
			t.Fatal(err)
		}
		if got, faults := readAll(file.String(), Auto); faults != nil || !reflect.DeepEqual(got, []Record{user}) {
			t.Errorf("%q came back as %+v, %v", file.String(), got, faults)
		}
		rows, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range rows[1] {
			if strings.IndexAny(cell, "=+-@\t\r") == 0 {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
	})
}
