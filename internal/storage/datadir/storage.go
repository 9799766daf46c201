package datadir

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/sqlite"
)

// A server writes these records when some of its data goes elsewhere than into its folder.
const (
	storageRecord = "agreed/storage is marked"
	idRecord      = "agreed/id"
	// JoinedRecord is there once the folder has served with PostgreSQL.
	JoinedRecord = "joined"
	// OwnerFolder is the folder of object storage that has a file named for the id.
	OwnerFolder = "owner"
)

var errInStorage = errors.New("its files are in object storage; give brisk backup the server's --blob, " +
	"and it makes a folder that has them all")

// openStorage keeps its downloads apart from those of a server, which may be running.
func (c *copier) openStorage(ctx context.Context) (*blob.Storage, error) {
	bucket, err := blob.OpenStorage(ctx, c.Blob, filepath.Join(c.to, scratchFolder, CopiesFolder))
	if err != nil {
		return nil, fmt.Errorf("--blob: %w", err)
	}
	return bucket, nil
}

func ownersOf(bucket *blob.Storage) (map[string]int64, error) {
	area, err := bucket.Area("", []string{OwnerFolder})
	if err != nil {
		return nil, fmt.Errorf("--blob: %w", err)
	}
	owners, err := area.List()
	if err != nil {
		return nil, fmt.Errorf("--blob: %w", err)
	}
	return owners, nil
}

// detach makes sure that the source's files are looked for where they are, and makes the copy a folder that has its
// own.
func (c *copier) detach(ctx context.Context, db sqlite.Draft) error {
	records := map[string][]byte{}
	for _, name := range []string{storageRecord, idRecord, JoinedRecord} {
		data, err := db.Get(ctx, name)
		if err != nil {
			return err
		}
		records[name] = data
	}
	if records[JoinedRecord] != nil && !c.HasPostgres {
		c.lose("the folder has served with --postgres, and the copy has none of the sales or rankings that " +
			"are kept there; " +
			"back PostgreSQL up with its own tools")
	}
	if c.storage == nil && records[storageRecord] != nil {
		return errInStorage
	}
	if c.storage == nil {
		return nil
	}
	owners, err := ownersOf(c.storage)
	if err != nil {
		return err
	}
	// A damaged database may have lost its id, but then it is not known to have any other.
	_, isOwn := owners[OwnerFolder+"/"+string(records[idRecord])]
	if len(owners) == 0 || !isOwn && records[idRecord] != nil {
		return errors.New("--blob does not have its files; name the place that the server uses, or none if it uses none")
	}
	return errors.Join(db.DeleteRecord(ctx, storageRecord), db.DeleteRecord(ctx, idRecord))
}

// moveFilesToStorage gives the new folder's files to object storage that no server has used.
func (c *copier) moveFilesToStorage(ctx context.Context) error {
	bucket, err := c.openStorage(ctx)
	if err != nil {
		return err
	}
	owners, err := ownersOf(bucket)
	if err != nil {
		return err
	}
	if len(owners) > 0 {
		return errors.New("--blob has the files of a server, which a restore does not replace; name a new folder there")
	}
	area, err := bucket.Area("", storage.Folders)
	if err != nil {
		return err
	}
	files, err := c.target.List()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, err := copyBlob(c.target, area, name, func([]byte) error { return ctx.Err() })
		if err != nil {
			return fmt.Errorf("--blob: %w", err)
		}
	}
	if err := c.markInStorage(ctx, bucket); err != nil {
		return err
	}
	// A file:// URL may name the data folder itself.
	if _, err := os.Stat(c.inTarget(OwnerFolder)); err == nil {
		return nil
	}
	for _, folder := range storage.Folders {
		if err := os.RemoveAll(c.inTarget(folder)); err != nil {
			return err
		}
	}
	return nil
}

// markInStorage does what a server's first start on object storage does, so that no start takes the files for lost.
func (c *copier) markInStorage(ctx context.Context, bucket *blob.Storage) error {
	id := rand.Text()
	area, err := bucket.Area("", []string{OwnerFolder})
	if err != nil {
		return err
	}
	err = area.Put(OwnerFolder+"/"+id, func(out io.Writer) error {
		_, err := fmt.Fprintln(out, id)
		return err
	})
	if err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	db, err := sqlite.OpenDraft(c.inTarget(unfinishedFile))
	if err != nil {
		return err
	}
	return errors.Join(db.Put(ctx, idRecord, []byte(id)), db.Put(ctx, storageRecord, []byte("true")), db.Close())
}
