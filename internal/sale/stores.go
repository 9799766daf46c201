package sale

import (
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Stores are where sales are kept. Package storetest has a conformance suite for each.
type Stores struct {
	Intake  queue.Intake
	Ledger  ledger.Store
	Limiter guard.Limiter
	// Peers is nil for a server that has the stores to itself.
	Peers ledger.Peers
	// LeftBehind, unless it is nil, has the sales from before a move to other stores. They are only ever erased.
	LeftBehind *Stores
}
