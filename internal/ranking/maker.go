package ranking

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

const maxWaitingRuns = 16

// runMaker is what one run leaves for the next. It belongs to whoever has the turn.
type runMaker struct {
	turn      chan struct{}
	waiting   atomic.Int32
	counted   *count.Result
	workspace run.Workspace
	// described names the catalog made of the descriptions with the given mark, on the given categories.
	described     string
	describedMark string
	describedOn   string
	describedHold holds
	listed        listedProducts
	categorised   categorisedProducts
	prepare       atomic.Pointer[func(*Served)]
	// lastStack is what the last run counted, for explanations.
	lastStack atomic.Pointer[positionedStack]
	// term is set while this server leads a cluster.
	term atomic.Pointer[term]
}

func (m *runMaker) hasDescribed(mark, categories string) bool {
	return m.described != "" && m.describedMark == mark && m.describedOn == categories
}

// gathered is what counting gives a run.
type gathered struct {
	at, keptFrom             order.Time
	position                 int64
	positions                []int64
	isPartial, areAllRegions bool
	regions                  []string
	// handovers has those of each board, in the order of their names.
	handovers [][]*count.PartialScores
	ignored   count.Stats
	// describedMark is empty where sales have described nothing. described is nil where the maker has them already.
	describedMark string
	described     []*stored.File
}

// BeforePublishing has prepare called with each run that is about to go live.
func (s *Service) BeforePublishing(prepare func(*Served)) { s.maker.prepare.Store(&prepare) }

// Run ranks all that has been accepted, and publishes the result if it passes
// the checks. force passes the shift check and lifts a pin. After an error the live run stays.
func (s *Service) Run(ctx context.Context, force bool) (*run.Record, error) {
	return s.runAnywhere(ctx, runRequest{Force: force})
}

func (s *Service) runAnywhere(ctx context.Context, request runRequest) (*run.Record, error) {
	if s.off != nil {
		return nil, s.off
	} else if s.member != nil {
		return s.askForRun(ctx, request)
	}
	return s.runHere(ctx, request)
}

func (s *Service) runHere(ctx context.Context, request runRequest) (*run.Record, error) {
	return s.inTurn(ctx, func() (*run.Record, error) { return s.makeRun(request) })
}

// inTurn makes a run while no other is being made here, and tells of it.
func (s *Service) inTurn(ctx context.Context, makeRun func() (*run.Record, error)) (record *run.Record, err error) {
	m := &s.maker
	defer m.waiting.Add(-1)
	if m.waiting.Add(1) > maxWaitingRuns {
		return nil, refusal.New(refusal.Overloaded, "more than the limit of %d runs are waiting; ask again shortly", maxWaitingRuns)
	}
	select {
	case m.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-m.turn }()

	// A run that has begun is finished, even if its caller goes away.
	started := s.now()
	s.inBackground(&s.runSince, func() {
		err = supervise.Catch(func() (err error) {
			record, err = makeRun()
			return err
		})
	})
	// In a cluster only the leader knows which files are about to be named.
	if s.member == nil || m.term.Load() != nil {
		s.sweep()
	}
	if s.failed(RunTask, err) || record.IsDraft() {
		return record, err
	}
	took := s.now().Sub(started)
	s.tally.update(func(status *Status) { status.Runs[record.State]++; status.LastRunTime = took })
	s.report(record, took)
	return record, nil
}

// report logs and announces a new run. One that goes live while a board is held is both published and held.
func (s *Service) report(record *run.Record, took time.Duration) {
	failed := run.Failed(record.Checks)
	if record.State == run.Held {
		s.logger.Warn("run held", "run", record.ID, "check", failed[0].Name, "detail", failed[0].Detail)
	} else {
		seconds := took.Round(time.Millisecond).Seconds()
		s.logger.Info("run published", "run", record.ID, "position", record.Position, "partial", record.Partial, "seconds", seconds)
		s.announce(string(run.Published), &record.Manifest, nil)
		for _, check := range failed {
			s.logger.Warn("board held", "run", record.ID, "board", check.Board, "check", check.Name, "detail", check.Detail)
		}
	}
	if len(failed) > 0 {
		s.announce(string(run.Held), &record.Manifest, failed)
	}
}

