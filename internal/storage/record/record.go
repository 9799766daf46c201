// Package record keeps values in a storage.Records, as JSON in an envelope with a checksum and a version.
package record

import (
	"context"
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

var format = stored.Format{Kind: "json", Version: 1}

// Encode returns a value as it is stored.
func Encode(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return stored.Wrap(format, text), nil
}

// Decode is the reverse of Encode. Its error names the record.
func Decode(name string, data []byte, value any) error {
	sections, err := stored.Open(data, format)
	if err == nil {
		err = json.Unmarshal(sections.Next(), value)
	}
	if err != nil {
		return fmt.Errorf("the record %q %w", name, err)
	}
	return nil
}

// Get reads a record. It leaves the value as it is if there is no such record.
func Get(ctx context.Context, records storage.Records, name string, value any) error {
	data, err := records.Get(ctx, name)
	if err != nil || data == nil {
		return err
	}
	return Decode(name, data, value)
}

// GetIfSound is Get for a caller who takes a damaged record for a missing one.
func GetIfSound(ctx context.Context, records storage.Records, name string, value any) error {
	if err := Get(ctx, records, name, value); !storage.IsLoss(err) {
		return err
	}
	return nil
}

// Put replaces a record, atomically and durably.
func Put(ctx context.Context, records storage.Records, name string, value any) error {
	data, err := Encode(value)
	if err != nil {
		return err
	}
	return records.Put(ctx, name, data)
}

// ErrUnchanged is what the edit of Change returns to leave its record as it is.
var ErrUnchanged = errors.New("the record is unchanged")

// Change edits a record while no other server does. The caller keeps this server's other goroutines out.
// A damaged record is reported to onDamage, and the edit then starts from an empty one.
func Change[T any](
	ctx context.Context, shared storage.SharedRecords, name string, onDamage func(error), edit func(*T) error,
) error {
	return shared.Exclusive(ctx, name, func(records storage.Records) error {
		value := new(T)
		err := Get(ctx, records, name, value)
		if storage.IsLoss(err) {
			onDamage(err)
			value = new(T)
		} else if err != nil {
			return err
		}
		err = edit(value)
		if errors.Is(err, ErrUnchanged) {
			return nil
		}
		if err != nil {
			return err
		}
		return Put(ctx, records, name, value)
	})
}

// Damaged returns the names of the damaged records that have a prefix.
func Damaged(ctx context.Context, records storage.Records, prefix string) ([]string, error) {
	var names []string
	err := records.Each(ctx, prefix, func(name string, data []byte) error {
		if storage.IsLoss(Decode(name, data, &struct{}{})) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// CheckLease fails if the records came with a lease that has passed to another server. Every read checks that.
func CheckLease(ctx context.Context, records storage.Records) error {
	_, err := records.Get(ctx, "lease")
	return err
}
