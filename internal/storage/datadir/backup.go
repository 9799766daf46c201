package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
)

const (
	// CopiesFolder has the data folder's copies of what is in object storage.
	CopiesFolder = "copies"
	// unfinishedFile is a copy's database until all the rest is there, so that it cannot pass for a data folder.
	unfinishedFile = databaseFile + ".unfinished"
	// scratchFolder has what making a copy needs for a while.
	scratchFolder = "scratch.unfinished"
	// lostAndFound is on any fresh file system.
	lostAndFound = "lost+found"
)

// CopyOptions are the settings of the server whose data is copied.
type CopyOptions struct {
	// Blob is the URL of its object storage, if it has any.
	// A backup reads the files from there, and a restore puts them there.
	Blob string
	// HasPostgres is set if its sales are known to be in PostgreSQL, and HasSalesKeys if it needs no signing-key.
	HasPostgres, HasSalesKeys bool
	Now                       order.Time
}

// Copied is what a finished copy holds.
type Copied struct {
	Bytes int64
	// Losses name what was damaged or missing, and what the copy has in its place.
	Losses []error
	// PausedSales has, for each sale that a server on the copy pauses, what to do before resuming it.
	PausedSales []string
}

// Backup copies a data folder, which a server may be using, as it is at one moment. The copy needs no object storage.
func Backup(ctx context.Context, from, to string, options CopyOptions) (Copied, error) {
	c := newCopier(from, to, options)
	err := c.make(func() error {
		if options.Blob == "" {
			return blob.NewFolder(from, nil).Keep(func() error { return c.copyAll(ctx) })
		}
		bucket, err := c.openStorage(ctx)
		if err != nil {
			return err
		}
		c.source, err = bucket.Area("", storage.Folders)
		if err != nil {
			return err
		}
		c.storage = bucket
		return bucket.Keep(filepath.Join(from, CopiesFolder), func() error { return c.copyAll(ctx) })
	})
	return c.Copied, err
}

// Restore is Backup from a folder that nothing uses, and that may be read-only.
func Restore(ctx context.Context, from, to string, options CopyOptions) (Copied, error) {
	c := newCopier(from, to, options)
	err := c.make(func() error {
		if err := c.copyAll(ctx); err != nil || options.Blob == "" {
			return err
		}
		return c.moveFilesToStorage(ctx)
	})
	return c.Copied, err
}

// CheckExists returns an error for a folder that no server has used.
func CheckExists(folder string) error {
	_, err := os.Stat(filepath.Join(folder, databaseFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s, so it is neither a data folder nor a finished backup", folder, databaseFile)
	}
	return err
}

// checkSource also takes a data folder that has lost its database, since the rest is worth saving.
func checkSource(folder string) error {
	missing := CheckExists(folder)
	if missing == nil {
		return nil
	}
	_, err := os.Stat(filepath.Join(folder, unfinishedFile))
	isUnfinished := err == nil
	if isUnfinished || isEmpty(filepath.Join(folder, salesFile)) {
		return missing
	}
	return nil
}

func checkTarget(folder string) error {
	entries, err := os.ReadDir(folder)
	if len(entries) > 1 || len(entries) == 1 && entries[0].Name() != lostAndFound {
		return fmt.Errorf("%s is not empty; name a new folder, or move that one away", folder)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// make runs the work that fills the new folder, and then finishes the folder. After a failure it is empty again.
func (c *copier) make(fill func() error) error {
	if err := checkSource(c.from); err != nil {
		return err
	}
	if err := checkTarget(c.to); err != nil {
		return err
	}
	if err := os.MkdirAll(c.to, 0o700); err != nil {
		return err
	}
	// Of two commands that name the same folder, one stops here, and so deletes nothing of the other's.
	claim, err := os.OpenFile(c.inTarget(unfinishedFile), os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = claim.Close(); err == nil {
		err = fill()
	}
	if err == nil {
		err = c.finish()
	}
	if err != nil {
		return errors.Join(err, c.discard())
	}
	return nil
}

func (c *copier) finish() error {
	if err := os.RemoveAll(c.inTarget(scratchFolder)); err != nil {
		return err
	}
	if err := blob.Sync(c.inTarget(unfinishedFile)); err != nil {
		return err
	}
	if err := os.Rename(c.inTarget(unfinishedFile), c.inTarget(databaseFile)); err != nil {
		return err
	}
	return errors.Join(blob.Sync(c.to), blob.Sync(filepath.Dir(filepath.Clean(c.to))))
}

// discard deletes only what a copy has. The unfinished database goes last, since it marks the rest as unfinished.
func (c *copier) discard() error {
	names := []string{scratchFolder, databaseFile, salesFile, string(AdminToken), string(SigningKey), string(BuyerKey)}
	names = append(append(names, storage.Folders...), unfinishedFile)
	for _, name := range names {
		if err := os.RemoveAll(c.inTarget(name)); err != nil {
			return err
		}
	}
	return nil
}
