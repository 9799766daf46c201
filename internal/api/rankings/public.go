package rankings

import (
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// renderer makes the reply to a public read.
type renderer struct {
	// value returns its JSON value.
	value func(*reading) (any, error)
	// digest, if not nil, is much quicker. It returns the same number for values that differ only in their stamp.
	digest func(*reading) (uint64, error)
}

// ServeCached answers a GET without a token if its reply is in the cache, and reports whether it has done so.
// This is the hot path of all reads: it takes one read lock, and allocates nothing.
func (h *Handler) ServeCached(w http.ResponseWriter, r *http.Request) bool {
	cached := h.cache.get(r.RequestURI)
	if cached == nil || r.Header["Authorization"] != nil {
		return false
	}
	current := generationOf(h.service.Runs.Live(), h.policy())
	if cached.generation != current {
		return false
	}
	status := cached.Write(w, r, current.policy)
	cached.route.CountRequest(status)
	return true
}

// publicRead is a call of a public route, with the run that its reply comes from.
type publicRead struct {
	*route.Call
	render renderer
	// live is nil before the first run.
	live       *serving.Served
	generation generation
	// isAnonymous is set for a call without an Authorization header. Only its reply may be kept and shared.
	isAnonymous bool
	// earlier, if not nil, is the reply to the same call in another generation.
	earlier *cachedReply
	// digest is that of the reply, once it is made.
	digest uint64
}

// public returns the handler of a public route. A reply to a call without a token is kept in the cache.
func (h *Handler) public(render renderer) func(*route.Call) error {
	return func(c *route.Call) error {
		live := h.service.Runs.Live()
		read := publicRead{
			Call:        c,
			render:      render,
			live:        live,
			generation:  generationOf(live, c.Policy),
			isAnonymous: c.Request.Header["Authorization"] == nil,
		}
		key := cacheKey(c)
		if read.isAnonymous {
			read.earlier = h.cache.get(key)
		}
		if read.earlier != nil && read.earlier.generation == read.generation {
			c.SendPrepared(read.earlier.Reply)
			return nil
		}
		return h.serveUncached(&read, key)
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
	shared := largeKey{generation: read.generation, resource: key, scope: read.Scope, isPublic: read.isAnonymous}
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
	if read.isAnonymous && (read.earlier != nil || h.cache.admits(key, small)) {
		h.cache.put(key, &cachedReply{Reply: small, route: read.Route, generation: read.generation, digest: read.digest})
	}
	read.SendPrepared(small)
	return nil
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

func (h *Handler) render(read *publicRead) (*route.Reply, error) {
	var body []byte
	err := h.readInTurn(read.Call, read.live, func(r *reading) (err error) {
		body, err = read.body(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	cacheControl := route.NoStore
	if read.isAnonymous {
		cacheControl = read.Policy.CacheControl
	}
	return route.NewTaggedReply(body, weakTag(body), types.JSONType, cacheControl), nil
}

func (read *publicRead) body(r *reading) (_ []byte, err error) {
	if read.isAnonymous && read.render.digest != nil {
		read.digest, err = read.render.digest(r)
		if err != nil {
			return nil, err
		}
		if old := read.earlier; old != nil && old.digest == read.digest && old.generation.policy == read.Policy {
			return restamped(old.Body(), &r.Run.Manifest), nil
		}
	}
	value, err := read.render.value(r)
	if err != nil {
		return nil, err
	}
	return route.Encode(value)
}

// treeResource names what a request for categories asks for, however it is spelled. Every region that has no lists
// for the caller has the same reply.
func (h *Handler) treeResource(read *publicRead) (resource string, err error) {
	err = h.readInTurn(read.Call, read.live, func(r *reading) error {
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
	if id == "" || live == nil || id == live.ID {
		return h.read(c, id, live, work)
	}
	if h.service.Runs.History().Find(id) != nil {
		if err := h.olderRuns.Acquire(c.Request.Context()); err != nil {
			return err
		}
		defer h.olderRuns.Release()
	} else if isLaterPageOfDropped(c, id, live) {
		id = ""
	}
	return h.read(c, id, live, work)
}

// isLaterPageOfDropped reports whether a caller without a token pages through a run that is no longer kept. A cache
// keeps an unchanged first page with the id that it had, so the caller could never get a newer one by starting again.
func isLaterPageOfDropped(c *route.Call, id string, live *serving.Served) bool {
	offset, _ := c.Number("offset", 0, 0, math.MaxInt32) // the list refuses a wrong one
	// An id begins with the time of its run.
	return c.Scope == 0 && offset > 0 && len(id) == len(live.ID) && id < live.ID
}
