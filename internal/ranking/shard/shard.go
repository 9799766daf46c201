// Package shard counts one partition of the events. It follows the partition's log, keeps the lines within the horizon,
// checkpoints them, and gives the coordinator partial scores. A single server has one shard, and a cluster has many.
//
// # Counting
//
// New events go into a mutable tail. Sealing the tail makes an immutable layer, and a checkpoint stores and merges the
// layers. The invariant is that the layers and the tail hold exactly the events of the log up to one position, less
// those that the horizon has passed. Counting an event twice changes nothing, so after a crash it is enough to go on
// from the checkpoint's position.
//
// # Incremental counting
//
// A shard keeps its last partial scores, and the layers that it has sealed since. The next count nets only the orders
// that those touch, as count.Stack.Recount describes. The invariant is that the last count's layers and the fresh ones
// together are the current ones. Whatever would break that, such as loading a checkpoint, drops the fresh layers, and
// the next count then nets everything.
//
// A new bucket changes every total. So shortly before it begins, a precount nets every line for it in the background.
//
// Each state of the scores has a mark. A request names the mark that the coordinator has, and if that is the state
// before, the shard hands over only the changes.
//
// # Fencing
//
// In a cluster a shard's records come with a lease, and every read or write of them fails once the lease has passed to
// another server. The invariant is that a deposed owner changes nothing and answers nothing. It cannot store a record,
// and it reads one before it deletes a file, reports a loss, or replies to the coordinator.
package shard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Shard is how the coordinator and the audits reach a partition. It is a *Local or a *Remote.
// Results that take a scope may lie in mapped files, and are valid until the scope is released.
type Shard interface {
	// Ping fails soon if no server counts the shard.
	Ping(ctx context.Context) error
	// CatchUp waits until all that the log has now is counted, or until the deadline has passed.
	CatchUp(ctx context.Context, deadline time.Duration) (*Progress, error)
	// Count scores all that has been counted. Unless the scores have IsCopy set, the next call reuses their memory.
	Count(ctx context.Context, request *CountRequest, scope *refcount.Scope) (*Scores, error)
	// Recount scores the stored events up to the request's position, and trusts nothing that was counted before.
	Recount(ctx context.Context, request *CountRequest, scope *refcount.Scope) (*Scores, error)
	// KnownOrders returns those of some orders that the stored events have a sale of.
	KnownOrders(ctx context.Context, request *OrdersRequest) ([]uint64, error)
	// LineKeys returns the product ids that are only the names of lines, and may stand for a product of the catalog.
	LineKeys(ctx context.Context, asOf AsOf) ([]string, error)
	// Explain nets the lines of some products again.
	Explain(ctx context.Context, request *ExplainRequest) (*Evidence, error)
	// Archive returns once all that has been accepted is in the archive.
	Archive(ctx context.Context, request ArchiveRequest) (archive.Summary, error)
	// Rebuild replaces what is counted with a new count of the stored events. With allowsLoss it does so even if some
	// cannot be read.
	Rebuild(ctx context.Context, allowsLoss bool) error
	// Rewrite applies a job of the rewrite queue. It may be repeated.
	Rewrite(ctx context.Context, jobID string) (rewrite.Counts, error)
	// ResetClock takes the time of the newest event from what is stored now.
	ResetClock(ctx context.Context) error
}

// Progress is how far a shard has counted.
type Progress struct {
	Position int64 `json:"position"`
	// IsBehind is set if the log has, or may have, more.
	IsBehind bool `json:"behind"`
	// Newest is the time of the newest event.
	Newest order.Time `json:"newest"`
	// Regions have sales. If there are more than can be ranked, the largest come first.
	Regions []string `json:"regions"`
}

// CountRequest has all that scores depend on, so that a cluster's servers can take on a new config one by one.
type CountRequest struct {
	// Boards are the rules of each.
	Boards  []map[string]string `json:"boards"`
	At      order.Time          `json:"at"`
	Regions []string            `json:"regions"`
	// Position is what the shard has said that it has reached, perhaps through another server.
	Position int64    `json:"position"`
	Families Families `json:"families"`
	// ScoresMark and DescriptionsMark stand for what the coordinator has already.
	ScoresMark       string     `json:"scores_mark"`
	DescriptionsMark string     `json:"descriptions_mark"`
	NamesPurgedAt    order.Time `json:"names_purged_at"`
	// Report, if not nil, has a recount count other views of its one board, and return the descriptions too.
	Report *ReportViews `json:"report,omitempty"`
}

// ReportViews are those of a report on a period.
type ReportViews struct {
	Views []count.View `json:"views"`
	// Since is the time from which they need events.
	Since order.Time `json:"since"`
}

// ParseBoards returns the request's boards.
func (r *CountRequest) ParseBoards() (boards []*board.Board, _ error) {
	for _, rules := range r.Boards {
		parsed, err := board.FromRules(rules)
		if err != nil {
			return nil, err
		}
		boards = append(boards, parsed)
	}
	return boards, nil
}

