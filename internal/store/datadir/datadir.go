// Package datadir is the data folder of a server on embedded stores: its lock, its admin token and its backups.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/store/blob"
	"github.com/brisk/brisk/internal/store/sqlite"
)

const (
	databaseFile = "brisk.db"
	lockFile     = "serve.lock"
	tokenFile    = "admin-token"
)

// Dir is a data folder that this process has to itself.
type Dir struct {
	Stores ranking.Stores
	db     *sqlite.DB
	lock   *flock.Flock
}

// Open locks a data folder, which it makes if there is none.
func Open(path string) (_ *Dir, err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder (%w); choose another with --data", err)
	}
	lock := flock.New(filepath.Join(path, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the data folder (%w); choose one that this user may write to with --data", err)
	} else if !locked {
		return nil, fmt.Errorf("another Brisk is using the data folder %s; stop it, or choose another folder with --data", path)
	}
	blobs := blob.NewFolder(path, ranking.Folders)
	var db *sqlite.DB
	if err = ensureDatabase(path, blobs); err == nil {
		db, err = sqlite.Open(filepath.Join(path, databaseFile))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Dir{ranking.Stores{Log: db, Records: db, Blobs: blobs}, db, lock}, nil
}

// ensureDatabase makes an empty file that only this user may read, unless other files show that there was one.
func ensureDatabase(path string, blobs *blob.Folder) error {
	database := filepath.Join(path, databaseFile)
	if info, err := os.Stat(database); err == nil && info.Size() > 0 {
		return nil
	}
	if files, err := blobs.List(); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("%s is missing or empty, though the folder has Brisk's other files; restore a backup, or choose another folder with --data", database)
	}
	if err := os.WriteFile(database, nil, 0o600); err != nil {
		return err
	}
	return errors.Join(blob.Sync(path), blob.Sync(filepath.Dir(filepath.Clean(path))))
}

// Close closes the stores, and then unlocks the folder.
func (d *Dir) Close() error { return errors.Join(d.db.Close(), d.lock.Unlock()) }

// TokenPath returns where a data folder keeps the admin token that Brisk has made.
func TokenPath(path string) string { return filepath.Join(path, tokenFile) }

// ReadToken returns a data folder's admin token, or "" if it has none.
func ReadToken(path string) (string, error) {
	text, err := os.ReadFile(TokenPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// EnsureToken returns a data folder's admin token, which it makes if there is none.
func EnsureToken(path string) (string, error) {
	token, err := ReadToken(path)
	if token != "" || err != nil {
		return token, err
	}
	token = rand.Text()
	return token, writeToken(path, token)
}

func writeToken(path, token string) error {
	return blob.WriteFile(TokenPath(path), func(out io.Writer) error {
		_, err := io.WriteString(out, token+"\n")
		return err
	})
}
