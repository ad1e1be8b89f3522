package apps

import "net/url"

// Home is an app's front page: the root of its host, by Holdfast's own scheme, or else of where its
// sign-ins end. A program on the person's own device has none.
func (a *App) Home(scheme string) (home url.URL, has bool) {
	if a.Host != "" {
		home = url.URL{Scheme: scheme, Host: a.Host, Path: "/"}
		if a.port != "" {
			home.Host += ":" + a.port
		}
		return home, true
	}
	for _, address := range a.RedirectURIs {
		u, err := url.Parse(address)
		if err != nil {
			continue
		}
		isWeb := u.Scheme == "https" || u.Scheme == "http"
		onOwnDevice := a.PublicClient() && IsLoopback(u.Hostname())
		if isWeb && !onOwnDevice {
			return url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"}, true
		}
	}
	return home, false
}
