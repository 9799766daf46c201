package admin_test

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

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

// hourlyTable returns sales_hourly as "day.hour product units orders buyers, …".
func hourlyTable(s *apitest.Shop) string {
	s.T.Helper()
	type row struct {
		Hour    time.Time `parquet:"hour,timestamp(millisecond)"`
		Product string    `parquet:"product_id"`
		Units   int64     `parquet:"net_units,decimal(3:18)"`
		Orders  int64     `parquet:"orders"`
		Buyers  int64     `parquet:"distinct_buyers"`
	}
	var texts []string
	for _, path := range s.Tables("sales_hourly") {
		rows, err := parquet.ReadFile[row](path)
		testenv.Must(s.T, err)
		for _, r := range rows {
			texts = append(texts, fmt.Sprint(r.Hour.UTC().Format("01-02.15 "), r.Product, " ", float64(r.Units)/1000, r.Orders, r.Buyers))
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

func TestTheArchiveIsCutByHourAndItsSmallFilesAreJoined(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for range 3 {
		s.Sell(0, "a 1")
		s.Archive()
	}
	testenv.Same(t, s.Partitions(), strings.Repeat(" 2026-10-10/accepted_hour=12", 3))
	s.Sell(0, "a 1")
	s.Advance(13 * time.Hour)
	s.Sell(2*time.Hour, "b 2")
	testenv.Same(t, s.Archive(), types.Archive{Position: 5, Files: 2, Rows: 5})
	testenv.Same(t, s.Partitions(), " 2026-10-10/accepted_hour=12 2026-10-11/accepted_hour=01")
	for range 8 {
		s.Sell(0, "b 1")
		s.Archive()
	}
	testenv.Same(t, len(s.Tables("archive")), 2)

	s.Stop()
	testenv.Must(t, os.RemoveAll(s.Data("state")))
	foreign := filepath.Join(filepath.Dir(s.Tables("archive")[0]), "part-0.parquet")
	testenv.Must(t, os.WriteFile(foreign, nil, 0o600))
	s.Start(apitest.PlainDay)
	testenv.Same(t, s.Top(), "b 10, a 4")
	testenv.Same(t, s.Metric(`lines_ignored{reason="repeat"}`), 0)
	s.Archive()
	testenv.Same(t, slices.Contains(s.Tables("archive"), foreign), true)
}

func TestTheHourlyTableFollowsLateReturnsAndOnlyChangedDaysAreWritten(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", archive: {keep: 60d}")
	s.SendRows(`sale,1,mug,2,ann,,2026-10-09T08:10:00Z
sale,2,mug,1.5,ann,,2026-10-09T08:50:00Z
sale,3,mug,1,bob,,2026-10-09T08:59:59Z
sale,3,mug,1,bob,,2026-10-09T08:59:59Z
sale,4,mug,-1,cy,,2026-10-09T09:00:00Z
sale,5,cup,1,cy,,2026-10-10T11:00:00Z
sale,6,cup,7,dee,,2026-03-01T00:00:00Z
`)
	s.Archive()
	testenv.Same(t, hourlyTable(s), "03-01.00 cup 7 1 1, 10-09.08 mug 5.5 3 2, 10-09.09 mug -1 0 0, 10-10.11 cup 1 1 1")
	unchanged, err := os.Stat(s.Tables("sales_hourly")[2])
	testenv.Must(t, err)

	// The live state has long dropped these sales.
	s.Advance(40 * apitest.Day)
	s.Start(apitest.PlainDay + ", archive: {keep: 60d}")
	s.SendRows("return,1,mug,0.5,,,2026-11-19T10:00:00Z\nflag,,,,bob,,2026-11-19T10:00:00Z\ncancel,6,,,,,2026-11-19T10:00:00Z\n")
	s.Archive()
	testenv.Same(t, hourlyTable(s), "10-09.08 mug 3 2 1, 10-09.09 mug -1 0 0, 10-10.11 cup 1 1 1")
	now, err := os.Stat(s.Tables("sales_hourly")[1])
	testenv.Same(t, err == nil && os.SameFile(now, unchanged), true)

	s.Advance(21 * apitest.Day)
	s.Sell(0, "new 1")
	s.Archive()
	testenv.Same(t, hourlyTable(s), "12-10.12 new 1 1 1")
	testenv.Same(t, s.Partitions(), " 2026-11-19/accepted_hour=12 2026-12-10/accepted_hour=12")
	folders, err := os.ReadDir(s.Data("archive"))
	testenv.Same(t, []any{len(folders), err}, []any{2, nil})
}

func TestTheHourlyTableIsMendedAndExpiresWithoutNewEvents(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", archive: {keep: 1h}, audit: {at: off}")
	s.Sell(12*time.Hour, "a 1")
	s.Archive()
	testenv.Must(t, os.WriteFile(s.Tables("sales_hourly")[0], []byte("junk"), 0o600))
	s.Archive()
	testenv.Same(t, hourlyTable(s), "10-10.00 a 1 1 1")
	s.Advance(9 * apitest.Day)
	s.Archive()
	testenv.Same(t, s.Partitions()+hourlyTable(s), "")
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
	s := &apitest.Shop{
		T: t, Folder: t.TempDir(), Wrap: func(stores *storage.Stores) { stores.Records = unsureRecords{stores.Records, isArmed} },
	}
	s.Start(apitest.PlainDay)
	for range 2 {
		s.Sell(0, "a 1")
		s.Archive()
	}
	isArmed.Store(true)
	s.Advance(time.Hour)
	s.Call("admin", "POST /v1/archive", "")
	s.Sell(0, "b 1")
	testenv.Same(t, []any{s.Archive().Rows, isArmed.Load(), len(s.Tables("archive")), s.Top()}, []any{int64(3), false, 2, "a 2, b 1"})
	testenv.Same(t, s.Audit("live").Differing, 0)
}

func TestOldFlagsAreReadFromTheirCopyAndNeverLostUnsaid(t *testing.T) {
	const settings = apitest.PlainDay + ", audit: {at: off}, archive: {keep: 100d}"
	s := apitest.NewShop(t, settings)
	sellNow := func() {
		s.SendRows(fmt.Sprintf("sale,x%d,fake,9,bot0,,%s\n", s.Elapsed.Load(), s.Now().Format(time.RFC3339)))
		s.Sell(0, "real 1")
		s.Archive()
		testenv.Same(t, s.Top(), "real 1")
	}
	for i := range 3 {
		s.SendRows(fmt.Sprintf("flag,,,,bot%d,,%s\n", i, s.Now().Format(time.RFC3339)))
		s.Archive()
		s.Advance(10 * apitest.Day)
	}
	sellNow()
	testenv.Contains(t, s.OK("POST /v1/runs/live/inputs", ""), `"from":1,`)
	flipByte(t, s.Tables("archive")[0])
	audit := s.Audit("live")
	testenv.Same(t, []any{audit.Differing, audit.Loss}, []any{0, ""})

	// Without the copy, the flag goes with its file.
	testenv.Must(t, os.RemoveAll(s.Data("lasting")))
	s.Advance(100 * apitest.Day)
	sellNow()
	testenv.Contains(t, s.Audit("live").Loss, "batches 1 to 1")
	s.Call("admin", "POST /v1/rebuild", "").Refused(t, http.StatusConflict, "archive_damaged")
}
