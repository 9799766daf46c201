package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
)

// tables returns the Parquet files in a folder's partitions.
func (s *shop) tables(folder string) []string {
	s.t.Helper()
	paths, err := filepath.Glob(s.data(map[string]string{"archive": "archive/*/*/*.parquet", "sales_hourly": "sales_hourly/*/*.parquet"}[folder]))
	must(s.t, err)
	return paths
}

func (s *shop) archive() api.Archive {
	s.t.Helper()
	return decode[api.Archive](s.t, s.ok("POST /v1/archive", ""))
}

func (s *shop) partitions() (folders string) {
	for _, path := range s.tables("archive") {
		folders += " " + strings.TrimPrefix(filepath.Dir(path), s.data("archive/accepted_date="))
	}
	return folders
}

// hourly returns sales_hourly as "day.hour product units orders buyers, …".
func (s *shop) hourly() string {
	s.t.Helper()
	type row struct {
		Hour    time.Time `parquet:"hour,timestamp(millisecond)"`
		Product string    `parquet:"product_id"`
		Units   int64     `parquet:"net_units,decimal(3:18)"`
		Orders  int64     `parquet:"orders"`
		Buyers  int64     `parquet:"distinct_buyers"`
	}
	var texts []string
	for _, path := range s.tables("sales_hourly") {
		rows, err := parquet.ReadFile[row](path)
		must(s.t, err)
		for _, r := range rows {
			texts = append(texts, fmt.Sprint(r.Hour.UTC().Format("01-02.15 "), r.Product, " ", float64(r.Units)/1000, r.Orders, r.Buyers))
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

func TestTheArchiveIsCutByHourAndItsSmallFilesAreJoined(t *testing.T) {
	s := newShop(t, plainDay)
	for range 3 {
		s.sell(0, "a 1")
		s.archive()
	}
	same(t, s.partitions(), strings.Repeat(" 2026-10-10/accepted_hour=12", 3))
	s.sell(0, "a 1")
	s.advance(13 * time.Hour)
	s.sell(2*time.Hour, "b 2")
	same(t, s.archive(), api.Archive{Position: 5, Files: 2, Rows: 5})
	same(t, s.partitions(), " 2026-10-10/accepted_hour=12 2026-10-11/accepted_hour=01")
	for range 8 {
		s.sell(0, "b 1")
		s.archive()
	}
	same(t, len(s.tables("archive")), 2)

	s.stop()
	must(t, os.RemoveAll(s.data("state")))
	foreign := filepath.Join(filepath.Dir(s.tables("archive")[0]), "part-0.parquet")
	must(t, os.WriteFile(foreign, nil, 0o600))
	s.start(plainDay)
	same(t, s.top(), "b 10, a 4")
	same(t, s.metric(`lines_ignored{reason="repeat"}`), 0)
	s.archive()
	same(t, slices.Contains(s.tables("archive"), foreign), true)
}

func TestTheHourlyTableFollowsLateReturnsAndOnlyChangedDaysAreWritten(t *testing.T) {
	s := newShop(t, plainDay+", archive: {keep: 60d}")
	s.sendRows(`sale,1,mug,2,ann,,2026-10-09T08:10:00Z
sale,2,mug,1.5,ann,,2026-10-09T08:50:00Z
sale,3,mug,1,bob,,2026-10-09T08:59:59Z
sale,3,mug,1,bob,,2026-10-09T08:59:59Z
sale,4,mug,-1,cy,,2026-10-09T09:00:00Z
sale,5,cup,1,cy,,2026-10-10T11:00:00Z
sale,6,cup,7,dee,,2026-03-01T00:00:00Z
`)
	s.archive()
	same(t, s.hourly(), "03-01.00 cup 7 1 1, 10-09.08 mug 5.5 3 2, 10-09.09 mug -1 0 0, 10-10.11 cup 1 1 1")
	unchanged, err := os.Stat(s.tables("sales_hourly")[2])
	must(t, err)

	// The live state has long dropped these sales.
	s.advance(40 * day)
	s.start(plainDay + ", archive: {keep: 60d}")
	s.sendRows("return,1,mug,0.5,,,2026-11-19T10:00:00Z\nflag,,,,bob,,2026-11-19T10:00:00Z\ncancel,6,,,,,2026-11-19T10:00:00Z\n")
	s.archive()
	same(t, s.hourly(), "10-09.08 mug 3 2 1, 10-09.09 mug -1 0 0, 10-10.11 cup 1 1 1")
	now, err := os.Stat(s.tables("sales_hourly")[1])
	same(t, err == nil && os.SameFile(now, unchanged), true)

	s.advance(21 * day)
	s.sell(0, "new 1")
	s.archive()
	same(t, s.hourly(), "12-10.12 new 1 1 1")
	same(t, s.partitions(), " 2026-11-19/accepted_hour=12 2026-12-10/accepted_hour=12")
	folders, err := os.ReadDir(s.data("archive"))
	same(t, []any{len(folders), err}, []any{2, nil})
}

func TestTheHourlyTableIsMendedAndExpiresWithoutNewEvents(t *testing.T) {
	s := newShop(t, plainDay+", archive: {keep: 1h}, audit: {at: off}")
	s.sell(12*time.Hour, "a 1")
	s.archive()
	must(t, os.WriteFile(s.tables("sales_hourly")[0], []byte("junk"), 0o600))
	s.archive()
	same(t, s.hourly(), "10-10.00 a 1 1 1")
	s.advance(9 * day)
	s.archive()
	same(t, s.partitions()+s.hourly(), "")
}

// unsureRecords makes a write, and then says that it has failed.
type unsureRecords struct {
	storage.Records
	isArmed *atomic.Bool
}

func (r unsureRecords) Put(ctx context.Context, name string, data []byte) error {
	err := r.Records.Put(ctx, name, data)
	if name == "archive" && r.isArmed.Swap(false) {
		return errors.New("timed out")
	}
	return err
}

func TestAWriteThatFailsButIsMadeLosesNoFile(t *testing.T) {
	isArmed := &atomic.Bool{}
	s := &shop{t: t, folder: t.TempDir(), wrap: func(stores *ranking.Stores) { stores.Records = unsureRecords{stores.Records, isArmed} }}
	s.start(plainDay)
	for range 2 {
		s.sell(0, "a 1")
		s.archive()
	}
	isArmed.Store(true)
	s.advance(time.Hour)
	s.call("admin", "POST /v1/archive", "")
	s.sell(0, "b 1")
	same(t, []any{s.archive().Rows, isArmed.Load(), len(s.tables("archive")), s.top()}, []any{int64(3), false, 2, "a 2, b 1"})
	same(t, s.audit("live").Differing, 0)
}

func TestOldFlagsAreReadFromTheirCopyAndNeverLostUnsaid(t *testing.T) {
	const settings = plainDay + ", audit: {at: off}, archive: {keep: 100d}"
	s := newShop(t, settings)
	sellNow := func() {
		s.sendRows(fmt.Sprintf("sale,x%d,fake,9,bot0,,%s\n", s.elapsed.Load(), s.now().Format(time.RFC3339)))
		s.sell(0, "real 1")
		s.archive()
		same(t, s.top(), "real 1")
	}
	for i := range 3 {
		s.sendRows(fmt.Sprintf("flag,,,,bot%d,,%s\n", i, s.now().Format(time.RFC3339)))
		s.archive()
		s.advance(10 * day)
	}
	sellNow()
	contains(t, s.ok("POST /v1/runs/live/inputs", ""), `"from":1,`)
	flipByte(t, s.tables("archive")[0])
	audit := s.audit("live")
	same(t, []any{audit.Differing, audit.Loss}, []any{0, ""})

	// Without the copy, the flag goes with its file.
	must(t, os.RemoveAll(s.data("lasting")))
	s.advance(100 * day)
	sellNow()
	contains(t, s.audit("live").Loss, "batches 1 to 1")
	s.call("admin", "POST /v1/rebuild", "").refused(t, http.StatusConflict, "archive_damaged")
}
