package server

import (
	"context"
	"fmt"
)

type job = func(context.Context)

func ShardName(index int) string { return fmt.Sprint("shards/", index) }
