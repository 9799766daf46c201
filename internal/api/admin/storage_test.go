package admin_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

const eager = ", checkpoint_every: 2ms, archive: {every: 1ms, keep: 10d}"

// settle waits until all that is accepted has been checkpointed and archived.
func settle(s *apitest.Shop, log *storage.Log) {
	s.T.Helper()
	testenv.Eventually(s.T, "the log is empty", func() bool {
		s.Advance(time.Millisecond)
		state, err := (*log).State(s.T.Context())
		return err == nil && state.Bytes == 0
	})
}

func archivingShop(t *testing.T) (*apitest.Shop, *storage.Log) {
	log := new(storage.Log)
	s := &apitest.Shop{T: t, Folder: t.TempDir(), Wrap: func(stores *storage.Stores) { *log = stores.Log }}
	s.Start(apitest.PlainDay + eager)
	return s, log
}

func flipByte(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	testenv.Must(t, err)
	content[len(content)/2] ^= 1
	// In place, since the file may be mapped.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	testenv.Must(t, err)
	_, err = file.Write(content)
	testenv.Must(t, errors.Join(err, file.Close()))
}

func TestDiskAndMemoryLevelOffButFlagsOnBuyersStay(t *testing.T) {
	s, log := archivingShop(t)
	s.SendRows("flag,,,,cheat,,2026-10-10T12:00:00Z\n")
	for range 25 {
		s.Sell(0, apitest.Many("p", 200, 1))
		s.Advance(apitest.Day)
		settle(s, log)
	}
	testenv.Eventually(t, "old lines and files are dropped", func() bool {
		return s.Service.Status().RememberedRows <= 4*200+1 && len(s.Tables("archive")) <= 12 && len(s.Files("state/*")) <= 3
	})
	s.SendRows("sale,x,cheated,1,cheat,," + s.Now().Format(time.RFC3339) + "\n")
	s.Sell(0, "honest 1")
	testenv.Same(t, s.Top(), "honest 1")

	// The flag's own file is long gone.
	s.Stop()
	testenv.Must(t, os.Remove(s.Files("state/layer*")[0]))
	s.Start(apitest.PlainDay)
	testenv.Same(t, s.Top(), "honest 1")
	testenv.Same(t, fmt.Sprint(s.Metric("damaged_total"), s.Metric("lost_batches")), "1 0")
}

// gatedBlobs keeps the archive shut until a test opens it.
type gatedBlobs struct {
	storage.Blobs
	isShut *atomic.Bool
	ctx    context.Context
}

func (b gatedBlobs) Open(name string, scope *refcount.Scope) (*stored.File, error) {
	for b.isShut.Load() && b.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return b.Blobs.Open(name, scope)
}

func TestALongerWindowIsIncompleteUntilItIsRebuilt(t *testing.T) {
	s, log := archivingShop(t)
	s.Sell(0, "dropped 7")
	s.SendRows("return,o1,dropped,2,,,2026-10-10T12:00:00Z\n")
	s.Advance(6 * apitest.Day)
	s.Sell(20*apitest.Day, "late 3")
	s.Sell(40*apitest.Day, "older 9")
	s.Sell(0, "fresh 1")
	s.Advance(time.Hour)
	settle(s, log)
	testenv.Eventually(t, "the old sale is dropped", func() bool { return s.Service.Status().RememberedRows == 1 })

	isShut := &atomic.Bool{}
	isShut.Store(true)
	s.Wrap = func(stores *storage.Stores) { stores.Tables = gatedBlobs{stores.Tables, isShut, t.Context()} }
	const longer = "boards: {default: {window: 30d}, day: {window: 24h}}"
	s.Start(longer)
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"incomplete":true`)
	testenv.Same(t, testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all?board=day", "")).Incomplete, false)
	isShut.Store(false)
	testenv.Eventually(t, "a complete run is live", func() bool {
		return !testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all", "")).Incomplete
	})
	testenv.Same(t, s.List("rankings/all"), "dropped 5, late 3, fresh 1")
	s.Start(longer)
	testenv.Same(t, s.Top(), "dropped 5, late 3, fresh 1")
}

func TestTheEventsClockFollowsTheNewestEvent(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, "clock: events")
	s.Sell(400*apitest.Day, "old 5")
	testenv.Same(t, s.Top(), "old 5")
	s.Sell(300*apitest.Day, "newer 1")
	s.Start(apitest.PlainDay, "clock: events")
	testenv.Same(t, s.Sell(400*apitest.Day, "old 5").Late, 1)
	testenv.Same(t, s.Top(), "newer 1")
	testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"computed_at":"2025-12-14T12:00:00Z"`)
}

