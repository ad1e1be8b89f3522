package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/auth/admin"
	"holdfast/internal/outbox"
	"holdfast/limits"
)

func statusCommand(w *World) *cobra.Command {
	var period string
	out := &printer{World: w}
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show the dashboard's figures",
		Args:    cobra.NoArgs,
		Example: "  holdfast status\n  holdfast status --period 7d --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			status, err := p.admin.Status(ctx, actor(), period)
			if err != nil {
				return err
			}
			return out.print(status, func(s sheet) { printStatus(s, status, period) })
		}),
	}
	command.Flags().StringVar(&period, "period", "24h", "how far to look back: 24h, 7d or 30d")
	return out.addFlags(command)
}

func printStatus(s sheet, st admin.Status, period string) {
	s.row("Live holds", st.LiveHolds)
	s.row("Open disputes", st.OpenDisputes)
	s.row("Pending recoveries", st.Recoveries)
	s.row("Texts in 24h", fmt.Sprintf("%d of %d, %d for strangers", st.Texts.Sent, st.Texts.Limit, st.Texts.Strangers))
	s.row("Holds in "+period, st.Holds)
	byReason := map[limits.Reason]int{}
	for _, h := range st.ByHour {
		byReason[h.Reason] += h.Holds
	}
	for _, reason := range limits.Reasons {
		if byReason[reason] > 0 {
			s.row("  "+reason, byReason[reason])
		}
	}
	s.row("Owner signed in after", fmt.Sprintf("%d of %d holds on accounts", st.Followed, st.OnAccounts))

	ranks := func(s sheet, ranks []limits.Rank) {
		for _, r := range ranks {
			s.row(r.Name, r.Holds)
		}
	}
	section(s, "Live holds with the longest to run", st.Longest, holdTable)
	section(s, "Passwords by the hour", st.Passwords, func(s sheet, hours []limits.PasswordHour) {
		s.row("HOUR", "WRONG", "BLIND")
		for _, h := range hours {
			s.row(h.Hour, h.Wrong, h.Blind)
		}
	})
	section(s, "Most-targeted accounts, by holds", st.Targets, ranks)
	section(s, "Noisiest sources, by holds", st.Sources, ranks)
	section(s, "Texted codes", st.Answers, func(s sheet, answers []outbox.Answers) {
		s.row("COUNTRY", "SENT", "ANSWERED")
		for _, a := range answers {
			s.row(a.Country, a.Sent, a.Answered)
		}
	})
	section(s, "Failed deliveries", st.Problems, func(s sheet, problems []outbox.Problem) {
		s.row("CHANNEL", "FAILED", "RETRYING", "LATEST", "REASON")
		for _, p := range problems {
			s.row(p.Channel, p.Failed, p.Retrying, p.Latest, p.Reason)
		}
	})
}
