package userfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// briefly writes what matters of each user, so that a whole file can be compared at a glance.
func briefly(users []Record) (all []string) {
	for _, u := range users {
		brief := fmt.Sprintf("%s|%s|%s|%s", u.Username, u.Name, u.Email, u.Phone)
		switch {
		case u.LeftOut:
			brief = "left out"
		case u.Disabled:
			brief += "|disabled"
		}
		all = append(all, brief)
	}
	return all
}

var vendorFiles = map[string]struct {
	file string
	want []string
}{
	"Entra's download": {
		"userPrincipalName,displayName,surname,mail,givenName,userType,accountEnabled,state,telephoneNumber," +
			"mobilePhone,directorySynced,invitationState\n" +
			"owner@example.com,The Owner,Owner,the.owner@example.com,The,Member,True,WA,+1 202 555 0100," +
			"+1 202 555 0119,,\n" +
			"former@example.com,Former,,,,Member,False,,+1 202 555 0100,,,Accepted\n",
		[]string{
			"owner@example.com|The Owner|the.owner@example.com|+1 202 555 0119", "former@example.com|Former|||disabled",
		},
	},
	"Entra's template": {
		"version:v1.0\nName [displayName] Required,User name [userPrincipalName] Required," +
			"Block sign in (Yes/No) [accountEnabled] Required\nOwner,owner@example.com,No\nFormer,x@example.com,Yes\n",
		[]string{"owner@example.com|Owner||", "x@example.com|Former|||disabled"},
	},
	"Google Workspace": {
		"First Name [Required],Last Name [Required],Email Address [Required],Password [Required]," +
			"Password Hash Function [UPLOAD ONLY],New Primary Email [UPLOAD ONLY],Status [READ ONLY],Recovery Email," +
			"Recovery Phone [MUST BE IN THE E.164 FORMAT],Work Phone,Mobile Phone,2sv Enrolled [READ ONLY]," +
			"New Status [UPLOAD ONLY]\n" +
			"The,Owner,owner@example.com,****,,,Active,home@example.com,+12025550119,+12025550100,,True,\n" +
			"A,Former,former@example.com,****,,,Suspended,,,,+12025550120,False,\n",
		[]string{"|The Owner|owner@example.com|+12025550119", "|A Former|former@example.com|+12025550120|disabled"},
	},
	"Okta's report": {
		"User,Login,Status,Activation Date,Last Password Change\n" +
			"The Owner,owner@example.com,PASSWORD_EXPIRED,2024-01-02,\nA Former,former@example.com,Deprovisioned,,\n",
		[]string{"owner@example.com|||", "former@example.com||||disabled"},
	},
	"Okta's API": {
		"id,status,statusChanged,profile.login,profile.email,profile.primaryPhone,profile.mobilePhone\n" +
			"1,LOCKED_OUT,2024-01-02,owner,owner@example.com,+12025550100,+12025550119\n",
		[]string{"owner||owner@example.com|+12025550119|disabled"},
	},
	"Supabase": {
		"id,role,email,email_confirmed_at,phone,phone_confirmed_at,email_change_confirm_status,banned_until," +
			"deleted_at,is_anonymous\n" +
			"1,authenticated,owner@example.com,2024-01-02 10:00:00.5+00,null,null,0,null,null,false\n" +
			"2,authenticated,banned@example.com,2024-01-02,null,null,0,2125-01-01 00:00:00+00,null,false\n" +
			"3,authenticated,back@example.com,2024-01-02 10:00:00+00,null,null,0,2025-01-01T00:00:00.5Z,null,false\n" +
			"4,authenticated,new@example.com,null,null,null,0,null,null,false\n" +
			"5,authenticated,c2NyYW1ibGVk,2024-01-02 10:00:00+00,null,null,0,null,2024-02-02 10:00:00+00,false\n" +
			"6,authenticated,null,null,null,null,0,null,null,true\n",
		[]string{
			"||owner@example.com|", "||banned@example.com||disabled", "||back@example.com|",
			"left out", "left out", "left out",
		},
	},
	"Auth0's CSV": {
		"user_id,email,email_verified,name,phone_number,blocked\n" +
			`"'auth0|1","'owner@example.com",true,"'The Owner","'+12025550119",` + "\n" +
			`"'auth0|2","'former@example.com",true,"''t Former","'",true` + "\n",
		[]string{"|The Owner|owner@example.com|+12025550119", "|'t Former|former@example.com||disabled"},
	},
	"Auth0's CSV with no address": {
		"name,phone_number\n" + `"'Jane Roe","'+12025550119"` + "\n't Owner,+12025550120\n",
		[]string{"|Jane Roe||+12025550119", "|'t Owner||+12025550120"},
	},
	"a spreadsheet that guards only numbers": {
		"user,name,phone_number\nowner,'t Owner,'+12025550119\n", []string{"owner|'t Owner||+12025550119"},
	},
	"an address book": {"user,Phone (work),Phone (mobile)\nowner,1,2\n", []string{"owner|||2"}},
	"a database's table": {
		"username,name,email,phone,mobile,mfa_enabled,account_expires\nnull,'t Owner,owner@example.com,1,2,true,\n" +
			"former,Null,,1,,disabled,2030-03-03\n",
		[]string{"|'t Owner|owner@example.com|2", "former|Null||1|disabled"},
	},
}

func TestVendorsFiles(t *testing.T) {
	for vendor, c := range vendorFiles {
		users, faults := readAll(c.file, Auto)
		if got := briefly(users); faults != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %q\n got %q\nwant %q", vendor, faults, got, c.want)
		}
	}
}

