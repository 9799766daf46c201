package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/store/blob"
	"github.com/brisk/brisk/internal/store/sqlite"
	"github.com/brisk/brisk/internal/stored"
)

// Copied is what a finished copy holds.
type Copied struct {
	Bytes int64
	// Losses name what was damaged or missing. A server gets by without it as it would in the original.
	Losses []error
}

// Backup copies a data folder, which a server may be using, as it is at one moment.
func Backup(ctx context.Context, from, to string) (copied Copied, err error) {
	if err := checkEnds(from, to); err != nil {
		return copied, err
	}
	err = blob.NewFolder(from, ranking.Folders).Keep(func() error { return copied.copyFolder(ctx, from, to) })
	return copied, err
}

// Restore is Backup from a folder that nothing uses, and that may be read-only.
func Restore(ctx context.Context, from, to string) (copied Copied, err error) {
	if err = checkEnds(from, to); err == nil {
		err = copied.copyFolder(ctx, from, to)
	}
	return copied, err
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
func (c *Copied) copyFolder(ctx context.Context, from, to string) error {
	unfinished := filepath.Join(to, databaseFile+".unfinished")
	if err := errors.Join(os.MkdirAll(to, 0o700), os.WriteFile(unfinished, nil, 0o600)); err != nil {
		return err
	}
	// Sales go first: a purchase that has left their outbox is then in the copy of the log.
	if err := c.copySales(ctx, filepath.Join(from, salesFile), filepath.Join(to, salesFile)); err != nil {
		return err
	}
	if err := sqlite.Copy(ctx, filepath.Join(from, databaseFile), unfinished); err != nil {
		return err
	}
	db, err := sqlite.OpenCopy(unfinished)
	if err != nil {
		return err
	}
	checks, err := ranking.FilesInUse(ctx, db)
	if err = errors.Join(c.noteLoss(databaseFile, err), c.checkLog(ctx, db), db.Close()); err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}

	source, target := blob.NewFolder(from, ranking.Folders), blob.NewFolder(to, ranking.Folders)
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		if err := errors.Join(c.copyBlob(source, target, name, checks[name]), ctx.Err()); err != nil {
			return err
		}
	}
	if err := errors.Join(AdminToken.copy(from, to), SigningKey.copy(from, to), BuyerKey.copy(from, to), blob.Sync(unfinished)); err != nil {
		return err
	}
	return errors.Join(os.Rename(unfinished, filepath.Join(to, databaseFile)), blob.Sync(to), blob.Sync(filepath.Dir(filepath.Clean(to))))
}

func (c *Copied) copySales(ctx context.Context, from, to string) error {
	if isEmpty(from) {
		return nil
	}
	if err := errors.Join(os.WriteFile(to, nil, 0o600), sqlite.CopySales(ctx, from, to), blob.Sync(to)); err != nil {
		return err
	}
	info, err := os.Stat(to)
	if err == nil {
		c.Bytes += info.Size()
	}
	return err
}

// noteLoss returns any other error. One lost file must not stop every backup for as long as it is named.
func (c *Copied) noteLoss(name string, err error) error {
	if !ranking.IsLoss(err) {
		return err
	}
	c.Losses = append(c.Losses, fmt.Errorf("%s: %w", name, err))
	return nil
}

func (c *Copied) checkLog(ctx context.Context, log ranking.Log) error {
	return eachBatch(ctx, log, func(batch *ranking.Batch) error {
		if err := stored.Verify(batch.Data); err != nil {
			c.Losses = append(c.Losses, fmt.Errorf("batch %d of the log %w", batch.Position, err))
		}
		c.Bytes += int64(len(batch.Data))
		return nil
	})
}

func (c *Copied) copyBlob(source, target ranking.Blobs, name string, check func([]byte) error) error {
	file, err := source.Open(name)
	if err == nil {
		err = check(file.Bytes)
	}
	defer runtime.KeepAlive(file)
	if err != nil {
		return c.noteLoss(name, err)
	}
	c.Bytes += int64(len(file.Bytes))
	return target.Put(name, func(out io.Writer) error {
		_, err := out.Write(file.Bytes)
		return err
	})
}
