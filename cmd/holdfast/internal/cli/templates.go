package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/send"
	"holdfast/templates/messages"
	"holdfast/templates/translate"
)

// notation is how a carrier or a vendor wants a template's variables written.
type notation struct{ code, text, token string }

var notations = map[string]notation{
	"dlt":    {code: "{#numeric#}", text: "{#alphanumeric#}", token: "{#alphanumeric#}"},
	"var":    {code: "{#var#}", text: "{#var#}", token: "{#var#}"},
	"msg91":  {code: "##code##", text: "##text##", token: "##token##"},
	"twilio": {code: "{{code}}", text: "{{text}}", token: "{{token}}"},
}

// notationName is a --format.
type notationName string

func (n *notationName) String() string { return string(*n) }
func (n *notationName) Type() string   { return "NAME" }

func (n *notationName) Set(name string) error {
	if _, known := notations[name]; !known {
		return errors.New("write dlt, var, msg91 or twilio")
	}
	*n = notationName(name)
	return nil
}

// registration is all that a carrier has to be told.
type registration struct {
	Link      string         `json:"link"` // the part that never changes
	Templates []textTemplate `json:"templates"`
}

type textTemplate struct {
	Key      string `json:"key"` // for its id, in [sms.templates]
	Kind     string `json:"kind"`
	Language string `json:"language"`
	Text     string `json:"text"`
}

func templatesCommand(w *World) *cobra.Command {
	out := &printer{World: w}
	format := notationName("dlt")
	command := &cobra.Command{
		Use:   "templates",
		Short: "Print the texts to register with a carrier or an SMS vendor",
		Args:  cobra.NoArgs,
		Long: "Print the link to allow-list, and each kind of text in each language, with this server's name and\n" +
			"address. Above each is the key that takes the vendor's id for it, in [sms.templates].",
		Example: "  holdfast templates --config holdfast.toml\n  holdfast templates --format msg91 --json",
		RunE: doing(func(context.Context, []string) error {
			s, err := w.settings()
			if err != nil {
				return err
			}
			all, err := s.registration(notations[string(format)])
			if err != nil {
				return err
			}
			return out.print(all, all.layOut)
		}),
	}
	command.Flags().Var(&format, "format",
		"how variables are written: dlt for {#numeric#}, var for {#var#}, msg91 for ##code##, twilio for {{code}}")
	return out.addFlags(command)
}

func (s *settings) registration(n notation) (registration, error) {
	languages, err := translate.Load(s.MessagesDir)
	if err != nil {
		return registration{}, fmt.Errorf("messages_dir: %w", err)
	}
	all := registration{Link: s.textedLink("")}
	placeholders := messages.Variables{Code: n.code, Text: n.text, Link: s.textedLink(n.token)}
	for _, language := range languages.Languages() {
		for _, kind := range send.Kinds {
			t := textTemplate{Key: kind, Kind: kind, Language: language.Tag()}
			if language != languages.Match() {
				t.Key = t.Language + "." + kind
			}
			t.Text, err = messages.Registered(s.messageSite(), kind, placeholders, language)
			if err != nil {
				return registration{}, err
			}
			all.Templates = append(all.Templates, t)
		}
	}
	return all, nil
}

func (r registration) layOut(s sheet) {
	fmt.Fprintf(s, "Allow-list this as a dynamic URL: %s\n", r.Link)
	fmt.Fprintln(s, "A gateway that is sent the whole text needs registered_wording = true, or its texts will differ.")
	for _, t := range r.Templates {
		fmt.Fprintf(s, "\n== %s ==\n%s\n", t.Key, t.Text)
	}
}
