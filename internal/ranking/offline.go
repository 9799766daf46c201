package ranking

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/audit"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// The functions in this file work on the stores of a single server that is not running, or has yet to start.

// FilesInUse returns the names of the files that the records refer to, each with what checks its content.
func FilesInUse(ctx context.Context, records storage.Records) (map[string]func([]byte) error, error) {
	checks, err := archive.FilesInUse(ctx, records)
	for _, filesInUse := range []func(context.Context, storage.Records) ([]string, error){
		shard.FilesInUse, catalogs.FilesInUse, serving.FilesInUse,
	} {
		names, failure := filesInUse(ctx, records)
		err = errors.Join(err, failure)
		for _, name := range names {
			checks[name] = stored.Verify
		}
	}
	return checks, err
}

// Repair rewrites the records that a server cannot start or work without, if they are damaged. It returns what it has
// found. With mayBeLost, a record that is missing counts as damaged too. No event from horizon on can have expired.
func Repair(ctx context.Context, stores storage.Stores, mayBeLost bool, horizon order.Time) (found []error, _ error) {
	rebuildIndex := func() (any, error) {
		_, newest, err := shard.Checkpointed(ctx, stores.Records)
		if err != nil {
			return nil, err
		}
		return archive.RebuildRecord(ctx, stores, newest, horizon)
	}
	repairs := []struct {
		name    string
		remedy  string
		rebuild func() (any, error)
	}{
		{name: archive.RecordName, remedy: "it has been rebuilt from the archive's files", rebuild: rebuildIndex},
		{
			name: storage.CatalogRecord,
			remedy: "it has been rebuilt from the catalog's files and the last run, " +
				"so send any later change of the catalog again",
			rebuild: func() (any, error) { return catalogs.RebuildRecord(stores.Blobs) },
		},
	}
	for _, repair := range repairs {
		fault, err := faultOfRecord(ctx, stores.Records, repair.name, mayBeLost)
		if err != nil {
			return nil, err
		}
		if fault == nil {
			continue
		}
		value, err := repair.rebuild()
		if err != nil {
			return nil, err
		}
		if err := record.Put(ctx, stores.Records, repair.name, value); err != nil {
			return nil, err
		}
		found = append(found, fmt.Errorf("%w; %s", fault, repair.remedy))
	}
	ofShops, err := catalogs.RepairShops(ctx, stores.Records)
	return append(found, ofShops...), err
}

// faultOfRecord returns a nil fault for a sound record.
func faultOfRecord(ctx context.Context, records storage.Records, name string, mayBeLost bool) (fault, _ error) {
	data, err := records.Get(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case data == nil && mayBeLost:
		return fmt.Errorf("the record %q is missing", name), nil
	case data == nil:
		return nil, nil
	}
	err = record.Decode(name, data, &struct{}{})
	if storage.IsLoss(err) {
		return err, nil
	}
	return nil, err
}

// StoredPositions returns the last position that has left the log for the archive, and the last that is checkpointed.
func StoredPositions(ctx context.Context, records storage.Records) (archived, counted int64, err error) {
	archived, err = archive.StoredThrough(ctx, records)
	if err != nil {
		return 0, 0, err
	}
	counted, _, err = shard.Checkpointed(ctx, records)
	return archived, counted, err
}

// Verify opens stored data as Start does, and starts no work. Its error is what would stop a server.
// The damage is that of the records which name no file, and which a server does without.
func Verify(ctx context.Context, stores storage.Stores, now func() time.Time) (damage []error, _ error) {
	options := Options{Stores: stores, Settings: &config.Ranking{}, Now: now, Logger: slog.New(slog.DiscardHandler)}
	s, local, err := openSingle(ctx, options)
	if err != nil {
		return nil, err
	}
	defer s.Close(ctx) //nolint:errcheck // it has nothing to store
	defer local.Discard()
	if err := local.Verify(ctx); err != nil {
		return nil, err
	}
	remedies := map[string]string{
		catalogs.ListingPrefix: "save the product in the shop again",
		audit.RecordName:       "the next audit replaces it",
	}
	for prefix, remedy := range remedies {
		names, err := record.Damaged(ctx, stores.Records, prefix)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			damage = append(damage, fmt.Errorf("the record %q is damaged; %s", name, remedy))
		}
	}
	return damage, nil
}
