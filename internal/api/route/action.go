package route

import (
	"net/http"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/guard"
)

// IsAction reports whether every call of the route is recorded. That is so for a new admin route unless it opts out.
func (r *Route) IsAction() bool {
	return r.Scope == config.ScopeAdmin && r.Method != http.MethodGet && !r.ChangesNothing
}

// Actor returns what the record of actions calls the caller's token.
func (c *Call) Actor() string {
	token, _ := BearerToken(c.Request)
	known := c.Policy.holderOf(token)
	if c.actions == nil {
		return known.name
	}
	return c.actions.Actor(known.name, known.scope, token)
}

func (c *Call) openAction() {
	if c.actions == nil {
		return
	}
	address := guard.Proxies(c.Policy.Proxies).Client(c.Request.RemoteAddr, c.Request.Header["X-Forwarded-For"])
	c.action = c.actions.Open(action.Action{
		Actor: c.Actor(), Address: address.String(), RequestID: c.RequestID(), Name: c.Route.Name, Subject: c.ID,
	})
}

// Intend stores what the call is about to change, so that a crash during the change cannot hide it.
// On a route that lesser tokens may call too, it makes an action of a call with an admin token.
func (c *Call) Intend(details action.Details) {
	if c.action == nil && c.Scope == config.ScopeAdmin {
		c.openAction()
	}
	if c.action != nil {
		c.action.Add(details)
		c.action.Save(c.Request.Context())
	}
}

// IntendSteady is Intend for what a shop may do thousands of times a second, such as sending orders. Only an admin
// token's first call in each minute is recorded, which shows who was at work without a second write for each.
func (c *Call) IntendSteady(details action.Details) {
	if c.Scope == config.ScopeAdmin && c.actions != nil && c.actions.IsFirstInMinute(c.Actor(), c.Route.Name) {
		details["first_in_minute"] = true
		c.Intend(details)
	}
}

// Note adds what a change has done to the call's action, if it is one. It comes before the reply.
func (c *Call) Note(details action.Details) {
	if c.action != nil {
		c.action.Add(details)
	}
}

// NoteSubject names what the call's action is on, where the path does not.
func (c *Call) NoteSubject(id string) {
	if c.action != nil {
		c.action.SetSubject(id)
	}
}

// closeAction comes before the reply, so that a caller who has one finds the outcome in the record.
// problem is nil for a success.
func (c *Call) closeAction(problem *types.Problem) {
	entry := c.action
	if entry == nil {
		return
	}
	c.action = nil
	switch ctx := c.Request.Context(); {
	case problem == nil:
		entry.Close(ctx, action.Done, "")
	case problem.Status < http.StatusInternalServerError:
		entry.Close(ctx, action.Refused, problem.Code)
	default:
		entry.Close(ctx, action.Failed, problem.Code)
	}
}
