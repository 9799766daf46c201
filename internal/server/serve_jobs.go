package server

import (
	"context"
	"fmt"
)

type job = func(context.Context)

// ShardName names a shard's lease, and its folder in object storage.
func ShardName(index int) string { return fmt.Sprint("shards/", index) }
