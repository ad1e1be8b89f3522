package limits

import (
	"strings"
	"testing"
	"time"
)

func TestCheckNamesTheBadSetting(t *testing.T) {
	if err := Defaults().Check(); err != nil {
		t.Fatal(err)
	}
	for key, change := range map[string]func(*Policy){
		"code_tries":       func(p *Policy) { p.CodeTries = 0 },
		"long_hold ":       func(p *Policy) { p.LongHold = -time.Hour },
		"send_waits":       func(p *Policy) { p.SendWaits = []time.Duration{time.Minute, 0} },
		"short_hold_after": func(p *Policy) { p.ShortHoldAfter = 21 },
		"code_renew_under": func(p *Policy) { p.CodeLife = time.Minute },
		"known_percent":    func(p *Policy) { p.KnownPercent = 31 },
		"network":          func(p *Policy) { p.Networks = []Network{{Times: 2}} },
	} {
		p := Defaults()
		change(&p)
		if err := p.Check(); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
