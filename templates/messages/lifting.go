package messages

// liftingStarted goes to everyone who may be the owner, when a freeze is to be lifted on a disowned factor.
func (w writer) liftingStarted() (letter, error) {
	ends := when(w.until, w.T("It completes on %s.", w.until))
	l := letter{
		notice:  true,
		subject: w.T("Someone is lifting the freeze on your %s account", w.site.Name),
		body: []string{
			join(" ", w.T("Someone asked to lift the freeze, using a way to sign in that had been suspended, removed or replaced. It may be on a lost or stolen phone."), ends),
			w.T("If this was you, there is nothing to do. Sign in once the wait is over."),
		},
		lead:   w.T("If this was not you, call it off now. Otherwise they will get into the account."),
		button: w.T("Call off the lifting"),
		news:   join(" ", w.T("Someone is lifting the freeze on your account."), ends),
		advice: w.T("Not you? Tell your administrator."),
	}
	if w.link != "" {
		l.advice = w.T("Not you? Call it off:")
	}
	return l, nil
}

func (w writer) liftingCancelled() (letter, error) {
	news := w.T("The lifting was called off. Your account stays frozen.")
	return letter{
		notice:  true,
		subject: w.T("Your %s account stays frozen", w.site.Name),
		body:    []string{news},
		button:  w.T("Lift the freeze"),
		closing: []string{
			w.T("To lift the freeze, choose \"This wasn't me\" on the sign-in page and give two proofs that were never suspended, removed or replaced. Otherwise ask your administrator."),
		},
		news:   news,
		advice: w.T("Unexpected? Tell your administrator."),
	}, nil
}
