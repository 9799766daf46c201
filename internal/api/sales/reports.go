package sales

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const pageSize = 1000

func (h *Handler) listSales(c *route.Call) error {
	return c.Reply(types.Sales{Sales: h.sales.Audits.List(c.Request.Context())})
}

// saleRules keeps a list that is not set as null, since an empty list of invited accounts cannot be sent back.
func (h *Handler) saleRules(c *route.Call) error {
	rules, err := h.sales.Operator.Rules(c.ID)
	if err != nil {
		return err
	}
	text, err := rules.Encode()
	return c.Answer(jsontext.Value(text), err)
}

func (h *Handler) audit(c *route.Call) error {
	return c.Answer(h.sales.Audits.Audit(c.Request.Context(), c.ID))
}

func afterParameter(c *route.Call) (int64, error) {
	after, err := c.Number("after", 0, 0, math.MaxInt)
	if err != nil {
		return 0, route.BadParameter("after takes the next of the page before")
	}
	return int64(after), nil
}

// choice returns a parameter that is empty or one of some values.
func choice[T ~string](c *route.Call, name string, values ...T) (T, error) {
	value := T(c.Query.Get(name))
	if value != "" && !slices.Contains(values, value) {
		return "", route.BadParameter("%s takes one of %q", name, values)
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

func (h *Handler) listHolds(c *route.Call) (err error) {
	filter := ledger.HoldFilter{Limit: pageSize + 1}
	filter.State, err = choice(c, "state", ledger.States...)
	if err != nil {
		return err
	}
	filter.After, err = afterParameter(c)
	if err != nil {
		return err
	}
	format, err := choice(c, "format", "json", "csv")
	if err != nil {
		return err
	}
	holds, err := h.sales.Holds.List(c.Request.Context(), c.ID, filter)
	if err != nil {
		return err
	}
	if format == "csv" || format == "" && strings.HasPrefix(c.Request.Header.Get("Accept"), "text/csv") {
		return h.writeHolds(c, filter, holds)
	}
	var page types.Holds
	page.Holds, page.Next = cutPage(holds, func(hold *ledger.Reservation) int64 { return hold.Number })
	return c.Reply(page)
}

// writeHolds writes the first holds, and all that follow them.
func (h *Handler) writeHolds(c *route.Call, filter ledger.HoldFilter, holds []*ledger.Reservation) (err error) {
	c.Header().Set("Content-Type", "text/csv; charset=utf-8")
	c.WriteHeader(http.StatusOK)
	for rows := []byte("id,user_id,sku,quantity,state,expires_at,payment_id\n"); err == nil; rows = rows[:0] {
		for _, hold := range holds {
			paymentID := ""
			filter.After = hold.Number
			if hold.PaymentID != nil {
				paymentID = *hold.PaymentID
			}
			for _, cell := range []string{
				hold.ID, hold.UserID, hold.SKU, strconv.Itoa(hold.Quantity), string(hold.State),
				hold.ExpiresAt.Format(time.RFC3339Nano), paymentID,
			} {
				rows = report.AppendCell(rows, cell)
			}
			rows[len(rows)-1] = '\n'
		}
		if _, err := c.Write(rows); err != nil {
			return context.Canceled // only the connection can fail
		}
		if len(holds) < filter.Limit {
			return nil
		}
		holds, err = h.sales.Holds.List(c.Request.Context(), c.ID, filter)
	}
	return err
}

func (h *Handler) refusedPayments(c *route.Call) error {
	after, err := afterParameter(c)
	if err != nil {
		return err
	}
	payments, err := h.sales.Holds.RefusedPayments(c.Request.Context(), c.ID, after, pageSize+1)
	payments, next := cutPage(payments, func(payment ledger.Payment) int64 { return payment.Number })
	page := types.RefusedPayments{Payments: []types.RefusedPayment{}, Next: next}
	for _, payment := range payments {
		page.Payments = append(page.Payments, types.RefusedPayment{
			PaymentID: payment.ID,
			HoldID:    payment.HoldID,
			Reason:    string(payment.Outcome),
		})
	}
	return c.Answer(page, err)
}
