package live

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
)

const (
	// fetchEvery spaces the tries for a round, and fetchLateEvery those for one that is a minute overdue.
	fetchEvery     = 500 * time.Millisecond
	fetchLateEvery = 5 * time.Second
	logLateEvery   = 30 * time.Second
)

// roundFetch is the search for one round's signature.
type roundFetch struct {
	beacon    ledger.Beacon
	signature []byte
	// result is nil unless a try is under way.
	result            chan fetchResult
	triedAt, loggedAt time.Time
}

type fetchResult struct {
	signature []byte
	faults    error
}

// pollRound returns the verified signature of a sale's round, or nil. It asks the relays in the background.
func (s *Sales) pollRound(id string, b ledger.Beacon, f *roundFetch) []byte {
	if f.beacon != b {
		*f = roundFetch{beacon: b}
	}
	now := s.Now()
	overdue := now.Sub(b.DueAt())
	select {
	case result := <-f.result:
		f.result = nil
		f.signature = result.signature
		// A relay may well lack a round in its first moments.
		if f.signature == nil && overdue >= lateAfter && HasPassed(logLateEvery, f.loggedAt, now) {
			f.loggedAt = now
			s.Logger.Error("no relay gives the round of drand, so the draw waits; check the network and drand.relays",
				"sale", id, "round", b.Round, "due_at", b.DueAt(), "error", result.faults)
		}
		if f.signature != nil && result.faults != nil {
			s.Logger.Warn("a relay of drand has failed, and another has given the round", "sale", id, "error", result.faults)
		}
	default:
	}
	pause := fetchEvery
	if overdue > time.Minute {
		pause = fetchLateEvery
	}
	if f.signature == nil && f.result == nil && overdue >= 0 && HasPassed(pause, f.triedAt, now) {
		f.triedAt = now
		f.result = s.startFetch(b)
	}
	return f.signature
}

func (s *Sales) startFetch(b ledger.Beacon) chan fetchResult {
	result := make(chan fetchResult, 1)
	relays := s.Policy().Drand.Relays
	s.fetches.Go(func() {
		signature, faults := b.Chain.Fetch(context.Background(), relays, b.Round)
		result <- fetchResult{signature, faults}
	})
	return result
}

// AwaitRelays returns once no relay is being asked. A caller that steps the sales itself, by a clock of its own, gets
// the same run each time with it. No step may run meanwhile.
func (s *Sales) AwaitRelays() { s.fetches.Wait() }
