package api

import (
	"maps"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/ranking"
)

const (
	cacheShards = 64
	// A shard that is full starts again, so the cache holds about 256 MB at most.
	maxShardBytes = 4 << 20
	// A reply is charged this much more than it takes, since many small ones would slow each garbage collection.
	replyBytes = 2 << 10
	// A smaller body fits one packet as it is.
	leastGzipBytes = 1024
)

// replyCache holds the public replies made under one live run and one policy, but for the largeReplies.
// Hiding a product replaces the live run.
type replyCache struct {
	live   *ranking.Served
	policy *policy
	// askedOnce holds hashes of the keys of small replies that were not kept.
	askedOnce [1 << 15]atomic.Uint32
	shards    [cacheShards]struct {
		mutex   sync.RWMutex
		replies map[string]*reply
		size    int
	}
}

func (a *API) currentCache() *replyCache {
	for {
		cache, live, policy := a.cache.Load(), a.service.Live(), a.policy.Load()
		if cache != nil && cache.live == live && cache.policy == policy {
			return cache
		}
		next := a.prepared.Load()
		if next == nil || next.live != live || next.policy != policy {
			next = &replyCache{live: live, policy: policy}
		}
		if a.cache.CompareAndSwap(cache, next) {
			a.prepared.CompareAndSwap(next, nil)
		}
	}
}

// prepareTime bounds what prepare adds to a run.
const prepareTime = time.Second

// prepare makes, of a run that is about to go live, the replies that readers came back
// for under the last. Otherwise each run would begin with all of them being made at once.
func (a *API) prepare(served *ranking.Served) {
	current, deadline := a.currentCache(), time.Now().Add(prepareTime)
	next := &replyCache{live: served, policy: current.policy}
	for i := range current.shards {
		shard := &current.shards[i]
		shard.mutex.RLock()
		replies := maps.Clone(shard.replies)
		shard.mutex.RUnlock()
		for key, old := range replies {
			_, rawQuery, _ := strings.Cut(key, "?")
			query, _ := url.ParseQuery(rawQuery) // it was read before
			if !old.isRead.Load() || query.Get("run") != "" || time.Now().After(deadline) {
				continue
			}
			made, err := a.render(&call{route: old.route, subject: old.subject, query: query, policy: next.policy}, served, true)
			if err == nil && len(made.plain.body) < leastLargeBytes {
				if next.put(key, made); old.isPacked.Load() {
					made.packing.Do(made.pack)
				}
			}
		}
	}
	a.prepared.Store(next)
}

func (c *replyCache) get(key string) *reply {
	shard := &c.shards[xxh3.HashString(key)%cacheShards]
	shard.mutex.RLock()
	defer shard.mutex.RUnlock()
	r := shard.replies[key]
	if r != nil && !r.isRead.Load() {
		r.isRead.Store(true)
	}
	return r
}

// admits takes a small reply only when it is asked for again, which most products' badges never are.
func (c *replyCache) admits(key string, r *reply) bool {
	hash := xxh3.HashString(key)
	return len(r.plain.body) >= leastGzipBytes || c.askedOnce[hash%uint64(len(c.askedOnce))].Swap(uint32(hash>>32)) == uint32(hash>>32)
}

func (c *replyCache) put(key string, r *reply) {
	shard := &c.shards[xxh3.HashString(key)%cacheShards]
	shard.mutex.Lock()
	defer shard.mutex.Unlock()
	size := len(key) + cap(r.plain.body) + replyBytes
	if shard.size += size; shard.replies == nil || shard.size > maxShardBytes {
		shard.replies, shard.size = map[string]*reply{}, size
	}
	shard.replies[key] = r
}
