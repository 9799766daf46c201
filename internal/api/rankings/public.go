package rankings

import (
	"fmt"
	"net/http"
	"slices"
	"weak"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// renderer returns the JSON value of a public read.
type renderer func(*reading) (any, error)

// ServeCached answers a GET without a token if its reply is in the cache, and reports whether it has done so.
// This is the hot path of all reads: it takes one read lock, and allocates nothing.
func (h *Handler) ServeCached(w http.ResponseWriter, r *http.Request) bool {
	cache := h.currentCache()
	if cache.live == nil || r.Header["Authorization"] != nil {
		return false
	}
	cached := cache.get(r.RequestURI)
	if cached == nil {
		return false
	}
	status := cached.Write(w, r, cache.policy)
	cached.route.CountRequest(status)
	return true
}

// publicRead is a call of a public route, with the cache whose run and policy its reply comes from.
type publicRead struct {
	*route.Call
	render renderer
	cache  *replyCache
	// isAnonymous is set for a call without an Authorization header. Only its reply may be kept and shared.
	isAnonymous bool
}

// public returns the handler of a public route. A reply to a call without a token is kept until the next run, or until
// a product is hidden.
func (h *Handler) public(render renderer) func(*route.Call) error {
	return func(c *route.Call) error {
		read := &publicRead{
			Call:        c,
			render:      render,
			cache:       h.currentCache(),
			isAnonymous: c.Request.Header["Authorization"] == nil,
		}
		c.Policy = read.cache.policy
		key := cacheKey(c)
		if read.isAnonymous {
			if cached := read.cache.get(key); cached != nil {
				c.SendPrepared(cached.Reply)
				return nil
			}
		}
		return h.serveUncached(read, key)
	}
}

// cacheKey is the request's URI without the parameters that mean nothing, which would get past the cache.
func cacheKey(c *route.Call) string {
	if !c.HasIgnoredParameters {
		return c.Request.RequestURI
	}
	return c.Request.URL.EscapedPath() + "?" + c.Query.Encode()
}

// serveUncached answers with a large reply that others are being sent too, or else with a new reply.
func (h *Handler) serveUncached(read *publicRead, key string) (err error) {
	shared := largeKey{cache: weak.Make(read.cache), resource: key, scope: read.Scope, isPublic: read.isAnonymous}
	if read.Route.Path == categoriesPath {
		shared.resource, err = h.treeResource(read)
		if err != nil {
			return err
		}
	}
	var small *route.Reply
	large := h.large.acquire(shared)
	if large == nil {
		small, large, err = h.makeReply(read, shared)
		if err != nil {
			return err
		}
	}
	if large != nil {
		defer h.large.release(large)
		read.SendPrepared(large.reply)
		return nil
	}
	if read.isAnonymous && read.cache.admits(key, small) {
		read.cache.put(key, read.toCache(small))
	}
	read.SendPrepared(small)
	return nil
}

func (read *publicRead) toCache(reply *route.Reply) *cachedReply {
	return &cachedReply{Reply: reply, route: read.Route, render: read.render, id: read.ID}
}

// makeReply returns either a small reply, or a large one that must be released.
func (h *Handler) makeReply(read *publicRead, key largeKey) (*route.Reply, *largeReply, error) {
	if read.Route.Path == categoriesPath {
		if err := h.trees.Acquire(read.Request.Context()); err != nil {
			return nil, nil, err
		}
		defer h.trees.Release()
		// The request before this one may have been for the same tree.
		if large := h.large.acquire(key); large != nil {
			return nil, large, nil
		}
	}
	reply, err := h.render(read)
	if err != nil || len(reply.Body()) < minLargeBytes {
		return reply, nil, err
	}
	large, err := h.large.add(key, reply)
	return nil, large, err
}

// render uses the call's request only if the query names an older run, so Prepare can do without one.
func (h *Handler) render(read *publicRead) (*route.Reply, error) {
	var body []byte
	err := h.readInTurn(read.Call, read.cache.live, func(r *reading) error {
		value, err := read.render(r)
		if err != nil {
			return err
		}
		body, err = route.Encode(value)
		return err
	})
	if err != nil {
		return nil, err
	}
	cacheControl := route.NoStore
	if read.isAnonymous {
		cacheControl = read.Policy.CacheControl
	}
	return route.NewReply(body, types.JSONType, cacheControl), nil
}

// treeResource names what a request for categories asks for, however it is spelled. Every region that has no lists
// for the caller has the same reply.
func (h *Handler) treeResource(read *publicRead) (resource string, err error) {
	err = h.readInTurn(read.Call, read.cache.live, func(r *reading) error {
		region := r.Request.Region
		isUnknown := region != "" && !slices.Contains(r.Regions(), region)
		if isUnknown {
			region = ""
		}
		parent := read.Query.Get("parent")
		resource = fmt.Sprintf("%q %q %q %t %q", r.served.ID, r.Board.Name, region, isUnknown, parent)
		return nil
	})
	return resource, err
}

// readInTurn is read for the run that the query names. It waits for its turn if that is an older one.
func (h *Handler) readInTurn(c *route.Call, live *serving.Served, work func(*reading) error) error {
	id := c.Query.Get("run")
	isOlder := id != "" && live != nil && id != live.ID && h.service.Runs.History().Find(id) != nil
	if isOlder {
		if err := h.olderRuns.Acquire(c.Request.Context()); err != nil {
			return err
		}
		defer h.olderRuns.Release()
	}
	return h.read(c, id, live, work)
}
