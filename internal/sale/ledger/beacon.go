package ledger

import (
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/beacon"
)

// Beacon says which public randomness a sale draws by. It is zero in a sale that draws by its seed.
type Beacon struct {
	Chain beacon.Chain `json:"chain"`
	// AnnouncedRound is the one that the sale has named in advance.
	AnnouncedRound uint64 `json:"announced_round"`
	// Round is the one to draw by. It is a later one if the list's hash was not published in time.
	Round uint64 `json:"round"`
	// PublishedAt is 0, or a time before Round was due by which the status had shown the list's hash.
	// Round is then final.
	PublishedAt order.Time `json:"published_ms,omitzero"`
	IsDrawn     bool       `json:"drawn,omitzero"`
}

// NewBeacon announces the first round that is due from a time.
func NewBeacon(chain beacon.Chain, from time.Time) Beacon {
	round := chain.RoundFrom(from)
	return Beacon{Chain: chain, AnnouncedRound: round, Round: round}
}

// DueAt returns when Round is made.
func (b *Beacon) DueAt() time.Time { return b.Chain.DueAt(b.Round) }

// HasBeacon reports whether the sale draws by public randomness.
func (s *Sale) HasBeacon() bool { return s.Beacon.Round != 0 }

// IsDrawn reports whether the entries have their positions. With a beacon, that is some time after the list is closed.
func (s *Sale) IsDrawn() bool { return s.ListSHA256 != "" && (!s.HasBeacon() || s.Beacon.IsDrawn) }
