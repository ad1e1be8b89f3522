package messages

func (w writer) deletionCancelled() (letter, error) {
	news := w.T("Your account will not be deleted.")
	return letter{
		notice:  true,
		subject: w.T("Your %s account will not be deleted", w.site.Name),
		body:    []string{w.T("The request to delete your account was called off.")},
		button:  w.T("Sign in"),
		closing: []string{w.T("Unexpected? Tell your administrator.")},
		news:    news,
		advice:  w.T("Unexpected? Tell your administrator."),
	}, nil
}

// deletionScheduled tells of a deletion that an API key asked for.
func (w writer) deletionScheduled() (letter, error) {
	news := w.T("Your account will be deleted in %s.", w.duration("deletion_wait"))
	advice := w.T("To keep it, sign in before then and say so.")
	if w.vars["cause"] == "cannot_sign_in" {
		advice = w.T("Unexpected? Tell your administrator.")
	}
	return letter{
		notice:  true,
		subject: w.T("Your %s account will be deleted", w.site.Name),
		body:    []string{news, advice},
		button:  w.T("Sign in"),
		news:    news,
		advice:  advice,
	}, nil
}

func (w writer) deleted() (letter, error) {
	news := w.T("Your account is deleted, as was requested.")
	return letter{
		subject: w.T("Your %s account is deleted", w.site.Name),
		body:    []string{news, w.T("It cannot be brought back. This is our last message about it.")},
		button:  w.T("Sign in"),
		news:    news,
	}, nil
}
