package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const (
	argon2Hash = "$argon2id$v=19$m=64,t=3,p=2$icTHgSWnm49PUaBG1T6B7A$uEVDLWaHbsA6STMEMfBtSA"
	bcryptHash = "$2y$04$Dghs1YqgT0joc3XMBRWD3u/DK7hGYyaZo8RYJocWY6Dk67//.VCXG"
)

func readAll(file string, format Format) (users []Record, faults []string) {
	users, faults = readWith(file, Options{Format: format})
	for i := range users {
		users[i].Gives = Given{} // which has a test of its own
	}
	return users, faults
}

func readWith(file string, o Options) (users []Record, faults []string) {
	o.Now = time.Date(2030, 3, 4, 9, 0, 0, 0, time.UTC)
	for user, err := range Read(strings.NewReader(file), o) {
		if err != nil {
			faults = append(faults, err.Error())
		} else {
			users = append(users, user)
		}
	}
	return users, faults
}

func lastError(file io.Reader, format Format) (last error) {
	for _, err := range Read(file, Options{Format: format}) {
		last = err
	}
	return last
}

func sample(t testing.TB, name string) string {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", filepath.Base(name)))
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

var samples = map[string][]Record{
	"users.csv": {
		{
			Line: 2, Username: "owner", Email: "owner@example.com", Phone: "+12025550119", PasswordHash: argon2Hash,
			TOTP: "JBSWY3DPEHPK3PXP", Groups: []string{"staff", "family"},
		},
		{
			Line: 3, Username: "admin", Email: "admin@example.com", Phone: "+12025550120", PasswordHash: bcryptHash,
			Groups: []string{"staff"}, Admin: true,
		},
		{Line: 4, Username: "invité", Email: "guest@example.com", Disabled: true},
	},
	"authelia.yml": {
		{
			Line: 4, Username: "owner", Name: "Owner", Email: "owner@example.com", Phone: "+12025550119",
			PasswordHash: argon2Hash, Groups: []string{"staff", "family"},
		},
		{Line: 13, Username: "007", PasswordHash: bcryptHash, Groups: []string{"staff", "family"}, Disabled: true},
	},
	"htpasswd.txt": {
		{Line: 2, Username: "owner", PasswordHash: bcryptHash},
		{Line: 4, Username: "admin", PasswordHash: "$apr1$h30lCbjt$vdi5RfSLv2JpReyUCaEAD1"},
	},
	"auth0.ndjson": {
		{
			Line: 1, Name: "Account Owner", Email: "owner@example.com", PasswordHash: bcryptHash,
			Notes: []string{`not known, and ignored: "_id", "connection"`},
		},
		{Line: 2, Username: "admin", Email: "admin@example.com", Disabled: true},
		{Line: 3, Email: "guest@example.com", LeftOut: true, Notes: []string{noteUnconfirmed}},
	},
	"auth0.json": {
		{
			Line: 2, Name: "Account Owner", Email: "owner@example.com", Phone: "+12025550119",
			PasswordHash: argon2Hash, TOTP: "JBSWY3DPEHPK3PXP",
		},
		{
			Line: 10, Email: "admin@example.com", Disabled: true,
			PasswordHash: "$scrypt$ln=10,r=8,p=16$TmFDbA$/bq+HJ00cgB4VucZDQHp/g", // RFC 7914's second example
		},
		{Line: 22, Email: "guest@example.com", Notes: []string{noteAuth0Hash}},
	},
	"firebase.json": {
		{Line: 2, Name: "Owner, The", Email: "owner@example.com", Notes: []string{noteFirebaseHash}},
		{Line: 11, Phone: "+12025550119", Disabled: true},
		{Line: 16, LeftOut: true, Notes: []string{noteAnonymous}},
	},
	"firebase.csv": {
		{Line: 1, Name: "Owner, The", Email: "owner@example.com", Notes: []string{noteFirebaseHash}},
		{Line: 2, Phone: "+12025550119", Disabled: true},
		{Line: 3, LeftOut: true, Notes: []string{noteAnonymous}},
	},
	"keycloak.json": {
		{
			Line: 12, Username: "owner", Name: "Account Owner", Email: "owner@example.com", Phone: "+12025550119",
			Groups: []string{"staff", "family/adults"},
			PasswordHash: "$pbkdf2-sha256$i=100,l=32$c2l4dGVlbi1ieXRlLWtleQ$" +
				"bve7vjYv7WJBVXAvhDHeFSLAO2IdHEAbY/lqnhy9Qr0",
			TOTP: "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", // RFC 6238's key
		},
		{
			Line: 47, Username: "admin", PasswordHash: argon2Hash, Disabled: true,
			TOTP: "otpauth://totp/admin?secret=JBSWY3DPEHPK3PXP&algorithm=SHA256&digits=8&period=60",
			Notes: []string{
				"the email is not verified and was left out", "the phone is not verified and was left out",
				"a passkey, second authenticator or other credential was left out",
			},
		},
		{
			Line: 71, Username: "guest",
			Notes: []string{"the password was temporary or due to be changed, and was left out"},
		},
	},
}

func TestEachFormatIsRecognisedHoweverItWasSaved(t *testing.T) {
	for name, want := range samples {
		file := sample(t, name)
		utf16 := []byte{0xff, 0xfe}
		for _, r := range file {
			utf16 = append(utf16, byte(r&0xff), 0)
		}
		for how, saved := range map[string]string{
			"plain": file, "BOM": "\ufeff" + file, "UTF-16": string(utf16), "no last line end": strings.TrimSpace(file),
			"CRLF": strings.ReplaceAll(file, "\n", "\r\n"), "CR": strings.ReplaceAll(file, "\n", "\r"),
		} {
			if got, faults := readAll(saved, Auto); faults != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s: %v\n got %+v\nwant %+v", name, how, faults, got, want)
			}
		}
	}
}

