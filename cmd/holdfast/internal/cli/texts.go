package cli

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"holdfast/auth"
	"holdfast/internal/send"
	"holdfast/templates/messages"
)

// smsGateways makes the gateways that are set, the second one last.
func (p *Program) smsGateways() ([]send.Sender, error) {
	s := p.settings.SMS
	gateways := []struct {
		section  string
		settings send.SMSSettings
	}{
		{"sms", s.SMSSettings},
		{"sms.fallback", s.Fallback.SMSSettings},
	}
	var all []send.Sender
	for _, gateway := range gateways {
		if gateway.settings.Gateway == "" {
			continue
		}
		sender, err := p.smsGateway(gateway.settings)
		if err != nil {
			return nil, fmt.Errorf("%s.%w", gateway.section, err)
		}
		all = append(all, sender)
	}
	return all, nil
}

func (p *Program) smsGateway(s send.SMSSettings) (send.Sender, error) {
	var tags []string
	for _, language := range p.languages.Languages() {
		tags = append(tags, language.Tag())
	}
	if err := s.CheckLanguages(tags); err != nil {
		return nil, err
	}
	sender, err := send.NewSMS(s)
	if err != nil || !s.RegisteredWording {
		return sender, err
	}
	return registeredSender{Sender: sender, program: p, settings: s}, nil
}

// textVariables are a text's variables as gateways get them, with its link in the short form. That
// happens at delivery, so a link is the same one whether it goes by mail or by text. Of several
// languages a template can have only the first, which the owner has had longest.
func (s *settings) textVariables(m *send.Message, language string) map[string]string {
	vars := map[string]string{}
	maps.Copy(vars, m.Vars)
	vars["kind"] = m.Kind
	vars["language"] = language
	if _, token, found := strings.Cut(vars["link"], auth.LinkPath); found {
		vars["token"] = token
		vars["link"] = s.textedLink(token)
	}
	return vars
}

func (s *settings) textedLink(token string) string {
	return s.base.String() + auth.TextedLinkPath + "?" + token
}

func (s *settings) messageSite() messages.Site {
	return messages.Site{Name: s.Name, Host: s.base.Hostname()}
}

// registeredSender rewords each text as holdfast templates prints it.
type registeredSender struct {
	send.Sender
	program  *Program
	settings send.SMSSettings
}

func (r registeredSender) Send(ctx context.Context, m send.Message) (err error) {
	s := r.program.settings
	language := r.program.languages.Match(r.settings.TemplateLanguage(m))
	values := messages.Variables{Code: m.Vars["code"], Text: m.Vars["text"], Link: s.textedLink(m.Vars["token"])}
	m.Text, err = messages.Registered(s.messageSite(), m.Kind, values, language)
	if err != nil {
		return &send.Error{Reason: err.Error(), Permanent: true}
	}
	return r.Sender.Send(ctx, m)
}
