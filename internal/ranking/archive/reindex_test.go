package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
	"github.com/brisk/brisk/internal/testenv"
)

// spanFiles makes up each file from its name, such as 1-5r0, when it is opened.
type spanFiles struct{ storage.Blobs }

func spanName(span string) string { return storage.ArchiveFolder + "/" + span + archivefile.Extension }

func spanIn(name string) (span archivefile.Span) {
	_, _ = fmt.Sscanf(name, storage.ArchiveFolder+"/%d-%dr%d", &span.First, &span.Last, &span.Revision)
	return span
}

func (spanFiles) Open(name string, _ *refcount.Scope) (*stored.File, error) {
	var data strings.Builder
	out := archivefile.NewWriter(&data)
	out.SetSpan(spanIn(name))
	err := out.Close()
	return &stored.File{Bytes: []byte(data.String())}, err
}

func TestReindexTakesUpLaterFilesAndKeepsLossesInSight(t *testing.T) {
	for _, c := range []struct {
		name, indexed, present string
		// want has a question mark after each range whose file is missing.
		want       string
		keptSince  order.Time
		hasExpired bool
	}{
		{name: "later files", indexed: "1-5r0", present: "1-5r0 6-7r0 8-9r0", want: "1-5 6-7 8-9"},
		{name: "joined files", indexed: "1-2r0 3-5r0", present: "1-2r0 3-9r0", want: "1-2 3-9"},
		{name: "a join beside its parts", indexed: "1-2r0", present: "1-2r0 3-4r0 1-9r0", want: "1-9"},
		{name: "a rewrite beside an earlier join", indexed: "1-2r0", present: "1-9r0 1-2r0 3-9r1", want: "1-2 3-9"},
		{name: "a file that is gone", indexed: "1-2r0 3-8r0", present: "1-2r0 5-6r0", want: "1-2 3-4? 5-6 7-8?"},
		{name: "a hole between later files", indexed: "1-2r0", present: "1-2r0 7-9r0", want: "1-2 3-6? 7-9"},
		{name: "files that were given up", indexed: "1-2r0 7-9r0", present: "1-2r0 7-9r0", want: "1-2 7-9"},
		{name: "expired files", indexed: "1-2r0 3-4r0", present: "3-4r0", want: "3-4", keptSince: 9, hasExpired: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var old index
			for _, span := range strings.Fields(c.indexed) {
				name := spanName(span)
				old.insert(file{Name: name, First: spanIn(name).First, Last: spanIn(name).Last, Stored: 1, Newest: 1})
			}
			present := map[string]int64{}
			for _, span := range strings.Fields(c.present) {
				present[spanName(span)] = 1
			}
			rebuilt, err := reindex(t.Context(), spanFiles{}, present, &old, c.keptSince)
			testenv.Must(t, err)
			var got []string
			for _, file := range rebuilt.Files {
				got = append(got, fmt.Sprintf("%d-%d%s", file.First, file.Last, map[int64]string{0: "?"}[present[file.Name]]))
			}
			testenv.Same(t, strings.Join(got, " "), c.want)
			testenv.Same(t, rebuilt.Through, rebuilt.Files[len(got)-1].Last)
			testenv.Same(t, rebuilt.Expired > 0, c.hasExpired)
		})
	}
}

func TestTidyingReturnsALossThatIsOfNoFileOfTheArchive(t *testing.T) {
	e := env.New(nil, time.Now, slog.New(slog.DiscardHandler))
	a := &Archiver{History: &History{env: e}, unreadable: map[string]bool{}}
	a.index.Store(&index{Files: []file{{Name: spanName("1-2r0")}}})
	other := fmt.Errorf("the folder for copies: %w", fs.ErrNotExist)
	testenv.Same(t, errors.Is(a.skipIfLost(other), other), true)
	for range 2 {
		testenv.Must(t, a.skipIfLost(fmt.Errorf("%s: %w", spanName("1-2r0"), fs.ErrNotExist)))
	}
	testenv.Same(t, e.Faults().Damaged, 1)
}
