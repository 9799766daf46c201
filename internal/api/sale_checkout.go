package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
)

// withBody is the handler of a checkout's call.
func withBody[Request any](work func(context.Context, string, *Request) (*ledger.Reservation, error)) func(*call) error {
	return func(c *call) error {
		var request Request
		if err := c.readJSON(&request, smallBody, strictly); err != nil {
			return err
		}
		return c.answer(work(c.request.Context(), c.subject, &request))
	}
}

func (a *API) getHold(c *call) error {
	var token *string
	if c.query.Has("token") {
		token = new(c.query.Get("token"))
	}
	return c.answer(a.sales.Hold(c.request.Context(), c.subject, token))
}

func (a *API) releaseHold(c *call) error {
	return c.answer(a.sales.Release(c.request.Context(), c.subject))
}

// serverURL returns where shoppers reach this server.
func (c *call) serverURL() string {
	if c.policy.PublicURL != "" {
		return strings.TrimSuffix(c.policy.PublicURL, "/")
	}
	if isHTTPS(c.request) || c.request.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + c.request.Host
	}
	return "http://" + c.request.Host
}

// sendOn is the handler of a link that a shopper follows, whose proof is one parameter.
func sendOn(parameter string, find func(ctx context.Context, holdID, proof, server string) (string, error)) func(*call) error {
	return func(c *call) error {
		address, err := find(c.request.Context(), c.subject, c.request.URL.Query().Get(parameter), c.serverURL())
		c.header().Set("Referrer-Policy", "no-referrer")
		if problem, _ := asProblem(err); err != nil && problem.Status == http.StatusServiceUnavailable && strings.Contains(c.request.Header.Get("Accept"), "text/html") {
			page := c.policy.site.waiting
			c.header().Set("Refresh", strconv.Itoa(1+int(problem.retryAfter/time.Second)))
			c.header().Set("Content-Security-Policy", page.Policy)
			c.send(problem.Status, page.Type, page.Body)
			return nil
		} else if err == nil {
			c.header().Set("Location", address)
			c.writeHeader(http.StatusSeeOther)
		}
		return err
	}
}
