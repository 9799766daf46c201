package ranking

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/brisk/brisk/internal/stored"
)

var recordFormat = stored.Format{Kind: "json", Version: 1}

// getRecord leaves the value as it is if there is no such record.
func getRecord(ctx context.Context, records Records, name string, value any) error {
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

func putRecord(ctx context.Context, records Records, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return records.Put(ctx, name, stored.Wrap(recordFormat, text))
}
