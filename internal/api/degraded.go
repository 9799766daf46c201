package api

import (
	"net/http"

	"github.com/brisk/brisk/internal/base/refusal"
)

// Outage is something that keeps a server from part of its work. Probes are public, so it has no details.
type Outage string

// The outages.
const (
	PostgresReadOnly    Outage = "postgres_read_only"
	PostgresUnreachable Outage = "postgres_unreachable"
)

// replyDegraded answers 200 unless it is asked to be strict. Every server has the same fault at the same time, so a
// load balancer that dropped them for it would take down the lists too, which they can all still serve.
func (a *API) replyDegraded(c *call, faults []Outage) error {
	if c.query.Get("strict") == "true" {
		const status = http.StatusServiceUnavailable
		return problemOf(status, string(refusal.Unavailable), "the server is degraded: %v", faults)
	}
	health := Health{Status: "degraded", Faults: faults}
	if a.service.IsOff() {
		health.Ranking = "off"
	}
	return c.reply(health)
}
