// Package route has what all handlers share: the description of a route, the router with its one set of middleware,
// the call that a handler works on, problem documents, and replies that are ready to write.
package route

import (
	"context"

	"github.com/brisk/brisk/internal/config"
)

// Route is one method on one path, with all that the OpenAPI document says of it.
type Route struct {
	Method string
	Path   string
	// Name is the operation's id.
	Name    string
	Summary string
	// Scope is what the caller's token must cover. It is 0 if no token is needed.
	Scope config.Scope
	// ChangesNothing keeps a route that needs the admin's token out of the record of actions, though it is no GET.
	ChangesNothing bool
	// Bearer is set on a route for shoppers. The middleware then leaves the token to the handler.
	Bearer Bearer
	// IsSigned is set where the handler checks a signature of the body, in place of a token.
	IsSigned bool
	// Redirects is set where a success is a 303.
	Redirects bool
	// IsHot is set on the routes that shoppers ask for in great numbers. See listener.Handlers for what it takes.
	IsHot bool
	// Parameters are the names that the query may have.
	Parameters []string
	// IgnoresQuery is for a page, a link or a webhook, to whose address others add what they like.
	IgnoresQuery bool
	// Accepts lists the media types of the request, besides Body.
	Accepts []string
	// Produces lists the media types of the reply, besides Reply.
	Produces []string
	// Body is a value of the type of a JSON request.
	Body any
	// Reply is a value of the type of a JSON reply.
	Reply any
	// Slots, if not nil, bounds how many calls run at once, and further ones are refused. Such a route may take long.
	Slots  Semaphore
	Handle func(*Call) error

	// meter is set when the route is mounted.
	meter *meter
}

// Bearer is what a route for shoppers takes as its token.
type Bearer string

// The kinds of Bearer, as the OpenAPI document words them.
const (
	Anyone       Bearer = "nothing"
	ShopperToken Bearer = "a shopper token or an invitation"
	PassToken    Bearer = "a pass"
)

// isForStrangers reports whether the middleware lets a request in without looking at its token.
func (r *Route) isForStrangers() bool { return r.Bearer != "" || r.IsSigned }

// Semaphore lets as many requests do something at once as its capacity.
type Semaphore chan struct{}

// Acquire waits for a turn, for as long as the caller does.
func (s Semaphore) Acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s Semaphore) tryAcquire() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Release ends a turn.
func (s Semaphore) Release() { <-s }
