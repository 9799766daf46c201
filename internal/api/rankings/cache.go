package rankings

import (
	"maps"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/ranking/serving"
)

const (
	cacheShards = 64
	// A shard that is full starts again, so the cache has about 256 MB at most.
	maxShardBytes = 4 << 20
	// A reply is charged this much more than it takes, since many small ones would slow each garbage collection.
	replyOverhead = 2 << 10
	// prepareTimeout bounds the time that Prepare adds to a run.
	prepareTimeout = time.Second
)

// replyCache has the public replies that were made under one live run and one policy, except for the largeReplies.
//
// Nothing in a cache is ever invalidated. A new run, a hidden product and a reload each replace the live run or the
// policy, and currentCache then replaces the whole cache. So no reply is served from a run that is no longer live.
type replyCache struct {
	live   *serving.Served
	policy *route.Policy
	// askedOnce has hashes of the keys of small replies that were not kept.
	askedOnce [1 << 15]atomic.Uint32
	shards    [cacheShards]cacheShard
}

type cacheShard struct {
	mutex   sync.RWMutex
	replies map[string]*cachedReply
	size    int
}

// cachedReply is a reply, with what is needed to make it again from the next run.
type cachedReply struct {
	*route.Reply
	route  *route.Route
	render renderer
	// id is the product or the category in the path.
	id string
	// wasHit is set once it has been found in the cache.
	wasHit atomic.Bool
}

// currentCache returns the cache of the live run and the current policy.
func (h *Handler) currentCache() *replyCache {
	for {
		cache := h.cache.Load()
		live := h.service.Runs.Live()
		policy := h.policy()
		if cache.isFor(live, policy) {
			return cache
		}
		next := h.prepared.Load()
		if !next.isFor(live, policy) {
			next = &replyCache{live: live, policy: policy}
		}
		if h.cache.CompareAndSwap(cache, next) {
			h.prepared.CompareAndSwap(next, nil)
		}
	}
}

func (c *replyCache) isFor(live *serving.Served, policy *route.Policy) bool {
	return c != nil && c.live == live && c.policy == policy
}

// Prepare warms the cache of a run that is about to go live with the replies that had hits under the last run.
// Otherwise each run would begin with all of them being made at once.
func (h *Handler) Prepare(served *serving.Served) {
	deadline := time.Now().Add(prepareTimeout)
	current := h.currentCache()
	next := &replyCache{live: served, policy: current.policy}
	for i := range current.shards {
		for key, old := range current.shards[i].snapshot() {
			if old.wasHit.Load() && time.Now().Before(deadline) {
				h.warm(next, key, old)
			}
		}
	}
	h.prepared.Store(next)
}

// warm makes a reply of the last run again for another cache, unless its query names a run.
func (h *Handler) warm(cache *replyCache, key string, old *cachedReply) {
	_, rawQuery, _ := strings.Cut(key, "?")
	query, _ := url.ParseQuery(rawQuery) // it was parsed before
	if query.Get("run") != "" {
		return
	}
	read := &publicRead{
		Call:        &route.Call{Route: old.route, ID: old.id, Query: query, Policy: cache.policy},
		render:      old.render,
		cache:       cache,
		isAnonymous: true,
	}
	reply, err := h.render(read)
	if err != nil || len(reply.Body()) >= minLargeBytes {
		return
	}
	cache.put(key, read.toCache(reply))
	if old.IsCompressed() {
		reply.Compress()
	}
}

func (c *replyCache) shard(key string) *cacheShard {
	return &c.shards[xxh3.HashString(key)%cacheShards]
}

func (c *replyCache) get(key string) *cachedReply {
	shard := c.shard(key)
	shard.mutex.RLock()
	defer shard.mutex.RUnlock()
	cached := shard.replies[key]
	// Loading first keeps the cores from contending for a popular reply.
	if cached != nil && !cached.wasHit.Load() {
		cached.wasHit.Store(true)
	}
	return cached
}

// admits takes a small reply only when it is asked for again, which most products' badges never are.
func (c *replyCache) admits(key string, reply *route.Reply) bool {
	if len(reply.Body()) >= route.MinGzipBytes {
		return true
	}
	hash := xxh3.HashString(key)
	fingerprint := uint32(hash >> 32)
	previous := c.askedOnce[hash%uint64(len(c.askedOnce))].Swap(fingerprint)
	return previous == fingerprint
}

func (c *replyCache) put(key string, cached *cachedReply) {
	size := len(key) + cap(cached.Body()) + replyOverhead
	shard := c.shard(key)
	shard.mutex.Lock()
	defer shard.mutex.Unlock()
	if shard.replies == nil || shard.size+size > maxShardBytes {
		shard.replies = map[string]*cachedReply{}
		shard.size = 0
	}
	shard.replies[key] = cached
	shard.size += size
}

func (s *cacheShard) snapshot() map[string]*cachedReply {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return maps.Clone(s.replies)
}
