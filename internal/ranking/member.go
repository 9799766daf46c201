package ranking

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

const (
	followRunsEvery = 100 * time.Millisecond
	// sweepGrace lets other servers name a file that they have written, and finish fetching one that is no longer named.
	sweepGrace = 5 * time.Minute
	// copyRecord is this server's own copy of runsRecord.
	copyRecord = "copy-of-runs"
	// maxPieceBytes keeps a piece well within a Kafka message.
	maxPieceBytes = 512 << 10
)

// membership is a service's part in a cluster.
type membership struct {
	*Cluster
	own storage.Records
	// adopted is the record that the shelf shows. It needs runs.changing.
	adopted []byte
	// refreshes counts those that Follow has made.
	refreshes    atomic.Int64
	needsRefresh signal
	// identity is nil until IdentifyLog.
	identity atomic.Pointer[LogIdentity]
}

// StartMember returns a service of a cluster, which counts nothing itself. Of the options' stores it takes only
// the records, which are this server's own: from them it serves the last run that it has had, even if nothing else can be reached.
func StartMember(ctx context.Context, options Options, cluster *Cluster) (*Service, error) {
	own := options.Stores.Records
	options.Stores = Stores{Records: cluster.Records, Blobs: cluster.Blobs}
	s := newService(ctx, options)
	s.member, s.files.grace = &membership{Cluster: cluster, own: own, needsRefresh: make(signal, 1)}, sweepGrace
	if err := s.loadHiddenCopy(ctx); IsLoss(err) {
		s.logger.Warn("no run is served until the catalog can be read, since the copy of the hidden products is damaged")
		return s, nil
	} else if err != nil {
		return nil, err
	}
	data, err := own.Get(ctx, copyRecord)
	if err == nil {
		if failure := s.adoptRuns(data); failure != nil {
			s.logger.Warn("the copy of the last run cannot be served", "error", failure)
		}
	}
	return s, err
}

// StartOff returns a service that refuses everything, for a server that has nowhere to keep rankings.
func StartOff(ctx context.Context, options Options) *Service {
	s := newService(ctx, options)
	s.off = refusal.New(refusal.RankingOff, "ranking is off, since these servers share no object storage; give them all --blob")
	return s
}

// IsOff reports whether the service is one that StartOff has returned.
func (s *Service) IsOff() bool { return s.off != nil }

// Follow serves each run that the leader publishes, without the products that are hidden, until the context ends.
func (s *Service) Follow(ctx context.Context) {
	var hiding sync.WaitGroup
	defer hiding.Wait()
	hiding.Go(func() {
		supervise.Restart(ctx, s.logger, "hiding", func(ctx context.Context) { s.followHidden(ctx, followRunsEvery) })
	})
	supervise.Restart(ctx, s.logger, "following", s.followRuns)
}

func (s *Service) followRuns(ctx context.Context) {
	var listedAt time.Time
	for wait := time.Duration(0); pause(ctx, wait, s.member.needsRefresh); s.member.refreshes.Add(1) {
		if wait = followRunsEvery; s.failed(FollowTask, s.refreshRuns(ctx)) {
			pause(ctx, retryPause, nil)
		} else if s.now().Sub(listedAt).Abs() > time.Minute {
			// A list also drops this server's copies of what the leader has deleted.
			_, _ = s.files.Blobs.List() // the next is the retry
			listedAt = s.now()
		}
	}
}

func (s *Service) refreshRuns(ctx context.Context) error {
	// A new server must know what is hidden before it serves its first run.
	if s.hidden.products.Load() == nil {
		if err := s.refreshHidden(ctx); err != nil {
			return err
		}
	}
	s.runs.changing.Lock()
	defer s.runs.changing.Unlock()
	return s.reloadRuns(ctx, s.files.Records)
}

// letOthersFollow gives the other servers a moment, since whoever has asked for a change may read from any of them next.
func (s *Service) letOthersFollow() {
	if s.member != nil {
		s.pause(3*followRunsEvery, nil)
	}
}

// awaitRefresh is for a reader, whom a store that is away must not hold up for long.
func (s *Service) awaitRefresh() {
	const patience = 500 * time.Millisecond
	// The one under way may have begun too early.
	enough := s.member.refreshes.Load() + 2
	for waited := time.Duration(0); waited < patience && s.member.refreshes.Load() < enough; waited += patience / 50 {
		s.member.needsRefresh.send()
		s.pause(patience/50, nil)
	}
}

// reloadRuns needs runs.changing.
func (s *Service) reloadRuns(ctx context.Context, records storage.Records) error {
	data, err := records.Get(ctx, runsRecord)
	if err != nil || bytes.Equal(data, s.member.adopted) {
		return err
	}
	if err := s.adoptRuns(data); err != nil {
		return err
	}
	if len(s.maker.turn) == 0 {
		s.closeUnkept()
	}
	return s.member.own.Put(ctx, copyRecord, data)
}

// adoptRuns keeps the live run where the new one cannot be had.
func (s *Service) adoptRuns(data []byte) error {
	var history run.History
	if len(data) > 0 {
		if err := decodeRecord(runsRecord, data, &history); err != nil {
			return err
		}
	}
	next, err := s.nextLive(&history)
	if err != nil {
		return err
	}
	if next != nil {
		raise(&s.intake.newest, int64(next.At))
	}
	s.install(&history, next)
	s.member.adopted = data
	return nil
}

// exclusively runs work, which changes what a record stands for, while no other server does.
func exclusively(ctx context.Context, records storage.Records, name string, work func(storage.Records) error) error {
	if shared, is := records.(storage.SharedRecords); is {
		return shared.Exclusive(ctx, name, work)
	}
	return work(records)
}
