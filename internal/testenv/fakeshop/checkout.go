package fakeshop

import (
	"slices"
	"time"
)

// Method is a way to pay.
type Method string

// The ways to pay. Their values are WooCommerce's names.
const (
	// Card takes the money at once, and can refund it.
	Card Method = "card"
	// Voucher takes the money at once, and cannot refund it.
	Voucher Method = "voucher"
	// Transfer and Cash place the order before its money comes.
	Transfer Method = "bacs"
	Cash     Method = "cod"
)

// Checkout is a Shopify draft with the order that it becomes, or a WooCommerce order that was made unpaid.
type Checkout struct {
	ID int64
	// Link is its payment page.
	Link string
	// Sent is what the API was given.
	Sent   map[string]any
	HoldID string
	Order  *Order
	// Method is empty until the shopper has chosen one. PaidAt is zero until the money has come.
	Method Method
	PaidAt time.Time
	// IsWithdrawn is set for a draft that is deleted, or an order that was cancelled before it was placed.
	IsWithdrawn, IsRestocked bool
	// Refunds counts how often the money has been sent back.
	Refunds int

	meta map[string]string
}

func (s *Store) addCheckout(line Line, holdID string, sent object) *Checkout {
	now := s.Now().Truncate(time.Second)
	c := &Checkout{ID: s.NewID(), Sent: sent, HoldID: holdID, meta: map[string]string{}}
	c.Order = &Order{Channel: "api", Created: now, Updated: now, Lines: []Line{line}, Checkout: c}
	s.Checkouts = append(s.Checkouts, c)
	return c
}

// place gives a checkout's order its number, which makes it one of the shop's.
func (s *Store) place(c *Checkout) {
	c.Order.ID = s.NewID()
	c.Order.Created = s.Now().Truncate(time.Second)
	s.Orders = append(s.Orders, c.Order)
}

func (s *Store) touch(o *Order) {
	o.Updated = s.Now().Truncate(time.Second)
	s.edits++
}

// IsOpen reports whether the payment page takes a payment.
func (c *Checkout) IsOpen() bool { return c.Method == "" && !c.IsWithdrawn }

// Pay completes a payment, even one that was under way when its page was closed. It must be called within Edit.
func (s *Store) Pay(c *Checkout, method Method) {
	if c.Order.ID == 0 {
		s.place(c)
	}
	c.Method = method
	c.Order.IsCancelled = false
	c.IsRestocked = false
	if method == Card || method == Voucher {
		c.PaidAt = s.Now()
	}
	s.touch(c.Order)
}

// Refund sends all of an order's money back, as its owner may. It must be called within Edit.
func (s *Store) Refund(c *Checkout, restock bool) {
	c.Refunds++
	c.IsRestocked = c.IsRestocked || restock
	s.AddRefund(c.Order, 0, c.Order.Lines[0].Units)
	s.touch(c.Order)
}

// Cancel cancels an order and restocks it, and moves no money. It must be called within Edit.
func (s *Store) Cancel(c *Checkout) {
	c.IsWithdrawn = c.IsWithdrawn || c.Method == ""
	c.Order.IsCancelled = true
	c.IsRestocked = true
	s.touch(c.Order)
}

// Duplicate makes a new checkout with another's marks, as its owner may. It must be called within Edit.
func (s *Store) Duplicate(c *Checkout) *Checkout {
	copied := s.addCheckout(c.Order.Lines[0], c.HoldID, c.Sent)
	copied.Order.Tags = slices.Clone(c.Order.Tags)
	copied.meta["brisk_hold"] = c.HoldID
	return copied
}
