package sales

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/web"
)

// withBody is the handler of a checkout's call. One that an admin makes is an action.
func withBody[Request any](
	work func(context.Context, string, *Request) (*ledger.Reservation, error),
) func(*route.Call) error {
	return func(c *route.Call) error {
		var request Request
		if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
			return err
		}
		c.Intend(nil)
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
		return h.leadOn(c, address, err, nil)
	}
}

// leadOn sends a shopper to an address, or shows the page that err calls for. values are those of their form, if any.
func (h *Handler) leadOn(c *route.Call, address string, err error, values map[string]string) error {
	need, needsAddress := errors.AsType[*checkout.NeedsAddress](err)
	switch {
	case needsAddress:
		h.askForAddress(c, need, values)
	case isBusyPage(c, err):
		problem, _ := route.AsProblem(err)
		c.Header().Set("Refresh", strconv.Itoa(1+int(problem.RetryAfter/time.Second)))
		sendPage(c, problem.Status, h.waitingPage())
	case err != nil:
		return err
	default:
		c.Header().Set("Referrer-Policy", "no-referrer")
		c.Header().Set("Location", address)
		c.WriteHeader(http.StatusSeeOther)
	}
	return nil
}

// isBusyPage reports whether a browser is to be told to try again.
func isBusyPage(c *route.Call, err error) bool {
	if err == nil || errors.As(err, new(*checkout.NeedsAddress)) {
		return false
	}
	problem, _ := route.AsProblem(err)
	return problem.Status == http.StatusServiceUnavailable && strings.Contains(c.Request.Header.Get("Accept"), "text/html")
}

// sendPage keeps the token in the page's address from other sites.
func sendPage(c *route.Call, status int, page web.File) {
	c.Header().Set("Referrer-Policy", "no-referrer")
	c.Header().Set("Content-Security-Policy", page.Policy)
	c.Send(status, page.Type, page.Body)
}
