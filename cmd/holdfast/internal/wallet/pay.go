package wallet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

type payment struct {
	Payee   string
	Dollars int
}

var bills = []payment{{"Corner Bakery", 25}, {"City Water", 60}}

// text is worded from the payment both when asking and when redeeming, so that only what was approved is paid.
func (p payment) text() string { return fmt.Sprintf("Pay $%d.00 to %s", p.Dollars, p.Payee) }

// order is a payment that waits for its approval.
type order struct {
	payment
	by *customer
}

func (w *wallet) beginPayment(rw http.ResponseWriter, r *http.Request, c *customer) {
	i := slices.IndexFunc(bills, func(p payment) bool { return p.Payee == r.PostFormValue("payee") })
	if i < 0 {
		w.show(rw, r, http.StatusBadRequest, "There is no such bill.")
		return
	}
	bill := bills[i]
	w.mu.Lock()
	affordable := c.balance >= bill.Dollars
	w.mu.Unlock()
	if !affordable {
		w.show(rw, r, http.StatusConflict, tooLittle)
		return
	}
	request := map[string]string{"user": c.id, "text": bill.text(), "return_url": w.Self + Path + "/paid"}
	asked, ok := w.post(r.Context(), "/approvals", request)
	if !ok {
		w.show(rw, r, http.StatusForbidden, asked.refusal())
		return
	}
	w.mu.Lock()
	w.orders[asked.ID] = order{payment: bill, by: c}
	w.mu.Unlock()
	http.Redirect(rw, r, asked.URL, http.StatusSeeOther)
}

const tooLittle = "Nothing was paid: there is not enough money."

// finishPayment believes nothing that the browser says. Only a redemption moves money.
func (w *wallet) finishPayment(rw http.ResponseWriter, r *http.Request, c *customer) {
	id := r.FormValue("approval")
	w.mu.Lock()
	o, found := w.orders[id]
	w.mu.Unlock()
	if !found || o.by != c {
		w.show(rw, r, http.StatusNotFound, "You have no such payment.")
		return
	}
	redeemed, ok := w.post(r.Context(), "/approvals/"+id+"/redeem", map[string]string{"text": o.text()})
	if !ok {
		w.show(rw, r, http.StatusForbidden, redeemed.refusal())
		return
	}
	paid := w.pay(o)
	if !paid {
		w.show(rw, r, http.StatusConflict, tooLittle)
		return
	}
	http.Redirect(rw, r, Path, http.StatusSeeOther)
}

func (w *wallet) pay(o order) (paid bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.by.balance < o.Dollars {
		return false
	}
	o.by.balance -= o.Dollars
	o.by.paid = slices.Insert(o.by.paid, 0, o.payment)
	return true
}

// reply is an approval, or else a problem.
type reply struct {
	ID   string `json:"id"`
	URL  string `json:"url"`
	Code string `json:"code"`
}

func (r reply) refusal() string {
	switch r.Code {
	case "cooling_off", "browser_cooling_off":
		return "Nothing was paid: this account was changed recently, so payments have to wait."
	case "account_frozen":
		return "Nothing was paid: this account is frozen."
	case "console_user":
		return "Nothing was paid: administrators cannot approve payments. Sign in as payer."
	case "not_approved":
		return "Nothing was paid: the payment was not approved."
	case "already_redeemed":
		return "That approval has been used, so nothing more was paid."
	}
	return "Nothing was paid. Try again later."
}

// post calls Holdfast's API.
func (w *wallet) post(ctx context.Context, path string, fields map[string]string) (r reply, succeeded bool) {
	body, _ := json.Marshal(fields) // strings always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.Holdfast+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return r, false
	}
	request.Header.Set("Authorization", "Bearer "+w.APIKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return r, false
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&r)
	return r, err == nil && response.StatusCode < http.StatusMultipleChoices
}
