package api

import (
	"fmt"
	"slices"
	"weak"

	"github.com/brisk/brisk/internal/ranking"
)

// readLimits bounds what the reads that the cache cannot answer take together.
type readLimits struct {
	large largeReplies
	// trees has one turn, since a large tree takes a core for a while, and several times its reply in memory.
	trees turns
	// olderRuns is for reading a run that is not live, which may have to be opened and have its lists derived.
	olderRuns turns
}

func newReadLimits() *readLimits {
	return &readLimits{trees: make(turns, 1), olderRuns: make(turns, 4)}
}

// serveUncached answers a public route with a large reply that others are being sent too, or else with a new one.
func (a *API) serveUncached(c *call, cache *replyCache, key string, isPublic bool) (err error) {
	shared := largeKey{cache: weak.Make(cache), resource: key, scope: c.scope, isPublic: isPublic}
	if c.route.path == categoriesPath {
		shared.resource, err = a.treeResource(c, cache.live)
		if err != nil {
			return err
		}
	}
	var made *reply
	large := a.readLimits.large.acquire(shared)
	if large == nil {
		made, large, err = a.makeReply(c, cache.live, shared)
		if err != nil {
			return err
		}
	}
	if large != nil {
		defer a.readLimits.large.release(large)
		made = large.reply
	} else if isPublic && cache.admits(key, made) {
		cache.put(key, made)
	}
	c.status = made.write(c.writer, c.request, c.policy)
	return nil
}

// makeReply returns either a small reply, or a large one that must be released.
func (a *API) makeReply(c *call, live *ranking.Served, key largeKey) (*reply, *largeReply, error) {
	limits := a.readLimits
	if c.route.path == categoriesPath {
		if err := limits.trees.take(c.request.Context()); err != nil {
			return nil, nil, err
		}
		defer limits.trees.release()
		// The request before this one may have been for the same tree.
		if large := limits.large.acquire(key); large != nil {
			return nil, large, nil
		}
	}
	made, err := a.render(c, live, key.isPublic)
	if err != nil || len(made.plain.body) < leastLargeBytes {
		return made, nil, err
	}
	large, err := limits.large.add(key, made)
	return nil, large, err
}

// treeResource names what a request for categories asks for, however it is spelled. Every region that has no lists
// for the caller has the same reply.
func (a *API) treeResource(c *call, live *ranking.Served) (resource string, err error) {
	err = a.readInTurn(c, live, func(r *reading) error {
		region := r.Request.Region
		isUnknown := region != "" && !slices.Contains(r.Regions(), region)
		if isUnknown {
			region = ""
		}
		resource = fmt.Sprintf("%q %q %q %t %q", r.served.ID, r.Board.Name, region, isUnknown, c.query.Get("parent"))
		return nil
	})
	return resource, err
}

// readInTurn is read for the run that the query names. It waits for its turn if that is an older one.
func (a *API) readInTurn(c *call, live *ranking.Served, work func(*reading) error) error {
	id := c.query.Get("run")
	isOlder := id != "" && live != nil && id != live.ID && a.service.History().Find(id) != nil
	if isOlder {
		if err := a.readLimits.olderRuns.take(c.request.Context()); err != nil {
			return err
		}
		defer a.readLimits.olderRuns.release()
	}
	return a.read(c, id, live, work)
}
