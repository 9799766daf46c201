//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

// weeksOfOrders returns a shop in which the mug has sold 600 units over four weeks, and the cup 300.
func weeksOfOrders() *fakeshop.Store {
	store := &fakeshop.Store{Now: time.Now}
	cup := store.AddProduct("cup", "Kitchen")
	mug := store.AddProduct("mug", "Kitchen")
	store.Collections = []*fakeshop.Collection{{Handle: "all", Title: "All", SortOrder: "MANUAL", Products: store.Products}}
	store.Products = []*fakeshop.Product{cup, mug}
	for i := range 300 {
		store.AddOrder(time.Duration(i)*2*time.Hour, fmt.Sprint(i, "@example.com"),
			fakeshop.Line{Product: mug, Units: 2, Price: 5}, fakeshop.Line{Product: cup, Units: 1, Price: 5})
	}
	return store
}

// connectCommand pastes the keys as a user would, and returns the exit status with all that was printed.
func (p *process) connectCommand(platform, shop string) (int, string) {
	var output testenv.Buffer
	args := []string{"connect", platform, shop, "--history", "30d", "--server", p.url, "--token", adminToken}
	return cli.Run(args, strings.NewReader(fakeshop.Key+"\n"+fakeshop.Secret+"\n"), &output, &output), output.String()
}

func TestAShopIsLoadedThroughAKillAndThenSorted(t *testing.T) {
	for _, platform := range []string{"shopify", "woocommerce"} {
		t.Run(platform, func(t *testing.T) {
			t.Parallel()
			store := weeksOfOrders()
			site := httptest.NewServer(map[string]http.Handler{
				"shopify": &fakeshop.Shopify{Store: store}, "woocommerce": &fakeshop.WooCommerce{Store: store},
			}[platform])
			defer site.Close()
			const config = "ranking: {boards: {default: {window: 30d}}}"
			folder := t.TempDir()
			first := serveIn(t, folder, config)
			// The kill comes when the server asks for the second span of the history.
			secondSpan := time.Now().Add(5*time.Minute).AddDate(0, 0, -28).UTC()
			killed := make(chan struct{})
			kill := sync.OnceFunc(func() {
				first.kill()
				close(killed)
			})
			store.Edit(func() {
				store.Intercept = func(_ http.ResponseWriter, r *http.Request, body string) bool {
					for _, day := range []time.Time{secondSpan.Add(-time.Hour), secondSpan.Add(time.Hour)} {
						if strings.Contains(r.RequestURI+body, day.Format(time.DateOnly)) {
							kill()
						}
					}
					return false
				}
			})
			first.try("PUT /v1/shop", fmt.Sprintf(`{"platform": %q, "shop": %q, "key": %q, "secret": %q, "history": "30d"}`,
				platform, site.URL, fakeshop.Key, fakeshop.Secret))
			<-killed

			server := serveIn(t, folder, config)
			contains(t, server.cli("sync"), "is connected", "The last good sync ended")
			testenv.Same(t, productsIn(t, server.lists(""), "Kitchen", "name", "units"), map[string]string{
				"shopify": "cup cup 300, mug mug 600", "woocommerce": "1001 cup 300, 1002 mug 600",
			}[platform])
			contains(t, server.cli("sort", "all"), "has 2 products", "Nothing has been changed")
			contains(t, server.cli("sort", "all", "--apply"), `The collection "all" is sorted`)
			contains(t, server.cli("doctor"), "ok       shop      the last good sync")
			contains(t, server.cli("sort", "all", "--undo"), "It is undone")
			contains(t, server.cli("overrides", "hide", "SKU-mug"), `"SKU-mug" is hidden.`)
			contains(t, server.cli("disconnect"), "No shop is connected")
			for _, secret := range []string{fakeshop.Key, fakeshop.Secret, fakeshop.Token} {
				testenv.Same(t, strings.Contains(first.stderr.String()+server.stderr.String(), secret), false)
			}
		})
	}
}

func TestAClusterSyncsOnItsLeaderWhateverServerIsAsked(t *testing.T) {
	store := weeksOfOrders()
	shop := &fakeshop.WooCommerce{Store: store}
	site := httptest.NewServer(shop)
	defer site.Close()
	d := newDeployment(t)
	d.config = "ranking: {boards: {default: {window: 30d}}}\n" + d.on("postgres", "blob")
	d.serve("ranker,counter")
	front := d.serve("api")
	status, output := front.connectCommand("woocommerce", site.URL)
	contains(t, output, "stored 300 new or changed orders", "brisk sort all")
	testenv.Same(t, status, 0)
	testenv.Same(t, strings.Contains(output, fakeshop.Secret), false)
	testenv.Same(t, productsIn(t, front.lists(""), "all", "units"), "1001 300, 1002 600")
	front.cli("sort", "all", "--apply")
	store.Edit(func() { testenv.Same(t, shop.Shown()[0].Handle, "mug") })
}
