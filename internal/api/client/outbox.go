package client

import (
	"errors"
	"io"
	"sync"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/ingest"
)

const (
	// batchBytes stays under the 1 MB that proxies often allow a body.
	batchBytes = 768 << 10
	hourMs     = 3_600_000
)

// Outbox keeps events as batches, in a temporary file if they are many, until they are sent. The zero value is empty.
type Outbox struct {
	mutex   sync.Mutex
	spool   source.Spool
	batches []*Body
	packers []*packer
}

// packer fills batches from one goroutine.
type packer struct {
	outbox *Outbox
	batch  order.Batch
	// byHour counts the events that can expire, as they were written: a row or an object is one.
	byHour map[order.Time]int
	labels ingest.LabelCheck
	// events counts all of them in that way.
	events int
}

// NewSink returns a sink for one goroutine. What it is given is kept after Flush.
func (o *Outbox) NewSink() orderfile.Sink {
	p := &packer{outbox: o, byHour: map[order.Time]int{}}
	o.packers = append(o.packers, p)
	return orderfile.Sink{
		Event: func(event *order.Event) error {
			p.batch.Add(event)
			p.labels.Add(event)
			if !event.Continues {
				p.events++
			}
			if !event.Continues && count.IsExpired(event, order.MaxTime) {
				p.byHour[event.Time-event.Time%hourMs]++
			}
			return p.flushPast(batchBytes)
		},
		Product: func(row *catalog.Row) error {
			p.batch.Describe(row.Description())
			return p.flushPast(batchBytes)
		},
	}
}

func (p *packer) flushPast(size int) error {
	if p.batch.Size() <= size {
		return nil
	}
	o := p.outbox
	data := p.batch.Bytes()
	p.batch = order.Batch{}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.batches = append(o.batches, io.NewSectionReader(&o.spool, o.spool.Size(), int64(len(data))))
	_, err := o.spool.Write(data)
	return err
}

// Flush keeps what the sinks still hold.
func (o *Outbox) Flush() (err error) {
	for _, p := range o.packers {
		err = errors.Join(err, p.flushPast(0))
	}
	return err
}

// CheckLabels refuses events whose regions or currencies were read from the wrong column.
func (o *Outbox) CheckLabels() error {
	var all ingest.LabelCheck
	for _, p := range o.packers {
		all.Merge(&p.labels)
	}
	return all.Err()
}

// Events counts the rows and objects that the sinks were given.
func (o *Outbox) Events() (events int) {
	for _, p := range o.packers {
		events += p.events
	}
	return events
}

// Batches returns the bodies to send.
func (o *Outbox) Batches() []*Body { return o.batches }

// Before counts the events that a horizon on the hour has passed, and returns the hour of the oldest.
func (o *Outbox) Before(horizon order.Time) (events int, oldest order.Time) {
	oldest = horizon
	for _, p := range o.packers {
		for hour, inHour := range p.byHour {
			if hour < horizon {
				events += inHour
				oldest = min(oldest, hour)
			}
		}
	}
	return events, oldest
}

// Close discards the batches.
func (o *Outbox) Close() { _ = o.spool.Close() } // only a copy, so nothing can be lost
