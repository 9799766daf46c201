package ranking_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/testenv"
)

// steppedCluster is real stores, which a test can get between.
type steppedCluster struct {
	*postgres.DB
	storage.Blobs
	t      *testing.T
	folder string
	// beforeCount runs once, when a shard is next asked to count.
	beforeCount atomic.Pointer[func()]
	isSlow      atomic.Bool
	// beforeRecount runs once, when the log is next read from its start.
	beforeRecount atomic.Pointer[func()]
	rules         board.Board
}

func newSteppedCluster(t *testing.T) *steppedCluster {
	db, err := postgres.Open(config.Postgres{URL: testenv.SharedServers(t).Postgres, Schema: testenv.NewName()}, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	testenv.Must(t, db.Migrate(t.Context()))
	folder := t.TempDir()
	return &steppedCluster{DB: db, Blobs: blob.NewFolder(folder, storage.SharedFolders), t: t, folder: folder, rules: board.Default()}
}

func (c *steppedCluster) Call(ctx context.Context, address string, longest time.Duration, request []byte) ([]byte, error) {
	if bytes.Contains(request, []byte(`"count":`)) && c.beforeCount.Load() != nil {
		(*c.beforeCount.Swap(nil))()
	}
	return c.DB.Call(ctx, address, longest, request)
}

func (c *steppedCluster) Open(name string, scope *refcount.Scope) (*stored.File, error) {
	if c.isSlow.Load() && strings.HasPrefix(name, "catalog/products") {
		time.Sleep(time.Second)
	}
	return c.Blobs.Open(name, scope)
}

// slowLog is read late while its cluster is slow.
type slowLog struct {
	postgres.Log
	cluster *steppedCluster
}

func (l slowLog) Of(int) storage.Log { return l }

func (l slowLog) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	if after == 0 && l.cluster.beforeRecount.Load() != nil {
		(*l.cluster.beforeRecount.Swap(nil))()
	}
	if l.cluster.isSlow.Load() {
		time.Sleep(500 * time.Millisecond)
	}
	return l.Log.Read(ctx, after, maxBytes)
}

func (c *steppedCluster) settings() *config.Ranking {
	return &config.Ranking{
		Boards: map[string]*board.Board{board.DefaultName: new(c.rules)}, LagDeadline: time.Minute, StaleAfter: time.Hour,
		CheckpointEvery: time.Hour, ArchiveEvery: time.Hour, ArchiveKeep: time.Hour, RunsMaxBytes: 1 << 30, MaxBacklogBytes: 1 << 30,
	}
}

func (c *steppedCluster) member() *ranking.Member {
	s, err := ranking.StartMember(c.t.Context(),
		ranking.Options{
			Stores: storage.Stores{Records: c.Records(testenv.NewName())}, Settings: c.settings(), Now: time.Now,
			Logger: slog.New(slog.DiscardHandler),
		},
		&ranking.Cluster{
			Placement: count.Placement{Shards: 1, Spread: 1}, Logs: slowLog{c.Log(), c}, Records: c.Records(""),
			Transport: shard.Transport{Shared: c, Scores: blob.NewFolder(c.folder, storage.ScoresFolders), Calls: c},
		})
	testenv.Must(c.t, err)
	return s
}

func (c *steppedCluster) start(job func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { testenv.Must(c.t, job(ctx)) })
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// count starts a counter that has no checkpoint.
func (c *steppedCluster) count() (stop func()) { return c.countOn(c.member()) }

func (c *steppedCluster) countOn(s *ranking.Member) (stop func()) {
	blobs := blob.NewFolder(c.t.TempDir(), storage.ShardFolders)
	return c.start(func(ctx context.Context) error {
		stores := storage.Stores{
			Records: c.Records(testenv.NewName()), Blobs: blobs, Tables: blob.NewFolder(c.t.TempDir(), storage.TableFoldersOf(0)),
		}
		return s.CountShard(ctx, 0, stores, archive.LogIdentity{})
	})
}

func (c *steppedCluster) lead(s *ranking.Member) {
	c.start(func(ctx context.Context) error { return s.Lead(ctx, c.Records("")) })
	testenv.Eventually(c.t, "there is a run", func() bool { return s.Runs.Live() != nil })
}

func (c *steppedCluster) sell(s *ranking.Member, orders int) {
	for i := range orders {
		intake, err := s.Ingest.NewIntake()
		testenv.Must(c.t, err)
		testenv.Must(c.t, intake.Add(&order.Event{
			OrderID: fmt.Sprint(i), Time: order.TimeOf(time.Now()), Item: order.Item{ProductID: "p", Units: order.Unit, HasUnits: true},
		}))
		_, err = s.Ingest.Accept(c.t.Context(), intake)
		testenv.Must(c.t, err)
	}
}

func TestAShardThatMovesDuringARunCatchesUpFirst(t *testing.T) {
	c := newSteppedCluster(t)
	stop, leader := c.count(), c.member()
	c.sell(leader, 5)
	c.lead(leader)
	c.beforeCount.Store(new(func() {
		stop()
		c.isSlow.Store(true)
		c.count()
	}))
	record, err := leader.Leader.Run(t.Context(), coordinator.Request{Force: true})
	testenv.Must(t, err)
	testenv.Same(t, []any{record.Position, record.Partial, record.Boards[0].Products}, []any{int64(5), false, 1})
}

func TestANewLeadersFirstRunHasTheCatalog(t *testing.T) {
	c := newSteppedCluster(t)
	c.count()
	other, leader := c.member(), c.member()
	c.sell(other, 1)
	_, err := other.Catalog.PatchProducts(t.Context(), catalogs.Origin{}, catalog.ChangesOf([]catalog.Row{{ID: "p", Category: "Toys"}}))
	testenv.Must(t, err)
	c.isSlow.Store(true)
	// The refresh of the catalog begins with the lead.
	c.start(func(ctx context.Context) error { _, _, err := leader.Catalog.Sources(ctx); return err })
	c.lead(leader)
	_, isThere := leader.Runs.Live().Tree().Find("Toys")
	testenv.Same(t, isThere, true)
}

func TestAnAuditOutlastsTheCatalogOfItsRun(t *testing.T) {
	c := newSteppedCluster(t)
	c.rules.BuyerCap = order.Unit
	c.count()
	leader := c.member()
	c.sell(leader, 2)
	c.lead(leader)
	var runs []string
	for _, parent := range []string{"first", "second"} {
		_, err := leader.Catalog.PatchProducts(t.Context(), catalogs.Origin{},
			catalog.ChangesOf([]catalog.Row{{ID: parent}, {ID: "p", ParentID: parent}}))
		testenv.Must(t, err)
		record, err := leader.Leader.Run(t.Context(), coordinator.Request{Force: true})
		testenv.Must(t, err)
		runs = append(runs, record.ID)
	}
	// The counter lets go of the first catalog, and its file is swept while the audit counts.
	files := leader.Runs.History().Find(runs[0]).Catalog.Files()
	c.beforeRecount.Store(new(func() { testenv.Must(t, c.Delete(files)) }))
	audit, err := leader.Auditor.Audit(runs[0])
	testenv.Must(t, err)
	testenv.Same(t, []int{audit.Compared, audit.Differing}, []int{1, 0})
}
