package ledger

import (
	"context"
)

// Peers is what servers that share a Store need to know of each other's changes.
type Peers interface {
	// Marks returns the marks of some sales, or of all for nil.
	Marks(ctx context.Context, ids []string) (map[string]Mark, error)
	// Define runs work while no other server is in Define.
	Define(ctx context.Context, work func() error) error
}

// Mark tells cheaply whether a sale has changed.
type Mark struct {
	Version  int64
	QueueKey int64
	// RulesVersion differs whenever the operator's document does. It is not a counter.
	RulesVersion int64
}
