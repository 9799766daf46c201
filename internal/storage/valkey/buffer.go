package valkey

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/groupcommit"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
)

// buffer carries one queue's entries through Valkey to the journal.
type buffer struct {
	client  *Client
	inbox   inbox
	journal *memory.Intake
	key     int64
	pushes  groupcommit.Committer[queue.Record, pushOutcome]
	// lastHead is the inbox's head as of the last push. Pushes run one at a time.
	lastHead string
	uncopied backlog
	sweeps   throttle.Throttle
	// copying is held to take entries from uncopied.
	copying sync.Mutex

	// closing is held to submit a draw or a seal, and guards the two times below.
	closing sync.Mutex
	// awaySince and awayAt are when a draw or a seal first and last found Valkey away, while the journal was there.
	awaySince time.Time
	awayAt    time.Time
}

// pushOutcome is what Valkey has made of one entry.
type pushOutcome struct {
	// conflicts are the encoded entries that have claimed its account or its device.
	conflicts string
	// isSafe is set if the entry may be acknowledged before the journal has it.
	isSafe bool
}

func newBuffer(client *Client, journal *memory.Intake, key int64) *buffer {
	b := &buffer{client: client, inbox: client.inbox(key), journal: journal, key: key}
	b.pushes.Commit = b.push
	b.pushes.MaxItems = maxGroup
	return b
}

// take reports whether Valkey has taken an entry for good. If not, it returns any entries that stand in its way.
func (b *buffer) take(entry queue.Record) (conflicts []queue.Record, isTaken bool) {
	if !b.client.IsUp() {
		return nil, false
	}
	entry.Kind = queue.Join
	ticket, err := b.pushes.Add(maxUncopied-b.uncopied.size(), entry)
	if err != nil {
		return nil, false
	}
	outcome, err := ticket.Wait()
	if err != nil {
		return nil, false
	}
	conflicts, _ = queue.Parse([]byte(outcome.conflicts)) // what cannot be read cannot be copied either
	return conflicts, outcome.isSafe && outcome.conflicts == ""
}

// push sends a group of entries to Valkey. After a failure or a panic none is safe, so all go to the journal.
func (b *buffer) push(entries []queue.Record) ([]pushOutcome, error) {
	outcomes := make([]pushOutcome, len(entries))
	supervise.Once(b.client.logger, "entries", func() {
		reply, err := b.inbox.push(context.Background(), entries)
		if err != nil {
			return // the client has logged it
		}
		isIntact := b.checkHead(reply.head)
		if reply.head != closed {
			b.keep(entries, reply)
		}
		for i := range outcomes {
			outcomes[i] = pushOutcome{conflicts: reply.conflicts[i], isSafe: reply.isReplicated && isIntact}
		}
	})
	return outcomes, nil
}

// checkHead reports whether the inbox is open, and is still the one of the last push.
func (b *buffer) checkHead(head string) bool {
	last := b.lastHead
	b.lastHead = head
	if head == closed {
		return false
	}
	if last == "" || last == head {
		return true
	}
	// Its claims no longer show who has entered. The journal does, and this server reads it for this group.
	b.client.Losses.Add(1)
	b.client.logger.Warn("Valkey has lost a sale's entries; " +
		"they are in the ledger, or on their way from the servers that took them")
	return false
}

// keep lines up for the journal the entries that Valkey has taken.
func (b *buffer) keep(entries []queue.Record, reply pushed) {
	taken := make([]queue.Record, 0, len(entries))
	for i := range entries {
		if reply.conflicts[i] == "" {
			taken = append(taken, entries[i])
		}
	}
	needsCopier := b.uncopied.add(reply.id, taken)
	if needsCopier {
		go supervise.Restart(context.Background(), b.client.logger, "copying entries", b.copyUntilDone)
	}
}

func (b *buffer) copyUntilDone(ctx context.Context) {
	pause := copyPause
	for !b.client.isClosed.Load() {
		<-time.NewTimer(pause).C
		if err := b.copyOwn(ctx); err != nil {
			pause = copyRetry
			continue
		}
		pause = copyPause
		isDone := b.uncopied.releaseCopier()
		if isDone {
			return
		}
	}
}

// copyOwn journals what this server has acknowledged so far.
func (b *buffer) copyOwn(ctx context.Context) error {
	b.copying.Lock()
	defer b.copying.Unlock()
	ids, entries := b.uncopied.peek()
	if len(ids) == 0 {
		return nil
	}
	if err := b.copy(ctx, ids, entries); err != nil {
		return err
	}
	b.uncopied.drop(len(ids), len(entries))
	return nil
}

