package api_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
)

const eager = ", checkpoint_every: 2ms, archive: {every: 1ms, keep: 10d}"

// settle waits until all that is accepted has been checkpointed and archived.
func (s *shop) settle(log *storage.Log) {
	s.t.Helper()
	eventually(s.t, "the log is empty", func() bool {
		s.advance(time.Millisecond)
		state, err := (*log).State(s.t.Context())
		return err == nil && state.Bytes == 0
	})
}

func archivingShop(t *testing.T) (*shop, *storage.Log) {
	log := new(storage.Log)
	s := &shop{t: t, folder: t.TempDir(), wrap: func(stores *ranking.Stores) { *log = stores.Log }}
	s.start(plainDay + eager)
	return s, log
}

func flipByte(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	must(t, err)
	content[len(content)/2] ^= 1
	// In place, since the file may be mapped.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.Write(content)
	must(t, errors.Join(err, file.Close()))
}

func TestDiskAndMemoryLevelOffButFlagsOnBuyersStay(t *testing.T) {
	s, log := archivingShop(t)
	s.sendRows("flag,,,,cheat,,2026-10-10T12:00:00Z\n")
	for range 25 {
		s.sell(0, many("p", 200, 1))
		s.advance(day)
		s.settle(log)
	}
	eventually(t, "old lines and files are dropped", func() bool {
		return s.service.Status().RememberedRows <= 4*200+1 && len(s.tables("archive")) <= 12 && len(s.files("state/*")) <= 3
	})
	s.sendRows("sale,x,cheated,1,cheat,," + s.now().Format(time.RFC3339) + "\n")
	s.sell(0, "honest 1")
	same(t, s.top(), "honest 1")

	// The flag's own file is long gone.
	s.stop()
	must(t, os.Remove(s.files("state/layer*")[0]))
	s.start(plainDay)
	same(t, s.top(), "honest 1")
	same(t, fmt.Sprint(s.metric("damaged_total"), s.metric("lost_batches")), "1 0")
}

// gatedBlobs keeps the archive shut until a test opens it.
type gatedBlobs struct {
	storage.Blobs
	isShut *atomic.Bool
	ctx    context.Context
}

func (b gatedBlobs) Open(name string) (*stored.File, error) {
	for b.isShut.Load() && b.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return b.Blobs.Open(name)
}

func TestALongerWindowIsIncompleteUntilItIsRebuilt(t *testing.T) {
	s, log := archivingShop(t)
	s.sell(0, "dropped 7")
	s.sendRows("return,o1,dropped,2,,,2026-10-10T12:00:00Z\n")
	s.advance(6 * day)
	s.sell(20*day, "late 3")
	s.sell(40*day, "older 9")
	s.sell(0, "fresh 1")
	s.advance(time.Hour)
	s.settle(log)
	eventually(t, "the old sale is dropped", func() bool { return s.service.Status().RememberedRows == 1 })

	isShut := &atomic.Bool{}
	isShut.Store(true)
	s.wrap = func(stores *ranking.Stores) { stores.Tables = gatedBlobs{stores.Tables, isShut, t.Context()} }
	const longer = "boards: {default: {window: 30d}, day: {window: 24h}}"
	s.start(longer)
	s.run()
	contains(t, s.ok("GET /v1/rankings/all", ""), `"incomplete":true`)
	same(t, decode[api.Ranking](t, s.ok("GET /v1/rankings/all?board=day", "")).Incomplete, false)
	isShut.Store(false)
	eventually(t, "a complete run is live", func() bool { return !decode[api.Ranking](t, s.ok("GET /v1/rankings/all", "")).Incomplete })
	same(t, s.list("rankings/all"), "dropped 5, late 3, fresh 1")
	s.start(longer)
	same(t, s.top(), "dropped 5, late 3, fresh 1")
}

func TestTheEventsClockFollowsTheNewestEvent(t *testing.T) {
	s := newShop(t, plainDay, "clock: events")
	s.sell(400*day, "old 5")
	same(t, s.top(), "old 5")
	s.sell(300*day, "newer 1")
	s.start(plainDay, "clock: events")
	same(t, s.sell(400*day, "old 5").Late, 1)
	same(t, s.top(), "newer 1")
	contains(t, s.ok("GET /v1/rankings/all", ""), `"computed_at":"2025-12-14T12:00:00Z"`)
}