func TestFaultsNameTheirLineAndCauseAndReadingGoesOn(t *testing.T) {
	realm := func(users ...string) string {
		return `{"realm":"home","users":[` + "\n" + strings.Join(users, ",\n") + "]}"
	}
	const good = `{"username":"owner"}`
	for _, c := range []struct {
		file, fault string
		users       int
	}{
		{"Title\n\nuser,phone\nadmin,1.2E+10\nowner,\n", "line 4: a spreadsheet turned the phone into a number", 1},
		{"user;phone\nadmin;1,20256E+10\nowner;\n", "line 2: a spreadsheet turned", 1},
		{"user,hash\nadmin," + argon2Hash + "\nowner,\n", "line 2: the row has 4 cells and the header 2", 1},
		{"user,hash\nadmin,hunter2\"\nowner,\n", "line 2: a quote is out of place", 1},
		{"user,admin\nadmin,hunter2\nowner,\n", "line 2: admin must be true or false", 1},
		{"user,hash\n,hunter2\nowner,\n", "line 2: this user has no username", 1},
		{"user\ninvit\xe9\nowner\n", "line 2: some characters are not UTF-8", 1},
		{"user,phone,Phone\nowner,,\n", "line 1: columns 2 and 3 both mean phone", 0},
		{"user," + bcryptHash + "\nowner," + bcryptHash, "no header row", 0},
		{"user,email\n", "holds no users", 0},
		{" \n", "empty", 0},
		{"PK\x03\x04\x00", "save it as CSV", 0},
		{"owner:" + bcryptHash + "\nhunter2\nadmin:" + bcryptHash, "line 2: an htpasswd line", 2},
		{
			"users:\n  admin:\n    groups: hunter2\n  owner: {password: x}\n",
			"line 2: a user's password and email must be text", 1,
		},
		{
			"users:\n  admin:\n    pasword: hunter2\n  owner: {password: x}\n",
			"line 2: this user has no password field", 1,
		},
		{"users:\n  owner: {password: x}\nadmin:\n  password: hunter2\n", "line 3: this user must be indented", 1},
		{"users:\n  admin:\n    password: *hunter2\n", "YAML alias", 0},
		{"users:\n  admin: &a\n    groups: [*a]\n  owner: {password: x}\n", "line 2: this user has too many", 1},
		{"users:\n  - admin\n", "line 1: users: must map", 0},
		{"users:\n  admin:\n\tpassword: hunter2\n", "line 3: the YAML", 0},
		{realm(`{"username":"admin","enabled":"hunter2"}`, good), "line 2: Enabled has the wrong type", 1},
		{
			realm(good, `{"username":"admin","credentials":[{"type":"password","value":"hunter2"}]}`, good),
			"line 3: the password is in plain text", 2,
		},
		{
			realm(`{"username":"admin","credentials":[{"type":"otp","secretData":"{}","credentialData":"{}"}]}`, good),
			"line 2: a credential has no secret", 1,
		},
		{"{\"realm\":1,\"users\":[\n" + good + ",\n", "line 3: the JSON ends too early", 1},
		{"{\"realm\":1,\"users\":[\n" + good + "]", "line 2: the JSON ends too early", 1},
		{"[" + realm(good) + "," + realm(good) + "]", "a second realm", 1},
		{realm(good) + realm(good), "a second realm", 1},
		{`{"realm":"home"}`, "kc.sh export", 0},
		{`{"realm":"home","clients":` + strings.Repeat("[", 1000), "nested", 0},
	} {
		users, faults := readAll(c.file, Auto)
		if len(users) != c.users || len(faults) != 1 || !strings.Contains(faults[0], c.fault) ||
			strings.Contains(faults[0], "hunter2") {
			t.Errorf("%.80q gave %d users and %q, want %d and %q", c.file, len(users), faults, c.users, c.fault)
		}
	}
}

