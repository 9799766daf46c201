// Package cluster has what the servers of one deployment need to work together.
package cluster

import (
	"context"
	"time"
)

// Calls carry requests to whichever server answers at an address, and wait until one does.
type Calls interface {
	// Call gives up after so long, and so does whoever handles it.
	Call(ctx context.Context, address string, longest time.Duration, request []byte) (reply []byte, _ error)
	// Answer handles an address's requests, side by side, until the context ends.
	Answer(ctx context.Context, address string, handle func(ctx context.Context, request []byte) (reply []byte))
}
