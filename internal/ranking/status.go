package ranking

import (
	"time"

	"github.com/brisk/brisk/internal/ranking/audit"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/shard"
)

// Status is the service's state, for metrics. Its counts start with the process.
type Status struct {
	env.Faults
	ShardStatus
	RunStatus
	// Accepted counts events, and Late those of them that were too old to be ranked.
	Accepted int64
	Late     int64

	Live       *run.Record
	Newest     *run.Record
	IsPinned   bool
	StaleAfter time.Duration

	// Audit is the last one against the archive, on the server that makes the nightly ones.
	Audit            *audit.Result
	MaxDrift         float64
	IsAuditedNightly bool

	CatalogProducts int
}

// RunStatus is about the runs that this server has made.
type RunStatus = coordinator.Status

// ShardStatus is about the shards that this server counts.
type ShardStatus struct {
	shard.Status
	Shards int
	// DiskBytes has the bytes in each folder that this server sweeps.
	DiskBytes map[string]int64
}

func (s *Service) shardStatus() ShardStatus {
	status := ShardStatus{DiskBytes: map[string]int64{}}
	s.files.AddSizes(status.DiskBytes)
	for _, local := range s.counted.Range {
		local.(*shard.Local).AddStatus(&status.Status, status.DiskBytes)
		status.Shards++
	}
	return status
}

// Status returns the service's state.
func (s *Service) Status() Status {
	settings := s.env.Settings()
	history := s.Runs.History()
	status := Status{
		Faults:           s.env.Faults(),
		ShardStatus:      s.shardStatus(),
		RunStatus:        s.coordinator.Status(),
		Live:             history.Find(history.Live),
		Newest:           history.Newest(),
		IsPinned:         history.Pinned,
		StaleAfter:       settings.StaleAfter,
		Audit:            s.Auditor.Last(),
		MaxDrift:         settings.MaxDrift,
		IsAuditedNightly: settings.AuditAt >= 0,
		CatalogProducts:  s.Catalog.Size().Products,
	}
	status.Accepted, status.Late = s.Ingest.Counts()
	return status
}
