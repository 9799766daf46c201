package ranking

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// Repair rewrites the records that a server cannot start or work without, if they are damaged. It returns what it has
// found. With mayBeLost, a record that is missing counts as damaged too. No event from horizon on can have expired.
func Repair(ctx context.Context, stores Stores, mayBeLost bool, horizon order.Time) (found []error, _ error) {
	repairs := []struct {
		record, remedy string
		rebuild        func() (any, error)
	}{
		{archiveRecord, archiveRebuilt, func() (any, error) { return rebuildArchiveIndex(ctx, stores, horizon) }},
		{CatalogRecord, catalogRebuilt, func() (any, error) { return rebuildCatalogState(stores.Blobs) }},
	}
	for _, r := range repairs {
		fault, err := faultOfRecord(ctx, stores.Records, r.record, mayBeLost)
		if err != nil {
			return nil, err
		} else if fault == nil {
			continue
		}
		value, err := r.rebuild()
		if err != nil {
			return nil, err
		}
		if err := putRecord(ctx, stores.Records, r.record, value); err != nil {
			return nil, err
		}
		found = append(found, fmt.Errorf("%w; %s", fault, r.remedy))
	}
	shops, err := damagedRecords(ctx, stores.Records, shopRecords)
	if err != nil {
		return nil, err
	}
	for _, name := range shops {
		if err := putRecord(ctx, stores.Records, name, shopRecord{}); err != nil {
			return nil, err
		}
		found = append(found, fmt.Errorf("the record %q is damaged; the next shop that sends a webhook counts as the first", name))
	}
	return found, nil
}

const (
	archiveRebuilt = "it has been rebuilt from the archive's files"
	catalogRebuilt = "it has been rebuilt from the catalog's files and the last run, so send any later change of the catalog again"
)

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
	err = decodeRecord(name, data, &struct{}{})
	if IsLoss(err) {
		return err, nil
	}
	return nil, err
}

func damagedRecords(ctx context.Context, records storage.Records, prefix string) ([]string, error) {
	var names []string
	err := records.Each(ctx, prefix, func(name string, data []byte) error {
		if IsLoss(decodeRecord(name, data, &struct{}{})) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// repairRecords is the first step of a single server's start.
func (s *Service) repairRecords(ctx context.Context) error {
	found, err := Repair(ctx, s.files.Stores, false, s.horizonNow())
	for _, fault := range found {
		s.damaged("check the disk", fault)
	}
	return err
}

// StoredPositions returns the last position that has left the log for the archive, and the last that is checkpointed.
func StoredPositions(ctx context.Context, records storage.Records) (archived, counted int64, _ error) {
	var index archiveIndex
	if err := getRecord(ctx, records, archiveRecord, &index); err != nil {
		return 0, 0, err
	}
	var state checkpoint
	if err := getRecord(ctx, records, checkpointRecord, &state); err != nil && !IsLoss(err) {
		return 0, 0, err
	}
	return index.Through, state.Position, nil
}

// Verify opens stored data as Start does, and starts no work. Its error is what would stop a server.
// The damage is that of the records which name no file, and which a server does without.
func Verify(ctx context.Context, stores Stores, now func() time.Time) (damage []error, _ error) {
	s := newService(ctx, Options{Stores: stores, Settings: &config.Ranking{}, Now: now, Logger: slog.New(slog.DiscardHandler)})
	defer s.stop()
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	if err := s.loadLayers(); err != nil {
		return nil, err
	}
	for prefix, remedy := range map[string]string{listingRecords: "save the product in the shop again", auditRecord: "the next audit replaces it"} {
		names, err := damagedRecords(ctx, stores.Records, prefix)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			damage = append(damage, fmt.Errorf("the record %q is damaged; %s", name, remedy))
		}
	}
	return damage, nil
}
