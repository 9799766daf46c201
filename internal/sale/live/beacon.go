package live

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// A draw by a beacon has four steps, each of which is durable before the next:
//
//  1. The journal closes the list.
//  2. The ledger takes the list's hash, which puts it in the status.
//  3. Once the status has shown the hash for a while, and the round is still not due, the ledger notes that.
//  4. The journal takes the round's verified signature, which puts the list in order.
//
// The invariant is that a draw uses only a round that was unknown when its list's hash was public. If the round falls
// due before step 3, a later one takes its place, and the status and the record show both. After step 3 the round
// never changes, however long the relays or the server are away.

// noticeShare is the part of drand.delay for which the status must have shown the hash.
const noticeShare = 5

// lateAfter is how long a round may take to reach the relays and this server.
const lateAfter = 5 * time.Second

// BeaconState says how far a draw by a beacon has got.
type BeaconState string

// The states of a beacon.
const (
	BeaconScheduled BeaconState = "scheduled"
	BeaconClosed    BeaconState = "closed"
	BeaconLate      BeaconState = "late"
	BeaconDrawn     BeaconState = "drawn"
)

// BeaconStatus names the round of drand that a sale draws by.
type BeaconStatus struct {
	ChainHash      string      `json:"chain_hash"`
	Round          uint64      `json:"round"`
	AnnouncedRound uint64      `json:"announced_round" doc:"Below round if the list's hash came too late for this one."`
	DueAt          time.Time   `json:"due_at"`
	State          BeaconState `json:"state" enum:"scheduled,closed,late,drawn" doc:"closed is of the list. With late, the round is overdue and no relay has given it."`
}

// beaconState returns "" for a sale without a beacon.
func beaconState(state *ledger.Sale, now time.Time) BeaconState {
	switch {
	case !state.HasBeacon():
		return ""
	case state.ListSHA256 == "":
		return BeaconScheduled
	case state.IsDrawn():
		return BeaconDrawn
	case state.Beacon.PublishedAt != 0 && now.Sub(state.Beacon.DueAt()) >= lateAfter:
		return BeaconLate
	}
	return BeaconClosed
}

// BeaconStatusOf returns nil for a sale without a beacon.
func BeaconStatusOf(state *ledger.Sale, now time.Time) *BeaconStatus {
	if !state.HasBeacon() {
		return nil
	}
	b := &state.Beacon
	return &BeaconStatus{
		ChainHash:      b.Chain.Hash,
		Round:          b.Round,
		AnnouncedRound: b.AnnouncedRound,
		DueAt:          b.DueAt(),
		State:          beaconState(state, now),
	}
}

// closeList takes the first two steps, if they are due.
func (s *Sales) closeList(ctx context.Context, r *Sale, entries *queue.State) error {
	state := r.State()
	if entries.ClosedList() == nil {
		if !s.isListDue(state, r.Rules()) {
			return nil
		}
		marker := &queue.Record{Kind: queue.CloseList, SKUs: r.Rules().SKUs()}
		if _, err := s.Stores.Intake.Submit(ctx, state.QueueKey, marker); err != nil {
			return err
		}
	}
	closed := entries.ClosedList()
	if closed == nil {
		// The queue has been replaced or reloaded meanwhile.
		return queue.ErrRulesChanged
	}
	if closed.SHA256 == state.ListSHA256 {
		return nil
	}
	// Of the many who may have come at this moment, one tells the ledger.
	r.notingDraw.Lock()
	defer r.notingDraw.Unlock()
	if closed.SHA256 == r.State().ListSHA256 {
		return nil
	}
	s.Logger.Info("sale's list closed", "sale", r.ID, "entries", closed.List.Len, "list_sha256", closed.SHA256)
	return s.amendBeacon(ctx, r, func(state *ledger.Sale) {
		if state.ListSHA256 == closed.SHA256 {
			return
		}
		state.ListSHA256 = closed.SHA256
		state.Drawn = closed.List.Len
		state.Beacon.PublishedAt = 0
		state.Beacon.IsDrawn = false
		s.replaceMissedRound(&state.Beacon)
	})
}

