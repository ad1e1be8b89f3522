package messages

func (w writer) appPassword() (letter, error) {
	news := w.T("An app password was made for your account.")
	l := letter{
		notice:  true,
		subject: w.T("%s: %s", w.site.Name, w.T("App password made")),
		heading: w.T("App password made"),
		body: []string{
			join(" ", news, when(w.vars["app"], w.T("It opens %s without a sign-in.", w.vars["app"]))),
			w.T("If you made it, there is nothing more to do."),
		},
		button:  w.T("Freeze my account"),
		closing: []string{w.T("If this was not you, sign in and freeze your account, or tell your administrator now.")},
		news:    news,
		advice:  w.T("Not you? Tell your administrator."),
	}
	if w.link != "" {
		life := w.duration("undo_life")
		l.lead = w.T("If this was not you, freeze your account. That ends every app password and signs everyone out until you prove that the account is yours.")
		l.closing = []string{when(life, w.T("The link works for %s.", life))}
		l.advice = w.T("Not you? Freeze it:")
	}
	return l, nil
}
