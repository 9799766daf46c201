// Package datadir is the data folder of a server on embedded stores: its lock, its secrets and its backups.
package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/trending"
)

const (
	databaseFile = "brisk.db"
	salesFile    = "sales.db"
	lockFile     = "serve.lock"
	// salesRecord is in brisk.db once there is a sales.db, so that its loss cannot pass for a server without sales.
	salesRecord = "sales"
)

// Dir is a data folder that this process has to itself.
type Dir struct {
	Stores   storage.Stores
	Sales    live.Stores
	Outbox   outbox.Store
	Trending trending.Store
	Actions  action.Store
	Keys     *Keys
	db       *sqlite.DB
	sales    *sqlite.Sales
	lock     *flock.Flock
}

// Open locks a data folder, which it makes if there is none. now is the ledger's clock.
func Open(path string, now func() time.Time) (_ *Dir, err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder (%w); choose another with --data", err)
	}
	lock := flock.New(filepath.Join(path, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the data folder (%w); choose one that this user may write to with --data", err)
	} else if !locked {
		return nil, fmt.Errorf("another Brisk is using the data folder %s; stop it, or choose another folder with --data",
			path)
	}
	var db *sqlite.DB
	if err = ensureDatabase(path); err == nil {
		db, err = sqlite.Open(filepath.Join(path, databaseFile))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	sales, err := openSales(filepath.Join(path, salesFile), db, now)
	if err != nil {
		return nil, errors.Join(err, db.Close(), lock.Unlock())
	}
	dir := &Dir{
		Stores: storage.Stores{
			Log:     db,
			Records: db,
			Blobs:   blob.NewFolder(path, storage.OwnFolders),
			Tables:  blob.NewFolder(path, storage.TableFolders),
		},
		Sales:  live.Stores{Intake: memory.NewIntake(sales), Ledger: sales, Limiter: memory.NewLimiter()},
		Outbox: sales, Trending: db.Trending(), Actions: db.Actions(), db: db, sales: sales, lock: lock,
	}
	dir.Keys, err = openKeys(context.Background(), path, db, sales)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}

func openSales(path string, records storage.Records, now func() time.Time) (*sqlite.Sales, error) {
	record, err := records.Get(context.Background(), salesRecord)
	if err == nil && isEmpty(path) {
		if record != nil {
			return nil, fmt.Errorf("%s is missing or empty, though the folder has had it; "+
				"restore a backup, or save the rest with brisk backup", path)
		}
		err = errors.Join(os.WriteFile(path, nil, 0o600), blob.Sync(filepath.Dir(path)))
	}
	if err != nil {
		return nil, err
	}
	sales, err := sqlite.OpenSales(path, now)
	if err == nil && record == nil {
		if err = records.Put(context.Background(), salesRecord, []byte(salesFile)); err != nil {
			err = errors.Join(err, sales.Close())
		}
	}
	return sales, err
}

// ensureDatabase makes an empty file that only this user may read, unless other files show that there was one.
func ensureDatabase(path string) error {
	database := filepath.Join(path, databaseFile)
	if !isEmpty(database) {
		return nil
	}
	if files, err := blob.NewFolder(path, storage.Folders).List(); err != nil {
		return err
	} else if len(files) > 0 || !isEmpty(filepath.Join(path, salesFile)) {
		return fmt.Errorf("%s is missing or empty, though the folder has Brisk's other files; "+
			"restore a backup, save the rest with brisk backup, or choose another folder with --data", database)
	}
	if err := os.WriteFile(database, nil, 0o600); err != nil {
		return err
	}
	return errors.Join(blob.Sync(path), blob.Sync(filepath.Dir(filepath.Clean(path))))
}

// Close closes the stores, and then unlocks the folder.
func (d *Dir) Close() error { return errors.Join(d.sales.Close(), d.db.Close(), d.lock.Unlock()) }