func TestWhatMaySayWhoIsShutOutIsNeverJustIgnored(t *testing.T) {
	for heading, value := range map[string]string{
		"loginDisabled": "1", "Termination date": "2024-01-02", "userAccountControl": "514", "state": "blocked",
		"is_approved": "f", "Employment Status": "left", "user_status": "0", "Status": "1", "USERLOCKED": "true",
		"Login (disabled)": "true", "Flag [blocked]": "1", "allow_login": "0", "Logon permitted": "No",
	} {
		for _, file := range []string{
			fmt.Sprintf("user,%s\nowner,%s\n", heading, value),
			fmt.Sprintf("\n"+`{"username":"owner","email_verified":true,%q:%q}`, heading, value),
		} {
			users, faults := readAll(file, Auto)
			want := fmt.Sprintf("line 2: %q may", heading)
			if users != nil || len(faults) != 1 || !strings.HasPrefix(faults[0], want) {
				t.Errorf("%q gave %+v, %q", file, users, faults)
			}
			if users, faults := readWith(file, Options{Ignore: []string{heading}}); len(users) != 1 || faults != nil {
				t.Errorf("%q, when told to ignore it, gave %+v, %q", file, users, faults)
			}
		}
	}
	for _, file := range []string{"user,status\nowner,away\n", "user,banned_until\nowner,01/02/2125\n"} {
		if users, faults := readAll(file, Auto); users != nil || len(faults) != 1 {
			t.Errorf("%q gave %+v, %q", file, users, faults)
		}
	}
}

func TestOtherWaysToSayWhoIsShutOut(t *testing.T) {
	for heading, values := range map[string][2]string{
		"prohibit_login": {"1", "0"}, "can_login": {"false", "true"}, "Sign-in allowed": {"No", "Yes"},
		"ACCOUNTLOCKED": {"true", "false"}, "Account (disabled)": {"true", "false"}, "is_active": {"0", "1"},
	} {
		users, faults := readAll(fmt.Sprintf("user,%s\nformer,%s\nowner,%s\n", heading, values[0], values[1]), Auto)
		if got := briefly(users); !reflect.DeepEqual(got, []string{"former||||disabled", "owner|||"}) {
			t.Errorf("%s gave %q, %q", heading, got, faults)
		}
	}
}

func TestOtherJSONSaysWhatIsRead(t *testing.T) {
	for _, file := range []string{
		`{"users":[{"username":"owner","email":"owner@example.com"}]}`, `{"value":[{"mail":"owner@example.com"}]}`,
		`[{"id":"1","status":"ACTIVE","profile":{"login":"owner"},"credentials":{}}]`, `["owner"]`, `[]`, `{}`,
		`[{"username":"owner","createdTimestamp":1,"emailVerified":true}]`,
	} {
		users, faults := readAll(file, Auto)
		if users != nil || len(faults) != 1 || !strings.Contains(faults[0], "Auth0, Firebase and Keycloak") {
			t.Errorf("%s gave %+v, %q", file, users, faults)
		}
	}
	if users, faults := readAll(sample(t, "firebase.json"), Keycloak); users != nil || faults == nil {
		t.Errorf("Firebase's users passed for Keycloak's: %+v", users)
	}
}

func TestAShiftedFirebaseRowIsRefused(t *testing.T) {
	file := strings.Replace(sample(t, "firebase.csv"), "b2,,false,,,,", "b2,,false,,,,https://example.com/a,b", 1)
	if _, faults := readAll(file, Auto); len(faults) != 1 || !strings.HasPrefix(faults[0], "line 2: the cells") {
		t.Errorf("got %q", faults)
	}
}

func TestUnverifiedContactsCanBeTrusted(t *testing.T) {
	users, _ := readWith(sample(t, "auth0.ndjson"), Options{TrustUnverified: true})
	if got := briefly(users); got[2] != "||guest@example.com|" {
		t.Errorf("got %q", got)
	}
}

func TestARecordSaysWhatItsFileSpeaksOf(t *testing.T) {
	both := Given{Groups: true, Disabled: true}
	for file, want := range map[string]Given{
		"user\nowner\n": {}, "user,groups\nowner,\n": {Groups: true}, "user,status\nowner,active\n": {Disabled: true},
		"user,enabled,disabled,deleted,banned_until,account_expires\nowner,,,,,\n": {},
		"user,deleted,account_expires\nowner,false,2999-01-01\n":                   {},
		sample(t, "htpasswd.txt"): {}, sample(t, "auth0.ndjson"): {}, sample(t, "firebase.csv"): {Disabled: true},
		sample(t, "authelia.yml"): both, sample(t, "keycloak.json"): both,
	} {
		if users, _ := readWith(file, Options{}); users[0].Gives != want {
			t.Errorf("%.40q gives %+v", file, users[0].Gives)
		}
	}
}

// FuzzRead covers every format's own sample. This one starts from the vendors' columns.
func FuzzColumns(f *testing.F) {
	for _, c := range vendorFiles {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		users, _ := readAll(file, CSV)
		trusting, _ := readWith(file, Options{Format: CSV, TrustUnverified: true})
		disabled := map[int]bool{}
		for _, user := range trusting {
			disabled[user.Line] = user.Disabled
		}
		for _, user := range users {
			if want, both := disabled[user.Line]; both && user.Disabled != want {
				t.Errorf("line %d is disabled only one way", user.Line)
			}
		}
	})
}
