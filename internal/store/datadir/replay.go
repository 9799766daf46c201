package datadir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/store/blob"
	"github.com/brisk/brisk/internal/store/sqlite"
)

// EachBatch visits each order.Batch in a folder's archive and its log. No server may be using it.
func EachBatch(ctx context.Context, folder string, visit func([]byte) error) error {
	blobs := blob.NewFolder(folder, []string{"archive"})
	files, err := blobs.List()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err == nil {
			err = ranking.ReadArchiveFile(ctx, blobs, name, func(batch *ranking.Batch) error { return visit(batch.Data) })
		}
	}
	if err != nil {
		return err
	}
	if database := filepath.Join(folder, databaseFile); !isEmpty(database) {
		return eachInLog(ctx, database, visit)
	} else if len(files) == 0 {
		return fmt.Errorf("%s has neither %s nor an archive; name a data folder or a backup", folder, databaseFile)
	}
	return nil
}

func eachInLog(ctx context.Context, database string, visit func([]byte) error) (err error) {
	db, err := sqlite.OpenCopy(database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return eachBatch(ctx, db, func(batch *ranking.Batch) error { return visit(batch.Data) })
}

func eachBatch(ctx context.Context, log ranking.Log, visit func(*ranking.Batch) error) error {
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
