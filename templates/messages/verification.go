package messages

// verification is a code that is typed into an app's own form, with the app's line if it gave one.
func (w writer) verification() (letter, error) {
	l, err := w.code()
	if err != nil {
		return l, err
	}
	l.forApp = true
	l.news = w.T("%s is your %s verification code.", l.code, w.site.Name)
	if text := oneLine(w.vars["text"]); text != "" {
		l.news = w.T(`%s is your %s verification code for "%s".`, l.code, w.site.Name, text)
	}
	return l, nil
}
