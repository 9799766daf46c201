package connector

import (
	"context"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// markedDays covers the horizon of a 30-day board, and stays within the 60 days that Shopify shows every app.
	markedDays = 35
	// markRecords is how many records the days take turns in, since a record cannot be deleted.
	markRecords = markedDays + 5
	day         = order.Time(24 * time.Hour / time.Millisecond)
)

// marks remember which state of each recent order is stored. By them a pass skips what it has, and finds what the shop
// has changed or deleted without saying so. There is one record for the orders that were placed on each day.
// They go by the shop's address, so they outlast a disconnection.
type marks struct {
	records storage.Records
	address string
	// from is the start of the first day that has marks.
	from order.Time
	days map[order.Time]*dayMarks
}

type dayMarks struct {
	Address string           `json:"address"`
	Start   order.Time       `json:"start"`
	Digests map[int64]uint32 `json:"digests"`

	isChanged bool
	// isConfirmed has the orders that the shop has listed in this pass.
	isConfirmed map[int64]bool
}

func newMarks(records storage.Records, address string, now order.Time) *marks {
	from := now - now%day - markedDays*day
	return &marks{records: records, address: address, from: from, days: map[order.Time]*dayMarks{}}
}

func markRecord(start order.Time) string {
	return fmt.Sprint("sync/orders/", int64(start/day)%markRecords)
}

// dayOf returns nil for a time that has no marks.
func (m *marks) dayOf(ctx context.Context, at order.Time) (*dayMarks, error) {
	start := at - at%day
	if start < m.from || start >= m.from+markRecords*day {
		return nil, nil
	}
	if loaded := m.days[start]; loaded != nil {
		return loaded, nil
	}
	d := &dayMarks{}
	if err := record.GetIfSound(ctx, m.records, markRecord(start), d); err != nil {
		return nil, err
	}
	if d.Address != m.address || d.Start != start {
		d = &dayMarks{Address: m.address, Start: start, Digests: map[int64]uint32{}}
	}
	d.isConfirmed = map[int64]bool{}
	m.days[start] = d
	return d, nil
}

// has reports whether an order is stored in this state.
func (m *marks) has(ctx context.Context, mark platform.OrderMark) (bool, error) {
	d, err := m.dayOf(ctx, mark.Created)
	if d == nil {
		return false, err
	}
	digest, isKnown := d.Digests[mark.ID]
	return isKnown && digest == mark.Digest, nil
}

// set notes that an order has been stored.
func (m *marks) set(ctx context.Context, mark platform.OrderMark) error {
	d, err := m.dayOf(ctx, mark.Created)
	if d != nil {
		d.Digests[mark.ID] = mark.Digest
		d.isChanged = true
	}
	return err
}

// confirm notes that the shop still lists an order. It reports false if that must be read again.
func (m *marks) confirm(ctx context.Context, mark platform.OrderMark) (isSame bool, _ error) {
	d, err := m.dayOf(ctx, mark.Created)
	if d == nil {
		return true, err
	}
	d.isConfirmed[mark.ID] = true
	return m.has(ctx, mark)
}

// dropUnconfirmed forgets the orders, from the day of a time on, that the shop has not listed, and returns their ids.
func (m *marks) dropUnconfirmed(ctx context.Context, from order.Time) (ids []int64, _ error) {
	for at := from; ; at += day {
		d, err := m.dayOf(ctx, at)
		if d == nil {
			return ids, err
		}
		for id := range d.Digests {
			if !d.isConfirmed[id] {
				ids = append(ids, id)
				delete(d.Digests, id)
				d.isChanged = true
			}
		}
	}
}

func (m *marks) save(ctx context.Context) error {
	for start, d := range m.days {
		if !d.isChanged {
			continue
		}
		if err := record.Put(ctx, m.records, markRecord(start), d); err != nil {
			return err
		}
		d.isChanged = false
	}
	return nil
}
