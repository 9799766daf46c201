package shop_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

const month = "boards: {default: {window: 30d}, money: {window: 30d, metric: revenue}}"

// connected is a server beside a fake shop of either platform.
type connected struct {
	*apitest.Shop
	store    *fakeshop.Store
	platform string
	// One of these two is nil.
	shopify *fakeshop.Shopify
	woo     *fakeshop.WooCommerce
	site    *httptest.Server
	// byHandle has each product that there has ever been.
	byHandle map[string]*fakeshop.Product
	buyers   int
}

// onBoth runs a test for each platform.
func onBoth(t *testing.T, test func(*testing.T, *connected)) {
	for _, name := range []string{platform.Shopify, platform.WooCommerce} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newConnected(t, name))
		})
	}
}

var schema struct {
	once  sync.Once
	value *ast.Schema
	err   error
}

// newConnected returns a shop with five products, which is yet to be connected.
func newConnected(t *testing.T, name string) *connected {
	c := &connected{Shop: apitest.NewShop(t, month), platform: name, byHandle: map[string]*fakeshop.Product{}}
	c.store = &fakeshop.Store{Now: c.Now, ThrottleEvery: 7}
	var handler http.Handler
	if name == platform.Shopify {
		path := testenv.ShopifySchema(t, shopify.APIVersion)
		schema.once.Do(func() { schema.value, schema.err = fakeshop.LoadSchema(path) })
		testenv.Must(t, schema.err)
		c.shopify = &fakeshop.Shopify{Store: c.store, Schema: schema.value}
		handler = c.shopify
	} else {
		c.woo = &fakeshop.WooCommerce{Store: c.store}
		handler = c.woo
	}
	all := &fakeshop.Collection{Handle: "all", Title: "Everything", SortOrder: "MANUAL"}
	c.store.Collections = append(c.store.Collections, all)
	for _, handle := range strings.Fields("apron bowl cup dish mug") {
		c.addProduct(handle)
	}
	c.site = httptest.NewServer(handler)
	t.Cleanup(c.site.Close)
	return c
}

func (c *connected) addProduct(handle string) *fakeshop.Product {
	p := c.store.AddProduct(handle, "Kitchen")
	c.byHandle[handle] = p
	c.store.Collections[0].Products = append(c.store.Collections[0].Products, p)
	return p
}

// sell adds an order of a new buyer, at 10 for each unit. It must be called within Edit once the shop is connected.
func (c *connected) sell(ago time.Duration, handle string, units int) *fakeshop.Order {
	c.buyers++
	line := fakeshop.Line{Product: c.byHandle[handle], Units: units, Price: 10}
	return c.store.AddOrder(ago, fmt.Sprint("buyer", c.buyers, "@example.com"), line)
}

// edit changes the shop a minute later.
func (c *connected) edit(work func()) {
	c.Advance(time.Minute)
	c.store.Edit(work)
}

func (c *connected) sendOrder(o *fakeshop.Order) {
	if c.woo != nil {
		c.woo.SendOrder(o)
	} else {
		c.shopify.SendOrder(o)
	}
}

func (c *connected) keys() string {
	return fmt.Sprintf(`{"platform": %q, "shop": %q, "key": %q, "secret": %q}`, c.platform, c.site.URL, fakeshop.Key, fakeshop.Secret)
}

// step lets the server make any pass that is due, and returns the shop's state.
func (c *connected) step() types.Shop {
	c.T.Helper()
	c.Connector.Step(c.T.Context())
	return testenv.Decode[types.Shop](c.T, c.OK("GET /v1/shop", ""))
}

// do makes a call that asks for a pass, which must then succeed.
func (c *connected) do(request, body string) types.Shop {
	c.T.Helper()
	c.Advance(time.Minute)
	c.OK(request, body)
	shop := c.step()
	testenv.Same(c.T, shop.Error, "")
	testenv.Same(c.T, shop.Served, shop.Requested)
	return shop
}

func (c *connected) connect() types.Shop {
	c.T.Helper()
	return c.do("PUT /v1/shop", c.keys())
}

func (c *connected) sync() types.Shop {
	c.T.Helper()
	return c.do("POST /v1/shop/sync", "")
}

// withPublicURL starts the server again, with an address for webhooks that outlasts further starts.
func (c *connected) withPublicURL(settings ...string) {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.Web.Config.Handler.ServeHTTP(w, r)
	}))
	c.T.Cleanup(front.Close)
	c.Start(month, append(settings, "public_url: "+front.URL)...)
}

var wooID = regexp.MustCompile(`\b1\d{3}\b`)

// named writes WooCommerce's ids as handles, so that both platforms give the same text.
func (c *connected) named(text string) string {
	return wooID.ReplaceAllStringFunc(text, func(id string) string {
		for handle, p := range c.byHandle {
			if fmt.Sprint(p.ID) == id {
				return handle
			}
		}
		return id
	})
}

// ranks returns the live list of all products.
func (c *connected) ranks() string {
	c.T.Helper()
	return c.named(c.List("rankings/all"))
}

// shown returns the order in which the shop shows its products.
func (c *connected) shown() string {
	var handles []string
	c.store.Edit(func() {
		products := c.store.Collections[0].Shown()
		if c.woo != nil {
			products = c.woo.Shown()
		}
		for _, p := range products {
			handles = append(handles, p.Handle)
		}
	})
	return strings.Join(handles, " ")
}

// takeWrites returns how many products have been changed since the last call.
func (c *connected) takeWrites() (writes int) {
	c.store.Edit(func() {
		writes = c.store.Writes
		c.store.Writes = 0
	})
	return writes
}

// failWhen has the shop answer with a status while a request's address or body has a text. An empty text ends that.
func (c *connected) failWhen(text string, status int) {
	c.store.Edit(func() {
		c.store.Intercept = func(w http.ResponseWriter, r *http.Request, body string) bool {
			if text == "" || !strings.Contains(r.RequestURI+body, text) {
				return false
			}
			w.WriteHeader(status)
			return true
		}
	})
}
