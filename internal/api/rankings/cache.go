package rankings

import (
	"strings"
	"sync"
	"sync/atomic"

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
)

// generation tells apart all that a public reply is made from. A new run, a hidden product and a reload each begin
// another.
type generation struct {
	live   int64
	policy *route.Policy
}

// generationOf takes nil if there is no live run.
func generationOf(live *serving.Served, policy *route.Policy) generation {
	if live == nil {
		return generation{policy: policy}
	}
	return generation{live: live.Generation, policy: policy}
}

// replyCache has the public replies, except for the largeReplies.
//
// A reply is served as it is only in its own generation. In a later one it is made again when it is next asked for,
// unless its digest shows that only the run's id and time have changed. So a run waits for no reply.
type replyCache struct {
	// askedOnce has hashes of the keys of small replies that were not kept.
	askedOnce [1 << 15]atomic.Uint32
	shards    [cacheShards]cacheShard
}

type cacheShard struct {
	mutex   sync.RWMutex
	replies map[string]*cachedReply
	size    int
}

type cachedReply struct {
	*route.Reply
	route      *route.Route
	generation generation
	// digest, unless it is 0, stands for all of the body but its stamp.
	digest uint64
}

func (c *cachedReply) size(key string) int { return len(key) + cap(c.Body()) + replyOverhead }

func (c *replyCache) shard(key string) *cacheShard {
	return &c.shards[xxh3.HashString(key)%cacheShards]
}

// get returns a reply of any generation, or nil.
func (c *replyCache) get(key string) *cachedReply {
	shard := c.shard(key)
	shard.mutex.RLock()
	defer shard.mutex.RUnlock()
	return shard.replies[key]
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
	shard := c.shard(key)
	shard.mutex.Lock()
	defer shard.mutex.Unlock()
	if old := shard.replies[key]; old != nil {
		shard.size -= old.size(key)
	}
	if shard.replies == nil || shard.size+cached.size(key) > maxShardBytes {
		shard.replies = map[string]*cachedReply{}
		shard.size = 0
	}
	// The key may be part of a whole request's text.
	shard.replies[strings.Clone(key)] = cached
	shard.size += cached.size(key)
}
