package admin

import (
	"net/http"
	"slices"
	"time"

	"holdfast/auth/admin"
	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (c console) showDashboard(r *request) error {
	period := r.QueryParam("period")
	st, err := c.admin.Status(r.Ctx(), r.actor, period)
	if err != nil && problem.Of(err).Status == http.StatusBadRequest { // no such period
		return site.ErrNotFound
	}
	if err != nil {
		return err
	}
	view := templates.AdminDashboard{
		Period:         slices.Index([]string{"7d", "30d"}, period) + 1,
		LiveHolds:      st.LiveHolds,
		OpenDisputes:   st.OpenDisputes,
		Recoveries:     st.Recoveries,
		Holds:          st.Holds,
		OnAccounts:     st.OnAccounts,
		Followed:       st.Followed,
		Texts:          st.Texts.Sent,
		StrangersTexts: st.Texts.Strangers,
		TextLimit:      st.Texts.Limit,
		Chart:          holdChart(st),
		Passwords:      passwordChart(st),
		Longest:        views(st.Longest, c.holdView),
		Targets:        views(st.Targets, rankView),
		Sources:        views(st.Sources, rankView),
		Answers:        views(st.Answers, answersView),
		Problems:       views(st.Problems, problemView),
	}
	if st.Holds > limits.MostRanked {
		view.Ranked = limits.MostRanked
	}
	return show(r, nil, templates.AdminDashboardPage(view))
}

func rankView(r limits.Rank) templates.AdminRank { return templates.AdminRank(r) }

func answersView(a admin.Answers) templates.AdminAnswers { return templates.AdminAnswers(a) }

func problemView(p admin.DeliveryProblem) templates.AdminProblem {
	return templates.AdminProblem{
		Channel: string(p.Channel), Reason: p.Reason, Failed: p.Failed, Retrying: p.Retrying, Latest: p.Latest,
	}
}

func emptyChart(st admin.Status, series []string) templates.Chart {
	chart := templates.Chart{From: st.From, Series: series, Hours: make([][]int, st.Hours)}
	for i := range chart.Hours {
		chart.Hours[i] = make([]int, len(series))
	}
	return chart
}

func holdChart(st admin.Status) templates.Chart {
	label := func(r limits.Reason) string { return templates.AdminLabel(string(r)) }
	chart := emptyChart(st, views(limits.Reasons, label))
	for _, h := range st.ByHour {
		if series := slices.Index(limits.Reasons, h.Reason); series >= 0 {
			chart.Hours[h.Hour.Sub(st.From)/time.Hour][series] = h.Holds
		}
	}
	return chart
}

func passwordChart(st admin.Status) templates.Chart {
	chart := emptyChart(st, []string{"Wrong", "Blind"})
	for _, h := range st.Passwords {
		chart.Hours[h.Hour.Sub(st.From)/time.Hour] = []int{h.Wrong, h.Blind}
	}
	return chart
}
