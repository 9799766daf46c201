//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

const (
	syncedProducts = 100_000
	syncedOrders   = 1_000_000
)

// largeStore has its orders spread over a year. Each has two lines, and one in a hundred has a refund.
func largeStore() *fakeshop.Store {
	const orders = syncedOrders
	store := &fakeshop.Store{Now: time.Now}
	random := rand.New(rand.NewPCG(1, 1))
	demand := rand.NewZipf(random, 1.1, 10, syncedProducts-1)
	for i := range 200 {
		name := fmt.Sprint("collection-", i)
		store.Collections = append(store.Collections, &fakeshop.Collection{Handle: name, Title: name, SortOrder: "MANUAL"})
	}
	for i := range syncedProducts {
		p := store.AddProduct(fmt.Sprint("product-", i), fmt.Sprint("Type ", i%500))
		p.Brand = fmt.Sprint("Brand ", i%1000)
		p.Tags = []string{fmt.Sprint("tag-", i%50), fmt.Sprint("tag-", i%7)}
		collection := store.Collections[i%len(store.Collections)]
		collection.Products = append(collection.Products, p)
	}
	line := func() fakeshop.Line {
		return fakeshop.Line{Product: store.Products[demand.Uint64()], Units: 2, Price: 10}
	}
	for i := range orders {
		ago := time.Duration(orders-i) * (365 * 24 * time.Hour / time.Duration(orders))
		o := store.AddOrder(ago, fmt.Sprint(random.IntN(orders/2), "@example.com"), line(), line())
		if i%100 == 0 {
			o.Refunds = []fakeshop.Refund{{ID: store.NewID(), Units: 1, At: o.Created}}
		}
	}
	return store
}

// syncs loads a large shop from each platform's fake. It notes the server's memory when a tenth of the orders are
// loaded and at the end, which shows whether that grows with them.
func (b *bench) syncs(*shop) error {
	store := largeStore()
	fmt.Printf("Connecting a shop with %d products and %d orders\n", syncedProducts, syncedOrders)
	for _, platform := range []struct {
		name string
		fake http.Handler
	}{{"shopify", &fakeshop.Shopify{Store: store}}, {"woocommerce", &fakeshop.WooCommerce{Store: store}}} {
		site := httptest.NewServer(platform.fake)
		err := b.sync(platform.name, site.URL)
		b.stopAll()
		site.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", platform.name, err)
		}
	}
	return nil
}

func (b *bench) sync(platform, shopURL string) error {
	server, err := b.serveWith(platform, "")
	if err != nil {
		return err
	}
	peak := func() float64 { return memoryOf(server.process.Process.Pid, "VmHWM") / 1e6 }
	keys := fmt.Sprintf(`{"platform": %q, "shop": %q, "key": %q, "secret": %q}`, platform, shopURL, fakeshop.Key, fakeshop.Secret)
	var early float64
	start := time.Now()
	loaded, err := server.awaitSync("PUT /v1/shop", keys, func(state *types.Shop) {
		if state.Orders <= syncedOrders/10 {
			early = peak()
		}
	})
	if err != nil {
		return err
	}
	if loaded.Products != syncedProducts || loaded.Orders < syncedOrders {
		return fmt.Errorf("it has loaded %d products and %d orders", loaded.Products, loaded.Orders)
	}
	fmt.Printf("  %-12s loaded in %.0f s. Memory at most: %.0f MB after a tenth of the orders, %.0f MB after all (%.2f×)\n",
		platform, time.Since(start).Seconds(), early, peak(), peak()/early)
	start = time.Now()
	again, err := server.awaitSync("POST /v1/shop/sync", "", func(*types.Shop) {})
	if err != nil {
		return err
	}
	fmt.Printf("  %-12s a full sync then takes %.0f s, and stores %d orders\n", "", time.Since(start).Seconds(), again.Orders)
	return nil
}

// awaitSync makes a request that starts a sync, and shows each state to observe until that has ended.
func (s *server) awaitSync(request, body string, observe func(*types.Shop)) (*types.Shop, error) {
	method, path, _ := strings.Cut(request, " ")
	if _, err := s.call(method, path, "application/json", []byte(body)); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		reply, err := s.call(http.MethodGet, "/v1/shop", "", nil)
		if err != nil {
			return nil, err
		}
		state := &types.Shop{}
		if err := json.Unmarshal(reply, state); err != nil {
			return nil, err
		}
		if state.Error != "" {
			return nil, fmt.Errorf("the sync has failed: %s", state.Error)
		}
		observe(state)
		if state.Served == state.Requested {
			return state, nil
		}
	}
	return nil, fmt.Errorf("%s takes over 30 minutes", request)
}
