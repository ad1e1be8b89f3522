package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"holdfast/templates/translate"
)

func messagesCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "messages [LANGUAGE]",
		Short: "Print every message as a catalogue to reword or translate",
		Long: "Print every message as a catalogue to reword or translate. LANGUAGE is a tag such as hi or pt-BR;\n" +
			"unless given, en. Save it as LANGUAGE.toml in the folder that messages_dir names.",
		Example: "  mkdir -p messages && holdfast messages ta > messages/ta.toml",
		Args:    cobra.MaximumNArgs(1),
		RunE: doing(func(_ context.Context, args []string) error {
			language := "en"
			if len(args) > 0 {
				language = args[0]
			}
			catalogue, err := translate.Starter(language)
			if err != nil {
				return err
			}
			_, err = io.WriteString(w.Stdout, catalogue)
			return err
		}),
	}
}
