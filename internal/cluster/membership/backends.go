package membership

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/kafka"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/storage/valkey"
)

// BackEnds are the other servers that the settings name. Each is nil where they do not.
type BackEnds struct {
	Postgres *postgres.DB
	Valkey   *valkey.Client
	Kafka    *kafka.Client
	Storage  *blob.Storage
}

// OpenBackEnds sends no request.
func OpenBackEnds(ctx context.Context, c *config.Cluster, data string, logger *slog.Logger) (b BackEnds, err error) {
	if c.Postgres.URL != "" {
		b.Postgres, err = postgres.Open(c.Postgres, nil)
	}
	if err == nil && c.Valkey.URL != "" {
		b.Valkey, err = valkey.Open(c.Valkey, time.Now, logger)
	}
	if err == nil && len(c.Kafka.Brokers) > 0 {
		b.Kafka, err = kafka.Open(&c.Kafka)
	}
	if err == nil && c.Blob != "" {
		b.Storage, err = blob.OpenStorage(ctx, c.Blob, filepath.Join(data, datadir.CopiesFolder))
		if err != nil {
			err = fmt.Errorf("--blob: %w", err)
		}
	}
	return b, err
}

// CloseBackEnds closes the connections.
func (b *BackEnds) CloseBackEnds() error {
	if b.Valkey != nil {
		b.Valkey.Close()
	}
	if b.Kafka != nil {
		b.Kafka.Close()
	}
	if b.Postgres != nil {
		return b.Postgres.Close()
	}
	return nil
}
