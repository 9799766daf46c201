package clock

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/stored"
)

const (
	recordName = "clock"
	saveEvery  = 5 * time.Minute
)

var recordFormat = stored.Format{Kind: "json", Version: 1}

// Records is where a server keeps its clock's history.
type Records interface {
	// Get returns nil for a name that was never put.
	Get(ctx context.Context, name string) ([]byte, error)
	Put(ctx context.Context, name string, data []byte) error
}

// Load makes a new clock go on from the saved history. It must come before any other use.
// A history that is damaged is left out, which only puts deletions off by a day.
func (c *Clock) Load(ctx context.Context, records Records) error {
	data, err := records.Get(ctx, recordName)
	if err != nil || data == nil {
		return err
	}
	sections, err := stored.Open(data, recordFormat)
	if errors.Is(err, stored.ErrDamaged) {
		return nil
	}
	var past []period
	if err == nil {
		err = json.Unmarshal(sections.Next(), &past)
	}
	if err != nil {
		return fmt.Errorf("the record %q %w", recordName, err)
	}
	c.resume(past)
	return nil
}

// Save stores the history, for the next start.
func (c *Clock) Save(ctx context.Context, records Records) error {
	c.mutex.Lock()
	_, runningMs := c.read()
	periods := c.periodsUntil(runningMs)
	c.mutex.Unlock()
	text, err := json.Marshal(periods)
	if err != nil {
		return err
	}
	return records.Put(ctx, recordName, stored.Wrap(recordFormat, text))
}

// Watch logs jumps and saves the history, until the context ends.
func (c *Clock) Watch(ctx context.Context, records Records, logger *slog.Logger) {
	save := func() {
		if err := c.Save(context.WithoutCancel(ctx), records); err != nil {
			logger.Warn("the clock's history is not saved, so the next start deletes old data later", "error", err)
		}
	}
	save()
	defer save()
	looks := time.NewTicker(time.Second)
	saves := time.NewTicker(saveEvery)
	defer looks.Stop()
	defer saves.Stop()
	var before time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-saves.C:
			save()
		case <-looks.C:
			jump := c.Jump()
			if jump != 0 && jump != before {
				logger.Warn("the system's clock has jumped; Brisk follows it if it stays so for a minute", "by", jump.String())
			}
			before = jump
		}
	}
}
