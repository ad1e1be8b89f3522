package messages

import "errors"

// approval quotes the app's line before the code, so that it is read first.
func (w writer) approval() (letter, error) {
	l, err := w.code()
	if err != nil {
		return l, err
	}
	text := oneLine(w.vars["text"])
	if text == "" {
		return letter{}, errors.New("there is nothing to approve")
	}
	approves := w.T(`To approve "%s", enter %s.`, text, l.code)
	l.body = []string{approves}
	l.news = join(" ", w.site.Name+":", approves)
	return l, nil
}
