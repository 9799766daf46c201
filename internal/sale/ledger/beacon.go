package ledger

// Beacon says which public randomness a sale draws by.
type Beacon struct {
	Round uint64 `json:"round"`
}
