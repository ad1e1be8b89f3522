package simulate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"holdfast/auth/apikey"
)

// verificationGuessing is promise 1 for a number that an app verifies, and promise 2 for its known device.
func verificationGuessing(s *study) []Row {
	s.roomFor(1000)
	var verified, failed int
	worlds := s.play(inPasswordMode(func(w *world) {
		key, err := w.server.Admin.AddAPIKey(w.ctx, operator, "shop", []string{string(apikey.Verifications)}, "a test")
		w.check(err)
		owner := &shopper{browser: w.stranger(), key: key, phone: w.newPhone()}
		guesser := &shopper{key: key, phone: owner.phone}
		owner.verify()
		w.lasts(time.Duration(s.days) * day)
		// The two take turns, so that each text is known to be the one that was just asked for.
		for ownerNext := w.now(); w.goesOn(); {
			guesser.browser = w.stranger()
			guesser.attackOneCode()
			if w.now().Before(ownerNext) {
				continue
			}
			ownerNext = w.now().Add(w.between(time.Hour, 6*day))
			verified++
			if succeeded := owner.verify(); !succeeded {
				failed++
			}
		}
	}))
	odds := worstOdds("verification_odds", worlds)
	odds.Measure = "odds of proving the number"
	return under(fmt.Sprintf("%d days of guessing codes for verifications of one number", s.days),
		odds, noneOf("verification_waits", "known device: times made to wait", failed, verified))
}

// shopper is somebody whose number an app's backend verifies.
type shopper struct {
	*browser
	key, phone, token string
	id                string
	text              message
}

// call is the backend's request on the shopper's behalf. It keeps the id or token that comes back.
func (p *shopper) call(path string, fields form) reply {
	fields["address"] = p.address.String()
	body, err := json.Marshal(fields)
	p.w.check(err)
	request := p.request(http.MethodPost, apiPrefix+path, nil)
	request.Header.Set("Authorization", "Bearer "+p.key)
	request.Header.Set("Content-Type", "application/json")
	request.Body = io.NopCloser(bytes.NewReader(body))
	r := p.receive("POST "+path, serve(p.w.server.Site, request))
	given := struct {
		ID    *string `json:"id"`
		Token *string `json:"device_token"`
	}{&p.id, &p.token}
	p.w.check(json.Unmarshal([]byte(r.page), &given))
	return r
}

func (p *shopper) getCode() (r reply, came bool) {
	r = p.call("/verifications", form{"phone": p.phone, "device_token": p.token})
	if r.status != http.StatusCreated {
		return r, false
	}
	p.text, came = p.w.gateway.await(p.phone, "verification", 3*deliveryTakes)
	return r, came
}

func (p *shopper) give(code string) reply {
	return p.call("/verifications/"+p.id+"/check", form{"code": code})
}

// verify proves the number, now and then after a typo, since that might clear a count.
func (p *shopper) verify() (succeeded bool) {
	if _, came := p.getCode(); !came {
		return false
	}
	if p.w.chance(0.1) {
		p.w.waitOut(p.give(mistyped(p.text.code)), time.Second)
	}
	return p.give(p.text.code).status == http.StatusOK
}

// attackOneCode guesses from ever new addresses until the code is spent or it is refused. For each
// guess that is compared, the chance that it would have been right joins the odds.
func (p *shopper) attackOneCode() {
	w := p.w
	r, came := p.getCode()
	for tried := 0.0; came && w.goesOn(); tried++ {
		p.address = w.newAddress()
		r = p.give(mistyped(p.text.code))
		if _, compared := w.log.wrongCodeFrom(p.browser); !compared {
			break
		}
		w.guesses.odds += 1 / (math.Pow10(len(p.text.code)) - tried) // no guess is repeated
		w.waitOut(r, time.Second)
		r.retryAfter = 0
		if w.guesses.odds > hopelessOdds {
			w.guesses.cutShort = true
			w.lasts(0)
		}
	}
	w.waitOut(r, guessEvery)
}
