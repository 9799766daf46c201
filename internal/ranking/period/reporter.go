// Package period ranks any days that the archive has, beside the days before them.
//
// A report is a recount, as an audit is, for two views that end where the periods do. So it follows the same rules as
// the lists, and a return that came after a period still counts against its sale.
package period

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
)

const (
	// keptFor is how long the last report serves further pages and categories.
	keptFor = 5 * time.Minute
	// slowCount is the time from which a report is not counted again for each new order.
	slowCount = 2 * time.Second
)

// Query says what to report on.
type Query struct {
	Period board.Period
	// Rules give the metric, the rates, the cap and what is left out. The others do not apply.
	Rules  board.Board
	Region string
}

// Reporter makes one report at a time, and keeps the last.
type Reporter struct {
	Env     *env.Env
	Shards  []shard.Shard
	Runs    *serving.Store
	Catalog *catalogs.Store
	Files   *files.Set
	// Turn guards last.
	Turn wait.Turn

	last *keptReport
}

type keptReport struct {
	*Report
	// query and state stand for what was asked, and for what was stored then.
	query, state string
	isSlow       bool
	references   *refcount.Count
	// release gives up the Reporter's own reference.
	release func()
}

// Today returns the day that the lists are for.
func (r *Reporter) Today(zone *time.Location) time.Time {
	var newest order.Time
	if record := r.Runs.History().Newest(); record != nil {
		newest = record.At
	}
	return board.DayOf(r.Env.RankingTime(newest), zone)
}

// Report returns one that is valid until the scope is released.
func (r *Reporter) Report(ctx context.Context, query Query, scope *refcount.Scope) (*Report, error) {
	if err := r.Turn.Take(ctx); err != nil {
		return nil, err
	}
	defer r.Turn.Release()
	positions, newest, err := r.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	// The newest run has the newest catalog, even while an older one is pinned.
	record := r.Runs.History().Newest()
	if record == nil {
		return nil, refusal.New(refusal.NoRun, "the server has made no run yet; ask again in a moment")
	}
	next := &keptReport{
		query: fmt.Sprint(query.Period, query.Rules.Rules(), query.Region),
		state: fmt.Sprint(record.ID, positions),
	}
	last := r.last
	if last != nil && last.query == next.query && (last.state == next.state || last.isSlow) && scope.TryRetain(last.references) {
		return last.Report, nil
	}

	var own refcount.Scope
	defer scope.Adopt(&own)
	began := r.Env.WallTime()
	source, err := r.Runs.OpenFile(record.ID, &own)
	if err != nil {
		return nil, err
	}
	r.Files.Pin(&own, source.Catalog.Files()...)
	counting := &counting{Reporter: r, source: source, positions: positions, scope: &own}
	next.Report, err = counting.report(ctx, requestFor(query, newest))
	if err != nil {
		return nil, err
	}
	next.CountedAt = began
	next.isSlow = r.Env.WallTime()-began > order.Millis(slowCount)
	next.references = own.Share()
	r.keep(next)
	return next.Report, nil
}

func (r *Reporter) catchUp(ctx context.Context) (positions []int64, newest order.Time, _ error) {
	reached, err := shard.All(ctx, r.Shards, func(_ int, s shard.Shard) (*shard.Progress, error) {
		return s.CatchUp(ctx, r.Env.Settings().LagDeadline)
	})
	if err != nil {
		return nil, 0, err
	}
	for _, progress := range reached {
		if progress.IsBehind {
			return nil, 0, refusal.New(refusal.Recovering, "some orders are still being counted; ask again in a moment")
		}
		positions = append(positions, progress.Position)
		newest = max(newest, progress.Newest)
	}
	return positions, newest, nil
}

// keep replaces the last report. The Turn must be held.
func (r *Reporter) keep(next *keptReport) {
	if r.last != nil {
		r.last.release()
	}
	r.last = next
	var kept refcount.Scope
	kept.Retain(next.references)
	expiry := time.AfterFunc(keptFor, func() {
		_ = r.Turn.Take(context.Background()) // it fails only with its context
		defer r.Turn.Release()
		if r.last == next {
			r.last = nil
			kept.Release()
		}
	})
	next.release = func() {
		expiry.Stop()
		kept.Release()
	}
}

func requestFor(query Query, newest order.Time) rank.Request {
	rules := board.Default()
	rules.Metric = query.Rules.Metric
	rules.Rates = query.Rules.Rates
	rules.BuyerCap = query.Rules.BuyerCap
	rules.PaidOnly = query.Rules.PaidOnly
	rules.LeaveOut = query.Rules.LeaveOut
	rules.Cover(query.Period)
	return rank.Request{
		Board: &rules, At: max(newest, query.Period.End()-1), Region: query.Region, Period: &query.Period,
		WithMovers:  query.Period.Before().Start() >= 0,
		KeepsHidden: true,
	}
}

// counting is the making of one report.
type counting struct {
	*Reporter
	// source has the catalog.
	source    *run.Run
	positions []int64
	scope     *refcount.Scope
}

func (c *counting) report(ctx context.Context, request rank.Request) (*Report, error) {
	scores, err := c.recount(ctx, &request)
	if request.WithMovers && refusal.CodeOf(err) == refusal.Unauditable {
		// The archive may still have the period itself.
		request.WithMovers = false
		scores, err = c.recount(ctx, &request)
	}
	if refusal.CodeOf(err) == refusal.Unauditable {
		return nil, refusal.New(refusal.PeriodExpired,
			"the archive no longer has all orders of that period; choose a later one, or raise ranking.archive.keep")
	}
	if err != nil {
		return nil, err
	}
	var partials []*count.PartialScores
	var descriptions [][]byte
	for _, some := range scores {
		if some.Loss != "" {
			return nil, refusal.New(refusal.ArchiveDamaged, "%s; restore the file from a backup, or run brisk rebuild --force", some.Loss)
		}
		partials = append(partials, some.Partials[0])
		if some.Descriptions != nil {
			descriptions = append(descriptions, some.Descriptions)
		}
	}
	edition, err := c.Catalog.WithDescriptions(ctx, c.source, descriptions)
	if err != nil {
		return nil, err
	}
	request.Catalog = edition.Catalog
	ranking, err := rank.Rank(request, partials...)
	if mixed, is := errors.AsType[*rank.MixedCurrenciesError](err); is {
		return nil, lacksRates(mixed.Currencies)
	}
	if err != nil {
		return nil, err
	}
	if len(ranking.Unrated) > 0 {
		return nil, lacksRates(ranking.Unrated)
	}
	return newReport(ranking, edition), nil
}

func lacksRates(currencies []string) error {
	return refusal.New(refusal.NoRates, "the sales are in several currencies, and there is no rate for %s; "+
		"rank by units, or set ranking.rates", strings.Join(currencies, ", "))
}

func (c *counting) recount(ctx context.Context, request *rank.Request) ([]*shard.Scores, error) {
	start := request.Period.Start()
	if request.WithMovers {
		start = request.Period.Before().Start()
	}
	wanted := shard.CountRequest{
		Boards:        []map[string]string{request.Board.Rules()},
		At:            request.At,
		Families:      shard.FamiliesOf(c.source.Catalog, c.source.Edition.Catalog),
		NamesPurgedAt: c.source.Catalog.NamesPurgedAt,
		// A cap counts from the start of the UTC day.
		Report: &shard.ReportViews{Views: request.Views(), Since: max(start-start%order.Millis(board.Day), 0)},
	}
	if request.Region != "" {
		wanted.Regions = []string{request.Region}
	}
	return shard.RecountAll(ctx, c.Shards, wanted, c.positions, c.scope)
}
