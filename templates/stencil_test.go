package templates

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"holdfast/templates/translate"

	"github.com/a-h/templ"
)

func TestAStencilGivesThePageThatDrawingWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	yes := func() bool { return random.IntN(2) == 0 }
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	servers := []Features{
		{Links: true, Passkeys: true, Work: true, SMS: true}, {CodeMode: true, Links: true, Work: true}, {},
	}
	for _, has := range servers {
		stencils, start := &Stencils{}, time.Date(2030, 3, 4, 9, 0, 10, 0, time.UTC)
		for i := range 6000 {
			now := start.Add(time.Duration(i) * time.Millisecond)
			moment := func() time.Time {
				offsets := []time.Duration{-time.Hour, 0, 700 * time.Millisecond, 15 * time.Minute}
				return now.Add(offsets[random.IntN(4)])
			}
			p := &Page{Printer: translate.English(), Name: "Holdfast", Now: now, Has: has, Stencils: stencils}
			p.Next = oneOf("", "/a?b=c&d='e'", "/other")
			p.CSRF = oneOf("", "", "one visitor's", "another's") // no stencil has to know of such a field
			if yes() {
				p.Wait = Wait{Until: moment(), Held: yes(), Refused: yes()}
			}
			if random.IntN(4) == 0 {
				p.Problem = Problem{Field: "code", Message: oneOf("one", "another")}
			}
			typed := oneOf("", "+12025550119", "+12025550188", `"><script>&'`, "typed", "next")
			signIn := SignIn{Identifier: typed, Remember: yes()}
			verify := Verify{Purpose: "sign_in", Factor: oneOf("sms", "totp"), Others: "passkey recovery", Sent: true}
			verify.Expires = moment()
			verify.Phone = oneOf("+12025550119", "+12025550188")
			if yes() {
				verify.Stranger = true
				verify.Typed, verify.Phone = typed, typed
				verify.ResendAt = moment()
				verify.Sending = yes()
			}
			render := func(page templ.Component) string {
				var html strings.Builder
				if err := page.Render(WithPage(context.Background(), p), &html); err != nil {
					t.Fatal(err)
				}
				return html.String()
			}
			pairs := [][2]templ.Component{{signIn.Page(), SignInPage(signIn)}, {verify.Page(), VerifyPage(verify)}}
			for _, pair := range pairs {
				if got, want := render(pair[0]), render(pair[1]); got != want {
					t.Fatalf("for %+v, %+v and %+v the stencil gave\n%s\nand drawing gave\n%s",
						p, signIn, verify, got, want)
				}
			}
		}
		if n := len(stencils.pages); n == 0 || n > mostStencils {
			t.Errorf("%d stencils are kept", n)
		}
	}
}
