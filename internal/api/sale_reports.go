package api

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const pageSize = 1000

// Sales is the reply to a list of sales.
type Sales struct {
	Sales []*sale.Audit `json:"sales"`
}

// Holds is one page of a sale's holds.
type Holds struct {
	Holds []*ledger.Reservation `json:"holds"`
	Next  *string               `json:"next" doc:"The value of after for the next page, or null on the last."`
}

// RefusedPayments is one page of the payments that got no unit.
type RefusedPayments struct {
	Payments []RefusedPayment `json:"payments"`
	Next     *string          `json:"next"`
}

// RefusedPayment is to be refunded or voided.
type RefusedPayment struct {
	PaymentID string `json:"payment_id"`
	HoldID    string `json:"hold_id"`
	Reason    string `json:"reason" enum:"hold_expired,already_paid"`
}

func (a *API) listSales(c *call) error { return c.reply(Sales{a.sales.List(c.request.Context())}) }
func (a *API) saleRules(c *call) error { return c.answer(a.sales.Rules(c.subject)) }
func (a *API) audit(c *call) error     { return c.answer(a.sales.Audit(c.request.Context(), c.subject)) }

func (c *call) after() (int64, error) {
	after, err := c.number("after", 0, 0, math.MaxInt)
	if err != nil {
		return 0, badParameter("after takes the next of the page before")
	}
	return int64(after), nil
}

// choice returns a parameter that is empty or one of some values.
func choice[T ~string](c *call, name string, values ...T) (T, error) {
	value := T(c.query.Get(name))
	if value != "" && !slices.Contains(values, value) {
		return "", badParameter("%s takes one of %q", name, values)
	}
	return value, nil
}

// cutPage takes up to one more than a page's rows.
func cutPage[T any](rows []T, number func(T) int64) (page []T, next *string) {
	if len(rows) <= pageSize {
		return rows, nil
	}
	return rows[:pageSize], new(strconv.FormatInt(number(rows[pageSize-1]), 10))
}

func (a *API) listHolds(c *call) (err error) {
	filter := ledger.HoldFilter{Limit: pageSize + 1}
	if filter.State, err = choice(c, "state", ledger.States...); err != nil {
		return err
	}
	if filter.After, err = c.after(); err != nil {
		return err
	}
	format, err := choice(c, "format", "json", "csv")
	if err != nil {
		return err
	}
	holds, err := a.sales.Holds(c.request.Context(), c.subject, filter)
	if err != nil {
		return err
	} else if format == "csv" || format == "" && strings.HasPrefix(c.request.Header.Get("Accept"), "text/csv") {
		return a.writeHolds(c, filter, holds)
	}
	var page Holds
	page.Holds, page.Next = cutPage(holds, func(hold *ledger.Reservation) int64 { return hold.Number })
	return c.reply(page)
}

// writeHolds writes the first holds, and all that follow them.
func (a *API) writeHolds(c *call, filter ledger.HoldFilter, holds []*ledger.Reservation) (err error) {
	c.header().Set("Content-Type", "text/csv; charset=utf-8")
	c.writeHeader(http.StatusOK)
	for rows := []byte("id,user_id,sku,quantity,state,expires_at,payment_id\n"); err == nil; rows = rows[:0] {
		for _, hold := range holds {
			paymentID := ""
			if filter.After = hold.Number; hold.PaymentID != nil {
				paymentID = *hold.PaymentID
			}
			for _, cell := range []string{hold.ID, hold.UserID, hold.SKU, strconv.Itoa(hold.Quantity), string(hold.State), hold.ExpiresAt.Format(time.RFC3339Nano), paymentID} {
				rows = report.AppendCell(rows, cell)
			}
			rows[len(rows)-1] = '\n'
		}
		if _, err := c.Write(rows); err != nil {
			return context.Canceled // only the connection can fail
		} else if len(holds) < filter.Limit {
			return nil
		}
		holds, err = a.sales.Holds(c.request.Context(), c.subject, filter)
	}
	return err
}

func (a *API) refusedPayments(c *call) error {
	after, err := c.after()
	if err != nil {
		return err
	}
	payments, err := a.sales.RefusedPayments(c.request.Context(), c.subject, after, pageSize+1)
	payments, next := cutPage(payments, func(payment ledger.Payment) int64 { return payment.Number })
	page := RefusedPayments{[]RefusedPayment{}, next}
	for _, payment := range payments {
		page.Payments = append(page.Payments, RefusedPayment{payment.ID, payment.HoldID, string(payment.Outcome)})
	}
	return c.answer(page, err)
}
