package postgres

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
)

const checkCallsEvery = 25 * time.Millisecond

// mailbox has one goroutine look for all that this server waits for.
// A request stays until it is answered, so one that a server dies over goes to the next.
type mailbox struct {
	mutex sync.Mutex
	// replies go by a call's id, and desks by their address.
	replies   map[string]chan []byte
	desks     map[string]*desk
	isPolling bool
}

type desk struct {
	// taken has the calls that are being handled.
	taken  map[string]bool
	handle func(id string, request []byte, left time.Duration)
}

// watch makes a change, and sees to it that somebody looks.
func (db *DB) watch(change func(*mailbox)) {
	m := &db.mailbox
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.replies == nil {
		m.replies = map[string]chan []byte{}
		m.desks = map[string]*desk{}
	}
	change(m)
	if !m.isPolling && len(m.replies)+len(m.desks) > 0 {
		m.isPolling = true
		go db.poll()
	}
}

func (db *DB) poll() {
	m := &db.mailbox
	ctx := context.Background()
	for wait.Sleep(ctx, checkCallsEvery) {
		m.mutex.Lock()
		ids := slices.Collect(maps.Keys(m.replies))
		addresses := slices.Collect(maps.Keys(m.desks))
		m.isPolling = len(ids)+len(addresses) > 0
		m.mutex.Unlock()
		if len(ids)+len(addresses) == 0 {
			return
		}
		var id, address string
		var request, reply []byte
		var leftMs int64
		err := each(ctx, db.control, []any{&id, &address, &request, &reply, &leftMs}, func() error {
			m.deliver(id, address, request, reply, time.Duration(leftMs)*time.Millisecond)
			return nil
		},
			"SELECT id, address, request, reply, expires_ms - "+nowMs+" FROM calls WHERE reply IS NOT NULL AND id = ANY "+
				"($1) OR reply IS NULL AND address = ANY ($2) AND expires_ms > "+nowMs, ids, addresses)
		if err != nil {
			wait.Sleep(ctx, claimEvery)
		}
	}
}

func (m *mailbox) deliver(id, address string, request, reply []byte, left time.Duration) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if caller := m.replies[id]; reply != nil && caller != nil {
		caller <- reply
		delete(m.replies, id)
	} else if d := m.desks[address]; reply == nil && d != nil && !d.taken[id] {
		d.taken[id] = true
		d.handle(id, request, left)
	}
}

// Call implements cluster.Calls.
func (db *DB) Call(ctx context.Context, address string, longest time.Duration, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	id := rand.Text()
	replied := make(chan []byte, 1)
	if err := exec(ctx, db.control, "INSERT INTO calls VALUES ($1, $2, $3, NULL, "+nowMs+" + $4)", id, address, request,
		longest.Milliseconds()); err != nil {
		return nil, err
	}
	db.watch(func(m *mailbox) { m.replies[id] = replied })
	defer func() {
		db.watch(func(m *mailbox) { delete(m.replies, id) })
		_ = exec(ctx, db.control,
			"DELETE FROM calls WHERE id IN (SELECT id FROM calls WHERE id = $1 OR expires_ms < "+nowMs+
				" FOR UPDATE SKIP LOCKED)", id) // or else it expires
	}()
	select {
	case reply := <-replied:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Answer implements cluster.Calls.
func (db *DB) Answer(ctx context.Context, address string, handle func(context.Context, []byte) []byte) {
	var handling sync.WaitGroup
	d := &desk{taken: map[string]bool{}}
	d.handle = func(id string, request []byte, left time.Duration) {
		handling.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, left)
			defer cancel()
			// What stopping has cut short is left for the next server.
			reply := handle(ctx, request)
			for ctx.Err() == nil && exec(ctx, db.control, "UPDATE calls SET reply = $2 WHERE id = $1 AND reply IS NULL", id,
				reply) != nil {
				wait.Sleep(ctx, claimEvery)
			}
			// A look that began before the reply may still bring the request.
			time.AfterFunc(callTimeout, func() { db.watch(func(*mailbox) { delete(d.taken, id) }) })
		})
	}
	db.watch(func(m *mailbox) { m.desks[address] = d })
	<-ctx.Done()
	db.watch(func(m *mailbox) {
		if m.desks[address] == d {
			delete(m.desks, address)
		}
	})
	handling.Wait()
}