// replaceMissedRound names a later round if it is too late to publish the list's hash for the present one.
func (s *Sales) replaceMissedRound(b *ledger.Beacon) {
	now := s.Now()
	delay := s.Policy().Drand.Delay
	if b.PublishedAt == 0 && !now.Add(delay/noticeShare).Before(b.DueAt()) {
		b.Round = b.Chain.RoundFrom(now.Add(delay))
	}
}

// amendBeacon changes a sale in the ledger, and tells the operator if it has another round afterwards.
func (s *Sales) amendBeacon(ctx context.Context, r *Sale, edit func(*ledger.Sale)) error {
	before := r.State()
	err := s.Ledger.AmendIfQueue(ctx, r.ID, before.QueueKey, nil, edit)
	if after := r.State().Beacon; after.Round != before.Beacon.Round {
		s.Logger.Warn("a list's hash was not published before its round was due, so the draw takes a later round",
			"sale", r.ID, "announced_round", after.AnnouncedRound, "round", after.Round, "due_at", after.DueAt())
	}
	return err
}

// AdvanceBeacon takes the next step of a draw by a beacon, if that is due. It never waits for a relay. A sale that has
// been closed since its list was is still drawn, so that closing hides no result. It must be called within Allocate.
func (s *Sales) AdvanceBeacon(ctx context.Context, r *Sale, pace *Pace) error {
	state := r.State()
	if !state.HasBeacon() || state.IsOver() && (state.IsDrawn() || state.ListSHA256 == "") {
		return nil
	}
	entries, err := s.DrawnQueue(ctx, r)
	if err != nil || entries.ClosedList() == nil {
		return err
	}
	state = r.State()
	if state.Beacon.PublishedAt == 0 {
		return s.notePublication(ctx, r, &pace.shown)
	}
	if entries.Drawn() == nil {
		signature := s.pollRound(r.ID, state.Beacon, &pace.fetch)
		if signature == nil {
			return nil
		}
		if _, err := s.Stores.Intake.Submit(ctx, state.QueueKey, beaconDraw(state, signature)); err != nil {
			return err
		}
	}
	if state.IsDrawn() || entries.Drawn() == nil {
		return nil
	}
	s.Logger.Info("sale opened", "sale", r.ID, "entries", state.Drawn, "round", state.Beacon.Round)
	return s.amendBeacon(ctx, r, func(state *ledger.Sale) { state.Beacon.IsDrawn = true })
}

// shownList is since when this server's status has had a list's hash together with a round.
type shownList struct {
	sha256 string
	round  uint64
	since  time.Time
}

// notePublication takes the third step. A server that has just started cannot know what was shown before, so it counts
// from its own start.
func (s *Sales) notePublication(ctx context.Context, r *Sale, shown *shownList) error {
	state := r.State()
	now := s.Now()
	if shown.sha256 != state.ListSHA256 || shown.round != state.Beacon.Round || now.Before(shown.since) {
		*shown = shownList{sha256: state.ListSHA256, round: state.Beacon.Round, since: now}
	}
	if !now.Before(state.Beacon.DueAt()) {
		return s.amendBeacon(ctx, r, func(state *ledger.Sale) { s.replaceMissedRound(&state.Beacon) })
	}
	if now.Sub(shown.since) < s.Policy().Drand.Delay/noticeShare {
		return nil
	}
	return s.amendBeacon(ctx, r, func(state *ledger.Sale) {
		if state.Beacon.PublishedAt == 0 && state.Beacon.Round == shown.round && state.ListSHA256 == shown.sha256 {
			state.Beacon.PublishedAt = order.TimeOf(now)
		}
	})
}

func beaconDraw(state *ledger.Sale, signature []byte) *queue.Record {
	b := &state.Beacon
	return &queue.Record{Kind: queue.BeaconDraw, Seed: state.Seed, Drand: &draw.Drand{
		ChainHash:      b.Chain.Hash,
		AnnouncedRound: b.AnnouncedRound,
		Round:          b.Round,
		DueAt:          b.DueAt(),
		PublishedAt:    b.PublishedAt.UTC(),
		Signature:      hex.EncodeToString(signature),
		Randomness:     hex.EncodeToString(draw.Randomness(signature)),
	}}
}
