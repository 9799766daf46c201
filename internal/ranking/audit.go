package ranking

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Audit is how a run differs from a second count of its events.
type Audit struct {
	RunID   string     `json:"run_id"`
	Started order.Time `json:"started"`
	Ended   order.Time `json:"ended"`
	// Loss names stored events that could not be read, and that the second count so lacks.
	Loss string `json:"loss"`
	run.Comparison
}

// Drift returns the share of the compared entries that differ.
func (a *Audit) Drift() float64 { return float64(a.Differing) / float64(max(a.Compared, 1)) }

// source is a kept run, with what it takes to count it again.
type source struct {
	*Served
	request   countRequest
	boards    []*board.Board
	positions []int64
}

// openSource takes an empty id for the live run.
func (s *Service) openSource(id string) (*source, error) {
	served, err := s.Open(id)
	if err != nil {
		return nil, err
	}
	from := &source{Served: served, request: countRequest{At: served.At, Regions: served.Regions}, positions: served.Positions}
	if s.member == nil {
		from.positions = []int64{served.Position}
	} else if len(from.positions) == 0 {
		return nil, refusal.New(refusal.Unauditable, "in run %s a shard's earlier result stood in, so no count of the events can equal it; choose another run", served.ID)
	}
	for _, b := range served.Boards {
		from.request.Boards = append(from.request.Boards, b.CountingRules())
	}
	from.boards, err = from.request.boards()
	return from, err
}

// rank returns the run that some hand-overs for each board give, by the source's manifest and catalog.
func (from *source) rank(handovers [][]*count.PartialScores) (*run.Run, error) {
	var file bytes.Buffer
	if err := new(run.Workspace).Write(&file, from.Manifest, from.Edition.Catalog, from.counted(handovers)); err != nil {
		return nil, err
	}
	return run.Open(&stored.File{Bytes: file.Bytes()}, func(run.CatalogVersion) (*run.Edition, error) { return from.Edition, nil })
}

func (from *source) counted(handovers [][]*count.PartialScores) (boards []run.Counted) {
	for i, rules := range from.boards {
		boards = append(boards, run.Counted{Rules: rules, Partials: handovers[i]})
	}
	return boards
}

// Audit counts a kept run, or the live one for an empty id, again from the stored events.
func (s *Service) Audit(id string) (audit *Audit, err error) {
	err = s.runLongJob(func(ctx context.Context) (err error) {
		audit, err = s.audit(ctx, id)
		return err
	})
	return audit, err
}

func (s *Service) audit(ctx context.Context, id string) (*Audit, error) {
	from, err := s.openSource(id)
	if err != nil {
		return nil, err
	}
	// The run may be dropped before the shards have fetched its catalog for a second round.
	release := s.files.hold(from.Catalog.Files()...)
	defer release()
	audit := &Audit{RunID: from.ID, Started: s.wallTime()}
	var replies []*shardReply
	families := familySourceOf(from.Catalog, from.Edition.Catalog)
	countKnowingLineKeys(&families, func() []*shardReply {
		replies, err = s.askAll(ctx, func(shard int) *shardRequest {
			request := from.request
			request.Position, request.Families = from.positions[shard], families
			return &shardRequest{Recount: &request}
		})
		return replies
	})
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(replies)
	handovers := make([][]*count.PartialScores, len(from.boards))
	for _, reply := range replies {
		for i, handover := range reply.recounted {
			handovers[i] = append(handovers[i], handover)
		}
		audit.Loss = cmp.Or(audit.Loss, reply.Loss)
	}
	second, err := from.rank(handovers)
	if err != nil {
		return nil, err
	}
	audit.Compare(from.Run, second)
	if audit.Ended = s.wallTime(); audit.Loss != "" {
		s.damaged("restore the file from a backup", errors.New(audit.Loss))
	}
	log := s.logger.Info
	if audit.Differing > 0 {
		log = s.logger.Error
	}
	log("run audited", "run", audit.RunID, "compared", audit.Compared, "differences", audit.Differing, "seconds", float64(audit.Ended-audit.Started)/1000)
	return audit, s.keepAudit(ctx, *audit)
}

// keepAudit stores the result for the metrics, and so that a restart neither repeats a night's audit nor skips it.
func (s *Service) keepAudit(ctx context.Context, audit Audit) error {
	audit.Differences = nil
	s.tally.update(func(status *Status) {
		if s.member == nil || s.maker.term.Load() != nil {
			status.Audit = &audit
		}
	})
	return putRecord(ctx, s.files.Records, auditRecord, &audit)
}

func (s *Service) recountBoards(ctx context.Context, request *countRequest) (*shardReply, error) {
	boards, err := request.boards()
	if err != nil {
		return nil, err
	}
	since := config.HorizonOfAll(slices.Values(boards), request.At)
	if err := s.checkKept(since); err != nil {
		return nil, err
	}
	// The catalog is opened now, since its file may be swept during a long count.
	products, err := s.familyCatalogs.open(request.Families.Products, request.Families.Categories)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(products)
	done, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	r := s.newRecount(since, request.Regions...)
	defer r.close()
	if err := cmp.Or(r.countTo(ctx, request.Position), s.checkKept(since)); err != nil {
		return nil, err
	}
	stack := r.stack()
	if stack.Families, err = s.familiesOf(&stack, boards, request.Families, nil); err != nil {
		return nil, err
	}
	reply := &shardReply{recounted: stack.Count(jobsOf(boards, request.At, request.Regions)).Partials}
	reply.HasLineKeys = stack.Families != nil && stack.Families.HasLineKeys
	if r.loss != nil {
		reply.Loss = r.loss.Error()
	}
	return reply, nil
}

func (s *Service) checkKept(since order.Time) error {
	if index := s.archive.index.Load(); index.hasDroppedFrom(since) {
		return refusal.New(refusal.Unauditable, "the run needs events from %s on, and the archive has dropped some up to %s; choose a newer run, or raise ranking.archive.keep", since, index.Expired)
	}
	return nil
}

// auditNightly audits the live run at the set time, or as soon after it as it can.
func (s *Service) auditNightly(ctx context.Context) {
	defer s.tally.update(func(status *Status) { status.Audit = nil })
	var retryAt time.Time
	for wait := time.Duration(0); pause(ctx, wait, nil); {
		settings := s.settings.Load()
		wait = min(time.Minute, settings.CheckpointEvery)
		var last *Audit
		if err := getRecord(ctx, s.files.Records, auditRecord, &last); err != nil && !IsLoss(err) {
			continue
		}
		s.tally.update(func(status *Status) { status.Audit = last })
		if !s.isAuditDue(settings.AuditAt, last) || s.now().Before(retryAt) || len(s.longJob) > 0 {
			continue
		}
		err := s.runLongJob(func(context.Context) error {
			_, err := s.audit(ctx, "")
			return err
		})
		if ctx.Err() == nil && s.failed(AuditTask, err) {
			retryAt = s.now().Add(time.Hour)
		}
	}
}

func (s *Service) isAuditDue(at time.Duration, last *Audit) bool {
	runs := s.History().Runs
	if at < 0 || s.Live() == nil || len(runs) == 0 {
		return false
	}
	since := runs[len(runs)-1].Created
	if last != nil {
		since = last.Started
	}
	return dayOf(s.wallTime()-order.Millis(at)) > dayOf(since-order.Millis(at))
}