func TestAnExplicitFormatOverridesTheContent(t *testing.T) {
	users, faults := readAll(`{"users": {"owner": {"password": "x"}}}`, "Authelia")
	if len(users) != 1 || faults != nil {
		t.Errorf("got %v, %v", users, faults)
	}
	_, faults = readAll("user\nowner\n", "xml")
	if len(faults) != 1 || !strings.Contains(faults[0], "unknown format") {
		t.Errorf("got %v", faults)
	}
}

// shapes make files of any size: a start, then one entry of two lines for each user.
var shapes = map[Format]struct{ start, entry, end string }{
	CSV:      {"username,password_hash\n", "user%d," + bcryptHash + "\n\n", ""},
	Htpasswd: {"\n", "user%d:" + bcryptHash + "\n\n", ""},
	Auth0:    {"\n", `{"username":"user%d","email_verified":false,"passwordHash":"` + bcryptHash + "\"}\n\n", ""},
	Authelia: {"users:\n", "  user%d:\n    password: " + bcryptHash + "\n", ""},
	Keycloak: {
		"{\"realm\":1,\"users\":[\n", "{\"username\":\"user%d\",\n\"id\":\"" + bcryptHash + "\"},\n",
		`{"serviceAccountClientId":"wiki"}]}`,
	},
}

func fileOf(format Format, users int) string {
	file := bytes.NewBufferString(shapes[format].start)
	for i := range users {
		fmt.Fprintf(file, shapes[format].entry, i)
	}
	return file.String() + shapes[format].end
}

func TestLinesStayRightInFilesLargerThanAnyBuffer(t *testing.T) {
	const n = 16_000
	for format := range shapes {
		users, faults := readAll(fileOf(format, n), Auto)
		if len(users) != n || faults != nil {
			t.Fatalf("%s: %d users, %v", format, len(users), faults)
		}
		for i, user := range users {
			if user.Line != 2+2*i || user.Username != fmt.Sprint("user", i) {
				t.Fatalf("%s: user %d is %+v", format, i, user)
			}
		}
	}
}

func TestAnOversizedEntryIsRefusedWithoutReadingOn(t *testing.T) {
	starts := map[Format]string{
		CSV: "user\n\"", Htpasswd: "owner:", Authelia: "users:\n  ", Keycloak: `{"users":["`,
		Auth0: `{"email":"`, Firebase: `{"users":["`,
	}
	for format, start := range starts {
		file := strings.NewReader(start + strings.Repeat("x", 3*MaxEntryBytes))
		last := lastError(file, format)
		if !errors.Is(last, errEntryTooLong) || file.Len() < MaxEntryBytes {
			t.Errorf("%s: %v, with %d bytes unread", format, last, file.Len())
		}
	}
}

func TestAFailedReadIsNotTakenForTheEndAndTheCallerMayStop(t *testing.T) {
	broken := errors.New("disk fault")
	for format := range shapes {
		file := fileOf(format, 2000)
		last := lastError(io.MultiReader(strings.NewReader(file[:len(file)/2]), iotest.ErrReader(broken)), format)
		if !errors.Is(last, broken) {
			t.Errorf("%s: ended with %v", format, last)
		}
		for user, err := range Read(strings.NewReader(file), Options{Format: format}) {
			if err != nil || user.Username != "user0" {
				t.Errorf("%s: began with %+v", format, user)
			}
			break
		}
	}
}

func FuzzRead(f *testing.F) {
	for name := range samples {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, file string) {
		for format := range readers {
			users, faults := readAll(file, format)
			if len(users)+len(faults) == 0 {
				t.Errorf("%s: neither a user nor a fault", format)
			}
			for _, user := range users {
				if user.Line < 1 || user.Line > len(file) || !user.LeftOut && user.check() != nil {
					t.Errorf("%s: got %+v", format, user)
				}
			}
		}
		readAll(file, Auto)
	})
}

func BenchmarkRead100000Users(b *testing.B) {
	for format := range shapes {
		file := fileOf(format, 100_000)
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				for _, err := range Read(strings.NewReader(file), Options{}) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
