package datadir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/sqlite"
)

const archiveFolder = "archive"

// Source is a backup, a data folder that no server is using, or a copy of a cluster's object storage. It is only read.
type Source struct {
	Catalog *catalogs.Export

	folder string
	blobs  storage.Blobs
	// db is nil in a copy of object storage.
	db *sqlite.DB
	// archive has the archive's files, each with what checks its content, or with nil.
	archive map[string]func([]byte) error
}

// OpenSource opens a folder for brisk replay.
func OpenSource(ctx context.Context, folder string) (*Source, error) {
	s := &Source{folder: folder, blobs: blob.NewFolder(folder, storage.Folders)}
	if err := s.open(ctx, folder); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", folder, err), s.Close())
	}
	return s, nil
}

func (s *Source) open(ctx context.Context, folder string) (err error) {
	var records storage.Records
	if database := filepath.Join(folder, databaseFile); !isEmpty(database) {
		s.db, err = sqlite.OpenCopy(database)
		if err != nil {
			return err
		}
		records = s.db
		if mark, err := s.db.Get(ctx, storageRecord); err != nil {
			return err
		} else if mark != nil {
			return errInStorage
		}
	}
	if err := s.findArchive(ctx); err != nil {
		return err
	}
	if s.db == nil && len(s.archive) == 0 {
		return fmt.Errorf("it has neither %s nor an archive; name a data folder or a backup", databaseFile)
	}
	s.Catalog, err = catalogs.OpenExport(ctx, records, s.blobs)
	return err
}

// findArchive goes by the records if they are sound, since they also tell of a file that is missing.
func (s *Source) findArchive(ctx context.Context) error {
	defer func() {
		maps.DeleteFunc(s.archive, func(name string, _ func([]byte) error) bool {
			return !strings.HasPrefix(name, archiveFolder+"/")
		})
	}()
	if s.db != nil {
		var err error
		s.archive, err = ranking.FilesInUse(ctx, s.db)
		if !storage.IsLoss(err) {
			return err
		}
	}
	files, err := s.blobs.List()
	s.archive = map[string]func([]byte) error{}
	for name := range files {
		s.archive[name] = nil
	}
	return err
}

// BuyerKey returns "" if the folder lacks the key that its buyers are hashed with.
func (s *Source) BuyerKey(ctx context.Context) (string, error) {
	key, err := BuyerKey.Read(s.folder)
	if err != nil || s.db == nil {
		return key, err
	}
	keys := &Keys{records: s.db}
	if _, err := keys.read(ctx); err != nil || !keys.MayBe(BuyerKey, key) {
		return "", err
	}
	return key, nil
}

// Close closes the database, if there is one.
func (s *Source) Close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// EachBatch visits each batch of the archive and the log. It goes on past what is damaged, and returns that as losses.
// An erasure or an undo that the server had not finished is applied to each batch first.
func (s *Source) EachBatch(ctx context.Context, visit func(*storage.Batch) error) (losses []error, _ error) {
	if s.db != nil {
		edit, err := rewrite.PendingEdits(ctx, s.db)
		if err != nil {
			return nil, err
		}
		visitEdited := visit
		visit = func(batch *storage.Batch) error {
			if err := edit(batch); err != nil {
				return err
			}
			return visitEdited(batch)
		}
	}
	skipIfLost := func(what string, err error) error {
		if !storage.IsLoss(err) {
			return err
		}
		losses = append(losses, fmt.Errorf("%s: %w", what, err))
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.archive)) {
		if err := skipIfLost(name, s.readFile(ctx, name, visit)); err != nil {
			return nil, err
		}
	}
	if s.db == nil {
		return losses, nil
	}
	err := eachBatch(ctx, s.db, func(batch *storage.Batch) error {
		return skipIfLost(fmt.Sprintf("batch %d of the log", batch.Position), visit(batch))
	})
	return losses, err
}

func (s *Source) readFile(ctx context.Context, name string, visit func(*storage.Batch) error) error {
	var scope refcount.Scope
	defer scope.Release()
	file, err := s.blobs.Open(name, &scope)
	if err != nil {
		return err
	}
	if check := s.archive[name]; check != nil {
		if err := check(file.Bytes); err != nil {
			return err
		}
	}
	return archive.ReadFile(ctx, name, file.Bytes, visit)
}

func eachBatch(ctx context.Context, log storage.Log, visit func(*storage.Batch) error) error {
	for position := int64(0); ; {
		batches, err := log.Read(ctx, position, 4<<20)
		for i := 0; i < len(batches) && err == nil; i++ {
			position, err = batches[i].Position, visit(&batches[i])
		}
		if err != nil || len(batches) == 0 {
			return err
		}
	}
}
