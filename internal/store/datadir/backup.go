package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/store/blob"
	"github.com/brisk/brisk/internal/store/sqlite"
	"github.com/brisk/brisk/internal/stored"
)

// Backup copies a data folder, which a server may be using, as it is at one moment. It returns the bytes copied.
func Backup(ctx context.Context, from, to string) (size int64, err error) {
	if err := checkEnds(from, to); err != nil {
		return 0, err
	}
	err = blob.NewFolder(from, ranking.Folders).Keep(func() error {
		size, err = copyFolder(ctx, from, to)
		return err
	})
	return size, err
}

// Restore is Backup from a folder that nothing uses, and that may be read-only.
func Restore(ctx context.Context, from, to string) (int64, error) {
	if err := checkEnds(from, to); err != nil {
		return 0, err
	}
	return copyFolder(ctx, from, to)
}

func checkEnds(from, to string) error {
	if _, err := os.Stat(filepath.Join(from, databaseFile)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s, so it is neither a data folder nor a finished backup", from, databaseFile)
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(to)
	if len(entries) > 1 || len(entries) == 1 && entries[0].Name() != "lost+found" {
		return fmt.Errorf("%s is not empty; name a new folder, or move that one away", to)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// copyFolder gives the database its name last, so that an unfinished copy cannot pass for a data folder.
func copyFolder(ctx context.Context, from, to string) (size int64, err error) {
	unfinished := filepath.Join(to, databaseFile+".unfinished")
	if err := errors.Join(os.MkdirAll(to, 0o700), os.WriteFile(unfinished, nil, 0o600)); err != nil {
		return 0, err
	}
	if err := sqlite.Copy(ctx, filepath.Join(from, databaseFile), unfinished); err != nil {
		return 0, err
	}
	db, err := sqlite.OpenCopy(unfinished)
	if err != nil {
		return 0, err
	}
	names, err := ranking.FilesInUse(ctx, db)
	if err == nil {
		size, err = checkLog(ctx, db)
	}
	if err = errors.Join(err, db.Close()); err != nil {
		return 0, fmt.Errorf("%s: %w", from, err)
	}

	source, target := blob.NewFolder(from, ranking.Folders), blob.NewFolder(to, ranking.Folders)
	for _, name := range names {
		copied, err := copyBlob(source, target, name)
		if size += copied; err != nil || ctx.Err() != nil {
			return 0, fmt.Errorf("%s: %w", filepath.Join(from, name), errors.Join(err, ctx.Err()))
		}
	}
	token, err := ReadToken(from)
	if token != "" {
		err = writeToken(to, token)
	}
	if err = errors.Join(err, blob.Sync(unfinished)); err != nil {
		return 0, err
	}
	return size, errors.Join(os.Rename(unfinished, filepath.Join(to, databaseFile)), blob.Sync(to), blob.Sync(filepath.Dir(filepath.Clean(to))))
}

func checkLog(ctx context.Context, log ranking.Log) (size int64, _ error) {
	for position := int64(0); ; {
		batches, err := log.Read(ctx, position, 4<<20)
		if err != nil || len(batches) == 0 {
			return size, err
		}
		for _, batch := range batches {
			if err := stored.Verify(batch.Data); err != nil {
				return 0, fmt.Errorf("batch %d of the log %w", batch.Position, err)
			}
			position, size = batch.Position, size+int64(len(batch.Data))
		}
	}
}

func copyBlob(source, target ranking.Blobs, name string) (int64, error) {
	file, err := source.Open(name)
	if err != nil {
		return 0, err
	}
	defer runtime.KeepAlive(file)
	if err := stored.Verify(file.Bytes); err != nil {
		return 0, err
	}
	return int64(len(file.Bytes)), target.Put(name, func(out io.Writer) error {
		_, err := out.Write(file.Bytes)
		return err
	})
}