func (s *Service) makeRun(request runRequest) (*run.Record, error) {
	ctx, records, t := s.ctx, s.files.Records, s.maker.term.Load()
	if t != nil {
		ctx, records = t.ctx, t.records
		if err := cmp.Or(s.loadCatalog(ctx), s.reloadListings(ctx, records)); err != nil {
			return nil, err
		}
	}
	var held holds
	defer held.release()
	settings, target := s.settings.Load(), s.intake.last.Load()
	current, err := s.holdCatalog(&held)
	if err != nil {
		return nil, err
	}
	version := current.Version
	if version.Products, err = s.storeListed(ctx, current); err != nil {
		return nil, err
	}
	families, products, err := s.openFamilySource(version)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(products)
	var g *gathered
	if t != nil {
		g, err = s.gather(ctx, t, settings, version.Categories, families)
	} else {
		g, err = s.gatherHere(ctx, settings, target, version.Categories, families)
	}
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(g)
	s.tally.update(func(status *Status) { status.Ignored = g.ignored })
	manifest := s.stamped(settings, run.Manifest{
		At: g.at, Position: g.position, Positions: g.positions, Regions: g.regions, AllRegions: g.areAllRegions, Partial: g.isPartial, Catalog: version,
	})
	boards := g.addBoards(settings, &manifest)
	if manifest.Catalog.Described, err = s.storeDescribed(ctx, g, current.Version.Categories); err != nil {
		return nil, err
	}
	if manifest.Catalog.Products, err = s.storeCategorised(ctx, current, products, manifest.Catalog); err != nil {
		return nil, err
	}
	edition, err := s.catalogs.edition(manifest.Catalog)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(edition)
	defer s.closeUnkept()
	served, err := s.storeRun(ctx, manifest, &held, func(out io.Writer) (err error) {
		parallel.Background(func() { err = s.maker.workspace.Write(out, manifest, edition.Catalog, boards) })
		return err
	})
	if err != nil {
		return nil, err
	}
	var further []run.Check
	if request.IsDraft {
		further = []run.Check{{Name: run.DraftCheck, Detail: "it is the draft for a batch job, whose result is to go live in its place"}}
	}
	return s.admit(ctx, records, settings, served, request.Force, further)
}

// stamped returns a manifest as that of a run that is made now.
func (s *Service) stamped(settings *config.Ranking, manifest run.Manifest) run.Manifest {
	created := s.now().UTC()
	manifest.ID, manifest.Created = created.Format("20060102-150405-")+randomName(6), order.TimeOf(created)
	manifest.Compare = s.History().Comparison(manifest.At, settings.Compare)
	return manifest
}

// storeRun returns the run as it was read back, so that the checks see what its readers will.
func (s *Service) storeRun(ctx context.Context, manifest run.Manifest, held *holds, write func(io.Writer) error) (*Served, error) {
	if err := s.files.put(ctx, run.FileName(manifest.ID), held, write); err != nil {
		return nil, err
	}
	return s.serve(&run.Record{Manifest: manifest, State: run.Published})
}

// prepare makes a run ready for its first readers.
func (s *Service) prepare(served *Served) {
	served.warm(s.Live())
	if prepare := s.maker.prepare.Load(); prepare != nil {
		(*prepare)(served)
	}
}

// rankedRegions returns the regions to make lists for. Past the limit, those with sales must come by size.
func rankedRegions(settings *config.Ranking, withSales []string) (regions []string, areAll bool) {
	if settings.Regions != nil {
		return settings.Regions, false
	}
	return slices.Sorted(slices.Values(withSales[:min(len(withSales), config.MaxRankedRegions)])), len(withSales) <= config.MaxRankedRegions
}

// addBoards adds each board to the manifest.
func (g *gathered) addBoards(settings *config.Ranking, manifest *run.Manifest) (boards []run.Counted) {
	for i, name := range settings.BoardNames() {
		rules := settings.Boards[name]
		boards = append(boards, run.Counted{Rules: rules, Partials: g.handovers[i]})
		described := run.NewBoardManifest(name, rules)
		described.Unrated = count.Unrated(g.handovers[i]...)
		described.Incomplete = config.HorizonOf(rules.Reach(), g.at) < g.keptFrom
		manifest.Boards = append(manifest.Boards, described)
	}
	return boards
}

// storeDescribed returns the name of the catalog that sales have described, which it writes if that has changed.
func (s *Service) storeDescribed(ctx context.Context, g *gathered, categories string) (string, error) {
	m := &s.maker
	if g.describedMark != "" && g.described == nil {
		return m.described, nil
	}
	m.described = ""
	if m.describedHold.release(); g.describedMark == "" {
		return "", nil
	}
	tree, err := s.catalogs.tree(categories)
	if err != nil {
		return "", err
	}
	built, leftOut, err := describedCatalog(g.described, tree)
	if err != nil {
		return "", err
	}
	if leftOut != nil {
		s.logger.Warn("a category that a sale names is left out", "error", leftOut)
	}
	name := newFileName("catalog/described")
	if err := s.files.put(ctx, name, &m.describedHold, built.WriteProducts); err != nil {
		return "", err
	}
	m.described, m.describedMark, m.describedOn = name, g.describedMark, categories
	return name, nil
}
