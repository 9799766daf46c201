//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

// shopWithShoes returns a shop that has 3 of the product air, and does not count its boots.
func shopWithShoes() *fakeshop.Store {
	store := &fakeshop.Store{Now: time.Now}
	air := store.AddProduct("air", "Shoes")
	air.Price = "180.00"
	air.Stock = new(3)
	store.AddProduct("boot", "Shoes").Price = "90.00"
	return store
}

// refusedCommand returns what a command prints, which must fail.
func (p *process) refusedCommand(t *testing.T, args ...string) string {
	var output testenv.Buffer
	status := cli.Run(append(args, "--server", p.url, "--token", adminToken), strings.NewReader(""), &output, &output)
	testenv.Same(t, status != 0, true)
	return output.String()
}

func TestASaleTakesItsItemsFromTheShopOnTheCommandLine(t *testing.T) {
	site := httptest.NewServer(&fakeshop.Shopify{Store: shopWithShoes()})
	defer site.Close()
	server := serveIn(t, t.TempDir(), "")
	create := []string{"sale", "create", "drop", "--opens-at", "+1h", "--product", "air"}
	contains(t, server.refusedCommand(t, create...), "run brisk connect")
	server.connectCommand("shopify", site.URL)
	contains(t, server.cli(create...), "3 × SKU-air at 180.00 USD", "off all sales channels")
	contains(t, server.ok("GET /v1/sales/drop/rules", ""), `"payment":"shopify"`, `"name":"air"`, `"feed_rankings":false`)

	create = append(create, "--product", "boot", "--replace")
	contains(t, server.refusedCommand(t, create...), "any visitor of the shop can buy", "--item SKU:STOCK")
	contains(t, server.refusedCommand(t, append(create, "--item", "hat:1")...), "it has SKU-air, SKU-boot")
	contains(t, server.cli(append(create, "--item", "SKU-air:2", "--item", "SKU-boot:7")...), "7 × SKU-boot at 90.00 USD")
	contains(t, server.refusedCommand(t, "sale", "restock", "drop", "--add", "1"), "--sku must be one of")
	contains(t, server.refusedCommand(t, "disconnect"), "drop", "--force")
}

func TestAnOwnerSellsAWooCommerceProductFromTheConsole(t *testing.T) {
	b := newBrowser(t)
	store := shopWithShoes()
	site := httptest.NewServer(&fakeshop.WooCommerce{Store: store})
	defer site.Close()
	folder := t.TempDir()
	server := serveIn(t, folder, "")
	server.connectCommand("woocommerce", site.URL)

	b.openConsole(server, "#/sales")
	b.sees("Take it from the shop")
	b.fill("rules", "product", "air", "id", "drop", "order", "fifo", "challenge", "none", "opens_at", "2020-01-01T00:00",
		"waiting_list", "true", "all_or_nothing", "true", "mail_claim", "2h", "beacon", "drand")
	b.click("Take it from the shop")
	b.sees("Any visitor of your shop can buy air", "visibility private")
	b.inspect("console-shop-sale")
	b.click("Create the sale")
	b.sees("Every unit is accounted for")
	contains(t, server.ok("GET /v1/sales/drop/rules", ""), `"payment":"woocommerce"`, `"stock":3`, `"price":"180.00"`,
		`"waiting_list":true`, `"all_or_nothing":true`, `"mail_claim":"2h"`, `"beacon":""`)

	b.fill("inviting", "people", "ann")
	b.click("Make the links")
	b.sees("1 link made")
	pass := server.enter("drop", b.value("document.querySelector('td input').value.split('=')[1]"), "ann's phone", "SKU-air")
	b.open(server.awaitState("drop", pass, entry.Holding).Hold.CheckoutURL)
	b.sees("Where should your order go?", "180.00 USD")
	b.value("document.forms[0].id = 'address'")
	b.fill("address", "email", "ann@example.com", "first_name", "Ann", "last_name", "Lee", "country", "US",
		"street", "1 Main St", "postcode", "12207", "city", "Albany")
	b.click("Continue to payment")
	b.sees("Please check this field")
	b.value("document.forms[0].id = 'address'")
	b.fill("address", "state", "NY")
	store.Edit(func() {
		store.Intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
			isPaymentPage := strings.Contains(r.URL.Path, "order-pay")
			if isPaymentPage {
				_, _ = w.Write([]byte("Pay for order"))
			}
			return isPaymentPage
		}
	})
	b.click("Continue to payment")
	b.sees("Pay for order")

	// The payment is made while the server is down, so only asking can find it.
	server.kill()
	store.Edit(func() { store.Pay(store.Checkouts[0], fakeshop.Card) })
	server = serveIn(t, folder, "")
	server.awaitState("drop", pass, entry.Purchased)

	b.openConsole(server, "#/shop")
	b.click("Disconnect")
	b.click("Yes, disconnect")
	b.sees("A flash sale is still paid in this shop")
	b.click("Cancel")
	contains(t, server.ok("GET /v1/shop", ""), `"connected":true`)
}

func TestAClustersAllocatorSettlesAnOrderThatAnotherServerHasMade(t *testing.T) {
	store := shopWithShoes()
	store.Products[0].SKU = "a"
	site := httptest.NewServer(&fakeshop.Shopify{Store: store})
	defer site.Close()
	d := newDeployment(t)
	d.config = d.on("postgres", "blob")
	d.serve("ranker,counter")
	d.serve("allocator")
	front := d.serve("api")
	front.connectCommand("shopify", site.URL)
	front.cli("sale", "create", "drop", "--product", "air", "--opens-at", "now", "--order", "fifo", "--challenge", "none")
	pass := front.enterInvited("drop", "ann")
	response, err := http.Get(front.awaitState("drop", pass, entry.Holding).Hold.CheckoutURL)
	must(t, err)
	response.Body.Close()
	contains(t, response.Request.URL.String(), site.URL+"/invoices/")
	store.Edit(func() { store.Pay(store.Checkouts[0], fakeshop.Card) })
	front.awaitState("drop", pass, entry.Purchased)
}
