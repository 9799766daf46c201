package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/trending"
)

func opener[Store any](t *testing.T, as func(*DB) Store) storetest.Opener[Store] {
	settings := config.Postgres{URL: testenv.SharedServers(t).Postgres, Schema: testenv.NewName()}
	return func() Store {
		db, err := Open(settings, func() time.Time { return time.Unix(1_800_000_000, 0) })
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, db.Close()) })
		testenv.Must(t, db.Migrate(t.Context()))
		return as(db)
	}
}

func as[Store any](db *DB) Store { return any(db).(Store) }

func TestLine(t *testing.T)   { storetest.Journal(t, opener(t, as[queue.Journal])) }
func TestLedger(t *testing.T) { storetest.Ledger(t, opener(t, as[ledger.Store])) }
func TestOutbox(t *testing.T) { storetest.Outbox(t, opener(t, as[outbox.Store])) }
func TestLog(t *testing.T)    { storetest.Log(t, opener(t, func(db *DB) storage.Log { return db.Log() })) }

func TestTrending(t *testing.T) { storetest.Trending(t, opener(t, as[trending.Store])) }

func TestActions(t *testing.T) { storetest.Actions(t, opener(t, as[action.Store])) }

func TestRecords(t *testing.T) {
	storetest.Records(t, opener(t, func(db *DB) storage.Records { return db.Records("scope") }))
}

func TestLedgerIsLinearizable(t *testing.T) {
	storetest.LedgerIsLinearizable(t, opener(t, as[ledger.Store])())
}

func TestIntakeOnTheJournal(t *testing.T) {
	open := opener(t, func(db *DB) queue.Intake { return memory.NewSharedIntake(db) })
	storetest.Intake(t, open)
	storetest.SharedIntake(t, open)
}

func TestADeposedOwnerCannotOverwriteItsSuccessor(t *testing.T) {
	ctx, db := t.Context(), opener(t, as[*DB])()
	claim := func() *Lease {
		lease, err := db.Claim(ctx, "job", "somebody")
		testenv.Must(t, err)
		return lease
	}
	first := claim()
	testenv.Same(t, claim(), nil)
	old := first.Records("")
	testenv.Must(t, old.Put(ctx, "checkpoint", []byte("first")))
	// It is deposed in the middle of a change.
	var second *Lease
	err := old.Exclusive(ctx, "runs", func(records storage.Records) error {
		_, err := first.Extend(ctx, 0)
		second = claim()
		return errors.Join(err, records.Put(ctx, "checkpoint", []byte("late")))
	})
	_, unread := old.Get(ctx, "checkpoint")
	isHeld, _ := first.Extend(ctx, time.Hour)
	testenv.Same(t, []any{err, old.Put(ctx, "checkpoint", []byte("later")), unread, isHeld}, []any{ErrDeposed, ErrDeposed, ErrDeposed, false})
	data, err := second.Records("").Get(ctx, "checkpoint")
	testenv.Must(t, err)
	testenv.Same(t, string(data), "first")
}

func TestExclusiveChangesTakeTurns(t *testing.T) {
	ctx, open := t.Context(), opener(t, func(db *DB) storage.SharedRecords { return db.Records("") })
	servers := []storage.SharedRecords{open(), open()}
	var changers sync.WaitGroup
	for i := range 40 {
		changers.Go(func() {
			testenv.Must(t, servers[i%2].Exclusive(ctx, "n", func(records storage.Records) error {
				data, err := records.Get(ctx, "n")
				count, _ := strconv.Atoi(string(data))
				return errors.Join(err, records.Put(ctx, "n", fmt.Append(nil, count+1)))
			}))
		})
	}
	changers.Wait()
	data, _ := servers[0].Get(ctx, "n")
	testenv.Same(t, string(data), "40")
}

func TestACallThatAServerStopsOverGoesToTheNext(t *testing.T) {
	open := opener(t, as[*DB])
	caller, first, second := open(), open(), open()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		first.Answer(ctx, "desk", func(context.Context, []byte) []byte { stop(); return []byte("cut short") })
		second.Answer(t.Context(), "desk", func(_ context.Context, request []byte) []byte { return append(request, '!') })
	}()
	reply, err := caller.Call(t.Context(), "desk", time.Minute, []byte("hello"))
	testenv.Must(t, err)
	testenv.Same(t, string(reply), "hello!")
}

func TestOddTextFindsNothingAndANewerSchemaOrAClosedPortIsNamed(t *testing.T) {
	ctx, db := t.Context(), opener(t, as[*DB])()
	id, err := db.SaleOf(ctx, "\x00\xff")
	testenv.Same(t, id == "" && err == nil, true)
	testenv.Must(t, exec(ctx, db.control, "UPDATE brisk_version SET version = 999"))
	testenv.Same(t, errors.Is(db.Migrate(ctx), stored.ErrNewer), true)

	away, err := Open(config.Postgres{URL: "postgres://brisk:a-secret@127.0.0.1:1/none", Schema: "brisk"}, nil)
	testenv.Must(t, err)
	_, err = away.Sales(ctx)
	testenv.Same(t, errors.Is(err, stored.ErrUnreachable) && errors.Is(away.Migrate(ctx), stored.ErrUnreachable), true)
	testenv.Must(t, away.Close())
}