// Scores are a shard's share of a run.
type Scores struct {
	Position int64 `json:"position"`
	// KeptFrom is the time from which the shard has all events.
	KeptFrom order.Time `json:"kept_from"`
	// Mark stands for the partial scores. It is the request's if they have not changed.
	Mark string `json:"mark"`
	// HasLineKeys is set where line keys bear on the scores.
	HasLineKeys bool `json:"has_line_keys"`
	// DescriptionsMark stands for what sales have said of their products. It is empty if they have said nothing.
	DescriptionsMark string `json:"descriptions_mark"`
	// Loss names the stored events that a recount could not read.
	Loss string `json:"loss"`

	// Partials has one for each board. A copy lacks them if it has Changes, or the request's mark.
	Partials []*count.PartialScores `json:"-"`
	// Changes, if not nil, say how they differ from those with the request's mark.
	Changes []*count.Changes `json:"-"`
	// Descriptions is an order.Batch. It is nil if the request had their mark.
	Descriptions []byte `json:"-"`
	// DescriptionsMapping lets a caller keep the descriptions for longer than the rest.
	DescriptionsMapping *refcount.Count `json:"-"`
	// IsCopy is set for scores that came from another server. Only those stay valid after the shard's next count.
	IsCopy bool `json:"-"`
}

// AsOf names the run that a question is about. The zero value asks about whatever is counted.
type AsOf struct {
	// Position must have been counted.
	Position int64      `json:"position"`
	At       order.Time `json:"at"`
}

// ExplainRequest asks for the lines of some products in one view of a board.
type ExplainRequest struct {
	AsOf
	Board    map[string]string `json:"board"`
	View     count.View        `json:"view"`
	Products []string          `json:"products"`
}

// Evidence is a shard's share of an explanation.
type Evidence struct {
	count.Evidence
	// Position is how far the lines were counted.
	Position int64
}

// ArchiveRequest says what the archive is wanted for.
type ArchiveRequest struct {
	// IsForJob leaves the hourly table for later, and then keeps the files as they are for a batch job.
	IsForJob bool `json:"for_job"`
	// Since is the time from which the job needs events.
	Since order.Time `json:"since"`
}

// JobOf returns the job that counts all that is accepted up to the end of the bucket of a time.
func JobOf(rules *board.Board, at order.Time, views []count.View) count.Job {
	bucket := order.Millis(rules.Bucket)
	return count.Job{Rules: rules, At: at - at%bucket + bucket - 1, Views: views}
}

func jobsOf(boards []*board.Board, at order.Time, regions []string) (jobs []count.Job) {
	for _, rules := range boards {
		jobs = append(jobs, JobOf(rules, at, run.Views(rules, regions)))
	}
	return jobs
}

// Each asks all shards at the same time, and returns each one's result and error.
func Each[Result any](shards []Shard, ask func(index int, shard Shard) (Result, error)) ([]Result, []error) {
	results := make([]Result, len(shards))
	errs := make([]error, len(shards))
	var asking supervise.Group
	for i, shard := range shards {
		asking.Go(func() { results[i], errs[i] = ask(i, shard) })
	}
	asking.Wait()
	return results, errs
}

// All is Each for work that may take hours, and is of no use unless every shard does it. It returns the first error.
func All[Result any](ctx context.Context, shards []Shard, ask func(int, Shard) (Result, error)) ([]Result, error) {
	// A shard that nobody counts must not be waited for as long as one that is at work.
	_, errs := Each(shards, func(_ int, shard Shard) (any, error) { return nil, shard.Ping(ctx) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	results, errs := Each(shards, ask)
	return results, cmp.Or(errs...)
}

// RecountAll has each shard count again up to its position. The scores are valid until the scope is released.
func RecountAll(
	ctx context.Context, shards []Shard, request CountRequest, positions []int64, scope *refcount.Scope,
) ([]*Scores, error) {
	for {
		// The shards are asked at the same time, and a scope is for one goroutine.
		mappings := make([]refcount.Scope, len(shards))
		scores, err := All(ctx, shards, func(i int, s Shard) (*Scores, error) {
			own := request
			own.Position = positions[i]
			return s.Recount(ctx, &own, &mappings[i])
		})
		for i := range mappings {
			scope.Adopt(&mappings[i])
		}
		if err != nil || !request.Families.Learn(scores) {
			return scores, err
		}
	}
}

// ByBoard sorts the scores of all shards by the boards that they were asked for.
func ByBoard(boards []*board.Board, all []*Scores) []run.Counted {
	counted := make([]run.Counted, len(boards))
	for i, rules := range boards {
		counted[i].Rules = rules
		for _, scores := range all {
			counted[i].Partials = append(counted[i].Partials, scores.Partials[i])
			if scores.Changes != nil {
				counted[i].Changes = append(counted[i].Changes, scores.Changes[i])
			}
		}
	}
	return counted
}

// AllLineKeys returns the line keys of all shards, sorted and without repeats.
func AllLineKeys(ctx context.Context, shards []Shard, asOf func(index int) AsOf) ([]string, error) {
	found, errs := Each(shards, func(i int, shard Shard) ([]string, error) { return shard.LineKeys(ctx, asOf(i)) })
	keys := slices.Concat(found...)
	slices.Sort(keys)
	return slices.Compact(keys), cmp.Or(errs...)
}
