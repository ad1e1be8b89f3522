package cli

import (
	"context"
	"fmt"
	"net/http"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/cmd/holdfast/internal/wallet"
)

const walletName = "wallet"

// walletApp is the [[app]] block that an operator would write for the wallet.
func walletApp(port int, clientSecret string) string {
	callback := fmt.Sprintf("http://localhost:%d%s", port, wallet.CallbackPath)
	return fmt.Sprintf(`[{name = "Sample wallet", client_id = %q, client_secret = %q, redirect_uris = [%q]}]`,
		walletName, clientSecret, callback)
}

// newWallet makes the wallet's API key, and hands it nothing that another app could not have.
func (d *demo) newWallet(ctx context.Context, clientSecret string) (http.Handler, error) {
	key, err := d.admin.AddAPIKey(ctx, admin.Command("demo"), walletName, []string{string(apikey.Approvals)}, "")
	if err != nil {
		return nil, err
	}
	base := d.settings.base.String()
	return wallet.New(wallet.Options{
		Holdfast: base, Self: base, ClientID: walletName, ClientSecret: clientSecret, APIKey: key, Clock: d.DB.Now,
	}), nil
}
