package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/user"
	"slices"
	"strings"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/internal/db"
	"holdfast/internal/logs"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/internal/send"
	"holdfast/limits"
	"holdfast/templates/messages"
	"holdfast/templates/translate"
)

// Program is an open installation: what the server and the commands share.
type Program struct {
	*World
	settings  *settings
	log       *slog.Logger
	DB        *db.DB
	redis     *limits.Redis // nil without redis_url
	keys      *secret.Keys
	languages *translate.Catalog
	limiter   *limits.Limiter
	outbox    *outbox.Outbox
	accounts  *auth.Accounts
	auth      *auth.Service
	admin     *admin.Service
	sso       *sso.Service
	apps      *apps.Current

	countReply func(route string, status int)  // nil without metrics
	around     func(http.Handler) http.Handler // set by the demo alone
	reloads    <-chan os.Signal                // set by serve alone
	welcome    string                          // printed once the server is listening
}

func (s *settings) limitOptions() limits.Options {
	return limits.Options{
		Policy: s.Limits, Region: s.DefaultRegion, Countries: s.SMS.Countries,
		DailyTexts: s.SMS.DailyLimit, ProofOfWork: s.ProofOfWork,
	}
}

// Open opens the installation that the world's settings name.
func Open(ctx context.Context, w *World) (*Program, error) {
	s, err := w.settings()
	if err != nil {
		return nil, err
	}
	return open(ctx, w, s)
}

func open(ctx context.Context, w *World, s *settings) (p *Program, err error) {
	p = &Program{World: w, settings: s, log: logs.New(w.Stderr, s.LogLevel, s.LogFormat == "json")}
	p.languages, err = translate.Load(s.MessagesDir)
	if err != nil {
		return nil, fmt.Errorf("messages_dir: %w", err)
	}
	senders, err := p.senders()
	if err != nil {
		return nil, err
	}
	p.DB, err = w.openDatabase(ctx, s)
	if err != nil {
		return nil, err
	}
	p.keys, err = secret.Unlock(ctx, p.DB, s.SecretKey, s.keyPath())
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	limitOptions := s.limitOptions()
	if s.RedisURL != "" {
		p.redis, err = limits.NewRedis(s.RedisURL, p.keys, p.log)
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		limitOptions.Transient = p.redis
	}
	p.limiter = limits.New(p.DB, p.keys, limitOptions)
	p.outbox = outbox.New(p.DB, p.keys, outbox.Options{
		Senders: senders, Render: p.render, Log: p.log,
		SecondName: s.SMS.Fallback.Name, SecondKinds: s.SMS.Fallback.CodeKinds(),
		Pay: func(tx *db.WriteTx, share string) bool { return p.limiter.PayForText(tx, limits.Share(share)) },
	})
	p.accounts = auth.NewAccounts(p.DB, p.keys, p.limiter, p.outbox, auth.Options{
		Name: s.Name, BaseURL: s.base, Mode: s.SignIn, SignUp: s.SignUp, SignUpDomains: s.SignUpDomains, Log: p.log,
		Retention: s.Retention, CheapHashing: w.cheapHashing,
	})
	err = p.accounts.FillLikenesses(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the usernames: %w", err), p.Close())
	}
	err = p.accounts.FillWords(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the search of users: %w", err), p.Close())
	}
	p.admin = admin.New(p.accounts)
	p.sso = sso.New(p.accounts)
	p.apps = apps.NewCurrent(s.apps)
	p.auth, err = auth.New(p.accounts)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("base_url: %w", err), p.Close())
	}
	return p, nil
}

// Close lets go of the database and Redis.
func (p *Program) Close() error {
	if p.redis != nil {
		return errors.Join(p.redis.Close(), p.DB.Close())
	}
	return p.DB.Close()
}

// senders makes each channel's gateways. With none, a local server prints its messages.
func (p *Program) senders() (map[send.Channel][]send.Sender, error) {
	s := p.settings
	gateways, err := p.smsGateways()
	if err != nil {
		return nil, err
	}
	all := map[send.Channel][]send.Sender{send.SMS: gateways}
	if s.Email.URL != "" {
		sender, err := send.NewEmail(s.Email, s.base.Hostname())
		if err != nil {
			return nil, fmt.Errorf("email.%w", err)
		}
		all[send.Email] = []send.Sender{sender}
	}
	terminal := send.NewTerminal(p.Stdout)
	for _, channel := range []send.Channel{send.SMS, send.Email} {
		if all[channel] == nil && s.local() {
			all[channel] = []send.Sender{terminal}
		}
	}
	return all, nil
}

// render words a message for its channel, in each of the languages.
func (p *Program) render(m *send.Message, languages string) error {
	var printers []*translate.Printer
	for tag := range strings.SplitSeq(languages, " ") {
		if printer := p.languages.Match(tag); !slices.Contains(printers, printer) {
			printers = append(printers, printer)
		}
	}
	isMail := limits.Identifier(m.To).IsEmail()
	if !isMail {
		m.Vars = p.settings.textVariables(m, printers[0].Tag())
	}
	words, err := messages.Render(p.settings.messageSite(), m.Kind, m.Vars, printers...)
	if isMail {
		m.Subject = words.Subject
		m.Text = words.Text
		m.HTML = words.HTML
	} else {
		m.Text = words.SMS
	}
	return err
}

// actor names whoever ran the command, for the event log.
func actor() admin.Actor {
	if u, err := user.Current(); err == nil {
		return admin.Command(u.Username)
	}
	return admin.Command("unknown user")
}

// Upkeep does once what a server does every second, for a caller that moves the clock itself.
func (p *Program) Upkeep(ctx context.Context) error { return p.accounts.Upkeep(ctx, 1) }
