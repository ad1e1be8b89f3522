//go:build linux

package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/pquerna/otp/totp"
)

const (
	codeMode = "SIGN_IN=code"
	// noSendWaits and noDelays let one account, or one sign-in, be used again at once.
	noSendWaits = "LIMITS_SEND_WAITS=1ms"
)

var noDelays = []string{"LIMITS_DELAY_FIRST=1ms", "LIMITS_DELAY_LONGEST=1ms"}

func (v *visit) givePhone(n int) reply {
	work := v.work(phone(n))
	return v.post(http.StatusSeeOther, "/login", "identifier", phone(n), "work", work)
}

func (v *visit) givePassword(n int) reply {
	work := v.work(username(n))
	return v.post(http.StatusSeeOther, "/login", "identifier", username(n), "password", everyPassword, "work", work)
}

func (v *visit) signInWithPassword(n int) {
	v.follow(http.StatusOK, v.givePassword(n))
	code, err := totp.GenerateCode(everyTOTP, time.Now())
	v.err = errors.Join(v.err, err)
	v.post(http.StatusSeeOther, "/login/verify", "code", code)
}

func (r *run) signInByText(v *visit, n int) {
	v.follow(http.StatusOK, v.givePhone(n))
	v.post(http.StatusSeeOther, "/login/verify", "code", r.awaitCode(v, phone(n)))
}

// guess gives a code that is well formed, but too long ever to be right.
func (v *visit) guess(want int, sms bool) {
	code := "00000000"
	if sms {
		code += "00"
	}
	v.post(want, "/login/verify", "code", code)
}

func (r *run) signInPage() error {
	return r.serve(func(p *process) error {
		if r.size == small && r.sqlite {
			if err := r.firstLoad(p); err != nil {
				return err
			}
		}
		return r.steady(p, "the sign-in page", func(v *visit, _ int) { v.get(http.StatusOK, "/login") })
	})
}

// halfway takes a browser for each account to the code page.
func (r *run) halfway(p *process, accounts []int, sms bool) ([]*browser, error) {
	browsers := make([]*browser, len(accounts))
	_, err := forEach(p, len(accounts), func(v *visit, i int) {
		browsers[i] = v.browser
		if sms {
			v.givePhone(accounts[i])
			r.awaitCode(v, phone(accounts[i]))
		} else {
			v.givePassword(accounts[i])
		}
	})
	return browsers, err
}

// guessAll has each browser give one wrong code, from a new address.
func guessAll(p *process, browsers []*browser, sms bool) (figures, error) {
	time.Sleep(2 * time.Millisecond) // the shortened delay
	return forEach(p, len(browsers), func(v *visit, i int) {
		v.cookies = browsers[i].cookies
		v.guess(http.StatusBadRequest, sms)
	})
}

func (r *run) refusals() error {
	return r.serve(func(p *process) error {
		accounts, err := r.take(5000)
		if err != nil {
			return err
		}
		browsers, err := r.halfway(p, accounts, true)
		if err != nil {
			return err
		}
		err = r.steady(p, "refused in a cooldown", func(v *visit, n int) {
			v.post(http.StatusTooManyRequests, "/login", "identifier", phone(accounts[n%len(accounts)]))
		})
		for range 10 {
			if err == nil {
				_, err = guessAll(p, browsers, true)
			}
		}
		err = errors.Join(err, r.awaitOutbox())
		if err != nil {
			return err
		}
		return r.steady(p, "refused in a hold", func(v *visit, n int) {
			v.cookies = browsers[n%len(browsers)].cookies
			v.guess(http.StatusTooManyRequests, true)
		})
	}, append(noDelays, codeMode, "LIMITS_CODE_TRIES=10", "LIMITS_SEND_WAITS=10m")...)
}

func (r *run) wrongCodes() error {
	settings := append(noDelays, "LIMITS_CODE_TRIES=100000")
	measure := func(name string, most int, sms bool) func(*process) error {
		return func(p *process) error {
			accounts, err := r.take(most)
			if err != nil {
				return err
			}
			browsers, err := r.halfway(p, accounts, sms)
			if err != nil {
				return err
			}
			rounds := 0
			_, err = r.report(name, func(time.Duration) (figures, error) {
				rounds++
				if rounds%9 == 0 { // the tenth would start a hold
					if err := r.forgive(); err != nil {
						return figures{}, err
					}
				}
				return guessAll(p, browsers, sms)
			})
			return err
		}
	}
	smsErr := r.serve(measure("wrong SMS code", 5000, true), append(settings, codeMode)...)
	totpErr := r.serve(measure("wrong TOTP code", 1000, false), settings...)
	return errors.Join(smsErr, totpErr)
}

// signIns reports whole sign-ins, each of a different account.
func (r *run) signIns(p *process, name string, most int, signIn func(v *visit, account int)) (figures, error) {
	return r.report(name, func(time.Duration) (figures, error) {
		accounts, err := r.take(most)
		if err != nil {
			return figures{}, err
		}
		return forEach(p, len(accounts), func(v *visit, i int) { signIn(v, accounts[i]) })
	})
}

func (r *run) codeSignIn() error {
	return r.serve(func(p *process) error {
		_, err := r.signIns(p, "whole sign-in, code mode", 500, func(v *visit, n int) {
			v.get(http.StatusOK, "/login")
			r.signInByText(v, n)
		})
		return err
	}, codeMode, noSendWaits)
}

func (r *run) passwordSignIn() error {
	return r.serve(func(p *process) error {
		hashing := load{connections: 4, count: 200, limit: time.Minute}
		hash, err := hashing.run(r.bare, func(v *visit, _ int) { v.get(http.StatusOK, "/hash") })
		if err != nil {
			return err
		}
		whole, err := r.signIns(p, "whole sign-in, password mode", 100, func(v *visit, n int) {
			v.get(http.StatusOK, "/login")
			v.signInWithPassword(n)
		})
		if err != nil {
			return err
		}
		allAtOnce := load{connections: 200, count: 200, limit: time.Minute}
		crowd, err := allAtOnce.run(p, func(v *visit, n int) { v.givePassword(r.pick(n)) })
		r.note("Password sign-ins run at %.0f%% of the bare Argon2id rate (%.0f a second, %.1f ms of CPU each). "+
			"With 200 at once, memory peaks at %.0f MiB.",
			100*whole.rate()/hash.rate(), hash.rate(), ms(hash.cpuEach()), crowd.peak)
		return err
	})
}
