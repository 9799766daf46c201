package admin

import (
	"math"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
)

// ActionRoutes returns the route that lists who did what. It is for admins only, since it has their addresses.
func ActionRoutes(log *action.Log) []*route.Route {
	return []*route.Route{{
		Method: http.MethodGet, Path: "/v1/actions", Name: "listActions",
		Summary:    "What was done with admin tokens, newest first",
		Scope:      config.ScopeAdmin,
		Parameters: []string{"actor", "action", "subject", "limit", "after"},
		Reply:      types.Actions{},
		Slots:      make(route.Semaphore, 16),
		Handle:     func(c *route.Call) error { return c.Answer(listActions(c, log)) },
	}}
}

func listActions(c *route.Call, log *action.Log) (*types.Actions, error) {
	limit, err := c.Number("limit", 50, 1, 100)
	if err != nil {
		return nil, err
	}
	after, err := c.Number("after", 0, 0, math.MaxInt)
	if err != nil {
		return nil, route.BadParameter("after takes the next of the page before")
	}
	found, err := log.List(c.Request.Context(), action.Filter{
		Actor: c.Query.Get("actor"), Name: c.Query.Get("action"), Subject: c.Query.Get("subject"),
		Before: int64(after), Limit: limit + 1,
	})
	if err != nil {
		return nil, err
	}
	page := &types.Actions{Actions: []types.Action{}, You: c.Actor(), Unsaved: log.Unsaved()}
	if len(found) > limit {
		found = found[:limit]
		page.Next = new(strconv.FormatInt(found[limit-1].Number, 10))
	}
	for _, a := range found {
		shown := types.Action{
			At: a.At.String(), Actor: a.Actor, Address: a.Address, Server: a.Server, RequestID: a.RequestID,
			Action: a.Name, Subject: a.Subject, Outcome: a.Outcome, Code: a.Code,
		}
		if err := json.Unmarshal(a.Details, &shown.Details); err != nil {
			return nil, err
		}
		page.Actions = append(page.Actions, shown)
	}
	return page, nil
}
