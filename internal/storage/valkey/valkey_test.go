//go:build unix

package valkey

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

var must = testenv.Must

// deployment is one schema and one prefix.
type deployment struct {
	t       *testing.T
	db      *postgres.DB
	valkey  config.Valkey
	clients []*Client
}

func newDeployment(t *testing.T, url string) *deployment {
	name := testenv.NewName()
	db, err := postgres.Open(config.Postgres{URL: testenv.SharedServers(t).Postgres, Schema: name}, nil)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	must(t, db.Migrate(t.Context()))
	return &deployment{t: t, db: db, valkey: config.Valkey{URL: url, Prefix: name + ":"}}
}

func (d *deployment) connect() *Client {
	client, err := Open(d.valkey, time.Now, slog.New(slog.DiscardHandler))
	must(d.t, err)
	must(d.t, client.Connect())
	d.t.Cleanup(client.Close)
	d.clients = append(d.clients, client)
	return client
}

func (d *deployment) intake() queue.Intake {
	return NewIntake(d.connect(), memory.NewSharedIntake(d.db))
}

func conforms(t *testing.T, url string) {
	d := newDeployment(t, url)
	storetest.Limiter(t, Limiter{Client: d.connect()})
	storetest.Intake(t, d.intake)
	storetest.SharedIntake(t, d.intake)
	// The ways round Valkey would pass too.
	for _, client := range d.clients {
		testenv.Same(t, client.Failures.Load(), 0)
	}
}

func own(t *testing.T, all ...*servers.Server) {
	for _, s := range all {
		t.Cleanup(func() { must(t, s.Close()) })
	}
}

func TestASingleServer(t *testing.T) { conforms(t, testenv.SharedServers(t).Valkey) }

func TestSentinel(t *testing.T) {
	testenv.SharedServers(t)
	primary, replica, sentinel, err := servers.Sentinel()
	must(t, err)
	own(t, primary, replica, sentinel)
	conforms(t, sentinel.URL)

	// An entry that the replica has not confirmed waits for the journal.
	d := newDeployment(t, sentinel.URL)
	journal := &cutJournal{SharedJournal: d.db}
	intake := NewIntake(d.connect(), memory.NewSharedIntake(journal))
	journal.isCut.Store(true)
	replica.Signal(syscall.SIGSTOP)
	_, err = intake.Submit(t.Context(), 1, storetest.Entry(1, 1))
	testenv.Same(t, err, errCut)
	facts, err := d.connect().Facts(t.Context())
	must(t, err)
	testenv.Same(t, facts.NoticesAfter, 500*time.Millisecond)
}

func TestCluster(t *testing.T) {
	testenv.SharedServers(t)
	nodes, err := servers.ValkeyCluster()
	own(t, nodes...)
	must(t, err)
	conforms(t, nodes[0].URL)
}

// cutJournal takes no batch while it is cut.
type cutJournal struct {
	queue.SharedJournal
	isCut atomic.Bool
}

var errCut = errors.New("the journal is cut off")

func (l *cutJournal) AppendNext(ctx context.Context, key int64, batch []byte) (int64, error) {
	if l.isCut.Load() {
		return 0, errCut
	}
	return l.SharedJournal.AppendNext(ctx, key, batch)
}

func TestAnEntryOutlivesEitherItsServerOrValkey(t *testing.T) {
	testenv.SharedServers(t)
	server, err := servers.Valkey()
	must(t, err)
	own(t, server)
	ctx, d := t.Context(), newDeployment(t, server.URL)
	dead, living := &cutJournal{SharedJournal: d.db}, &cutJournal{SharedJournal: d.db}
	dead.isCut.Store(true)
	living.isCut.Store(true)
	submit := func(intake queue.Intake, key int64, record *queue.Record) {
		t.Helper()
		_, err := intake.Submit(ctx, key, record)
		must(t, err)
	}
	drawn := func(key int64) int {
		drawer := d.intake()
		submit(drawer, key, storetest.Draw())
		state, err := drawer.Open(ctx, key)
		must(t, err)
		return state.Drawn().List.Len
	}
	submit(NewIntake(d.connect(), memory.NewSharedIntake(dead)), 1, storetest.Entry(1, 1))
	testenv.Same(t, drawn(1), 1)
	testenv.Same(t, server.Ask("KEYS", "*claims"), "")

	intake := NewIntake(d.connect(), memory.NewSharedIntake(living))
	submit(intake, 2, storetest.Entry(1, 1))
	server.Ask("FLUSHALL")
	living.isCut.Store(false)
	submit(intake, 2, storetest.Entry(2, 2))
	testenv.Same(t, intake.client.Losses.Load(), 1)
	must(t, intake.Flush(ctx))
	testenv.Same(t, drawn(2), 2)

	// Without Valkey, entries and limits go on.
	server.Kill()
	submit(intake, 3, storetest.Entry(1, 1))
	storetest.Limiter(t, Limiter{intake.client, memory.NewLimiter()})
	must(t, server.Start())
	testenv.Eventually(t, "Valkey is used again", intake.client.IsUp)
	testenv.Same(t, drawn(3), 1)
}
