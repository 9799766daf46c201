package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

const briefArchive = apitest.PlainDay + ", audit: {at: off}, archive: {keep: 20d}"

// restartWithDamaged restarts a server with one record spoilt, after a change to its stopped folder.
func restartWithDamaged(s *apitest.Shop, record string, change func()) {
	s.T.Helper()
	s.Wrap = func(stores *storage.Stores) {
		testenv.Must(s.T, stores.Records.Put(s.T.Context(), record, []byte("junk")))
		change()
	}
	s.Start(briefArchive)
	s.Wrap = nil
	testenv.Contains(s.T, s.Logs.String(), "has been rebuilt")
}

func TestARebuiltArchiveRecordPassesOverFilesThatWereReplaced(t *testing.T) {
	s := apitest.NewShop(t, briefArchive)
	for range 3 {
		s.Sell(0, "a 1")
		s.Archive()
	}
	parts := map[string][]byte{}
	for _, path := range s.Tables("archive") {
		content, err := os.ReadFile(path)
		testenv.Must(t, err)
		parts[path] = content
	}
	s.Advance(time.Hour)
	want := s.Archive()
	testenv.Same(t, []int{len(parts), want.Files}, []int{3, 1})

	restartWithDamaged(s, "archive", func() {
		for path, content := range parts {
			testenv.Must(t, os.WriteFile(path, content, 0o600))
		}
	})
	testenv.Same(t, s.Archive(), want)
	s.Sell(0, "b 1")
	s.OK("POST /v1/rebuild", "")
	testenv.Same(t, s.Top(), "a 3, b 1")
	testenv.Same(t, s.Metric(`lines_ignored{reason="repeat"}`), 0)
}

func TestARebuiltArchiveRecordStillMissesADamagedFile(t *testing.T) {
	s := apitest.NewShop(t, briefArchive)
	for range 3 {
		s.Sell(0, "a 1")
		s.Archive()
		s.Advance(time.Hour)
	}
	path := s.Tables("archive")[1]
	sound, err := os.ReadFile(path)
	testenv.Must(t, err)
	restartWithDamaged(s, "archive", func() { testenv.Must(t, os.WriteFile(path, []byte("junk"), 0o600)) })
	s.Call("admin", "POST /v1/rebuild", "").Refused(t, http.StatusConflict, "archive_damaged")

	testenv.Must(t, os.WriteFile(path, sound, 0o600))
	s.OK("POST /v1/rebuild", "")
	testenv.Same(t, s.Top(), "a 3")
}

func TestARebuiltArchiveRecordKnowsThatEventsHaveExpired(t *testing.T) {
	s := apitest.NewShop(t, briefArchive)
	s.SendRows("flag,,,,bot,,2026-10-10T12:00:00Z\n")
	s.Sell(0, "old 1")
	s.Archive()
	old := s.Run().RunID
	s.Advance(30 * apitest.Day)
	s.SendRows(fmt.Sprintf("sale,x,fake,9,bot,,%s\n", s.Now().Format(time.RFC3339)))
	s.Sell(0, "new 1")
	s.Archive()
	s.Call("admin", "POST /v1/runs/"+old+"/audit", "").Refused(t, http.StatusConflict, "unauditable")

	restartWithDamaged(s, "archive", func() {})
	s.Call("admin", "POST /v1/runs/"+old+"/audit", "").Refused(t, http.StatusConflict, "unauditable")
	s.OK("POST /v1/rebuild", "")
	testenv.Same(t, s.Top(), "new 1")
	testenv.Same(t, s.Audit("live").Differing, 0)
}
