package postgres

import (
	"errors"
	"log/slog"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func TestARestoreFencesRunningServersAndIsHandledOnce(t *testing.T) {
	const change = "UPDATE heartbeat SET writer = " + thisTransaction + ", "
	for _, c := range []struct{ name, statement, cause string }{
		{"nothing has happened", "SELECT", ""},
		{"the table was vacuumed", "VACUUM (FULL, FREEZE) heartbeat", ""},
		{"a dump was loaded", "WITH old AS (DELETE FROM heartbeat RETURNING *) INSERT INTO heartbeat SELECT * FROM old", "from a dump"},
		{"a snapshot was restored", change + "at_ms = at_ms - 1", "lacks commits"},
		{"an asynchronous standby was promoted", change + "timeline = '0'", "may have been behind"},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, db := t.Context(), opener(t, as[*DB])()
			var causes []string
			note := func(restore *Restore) error {
				causes = append(causes, restore.Cause)
				return nil
			}
			witness, err := db.HandleRestore(ctx, Witness{}, note)
			testenv.Must(t, err)
			testenv.Must(t, exec(ctx, db.control, c.statement))
			use := func() error {
				running, err := Open(config.Postgres{URL: testenv.SharedServers(t).Postgres, Schema: db.schema}, nil)
				testenv.Must(t, err)
				defer func() { testenv.Must(t, running.Close()) }()
				running.Fence()
				_, err = running.Sales(ctx)
				testenv.Same(t, errors.Is(err, stored.ErrUnreachable), true)
				running.Trust(witness)
				_, err = running.Sales(ctx)
				return err
			}
			if c.cause == "" {
				testenv.Must(t, use())
				_, err = db.HandleRestore(ctx, witness, note)
				testenv.Must(t, err)
				testenv.Same(t, len(causes), 0)
				return
			}
			testenv.Same(t, errors.Is(use(), ErrRestored), true)

			failure := errors.New("the sales cannot be paused")
			_, err = db.HandleRestore(ctx, witness, func(*Restore) error { return failure })
			testenv.Same(t, errors.Is(err, failure), true)
			for range 2 {
				_, err = db.HandleRestore(ctx, witness, note)
				testenv.Must(t, err)
			}
			testenv.Same(t, len(causes), 1)
			testenv.Contains(t, causes[0], c.cause)
			// A server that has run through the restore stays fenced, though another has handled it.
			testenv.Same(t, errors.Is(use(), ErrRestored), true)
		})
	}
}

func TestOnlyARunningServerVouchesForASynchronousPromotion(t *testing.T) {
	ctx, db := t.Context(), opener(t, as[*DB])()
	witness, err := db.HandleRestore(ctx, Witness{}, nil)
	testenv.Must(t, err)
	promote := func() {
		testenv.Must(t, exec(ctx, db.control, "UPDATE heartbeat SET timeline = '0', synchronous = true, writer = "+thisTransaction))
	}
	restoresAtAStart := func() (restores int) {
		_, err := db.HandleRestore(ctx, witness, func(*Restore) error { restores++; return nil })
		testenv.Must(t, err)
		return restores
	}

	promote()
	db.Fence()
	db.Trust(witness)
	connection, err := db.primary.probe(ctx, nil)
	testenv.Must(t, err)
	hangUp(connection)
	testenv.Same(t, restoresAtAStart(), 0)

	promote()
	testenv.Same(t, restoresAtAStart(), 1)
}

func TestTheMigrationTellsADumpOfVersion1FromItsOriginal(t *testing.T) {
	const reload = "WITH old AS (DELETE FROM agreed RETURNING *) INSERT INTO agreed SELECT * FROM old"
	for statement, isRestored := range map[string]bool{"SELECT": false, reload: true} {
		ctx, db := t.Context(), opener(t, as[*DB])()
		for _, name := range []string{"buyer-key", "log"} {
			_, err := db.Agree(ctx, name, "value")
			testenv.Must(t, err)
		}
		for _, step := range []string{
			"DROP TABLE heartbeat, contacts, sign_ins, actions",
			"ALTER TABLE holds DROP granted_ms, DROP unclaimed, DROP mailed, DROP superseded, ADD UNIQUE (sale, user_id)",
			"UPDATE brisk_version SET version = 1",
			statement,
		} {
			testenv.Must(t, exec(ctx, db.control, step))
		}
		before, err := db.PendingRestoreOfVersion1(ctx)
		testenv.Must(t, errors.Join(err, db.Migrate(ctx)))
		after, _, err := db.PendingRestore(ctx)
		testenv.Must(t, err)
		testenv.Same(t, []bool{before != nil, after != nil}, []bool{isRestored, isRestored})
	}
}

func TestWatchFindsARestoreBeneathOpenConnections(t *testing.T) {
	ctx, db := t.Context(), opener(t, as[*DB])()
	witness, err := db.HandleRestore(ctx, Witness{}, nil)
	testenv.Must(t, err)
	db.Fence()
	db.Trust(witness)
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() { db.Watch(ctx, slog.New(slog.DiscardHandler)) })
	testenv.Eventually(t, "a heartbeat is written", func() bool { return db.Witness().Seen > witness.Seen })
	testenv.Must(t, exec(ctx, db.control, "UPDATE heartbeat SET writer = 0"))
	testenv.Eventually(t, "the restore is found", func() bool { return errors.Is(db.Fault(), ErrRestored) })
	_, err = db.Members(ctx)
	testenv.Same(t, errors.Is(err, ErrRestored), true)
	testenv.Same(t, db.Witness().IsFenced, true)
}