// copyEntryOf journals an account's entry, whether Valkey has it or only this server.
func (b *buffer) copyEntryOf(ctx context.Context, account string) error {
	entry, err := b.inbox.entryOf(ctx, account)
	if err != nil || len(entry) == 0 {
		return b.copyOwn(ctx)
	}
	return b.journal.Copy(ctx, b.key, entry)
}

// copy journals the entries of some of the inbox's batches, and then takes those out of the inbox.
func (b *buffer) copy(ctx context.Context, ids []string, entries []queue.Record) error {
	for some := range slices.Chunk(entries, maxCopied) {
		if err := b.journal.Copy(ctx, b.key, some); err != nil && !errors.Is(err, queue.ErrRulesChanged) {
			return err
		}
	}
	_ = b.inbox.forget(ctx, ids) // to copy them again changes nothing
	return nil
}

// sweep journals what any server has left in Valkey.
func (b *buffer) sweep(ctx context.Context) error {
	return b.inbox.each(ctx, func(ids []string, entries []queue.Record) error { return b.copy(ctx, ids, entries) })
}

// sweepIfDue starts a sweep in the background, once in each period of sweepEvery.
func (b *buffer) sweepIfDue(ctx context.Context) {
	if !b.sweeps.Allow(b.client.now(), sweepEvery) {
		return
	}
	go supervise.Once(b.client.logger, "sweeping entries", func() {
		_ = b.sweep(context.WithoutCancel(ctx)) // the next sweep is the retry
	})
}

// closeWith submits a draw or a seal, once Valkey takes no more entries and the journal has all that it took.
func (b *buffer) closeWith(ctx context.Context, state *queue.State, record *queue.Record) (queue.Shopper, error) {
	b.closing.Lock()
	defer b.closing.Unlock()
	if _, changes, _ := state.Check(record); !changes {
		return b.journal.Submit(ctx, b.key, record)
	}
	if err := b.journal.Sync(ctx, b.key, ""); err != nil {
		return queue.Shopper{}, err
	}
	if _, changes, _ := state.Check(record); changes {
		if err := b.drain(ctx, record.ClosesLottery()); err != nil {
			return queue.Shopper{}, err
		}
	}
	shopper, err := b.journal.Submit(ctx, b.key, record)
	if err != nil || state.ClosedList() == nil {
		return shopper, err
	}
	// If either step fails, the keys expire in time.
	if err := b.sweep(ctx); err == nil {
		_ = b.inbox.empty(ctx)
	}
	return shopper, nil
}

// drain closes the inbox, and journals all its entries. It does without Valkey once that has been away for so long
// that every living server has copied its own entries.
func (b *buffer) drain(ctx context.Context, isDraw bool) error {
	err := b.closeAndSweep(ctx, isDraw)
	if errors.Is(err, errAway) {
		awayFor := b.noteAway(b.client.now())
		if awayFor < drawTimeout {
			return err
		}
	} else if err != nil {
		return err
	}
	return b.copyOwn(ctx)
}

func (b *buffer) closeAndSweep(ctx context.Context, isDraw bool) error {
	if err := b.inbox.close(ctx); err != nil {
		return err
	}
	if isDraw {
		<-time.NewTimer(drawGrace).C
	}
	return b.sweep(ctx)
}

// noteAway returns for how long each attempt has found Valkey away.
func (b *buffer) noteAway(now time.Time) time.Duration {
	if now.Sub(b.awayAt).Abs() > 2*callTimeout {
		b.awaySince = now
	}
	b.awayAt = now
	return now.Sub(b.awaySince)
}

// backlog is the entries that this server has pushed to Valkey, and has yet to see in the journal.
type backlog struct {
	mutex   sync.Mutex
	entries []queue.Record
	// ids are those of the inbox's batches that the entries are in.
	ids       []string
	hasCopier bool
}

func (b *backlog) size() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return len(b.entries)
}

// add reports whether the caller must start a copier.
func (b *backlog) add(id string, entries []queue.Record) (needsCopier bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.ids = append(b.ids, id)
	b.entries = append(b.entries, entries...)
	needsCopier = !b.hasCopier
	b.hasCopier = true
	return needsCopier
}

func (b *backlog) peek() (ids []string, entries []queue.Record) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.ids, b.entries
}

// drop removes the oldest ids and entries.
func (b *backlog) drop(ids, entries int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.ids = slices.Clone(b.ids[ids:])
	b.entries = slices.Clone(b.entries[entries:])
}

// releaseCopier reports whether the copier may end, which it then must.
func (b *backlog) releaseCopier() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.hasCopier = len(b.ids) > 0
	return !b.hasCopier
}
