package admin

import (
	"errors"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (c console) showDashboard(r *site.Request) error {
	period := r.QueryParam("period")
	st, err := c.auth.Status(r.Ctx(), period)
	if errors.As(err, new(auth.SearchError)) {
		return echo.ErrNotFound
	} else if err != nil {
		return err
	}
	rank := func(r limits.Rank) templates.AdminRank { return templates.AdminRank(r) }
	view := templates.AdminDashboard{
		Period:    slices.Index([]string{"7d", "30d"}, period) + 1,
		LiveHolds: st.LiveHolds, OpenDisputes: st.OpenDisputes, Recoveries: st.Recoveries,
		Holds: st.Holds, OnAccounts: st.OnAccounts, Followed: st.Followed,
		Texts: st.Texts.Sent, StrangersTexts: st.Texts.Strangers, TextLimit: st.Texts.Limit,
		Chart: chartOf(st), Longest: views(st.Longest, c.holdView),
		Targets: views(st.Targets, rank), Sources: views(st.Sources, rank),
		Answers: views(st.Answers, func(a auth.Answers) templates.AdminAnswers { return templates.AdminAnswers(a) }),
		Problems: views(st.Problems, func(p auth.DeliveryProblem) templates.AdminProblem {
			return templates.AdminProblem{Channel: string(p.Channel), Reason: p.Reason, Failed: p.Failed, Retrying: p.Retrying, Latest: p.Latest}
		}),
	}
	if st.Holds > limits.MostRanked {
		view.Ranked = limits.MostRanked
	}
	return show(r, nil, templates.AdminDashboardPage(view))
}

func chartOf(st auth.Status) templates.Chart {
	chart := templates.Chart{
		From: st.From, Hours: make([][]int, st.Hours),
		Series: views(limits.Reasons, func(r limits.Reason) string { return templates.AdminLabel(string(r)) }),
	}
	for i := range chart.Hours {
		chart.Hours[i] = make([]int, len(limits.Reasons))
	}
	for _, h := range st.ByHour {
		if series := slices.Index(limits.Reasons, h.Reason); series >= 0 {
			chart.Hours[h.Hour.Sub(st.From)/time.Hour][series] = h.Holds
		}
	}
	return chart
}
