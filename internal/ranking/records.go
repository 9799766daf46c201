package ranking

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

var recordFormat = stored.Format{Kind: "json", Version: 1}

// getRecord leaves the value as it is if there is no such record.
func getRecord(ctx context.Context, records storage.Records, name string, value any) error {
	data, err := records.Get(ctx, name)
	if err != nil || data == nil {
		return err
	}
	return decodeRecord(name, data, value)
}

func decodeRecord(name string, data []byte, value any) error {
	sections, err := stored.Open(data, recordFormat)
	if err == nil {
		err = json.Unmarshal(sections.Next(), value)
	}
	if err != nil {
		return fmt.Errorf("the record %q %w", name, err)
	}
	return nil
}

func putRecord(ctx context.Context, records storage.Records, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return records.Put(ctx, name, stored.Wrap(recordFormat, text))
}

// errUnchanged is what an edit returns to leave its record as it is.
var errUnchanged = errors.New("the record is unchanged")

// changeRecord edits a record while no other server does. The caller keeps this server's other goroutines out.
// A damaged record is reported to onDamage, and the edit then starts from an empty one.
func changeRecord[T any](ctx context.Context, records storage.Records, name string, onDamage func(error), edit func(*T) error) error {
	return exclusively(ctx, records, name, func(records storage.Records) error {
		value := new(T)
		err := getRecord(ctx, records, name, value)
		if IsLoss(err) {
			onDamage(err)
			value = new(T)
		} else if err != nil {
			return err
		}
		err = edit(value)
		if errors.Is(err, errUnchanged) {
			return nil
		}
		if err != nil {
			return err
		}
		return putRecord(ctx, records, name, value)
	})
}
