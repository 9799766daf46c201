package api_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/ranking"
)

const briefArchive = plainDay + ", audit: {at: off}, archive: {keep: 20d}"

// restartWithDamaged restarts a server with one record spoilt, after a change to its stopped folder.
func (s *shop) restartWithDamaged(record string, change func()) {
	s.t.Helper()
	s.wrap = func(stores *ranking.Stores) {
		must(s.t, stores.Records.Put(s.t.Context(), record, []byte("junk")))
		change()
	}
	s.start(briefArchive)
	s.wrap = nil
	contains(s.t, s.logs.String(), "has been rebuilt")
}

func TestARebuiltArchiveRecordPassesOverFilesThatWereReplaced(t *testing.T) {
	s := newShop(t, briefArchive)
	for range 3 {
		s.sell(0, "a 1")
		s.archive()
	}
	parts := map[string][]byte{}
	for _, path := range s.tables("archive") {
		content, err := os.ReadFile(path)
		must(t, err)
		parts[path] = content
	}
	s.advance(time.Hour)
	want := s.archive()
	same(t, []int{len(parts), want.Files}, []int{3, 1})

	s.restartWithDamaged("archive", func() {
		for path, content := range parts {
			must(t, os.WriteFile(path, content, 0o600))
		}
	})
	same(t, s.archive(), want)
	s.sell(0, "b 1")
	s.ok("POST /v1/rebuild", "")
	same(t, s.top(), "a 3, b 1")
	same(t, s.metric(`lines_ignored{reason="repeat"}`), 0)
}

func TestARebuiltArchiveRecordStillMissesADamagedFile(t *testing.T) {
	s := newShop(t, briefArchive)
	for range 3 {
		s.sell(0, "a 1")
		s.archive()
		s.advance(time.Hour)
	}
	path := s.tables("archive")[1]
	sound, err := os.ReadFile(path)
	must(t, err)
	s.restartWithDamaged("archive", func() { must(t, os.WriteFile(path, []byte("junk"), 0o600)) })
	s.call("admin", "POST /v1/rebuild", "").refused(t, http.StatusConflict, "archive_damaged")

	must(t, os.WriteFile(path, sound, 0o600))
	s.ok("POST /v1/rebuild", "")
	same(t, s.top(), "a 3")
}

func TestARebuiltArchiveRecordKnowsThatEventsHaveExpired(t *testing.T) {
	s := newShop(t, briefArchive)
	s.sendRows("flag,,,,bot,,2026-10-10T12:00:00Z\n")
	s.sell(0, "old 1")
	s.archive()
	old := s.run().RunID
	s.advance(30 * day)
	s.sendRows(fmt.Sprintf("sale,x,fake,9,bot,,%s\n", s.now().Format(time.RFC3339)))
	s.sell(0, "new 1")
	s.archive()
	s.call("admin", "POST /v1/runs/"+old+"/audit", "").refused(t, http.StatusConflict, "unauditable")

	s.restartWithDamaged("archive", func() {})
	s.call("admin", "POST /v1/runs/"+old+"/audit", "").refused(t, http.StatusConflict, "unauditable")
	s.ok("POST /v1/rebuild", "")
	same(t, s.top(), "new 1")
	same(t, s.audit("live").Differing, 0)
}
