package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
)

func (s *server) wantExported(lines ...string) {
	s.t.Helper()
	s.wantExit(0, []string{"user", "export"}, lines...)
}

func TestASupabaseBanKeepsTheUserOut(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantExit(0, importOf(t, "email,encrypted_password,email_confirmed_at,phone,phone_confirmed_at,banned_until\n"+
		"owner@example.com,HASH,2024-01-02 10:00:00+00,12025550119,2024-01-02 10:00:00+00,2029-01-01 00:00:00+00\n"+
		"banned@example.com,HASH,2024-01-02 10:00:00+00,12025550120,2024-01-02 10:00:00+00,2125-01-01 00:00:00+00\n"+
		"unconfirmed@example.com,HASH,null,null,null,null\n"),
		"Added 2 users; 0 already here; 1 left out.", "never confirmed", "(line 4)")
	s.GivePassword(s.Visitor(), "owner@example.com").
		Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")
	s.GivePassword(s.Visitor(), "banned@example.com").WantPath("/login")
}

func TestAuth0sHashesSignIn(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantExit(0, importOf(t, `[{"email":"owner@example.com","email_verified":true,"password_hash":"HASH",
		"mfa_factors":[{"totp":{"secret":"`+ownerTOTP+`"}}]},
		{"email":"scrypt@example.com","email_verified":true,"mfa_factors":[{"phone":{"value":"+12025550120"}}],
		"custom_password_hash":{"algorithm":"scrypt","cost":1024,"parallelization":16,"salt":{"value":"NaCl"},
		"hash":{"value":"fdbabe1c9d3472007856e7190d01e9fe","encoding":"hex"}}}]`), "Added 2 users")
	s.SignIn(s.Visitor(), "owner@example.com")
	s.Visitor().Post("/login", "identifier", "scrypt@example.com", "password", "password"). // from RFC 7914
												WantStatus(http.StatusOK).WantPath("/login/verify")
}

func TestFirebasesUsersAreInvitedToSetAPassword(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantExit(0, importOf(t, `{"users": [{"localId": "a1", "email": "owner@example.com", "emailVerified": true,
		"passwordHash": "aGFzaA==", "salt": "c2FsdA==", "displayName": "The Owner"}]}`),
		"cannot check Firebase's own kind of password hash", "1 cannot sign in yet")
	s.wantExported("owner@example.com,The Owner,owner@example.com,,,,,false,false")
	s.Run("user", "invite-all", "--send")
	s.Inbox.Next(ownerEmail, "invite")
}

func TestAFilesNumbersAreReadOneWay(t *testing.T) {
	t.Parallel()
	const unclear = "user,phone\nowner,12025550119\nguest,4795550123\n"
	s := install(t)
	s.wantExit(cli.ExitFailed, importOf(t, unclear), "valid both in default_region and abroad (line 3)", "--phones")
	s.wantExit(cli.ExitFailed, importOf(t, unclear+"oslo,4722123456\n"), "and abroad (lines 3, 4)")
	s.wantExit(cli.ExitFailed, importOf(t, unclear+"third,447400123456\nfourth,(202) 555-0120\n"),
		"no country code (line 5) and some start with one (line 4)")
	for _, c := range []struct {
		command []string
		want    string
	}{
		{importOf(t, unclear, "--phones", "international"), "+4795550123"},
		{importOf(t, unclear, "--phones", "national"), "+14795550123"},
		{importOf(t, unclear+"third,447400123456\n"), "+4795550123"},
		{importOf(t, unclear+"third,2025550120\n"), "+14795550123"},
	} {
		s := install(t)
		s.wantExit(0, c.command)
		s.wantExported("guest,,,'"+c.want+",", "owner,,,'"+ownerPhone)
	}
}

func TestAMisreadNumberIsNamedAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	const file = "user,phone\nguest,4795550123\n,4795550124\n"
	s := install(t, "SMS_COUNTRIES=US,NO")
	s.wantExit(0, importOf(t, file, "--phones", "national"))
	again := importOf(t, file, "--phones", "international", "--update")
	s.wantExit(0, again, "Added 0 users; 2 already here", "correct the account guest (line 2)", "(line 3)")

	s.Run("user", "contacts", "guest", "--phone", "+4795550123", "--reason", "misread")
	s.Run("user", "delete", "+14795550124", "--reason", "misread")
	if printed := s.wantExit(0, again, "Added 1 user; 1 already here"); strings.Contains(printed, "other way") {
		t.Fatal(printed)
	}
	s.wantExported("guest,,,'+4795550123", "'+4795550124")
	s.wantExit(0, importOf(t, "user,email,phone\nguest,guest@example.com,+4795550123\n", "--update"),
		"email or phone differs from the file")
}