func TestDamageIsDetectedAndNeverServed(t *testing.T) {
	for _, pattern := range []string{"state/layer*", "state/described*", "runs/*"} {
		s, log := archivingShop(t)
		s.ok("POST /v1/events", "order_id,product_id,name,units,ts\n1,a,Mug,2,2026-10-10\n", "Content-Type", "text/csv")
		s.advance(time.Hour)
		s.settle(log)
		s.start(plainDay)
		s.sell(0, "b 1")
		s.run()
		s.stop()
		paths := s.files(pattern)
		flipByte(t, paths[len(paths)-1])
		s.start(plainDay)
		same(t, s.top(), "a 2, b 1")
		contains(t, s.ok("GET /v1/rankings/all", ""), `"name":"Mug"`)
		same(t, s.metric("damaged_total"), 1)
		contains(t, s.logs.String(), "checksum does not match")
	}
}

func TestALostArchiveFileIsReportedAndTheRestCounted(t *testing.T) {
	s, log := archivingShop(t)
	for _, sales := range []string{"lost 2", "kept 1"} {
		s.sell(0, sales)
		s.advance(time.Hour)
		s.settle(log)
	}
	s.stop()
	flipByte(t, s.tables("archive")[0])
	flipByte(t, s.files("state/layer*")[0])
	s.start(plainDay)
	same(t, s.top(), "kept 1")
	same(t, s.metric("lost_batches"), 1)
}

func TestADamagedCatalogStopsRunsUntilItIsSentAgain(t *testing.T) {
	s := audioShop(t, plainDay)
	s.stop()
	flipByte(t, s.files("catalog/*")[0])
	s.start(plainDay)
	contains(t, s.call("admin", "POST /v1/runs", "").body, "catalog is damaged")
	s.ok("PUT /v1/catalog/products", audioCatalog)
	s.run()
	same(t, s.list("rankings/Gifts"), "buds 5")
}

func TestFilesOfOthersInTheDataFolderAreLeftAlone(t *testing.T) {
	s := audioShop(t, plainDay)
	for _, name := range []string{"catalog/products.csv", "state/layer-crashed.brisk.unfinished", "runs/crashed.brisk"} {
		must(t, os.MkdirAll(s.data("state"), 0o700))
		must(t, os.WriteFile(s.data(name), nil, 0o600))
	}
	s.run()
	for name, stays := range map[string]bool{"catalog/products.csv": true, "state/layer-crashed.brisk.unfinished": false, "runs/crashed.brisk": false} {
		_, err := os.Stat(s.data(name))
		same(t, err == nil, stays)
	}
}

func TestDamageUnderARunningServerIsCountedAgain(t *testing.T) {
	s := newShop(t, plainDay+", checkpoint_every: 2ms")
	const products = 40_000
	s.sell(0, many("p", products, 1))
	eventually(t, "a layer is mapped", func() bool { return s.service.Status().Checkpointed == 1 })
	flipByte(t, s.files("state/layer*")[0])
	s.sell(0, many("p", products, 1))
	eventually(t, "the damage is found", func() bool { return s.service.Status().Damaged > 0 })
	s.run()
	for i, row := range strings.Fields(s.ok("GET /v1/export?format=csv", ""))[1:] {
		same(t, row, fmt.Sprintf("all,%d,p%[1]d,,%d,%[2]d", i+1, 2*(products-i)))
	}
	same(t, s.metric(`ranked_products{board="default"}`), products)
}

func TestADamagedPinnedRunGivesWayToAnEarlierOne(t *testing.T) {
	s := newShop(t, plainDay)
	var ids []string
	for _, sale := range []string{"early 1", "pinned 2", "wrong 3"} {
		s.sell(0, sale)
		ids = append(ids, s.run().RunID)
	}
	s.ok("POST /v1/runs/"+ids[1]+"/publish", "")
	s.stop()
	flipByte(t, s.files("runs/" + ids[1])[0])
	s.start(plainDay)
	same(t, outcome(s.run())+": "+s.list("rankings/all"), "held pin: early 1")
}
