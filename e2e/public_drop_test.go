//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

// shopWithInvoices is a Shopify shop whose invoice page has a button that pays its only draft order.
func shopWithInvoices(store *fakeshop.Store) http.Handler {
	pages := http.NewServeMux()
	pages.Handle("/", &fakeshop.Shopify{Store: store})
	pages.HandleFunc("GET /invoices/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!DOCTYPE html><form method="post"><button>Pay now</button></form>`)
	})
	pages.HandleFunc("POST /invoices/", func(w http.ResponseWriter, _ *http.Request) {
		store.Edit(func() { store.Pay(store.Checkouts[len(store.Checkouts)-1], fakeshop.Card) })
		fmt.Fprint(w, "Thank you")
	})
	return pages
}

func TestAStrangerGoesFromAPublicLinkThroughTheMailToAPaidOrder(t *testing.T) {
	t.Parallel()
	const address = "Ann+drop@example.com"
	b := newBrowser(t)
	inbox := testenv.StartMailpit(t)
	relay := fakedrand.New(t, time.Now)
	relay.Set(fakedrand.Down)
	store := &fakeshop.Store{Now: time.Now, Customers: map[string]time.Time{strings.ToLower(address): time.Now().AddDate(-1, 0, 0)}}
	boot := store.AddProduct("boot", "Shoes")
	boot.Price = "180.00"
	boot.Stock = new(1)
	site := httptest.NewServer(shopWithInvoices(store))
	defer site.Close()
	server := serveIn(t, t.TempDir(), easyChallenges+fmt.Sprintf("mail: {url: %q, from: drops@shop.example}\n", inbox.URL)+relay.Config())
	status, printed := server.connectCommand("shopify", site.URL)
	if status != 0 {
		t.Fatal(printed)
	}
	room := server.url + "/sales/drop"
	server.cli("sale", "create", "drop", "--name", "Boot", "--item", boot.SKU+":1:180.00", "--opens-at", "+9m", "--room-url", room,
		"--sign-in", "email", "--payment", "shopify", "--beacon", "drand")

	b.open(room)
	b.sees("Sign in to take part")
	b.inspect("room-email")
	b.fill("email-form", "email", address)
	b.click("Mail me a link")
	b.sees("Check your mail", address)
	signIn := inbox.Await(address, "Sign in").Link()

	// A scanner runs the page in a browser of its own, and presses nothing.
	onAnotherDevice := func(link string) {
		b.open(room)
		b.value("localStorage.clear()")
		b.open(link)
		b.sees("Press the button to sign in")
	}
	onAnotherDevice(signIn)
	b.inspect("room-link")
	onAnotherDevice(signIn)
	server.cli("sale", "set", "drop", "--opens-at", "+12s", "--registration-opens-at", "now")
	b.click("Continue")
	b.until("account.textContent", address)
	eventually(t, "she has entered", func() bool { return strings.Contains(server.ok("GET /v1/sales/drop/audit", ""), `"entries":1`) })
	onAnotherDevice(signIn)
	b.click("Continue")
	b.sees("That link has been used already")

	b.open("about:blank")
	inbox.Await(address, "You are in")
	relay.Set(fakedrand.Honest)
	turn := inbox.Await(address, "It is your turn").Link()
	onAnotherDevice(turn)
	b.click("Continue")
	b.sees("It is your turn", "Price: $180.00")
	b.value("(fair.open = true, record.click())")
	b.until("check.innerText", "The list matches")
	b.click("Go to checkout")
	b.click("Pay now")
	b.sees("Thank you")
	b.open(room)
	b.sees("It is yours")
	inbox.Await(address, "It is yours")
	contains(t, server.cli("sale", "status", "drop"), "sold out")
}
