package datadir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/sqlite"
)

// copier makes one backup, or restores one. It saves all that is sound, and notes each loss.
type copier struct {
	Copied
	CopyOptions
	from, to       string
	source, target storage.Blobs
	// storage is set where the source's files are in object storage.
	storage *blob.Storage
}

func newCopier(from, to string, options CopyOptions) *copier {
	return &copier{
		CopyOptions: options, from: from, to: to,
		source: blob.NewFolder(from, storage.Folders), target: blob.NewFolder(to, storage.Folders),
	}
}

func (c *copier) inSource(name string) string { return filepath.Join(c.from, name) }
func (c *copier) inTarget(name string) string { return filepath.Join(c.to, name) }

func (c *copier) lose(format string, args ...any) {
	c.Losses = append(c.Losses, fmt.Errorf(format, args...))
}

func (c *copier) copyAll(ctx context.Context) error {
	// Sales go first: a purchase that has left their outbox is then in the copy of the log.
	hasSales := !isEmpty(c.inSource(salesFile))
	if hasSales {
		if err := c.copySales(ctx); err != nil {
			return err
		}
	}
	incomplete, err := c.copyDatabase(ctx, databaseFile, unfinishedFile, sqlite.Copy, sqlite.Salvage)
	if err != nil {
		return err
	}
	db, err := sqlite.OpenDraft(c.inTarget(unfinishedFile))
	if err != nil {
		return err
	}
	err = c.copyWhatIsNamed(ctx, db, hasSales, incomplete)
	if err := errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("%s: %w", c.from, err)
	}
	for _, secret := range []Secret{AdminToken, SigningKey, BuyerKey} {
		if err := secret.copy(c.from, c.to); err != nil {
			return err
		}
	}
	if err := c.verify(ctx); err != nil {
		return fmt.Errorf("no copy of %s was kept, since a server could not start on it: %w", c.from, err)
	}
	return nil
}

func (c *copier) copySales(ctx context.Context) error {
	if _, err := c.copyDatabase(ctx, salesFile, salesFile, sqlite.CopySales, sqlite.SalvageSales); err != nil {
		return err
	}
	info, err := os.Stat(c.inTarget(salesFile))
	if err != nil {
		return err
	}
	c.Bytes += info.Size()
	return blob.Sync(c.inTarget(salesFile))
}

// copyDatabase returns the tables that may lack rows, of which a sound database has none.
func (c *copier) copyDatabase(
	ctx context.Context, name, newName string,
	copyWhole func(ctx context.Context, from, to string) error,
	salvage func(ctx context.Context, from, to string) ([]string, error),
) ([]string, error) {
	from := c.inSource(name)
	to := c.inTarget(newName)
	fault := "is missing or empty"
	if !isEmpty(from) {
		// SQLite keeps the mode of a file that is there.
		if err := os.WriteFile(to, nil, 0o600); err != nil {
			return nil, err
		}
		if err := copyWhole(ctx, from, to); !errors.Is(err, sqlite.ErrCorrupt) {
			return nil, err
		}
		fault = "is damaged"
	}
	if err := os.WriteFile(to, nil, 0o600); err != nil {
		return nil, err
	}
	incomplete, err := salvage(ctx, from, to)
	if len(incomplete) == 0 {
		c.lose("%s %s, but all its rows could be read", name, fault)
	} else {
		c.lose("%s %s; the copy lacks some or all rows of: %s", name, fault, strings.Join(incomplete, ", "))
	}
	return incomplete, err
}

// copyWhatIsNamed repairs the copy's records, and copies the files that they name.
func (c *copier) copyWhatIsNamed(ctx context.Context, db sqlite.Draft, hasSales bool, incomplete []string) error {
	if err := c.detach(ctx, db); err != nil {
		return err
	}
	hadSales, err := db.Get(ctx, salesRecord)
	if err == nil && hadSales != nil && !hasSales {
		err = c.copySales(ctx)
	}
	if err != nil {
		return err
	}
	stores := storage.Stores{Log: db, Records: db, Blobs: c.source, Tables: c.source}
	repairs, err := ranking.Repair(ctx, stores, slices.Contains(incomplete, "records"), c.Now)
	if err != nil {
		return err
	}
	c.Losses = append(c.Losses, repairs...)
	if len(repairs) > 0 || len(incomplete) > 0 {
		archived, counted, err := ranking.StoredPositions(ctx, db)
		if err != nil {
			return err
		}
		if err := db.FillLog(ctx, archived, counted, c.Now); err != nil {
			return err
		}
	}
	if err := c.checkLog(ctx, db); err != nil {
		return err
	}
	checks, err := ranking.FilesInUse(ctx, db)
	if err := c.noteLoss(databaseFile, err); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		size, err := copyBlob(c.source, c.target, name, checks[name])
		if err := errors.Join(c.noteLoss(name, err), ctx.Err()); err != nil {
			return err
		}
		c.Bytes += size
	}
	return nil
}

// noteLoss returns any other error. One lost file must not stop every backup for as long as it is named.
func (c *copier) noteLoss(name string, err error) error {
	if !storage.IsLoss(err) {
		return err
	}
	c.lose("%s: %w", name, err)
	return nil
}

func (c *copier) checkLog(ctx context.Context, log storage.Log) error {
	var damaged, first int64
	err := eachBatch(ctx, log, func(batch *storage.Batch) error {
		c.Bytes += int64(len(batch.Data))
		if stored.Verify(batch.Data) == nil {
			return nil
		}
		if damaged == 0 {
			first = batch.Position
		}
		damaged++
		return nil
	})
	if damaged > 0 {
		c.lose("batch %d of the log is damaged or missing, and %d more are; send their events again", first, damaged-1)
	}
	return err
}

func copyBlob(source, target storage.Blobs, name string, check func([]byte) error) (size int64, _ error) {
	var scope refcount.Scope
	defer scope.Release()
	file, err := source.Open(name, &scope)
	if err != nil {
		return 0, err
	}
	if err := check(file.Bytes); err != nil {
		return 0, err
	}
	return int64(len(file.Bytes)), target.Put(name, storage.WriteBytes(file.Bytes))
}