func TestDamageIsDetectedAndNeverServed(t *testing.T) {
	for _, pattern := range []string{"state/layer*", "state/described*", "runs/*"} {
		s, log := archivingShop(t)
		s.OK("POST /v1/events", "order_id,product_id,name,units,ts\n1,a,Mug,2,2026-10-10\n", "Content-Type", "text/csv")
		s.Advance(time.Hour)
		settle(s, log)
		s.Start(apitest.PlainDay)
		s.Sell(0, "b 1")
		s.Run()
		s.Stop()
		paths := s.Files(pattern)
		flipByte(t, paths[len(paths)-1])
		s.Start(apitest.PlainDay)
		testenv.Same(t, s.Top(), "a 2, b 1")
		testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"name":"Mug"`)
		testenv.Same(t, s.Metric("damaged_total"), 1)
		testenv.Contains(t, s.Logs.String(), "checksum does not match")
	}
}

func TestALostArchiveFileIsReportedAndTheRestCounted(t *testing.T) {
	s, log := archivingShop(t)
	for _, sales := range []string{"lost 2", "kept 1"} {
		s.Sell(0, sales)
		s.Advance(time.Hour)
		settle(s, log)
	}
	s.Stop()
	flipByte(t, s.Tables("archive")[0])
	flipByte(t, s.Files("state/layer*")[0])
	s.Start(apitest.PlainDay)
	testenv.Same(t, s.Top(), "kept 1")
	testenv.Same(t, s.Metric("lost_batches"), 1)
}

func TestADamagedCatalogStopsRunsUntilItIsSentAgain(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	s.Stop()
	flipByte(t, s.Files("catalog/*")[0])
	s.Start(apitest.PlainDay)
	testenv.Contains(t, s.Call("admin", "POST /v1/runs", "").Body, "catalog is damaged")
	s.OK("PUT /v1/catalog/products", apitest.AudioCatalog)
	s.Run()
	testenv.Same(t, s.List("rankings/Gifts"), "buds 5")
}

func TestFilesOfOthersInTheDataFolderAreLeftAlone(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	for _, name := range []string{"catalog/products.csv", "state/layer-crashed.brisk.unfinished", "runs/crashed.brisk"} {
		testenv.Must(t, os.MkdirAll(s.Data("state"), 0o700))
		testenv.Must(t, os.WriteFile(s.Data(name), nil, 0o600))
	}
	s.Start(apitest.PlainDay)
	testenv.Eventually(t, "what a crash has left is deleted", func() bool {
		_, layerErr := os.Stat(s.Data("state/layer-crashed.brisk.unfinished"))
		_, runErr := os.Stat(s.Data("runs/crashed.brisk"))
		return layerErr != nil && runErr != nil
	})
	_, err := os.Stat(s.Data("catalog/products.csv"))
	testenv.Must(t, err)
}

func TestDamageUnderARunningServerIsCountedAgain(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", checkpoint_every: 2ms")
	const products = 40_000
	s.Sell(0, apitest.Many("p", products, 1))
	testenv.Eventually(t, "a layer is mapped", func() bool { return s.Service.Status().Checkpointed == 1 })
	flipByte(t, s.Files("state/layer*")[0])
	s.Sell(0, apitest.Many("p", products, 1))
	testenv.Eventually(t, "the damage is found", func() bool { return s.Service.Status().Damaged > 0 })
	s.Run()
	for i, row := range strings.Fields(s.OK("GET /v1/export?format=csv", ""))[1:] {
		testenv.Same(t, row, fmt.Sprintf("all,%d,p%[1]d,,%d,%[2]d", i+1, 2*(products-i)))
	}
	testenv.Same(t, s.Metric(`ranked_products{board="default"}`), products)
}

func TestADamagedPinnedRunGivesWayToAnEarlierOne(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	var ids []string
	for _, sale := range []string{"early 1", "pinned 2", "wrong 3"} {
		s.Sell(0, sale)
		ids = append(ids, s.Run().RunID)
	}
	s.OK("POST /v1/runs/"+ids[1]+"/publish", "")
	s.Stop()
	flipByte(t, s.Files("runs/" + ids[1])[0])
	s.Start(apitest.PlainDay)
	testenv.Same(t, apitest.Outcome(s.Run())+": "+s.List("rankings/all"), "held pin: early 1")
}
