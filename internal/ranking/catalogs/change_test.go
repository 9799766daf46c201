package catalogs

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
)

// slowRecords let something happen between a commit and its caller's next step.
type slowRecords struct {
	storage.SharedRecords
	afterCommit func()
}

func (r *slowRecords) Exclusive(ctx context.Context, name string, work func(storage.Records) error) error {
	defer r.afterCommit()
	return r.SharedRecords.Exclusive(ctx, name, work)
}

func TestAServerNeverGoesBackToItsOwnOlderChange(t *testing.T) {
	folder := t.TempDir()
	db, err := sqlite.Open(filepath.Join(folder, "brisk.db"))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, db.Close()) }()
	shared := storage.Unshared(db)
	newServer := func(records storage.SharedRecords) *Store {
		return New(Options{
			Env:         env.New(&config.Ranking{}, time.Now, slog.New(slog.DiscardHandler)),
			Records:     records,
			Files:       files.NewSet(files.Options{Blobs: blob.NewFolder(folder, storage.SharedFolders)}),
			AwaitHidden: func() {},
			Sweep:       func() {},
		})
	}
	add := func(server *Store, id string) {
		_, err := server.PatchProducts(t.Context(), Origin{}, catalog.ChangesOf([]catalog.Row{{ID: id}}))
		testenv.Must(t, err)
	}
	slow := &slowRecords{SharedRecords: shared}
	first := newServer(slow)
	slow.afterCommit = func() {
		add(newServer(shared), "cup")
		testenv.Must(t, first.Refresh(t.Context(), shared))
	}

	add(first, "mug")
	testenv.Same(t, first.Size().Products, 2)
}
