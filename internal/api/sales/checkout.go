package sales

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// withBody is the handler of a checkout's call.
func withBody[Request any](
	work func(context.Context, string, *Request) (*ledger.Reservation, error),
) func(*route.Call) error {
	return func(c *route.Call) error {
		var request Request
		if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
			return err
		}
		return c.Answer(work(c.Request.Context(), c.ID, &request))
	}
}

func (h *Handler) getHold(c *route.Call) error {
	var token *string
	if c.Query.Has("token") {
		token = new(c.Query.Get("token"))
	}
	return c.Answer(h.sales.Holds.Hold(c.Request.Context(), c.ID, token))
}

func (h *Handler) releaseHold(c *route.Call) error {
	return c.Answer(h.sales.Holds.Release(c.Request.Context(), c.ID))
}

// serverURL returns where shoppers reach this server.
func serverURL(c *route.Call) string {
	if c.Policy.PublicURL != "" {
		return strings.TrimSuffix(c.Policy.PublicURL, "/")
	}
	if listener.IsHTTPS(c.Request) || c.Request.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + c.Request.Host
	}
	return "http://" + c.Request.Host
}

// sendOn is the handler of a link that a shopper follows, whose proof is one parameter.
func (h *Handler) sendOn(
	parameter string, find func(ctx context.Context, holdID, proof, server string) (string, error),
) func(*route.Call) error {
	return func(c *route.Call) error {
		address, err := find(c.Request.Context(), c.ID, c.Request.URL.Query().Get(parameter), serverURL(c))
		c.Header().Set("Referrer-Policy", "no-referrer")
		if problem, _ := route.AsProblem(err); err != nil && problem.Status == http.StatusServiceUnavailable &&
			strings.Contains(c.Request.Header.Get("Accept"), "text/html") {
			page := h.waitingPage()
			c.Header().Set("Refresh", strconv.Itoa(1+int(problem.RetryAfter/time.Second)))
			c.Header().Set("Content-Security-Policy", page.Policy)
			c.Send(problem.Status, page.Type, page.Body)
			return nil
		}
		if err == nil {
			c.Header().Set("Location", address)
			c.WriteHeader(http.StatusSeeOther)
		}
		return err
	}
}
