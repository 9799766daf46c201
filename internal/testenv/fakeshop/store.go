// Package fakeshop stands in for Shopify's Admin GraphQL API and for WooCommerce's REST API. Both keep their state in
// one Store, page their lists, throttle, and send signed webhooks.
package fakeshop

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

// The keys that both fakes take.
const (
	Key    = "the-key-7f3a91"
	Secret = "the-secret-c20e55"
	// Token is Shopify's fixed one.
	Token = "shpat_the-token-5d1b"
)

// Product has one variant.
type Product struct {
	ID                                  int64
	Handle, Title, SKU, Category, Brand string
	Tags                                []string
	IsSoldOut, IsDraft                  bool
	Created, Updated                    time.Time
	MenuOrder                           int
	Meta                                map[string]string
	// Price is in dollars. Stock is counted unless it is nil.
	Price string
	Stock *int
}

// Order is paid, unless it is cancelled or has a Checkout that says otherwise.
type Order struct {
	ID               int64
	Email, Channel   string
	Tags             []string
	Created, Updated time.Time
	IsCancelled      bool
	Lines            []Line
	Refunds          []Refund
	// Checkout is set for one that has been made through the API.
	Checkout *Checkout
}

// Line is some units of a product, each at a price.
type Line struct {
	Product      *Product
	Units, Price int
}

// Refund takes back units of the order's line with an index.
type Refund struct {
	ID          int64
	Line, Units int
	At          time.Time
}

// Collection is Shopify's.
type Collection struct {
	Handle, Title string
	// SortOrder is MANUAL or ALPHA_ASC.
	SortOrder string
	// Products are in their order by hand.
	Products      []*Product
	IsUnpublished bool
}

// Webhook is one that has been registered.
type Webhook struct {
	ID                       int64
	Name, Topic, URL, Secret string
	IsDisabled               bool
}

// Store is a shop's data. Once a fake serves it, it may be used only within Edit.
type Store struct {
	// Products and Orders are sorted by their ids.
	Products    []*Product
	Orders      []*Order
	Collections []*Collection
	Webhooks    []*Webhook
	// Checkouts are the orders and drafts that have been made through the API.
	Checkouts []*Checkout
	// Customers has when each account was made, by its address in small letters.
	Customers map[string]time.Time

	Now        func() time.Time
	IsReadOnly bool
	// ThrottleEvery, unless it is 0, has one in so many requests throttled.
	ThrottleEvery int
	// Intercept, if not nil, may answer a request in the shop's place, and reports whether it has.
	Intercept func(w http.ResponseWriter, r *http.Request, body string) bool
	// Writes counts the changes of products that have come through the API, and Throttled the throttled requests.
	Writes, Throttled int

	mutex    sync.Mutex
	requests int
	lastID   int64
	// edits rises whenever a list may have changed.
	edits int
	// outgoing are the webhooks that wait until the store is unlocked.
	outgoing []*http.Request
}

// Edit runs work that reads or changes the store, and then sends any webhooks.
func (s *Store) Edit(work func()) {
	s.locked(func() {
		s.edits++
		work()
	})
}

func (s *Store) locked(work func()) {
	outgoing := func() []*http.Request {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		work()
		defer func() { s.outgoing = nil }()
		return s.outgoing
	}()
	for _, request := range outgoing {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}
}

// NewID returns a number above all before.
func (s *Store) NewID() int64 {
	s.lastID = max(s.lastID, 1000) + 1
	return s.lastID
}

// AddProduct adds one that was released a year ago. Its handle is its title too.
func (s *Store) AddProduct(handle, category string) *Product {
	released := s.Now().AddDate(-1, 0, 0)
	p := &Product{
		ID: s.NewID(), Handle: handle, Title: handle, SKU: "SKU-" + handle, Category: category,
		Created: released, Updated: released,
	}
	s.Products = append(s.Products, p)
	return p
}

// AddOrder adds one that was placed some time ago.
func (s *Store) AddOrder(ago time.Duration, email string, lines ...Line) *Order {
	at := s.Now().Add(-ago).Truncate(time.Second)
	o := &Order{ID: s.NewID(), Email: email, Channel: "web", Created: at, Updated: at, Lines: lines}
	s.Orders = append(s.Orders, o)
	return o
}

// AddRefund takes back units of an order's line now.
func (s *Store) AddRefund(o *Order, line, units int) {
	o.Updated = s.Now()
	o.Refunds = append(o.Refunds, Refund{ID: s.NewID(), Line: line, Units: units, At: s.Now()})
}

// Delete removes a product or an order, and tells nobody.
func (s *Store) Delete(id int64) {
	s.edits++
	isIt := func(p *Product) bool { return p.ID == id }
	s.Products = slices.DeleteFunc(s.Products, isIt)
	s.Orders = slices.DeleteFunc(s.Orders, func(o *Order) bool { return o.ID == id })
	for _, c := range s.Collections {
		c.Products = slices.DeleteFunc(c.Products, isIt)
	}
}

func (s *Store) product(id int64) *Product {
	if at, found := slices.BinarySearchFunc(s.Products, id, func(p *Product, id int64) int { return cmp.Compare(p.ID, id) }); found {
		return s.Products[at]
	}
	return nil
}

func (s *Store) order(id int64) *Order {
	if at, found := slices.BinarySearchFunc(s.Orders, id, func(o *Order, id int64) int { return cmp.Compare(o.ID, id) }); found {
		return s.Orders[at]
	}
	return nil
}

func (p *Product) setMeta(key, value string) {
	if p.Meta == nil {
		p.Meta = map[string]string{}
	}
	p.Meta[key] = value
	if value == "" {
		delete(p.Meta, key)
	}
}

// lineID is unique while an order has under 100 lines.
func (o *Order) lineID(index int) int64 { return o.ID*100 + int64(index) }

func (s *Store) isThrottled() bool {
	s.requests++
	if s.ThrottleEvery == 0 || s.requests%s.ThrottleEvery != 0 {
		return false
	}
	s.Throttled++
	return true
}

type object = map[string]any

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // the values are this package's own
	}
	return text
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(value)) // the client may have been killed
}

// notify queues a webhook for each that is registered for a topic.
func (s *Store) notify(topic string, value any, signatureHeader string, headers http.Header) {
	for _, hook := range s.Webhooks {
		if hook.Topic != topic || hook.IsDisabled {
			continue
		}
		body := encode(value)
		request, err := http.NewRequest(http.MethodPost, hook.URL, bytes.NewReader(body))
		if err != nil {
			continue
		}
		mac := hmac.New(sha256.New, []byte(hook.Secret))
		_, _ = mac.Write(body) // a hash takes anything
		request.Header = headers.Clone()
		request.Header.Set(signatureHeader, base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		s.outgoing = append(s.outgoing, request)
	}
}
