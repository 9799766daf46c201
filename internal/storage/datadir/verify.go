package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
)

// verify opens the copy as a starting server does, and returns what would stop that server. Opening writes to the
// databases, and takes them to the newest version, so it is done on copies of them: a backup that is made before
// an upgrade must stay fit for the earlier release.
func (c *copier) verify(ctx context.Context) (err error) {
	scratch := c.inTarget(scratchFolder)
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	if err := copyFile(c.inTarget(unfinishedFile), filepath.Join(scratch, databaseFile)); err != nil {
		return err
	}
	for _, name := range []string{salesFile, string(SigningKey), string(BuyerKey)} {
		if err := copyFile(c.inTarget(name), filepath.Join(scratch, name)); err != nil {
			return err
		}
	}
	now := func() time.Time { return c.Now.UTC() }
	dir, err := Open(scratch, now)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	if err := c.verifyKeys(dir.Keys); err != nil {
		return err
	}
	pieces, err := dir.db.DamagedPieces(ctx)
	if err != nil {
		return err
	}
	if pieces > 0 {
		c.lose("a piece of a trending stream is damaged, and %d more are; their keys are left out", pieces-1)
	}
	stores := dir.Stores
	stores.Blobs = undeletable{blob.NewFolder(c.to, storage.OwnFolders)}
	stores.Tables = undeletable{blob.NewFolder(c.to, storage.TableFolders)}
	damage, err := ranking.Verify(ctx, stores, now)
	if err != nil {
		return err
	}
	c.Losses = append(c.Losses, damage...)
	return c.verifySales(ctx, dir.Sales, now)
}

// undeletable keeps the files that the copy's own records name, whatever opening does to the records in the scratch
// folder.
type undeletable struct{ storage.Blobs }

func (undeletable) Delete([]string) error { return nil }

// copyFile does nothing if there is no such file.
func copyFile(from, to string) error {
	if isEmpty(from) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return blob.WriteFile(to, func(out io.Writer) error {
		_, err := io.Copy(out, source)
		return err
	})
}

// verifyKeys notes a lost key and goes on, since the rest is worth saving and the key may be in an earlier backup.
func (c *copier) verifyKeys(keys *Keys) error {
	for _, secret := range []Secret{BuyerKey, SigningKey} {
		key, err := secret.Read(c.to)
		if err != nil {
			return err
		}
		if keys.MayBe(secret, key) || secret == SigningKey && c.HasSalesKeys {
			continue
		}
		c.lose("%s is missing or is not the folder's, so a server that needs it does not start on the copy; "+
			"copy it there from an earlier backup, or give it up with brisk replace-key", secret)
	}
	return nil
}

func (c *copier) verifySales(ctx context.Context, stores live.Stores, now func() time.Time) error {
	// No sale is erased before it has been looked at.
	const keep = 100 * 365 * 24 * time.Hour
	service, err := sale.Start(ctx, sale.Options{
		Stores:   stores,
		Settings: &config.Sales{Keys: []string{"unused"}, Keep: keep},
		Now:      now,
		Logger:   slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer service.Close()
	ids, err := stores.Ledger.Sales(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		audit, err := service.Audits.Verify(ctx, id)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			c.lose("sale %s cannot go on, though the others can: %w", id, err)
		case audit.Divergence > 0:
			c.lose("the counters of sale %s differ from its holds by %d, so it is paused", id, audit.Divergence)
		case audit.Restored != nil:
			c.PausedSales = append(c.PausedSales, fmt.Sprintf("Sale %s is paused. %s", id, audit.Restored.Advice))
		}
	}
	return nil
}
