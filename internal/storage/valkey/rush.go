package valkey

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
)

// rush is one line's entries on their way.
type rush struct {
	inbox
	journal *memory.Intake
	key     int64
	sweptAt atomic.Int64

	// copying is held to take from uncopied.
	copying sync.Mutex
	// closing is held for the marker. awaySince and awayAt are when it first and last found Valkey away and the journal there.
	closing           sync.Mutex
	awaySince, awayAt time.Time

	// mutex is held for the rest.
	mutex                sync.Mutex
	waiting              []*group
	uncopied             []queue.Act
	uncopiedIDs          []string
	isPushing, isCopying bool
	// lastHead belongs to whoever pushes.
	lastHead string
}

// group is the entries of one call.
type group struct {
	acts []queue.Act
	pushed
	done chan struct{}
}

// take reports whether Valkey has the entry, or else returns any that stand in its way.
func (r *rush) take(act queue.Act) (rivals []queue.Act, isTaken bool) {
	r.mutex.Lock()
	if len(r.uncopied)+maxGroup*len(r.waiting) >= maxUncopied || !r.IsUp() {
		r.mutex.Unlock()
		return nil, false
	}
	if len(r.waiting) == 0 || len(r.waiting[len(r.waiting)-1].acts) == maxGroup {
		r.waiting = append(r.waiting, &group{done: make(chan struct{})})
	}
	g := r.waiting[len(r.waiting)-1]
	act.Kind = queue.Join
	index := len(g.acts)
	if g.acts = append(g.acts, act); !r.isPushing {
		r.isPushing = true
		go r.pushAll()
	}
	r.mutex.Unlock()
	if <-g.done; g.rivals == nil {
		return nil, false
	}
	rivals, _ = queue.Parse([]byte(g.rivals[index])) // what cannot be read cannot be copied either
	return rivals, g.isSafe && g.rivals[index] == ""
}

func (r *rush) pushAll() {
	for {
		// Requests that are ready to run get into this call, whose cost they then share.
		runtime.Gosched()
		r.mutex.Lock()
		if r.isPushing = len(r.waiting) > 0; !r.isPushing {
			r.mutex.Unlock()
			return
		}
		g := r.waiting[0]
		r.waiting = r.waiting[1:]
		r.mutex.Unlock()
		// After a panic the entries are not safe, and so go to the journal.
		if !supervise.Once(r.logger, "entries", func() { r.pushGroup(g) }) {
			g.pushed = pushed{}
		}
		close(g.done)
	}
}

func (r *rush) pushGroup(g *group) {
	if p, err := r.push(context.Background(), g.acts); err == nil {
		g.pushed = p
		r.keep(g)
	}
}

// keep queues for the journal the entries that Valkey has taken.
func (r *rush) keep(g *group) {
	if r.lastHead != "" && r.lastHead != g.head && g.head != closed {
		// Its claims no longer show who has entered. The journal does, and this server's book has it after this group.
		r.Losses.Add(1)
		r.logger.Warn("Valkey has lost a sale's entries; they are in the ledger, or on their way from the servers that took them")
		g.isSafe = false
	}
	if r.lastHead = g.head; g.head == closed {
		g.isSafe = false
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i, act := range g.acts {
		if g.rivals[i] == "" {
			r.uncopied = append(r.uncopied, act)
		}
	}
	if r.uncopiedIDs = append(r.uncopiedIDs, g.id); !r.isCopying {
		r.isCopying = true
		go supervise.Restart(context.Background(), r.logger, "copying entries", func(context.Context) { r.copyAll() })
	}
}

func (r *rush) copyAll() {
	for wait := copyPause; !r.isClosed.Load(); {
		<-time.NewTimer(wait).C
		isDone, err := r.copyOwn(context.Background())
		if wait = copyPause; err != nil {
			wait = copyRetry
		}
		r.mutex.Lock()
		r.isCopying = !isDone || len(r.uncopiedIDs) > 0
		isCopying := r.isCopying
		if r.mutex.Unlock(); !isCopying {
			return
		}
	}
}

// copyOwn journals what this server has acknowledged so far.
func (r *rush) copyOwn(ctx context.Context) (isDone bool, _ error) {
	r.copying.Lock()
	defer r.copying.Unlock()
	r.mutex.Lock()
	acts, ids := r.uncopied, r.uncopiedIDs
	if r.mutex.Unlock(); len(ids) == 0 {
		return true, nil
	}
	if err := r.copy(ctx, ids, acts); err != nil {
		return false, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.uncopied, r.uncopiedIDs = slices.Clone(r.uncopied[len(acts):]), slices.Clone(r.uncopiedIDs[len(ids):])
	return true, nil
}

func (r *rush) copy(ctx context.Context, ids []string, acts []queue.Act) error {
	for some := range slices.Chunk(acts, maxCopied) {
		if err := r.journal.Copy(ctx, r.key, some); err != nil && !errors.Is(err, queue.ErrRulesChanged) {
			return err
		}
	}
	_ = r.forget(ctx, ids) // to copy them again changes nothing
	return nil
}

// sweep journals what any server has left in Valkey.
func (r *rush) sweep(ctx context.Context) error {
	return r.each(ctx, func(ids []string, acts []queue.Act) error { return r.copy(ctx, ids, acts) })
}

// mark submits a draw or a seal, once Valkey takes no more and the journal has all that it took.
func (r *rush) mark(ctx context.Context, book *queue.Book, act *queue.Act) (queue.Shopper, error) {
	r.closing.Lock()
	defer r.closing.Unlock()
	if _, changes, _ := book.Check(act); !changes {
		return r.journal.Submit(ctx, r.key, act)
	}
	if err := r.journal.Sync(ctx, r.key, ""); err != nil {
		return queue.Shopper{}, err
	}
	if _, changes, _ := book.Check(act); changes {
		if err := r.drain(ctx, act.Kind == queue.Draw); err != nil {
			return queue.Shopper{}, err
		}
	}
	shopper, err := r.journal.Submit(ctx, r.key, act)
	if err == nil && book.Drawn() != nil && r.sweep(ctx) == nil {
		_ = r.empty(ctx) // or else they expire
	}
	return shopper, err
}

// drain goes without Valkey once that has been away for so long that every living server has copied its own entries.
func (r *rush) drain(ctx context.Context, isDraw bool) error {
	err := r.close(ctx)
	if err == nil && isDraw {
		<-time.NewTimer(drawGrace).C
	}
	if err == nil {
		err = r.sweep(ctx)
	}
	if now := r.now(); errors.Is(err, errAway) {
		if now.Sub(r.awayAt).Abs() > 2*patience {
			r.awaySince = now
		}
		if r.awayAt = now; now.Sub(r.awaySince) >= drawPatience {
			err = nil
		}
	}
	if err == nil {
		_, err = r.copyOwn(ctx)
	}
	return err
}
