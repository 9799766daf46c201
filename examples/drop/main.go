// Drop is the least that a shop needs for a flash sale: it says who a shopper is, takes their
// payment, and hears of what goes wrong. Its sign-in and its money are pretend.
package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"html/template"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

type shop struct {
	brisk, checkoutToken string
	secret               []byte
	hooks                *webhooks.Webhook
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "the address to serve on")
	brisk := flag.String("brisk", "http://127.0.0.1:8080", "Brisk's URL")
	flag.Parse()
	hooks, err := webhooks.NewWebhook(os.Getenv("BRISK_WEBHOOKS_SECRET"))
	s := &shop{*brisk, os.Getenv("BRISK_CHECKOUT_TOKEN"), []byte(os.Getenv("BRISK_SHOP_SECRET")), hooks}
	if err != nil || s.checkoutToken == "" || len(s.secret) == 0 {
		log.Fatal("set BRISK_SHOP_SECRET, BRISK_CHECKOUT_TOKEN and BRISK_WEBHOOKS_SECRET, as for brisk serve")
	}
	http.HandleFunc("GET /token", s.token)
	http.HandleFunc("GET /login", s.login)
	http.HandleFunc("GET /checkout", s.checkout)
	http.HandleFunc("POST /checkout", s.pay)
	http.HandleFunc("POST /webhooks", s.hear)
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("The shop is on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

// shopperToken would take both of its facts from the signed-in account.
func (s *shop) shopperToken(user string) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub":                user,
		"account_created_at": time.Now().AddDate(-1, 0, 0).Unix(),
		"aud":                "brisk",
		"exp":                time.Now().Add(15 * time.Minute).Unix(),
	}).SignedString(s.secret)
}

func (s *shop) token(w http.ResponseWriter, r *http.Request) {
	token, err := s.shopperToken(r.FormValue("user"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintln(w, token)
}

// login is the sale's login_url. It sends a token only to the waiting room that it knows, whatever return_to says.
func (s *shop) login(w http.ResponseWriter, r *http.Request) {
	token, err := s.shopperToken(cmp.Or(r.FormValue("user"), "ann"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	http.Redirect(w, r, s.brisk+"/sales/"+url.PathEscape(r.FormValue("sale"))+"#token="+token, http.StatusSeeOther)
}

// hold is Brisk's reply: a hold, or else a problem's code and detail.
type hold struct {
	SKU, State, Amount, Currency string
	Quantity                     int
	ExpiresAt                    string `json:"expires_at"`
	Code, Detail                 string
}

// ask tries again when there is no verdict, which is safe for every call on a hold.
func (s *shop) ask(method, path string, body any) (reply hold, err error) {
	text, _ := json.Marshal(body) // it holds only text
	for attempt := range 5 {
		time.Sleep(time.Duration(attempt) * time.Second)
		var request *http.Request
		var response *http.Response
		request, err = http.NewRequest(method, s.brisk+"/v1/holds/"+path, bytes.NewReader(text))
		if err != nil {
			return reply, err
		}
		request.Header.Set("Authorization", "Bearer "+s.checkoutToken)
		response, err = (&http.Client{Timeout: 10 * time.Second}).Do(request)
		if err != nil {
			continue
		}
		reply = hold{}
		err = json.NewDecoder(response.Body).Decode(&reply)
		_ = response.Body.Close()
		if err == nil && response.StatusCode < http.StatusInternalServerError {
			return reply, nil
		}
		err = fmt.Errorf("the answer has status %d", response.StatusCode)
	}
	return reply, err
}

var checkoutPage = template.Must(
	template.New("").Parse(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Checkout</title>
<h1>{{.Quantity}} × {{.SKU}}</h1><p>Held for you until {{.ExpiresAt}}.</p>
<form method="post"><button>Pay {{.Amount}} {{.Currency}} of pretend money</button></form>
`))

// openHold has Brisk check the URL's token. A real shop also checks that the hold's user_id is the signed-in account.
func (s *shop) openHold(w http.ResponseWriter, r *http.Request) (_ hold, isOpen bool) {
	held, err := s.ask(http.MethodGet,
		url.PathEscape(r.FormValue("hold"))+"?token="+url.QueryEscape(r.FormValue("token")), nil)
	switch {
	case err != nil:
		http.Error(w, "Please try again shortly.", http.StatusServiceUnavailable)
	case held.Code != "":
		http.Error(w, "This link is not a checkout's: "+held.Detail, http.StatusForbidden)
	case held.State != "held":
		http.Error(w, "This hold is "+held.State+".", http.StatusConflict)
	}
	return held, err == nil && held.State == "held"
}

func (s *shop) checkout(w http.ResponseWriter, r *http.Request) {
	if held, isOpen := s.openHold(w, r); isOpen {
		_ = checkoutPage.Execute(w, held) // only the connection can fail
	}
}

func (s *shop) pay(w http.ResponseWriter, r *http.Request) {
	if _, isOpen := s.openHold(w, r); !isOpen {
		return
	}
	// A real shop charges the card here, and stores the payment before it tells Brisk.
	payment := "pay_" + rand.Text()
	switch held, err := s.ask(http.MethodPost, url.PathEscape(r.FormValue("hold"))+"/confirm",
		map[string]string{"payment_id": payment}); {
	case held.Code == "hold_expired" || held.Code == "already_paid":
		http.Error(w, "Sorry, that was too late. Your money is on its way back.", http.StatusConflict)
	case err != nil || held.Code != "":
		log.Printf("payment %s has no verdict, and must be confirmed again or refunded: %v %s", payment, err, held.Code)
		http.Error(w, "Your payment has arrived, and we will tell you shortly how it went.", http.StatusAccepted)
	default:
		fmt.Fprintln(w, "Thank you. It is yours.")
	}
}

// hear may get a webhook twice, or out of order. A real shop acts once on each webhook-id.
func (s *shop) hear(w http.ResponseWriter, r *http.Request) {
	var event struct {
		Type string
		Data struct {
			PaymentID string `json:"payment_id"`
		}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || s.hooks.Verify(body, r.Header) != nil || json.Unmarshal(body, &event) != nil {
		http.Error(w, "This is not from Brisk.", http.StatusUnauthorized)
		return
	}
	switch event.Type {
	case "order.confirmed":
		log.Printf("ship what payment %q has bought", event.Data.PaymentID)
	case "payment.refund_required":
		log.Printf("refund payment %q", event.Data.PaymentID)
	}
}
