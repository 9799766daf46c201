// Package admin has the routes of operators: runs, audits, batch jobs, imports, erasure and replay in Handler, and the
// probes and metrics in Monitor.
package admin

import (
	"net/http"
	"slices"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
)

// Handler has the routes that operate the best-seller lists.
type Handler struct {
	service *ranking.Service
	// sales is only for erasing buyers.
	sales *sale.Service
}

// New returns a handler.
func New(service *ranking.Service, sales *sale.Service) *Handler {
	return &Handler{service: service, sales: sales}
}

// Routes returns the handler's part of the table.
func (h *Handler) Routes() []*route.Route {
	return slices.Concat(h.runRoutes(), h.batchRoutes(), h.importRoutes(), h.replayRoutes())
}

// operation completes a POST that needs the admin's token, and of which only so many may be under way.
func operation(slots int, r route.Route) *route.Route {
	r.Method = http.MethodPost
	r.Scope = config.ScopeAdmin
	r.Slots = make(route.Semaphore, slots)
	return &r
}

func (h *Handler) runRoutes() []*route.Route {
	const slots = 64
	return []*route.Route{
		{
			Method: http.MethodGet, Path: "/v1/runs", Name: "listRuns",
			Summary: "The kept runs, newest first",
			Scope:   config.ScopeRead,
			Reply:   types.Runs{},
			Handle:  h.listRuns,
		},
		operation(slots, route.Route{
			Path: "/v1/runs", Name: "makeRun",
			Summary: "Make a run now",
			Body:    types.RunRequest{},
			Reply:   types.Run{},
			Handle:  h.makeRun,
		}),
		{
			Method: http.MethodGet, Path: "/v1/runs/{id}", Name: "getRun",
			Summary: "One run",
			Scope:   config.ScopeRead,
			Reply:   types.Run{},
			Handle:  h.getRun,
		},
		operation(slots, route.Route{
			Path: "/v1/runs/{id}/publish", Name: "publishRun",
			Summary: "Make a kept run live, and pin it",
			Reply:   types.Run{},
			Handle:  h.publishRun,
		}),
		operation(slots, route.Route{
			Path: "/v1/runs/resume", Name: "resumeRuns",
			Summary: "Lift the pin, and make a run now",
			Reply:   types.Run{},
			Handle:  h.resumeRuns,
		}),
	}
}

func (h *Handler) batchRoutes() []*route.Route {
	const slots = 4
	return []*route.Route{
		operation(slots, route.Route{
			Path: "/v1/archive", Name: "archiveNow",
			Summary: "Archive all accepted events now",
			Reply:   types.Archive{},
			Handle:  h.archiveNow,
		}),
		operation(slots, route.Route{
			Path: "/v1/names/purge", Name: "purgeNames",
			Summary: "Forget the product names that sales have supplied, and make a run",
			Reply:   types.Run{},
			Handle:  h.purgeNames,
		}),
		operation(slots, route.Route{
			Path: "/v1/buyers/erase", Name: "eraseBuyers",
			Summary: "Remove buyers' ids from all that is stored",
			Body:    types.EraseRequest{},
			Reply:   types.Erased{},
			Handle:  h.eraseBuyers,
		}),
		operation(slots, route.Route{
			Path: "/v1/rebuild", Name: "rebuild",
			Summary: "Replace the live state from the archive, and make a run",
			Body:    types.RebuildRequest{},
			Reply:   types.Run{},
			Handle:  h.rebuild,
		}),
		operation(slots, route.Route{
			Path: "/v1/runs/{id}/audit", Name: "auditRun",
			Summary: "Count a run again from the archive",
			Reply:   types.RunAudit{},
			Handle:  h.auditRun,
		}),
		operation(slots, route.Route{
			Path: "/v1/runs/{id}/inputs", Name: "getJobInputs",
			Summary:  "What a batch job needs to count a run",
			Produces: []string{types.LinesType},
			Handle:   h.jobInputs,
		}),
		operation(slots, route.Route{
			Path: "/v1/runs/audit", Name: "auditJob",
			Summary: "Compare a batch job's output with its run",
			Accepts: []string{types.LinesType},
			Reply:   types.RunAudit{},
			Handle:  h.auditJob,
		}),
		operation(slots, route.Route{
			Path: "/v1/runs/load", Name: "loadJob",
			Summary:    "Make a run of a batch job's output",
			Parameters: []string{"force"},
			Accepts:    []string{types.LinesType},
			Reply:      types.Run{},
			Handle:     h.loadJob,
		}),
	}
}
