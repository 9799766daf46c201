package server

import (
	"errors"
	"sync"

	"github.com/brisk/brisk/internal/cluster/membership"
)

// shardCopies knows which shards this server counts, so that its copies of the others' checkpoints can be deleted.
// A server keeps those when it stops, and may not get the same shards again.
type shardCopies struct {
	mutex sync.Mutex
	// users counts the goroutines that count each shard.
	users map[int]int
}

// use keeps a shard's copies until release is called.
func (c *shardCopies) use(index int) (release func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.users == nil {
		c.users = map[int]int{}
	}
	c.users[index]++
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.users[index]--
	}
}

// dropIdle calls forget with the name of each of so many shards that is not in use.
func (c *shardCopies) dropIdle(shards int, forget func(name string) error) (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for index := range shards {
		if c.users[index] == 0 {
			err = errors.Join(err, forget(membership.ShardName(index)))
		}
	}
	return err
}