func TestAnEmptyCellEnablesNobody(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.wantExit(0, importOf(t, "username,enabled\nguest,false\n"), "Arriving disabled, as the file says: 1 user.")
	s.wantExit(0, importOf(t, "username,enabled,deleted\nguest,,\n", "--update"), "0 updated")
	s.wantExported("guest,,,,,,,false,true")
}

func TestImportSaysWhatWillSurprise(t *testing.T) {
	t.Parallel()
	s := install(t, "SIGN_IN=code")
	s.wantExit(0, importOf(t, "users:\n  GuestOne: {password: 'HASH', phone_number: '+447400123456'}\n"+
		"  GuestTwo: {password: 'HASH', phone_number: '+19995550119'}\n", "--dry-run"),
		"Remote-User", `"GuestOne" becomes guestone`, `"GuestTwo" becomes guesttwo`,
		"its country is not in sms.countries (line 2)",
		"no range that Holdfast knows; it was kept, so check its digits (line 3)")
}

func TestImportUpdatesGroupsAndTheDisabledFlagWhenAsked(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner("--group", "staff")
	s.wantExit(0, importOf(t, "user,groups,disabled\nguest,family,yes\n"))

	const file = "user,name,email,groups,enabled\nowner,Other," + ownerEmail + ",finance,no\nguest,,,,yes\n"
	s.wantExit(0, importOf(t, file), "their account here stays enabled; --update disables it (line 2)")
	s.wantExit(0, importOf(t, file, "--update", "--dry-run"), "2 would be updated")
	s.wantExit(cli.ExitFailed, importOf(t, file+"bad name,,,,\n", "--update"))
	s.wantExported(",staff,false,false", "guest,,,,,,family,false,true")

	s.wantExit(0, importOf(t, file, "--update"), "Added 0 users; 2 already here; 2 updated.")
	s.wantExported("owner,,"+ownerEmail, ",finance,false,true", "guest,,,,,,,false,false")
	s.wantExit(0, []string{"user", "show", "owner"}, "groups set to finance")
	s.wantExit(0, importOf(t, file, "--update"), "0 updated")

	// A file changes only what it speaks of.
	s.wantExit(0, importOf(t, "email,groups\n"+ownerEmail+",audit\n", "--update"), "1 updated")
	s.wantExit(0, importOf(t, "user,deleted_at\nguest,2030-01-01\n", "--update"), "1 updated")
	s.wantExported(",audit,false,true", "guest,,,,,,,false,true")
	s.wantExit(cli.ExitFailed, importOf(t, "user,email,groups\nowner,namesake@example.com,x\n", "--update"),
		"another account has that username")
}

func TestAnUpdateKeepsAnAdministrator(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.wantExit(0, importOf(t, "user,hash,totp,admin\none,HASH,"+ownerTOTP+",yes\ntwo,HASH,"+ownerTOTP+",yes\n"))
	before := s.Run("user", "export")
	s.wantExit(cli.ExitFailed, importOf(t, "user,disabled\nnew,no\none,yes\ntwo,yes\n", "--update"), "line 4")
	if after := s.Run("user", "export"); after != before {
		t.Fatal(after)
	}
	s.wantExit(0, importOf(t, "user,disabled\none,yes\n", "--update"), "1 updated")
}

func TestAnImportOfSeveralWritesGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	fileOf := func(users int) string {
		var file strings.Builder
		file.WriteString("user,name\n")
		for n := range users {
			fmt.Fprintf(&file, "user%04d,Number%04d\n", n, n)
		}
		return file.String()
	}
	s := install(t)
	s.wantExit(cli.ExitFailed, importOf(t, fileOf(1200)+"bad name,\n"))
	s.wantExit(0, importOf(t, fileOf(500)), "Added 500 users; 0 already here")
	s.wantExit(0, importOf(t, fileOf(1200)), "Added 700 users; 500 already here")
	s.wantExit(0, []string{"user", "list", "number1199"}, "user1199")
}
