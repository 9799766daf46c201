package files_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/testenv"
)

// folder is a set of the files in runs/, whose records and clock a test controls.
type folder struct {
	*files.Set
	t          *testing.T
	named      []string
	recordsErr error
	now        time.Time
}

func newFolder(t *testing.T, grace time.Duration, names ...string) *folder {
	f := &folder{t: t, now: time.Unix(1_800_000_000, 0)}
	f.Set = files.NewSet(files.Options{
		Blobs:   blob.NewFolder(t.TempDir(), storage.SharedFolders),
		Folders: []string{storage.RunsFolder},
		InUse:   func(context.Context) ([]string, error) { return slices.Clone(f.named), f.recordsErr },
		Grace:   grace,
		Now:     func() time.Time { return f.now },
	})
	for _, name := range names {
		testenv.Must(t, f.Blobs().Put(name, storage.WriteBytes([]byte("data"))))
	}
	return f
}

// sweep returns the files that are left.
func (f *folder) sweep() []string {
	_, err := f.Sweep(f.t.Context())
	testenv.Same(f.t, err, f.recordsErr)
	sizes, err := f.Blobs().List()
	testenv.Must(f.t, err)
	return slices.Sorted(maps.Keys(sizes))
}

func TestASweepKeepsWhatIsNamedOrPinnedOrNotItsOwn(t *testing.T) {
	f := newFolder(t, 0, "runs/named", "runs/left-by-a-crash", "catalog/of-another-set")
	f.named = []string{"runs/named", "runs/missing"}
	var writer, reader refcount.Scope
	testenv.Must(t, f.Put(t.Context(), "runs/new", &writer, storage.WriteBytes([]byte("data"))))
	testenv.Same(t, f.sweep(), []string{"catalog/of-another-set", "runs/named", "runs/new"})

	f.Pin(&reader, "runs/new")
	writer.Release()
	testenv.Same(t, f.sweep(), []string{"catalog/of-another-set", "runs/named", "runs/new"})
	reader.Release()
	testenv.Same(t, f.sweep(), []string{"catalog/of-another-set", "runs/named"})
}

func TestNothingIsSweptWhileTheRecordsCannotBeRead(t *testing.T) {
	f := newFolder(t, 0, "runs/a")
	f.recordsErr = errors.New("the lease has passed on")
	testenv.Same(t, f.sweep(), []string{"runs/a"})
}

func TestTheGracePeriodStartsAgainWhenAFileIsUsed(t *testing.T) {
	f := newFolder(t, time.Hour, "runs/a", "runs/b")
	testenv.Same(t, f.sweep(), []string{"runs/a", "runs/b"})

	f.now = f.now.Add(59 * time.Minute)
	f.named = []string{"runs/b"}
	testenv.Same(t, f.sweep(), []string{"runs/a", "runs/b"})

	f.now = f.now.Add(time.Minute)
	f.named = nil
	testenv.Same(t, f.sweep(), []string{"runs/b"})
}

func TestAWriteThatIsCancelledLeavesNoFile(t *testing.T) {
	f := newFolder(t, time.Hour)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var scope refcount.Scope
	err := f.Put(ended, "runs/a", &scope, storage.WriteBytes([]byte("data")))
	testenv.Same(t, errors.Is(err, context.Canceled), true)
	testenv.Same(t, f.sweep(), nil)
}
