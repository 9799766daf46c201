package ranking

import (
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

const (
	rewritesRecord = "rewrites"
	// maxPendingRewrites bounds the jobs that wait, and the finished ones that are kept for their callers.
	maxPendingRewrites = 32
	pollRewritesEvery  = 100 * time.Millisecond
)

// rewriteQueue is the record of the jobs that rewrite history. They run one at a time, in order.
type rewriteQueue struct {
	Pending []rewriteJob `json:"pending"`
	Done    []rewriteJob `json:"done"`
	// LastErasure is the id of the newest job that has erased something from the shared files.
	LastErasure string `json:"last_erasure,omitempty"`
}

type rewriteJob struct {
	ID string `json:"id"`
	// Rewrite is nil once every shard has applied it, so that what it knows of a buyer is not kept.
	Rewrite   *rewrite `json:"rewrite,omitempty"`
	IsErasure bool     `json:"erasure,omitempty"`
	rewriteCounts
	RunID string `json:"run,omitempty"`
	// Failure is why the last attempt has stopped. It is cleared for the next one.
	Failure *refusal.Error `json:"failure,omitempty"`
}

type rewriteCounts struct {
	// Records counts the events and descriptions that were changed or dropped, once for each shard that had them.
	Records int64 `json:"records"`
	// Files counts those of the archive that were replaced.
	Files int64 `json:"files"`
	// Found has, in order, the places in an erasure's request of the buyers that some event has named.
	Found []int `json:"found,omitempty"`
}

func (c *rewriteCounts) addFound(places []int) {
	c.Found = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Found, places))))
}

// Rewritten is the result of a job that has rewritten history.
type Rewritten struct {
	rewriteCounts
	// Run was made afterwards.
	Run *run.Record
}

func findJob(jobs []rewriteJob, id string) *rewriteJob {
	at := slices.IndexFunc(jobs, func(job rewriteJob) bool { return job.ID == id })
	if at < 0 {
		return nil
	}
	return &jobs[at]
}

func readRewrites(ctx context.Context, records storage.Records) (*rewriteQueue, error) {
	var queue rewriteQueue
	err := getRecord(ctx, records, rewritesRecord, &queue)
	return &queue, err
}

// changeRewrites changes the queue in one step, on whichever server.
func (s *Service) changeRewrites(ctx context.Context, records storage.Records, change func(*rewriteQueue) error) error {
	s.rewrites.changing.Lock()
	defer s.rewrites.changing.Unlock()
	onDamage := func(err error) {
		s.damaged("repeat any brisk erase, purge-names or imports undo that had not ended", err)
	}
	return changeRecord(ctx, records, rewritesRecord, onDamage, change)
}

// submitRewrite returns once the job is durable. It will cover all that has been accepted by now.
func (s *Service) submitRewrite(ctx context.Context, wanted rewrite) (id string, _ error) {
	if s.off != nil {
		return "", s.off
	}
	job := rewriteJob{ID: randomName(16), Rewrite: &wanted, IsErasure: wanted.isErasure()}
	err := s.changeRewrites(ctx, s.files.Records, func(queue *rewriteQueue) error {
		if len(queue.Pending) >= maxPendingRewrites {
			const message = "the limit of %d requests to erase or undo are waiting; ask again when they have ended"
			return refusal.New(refusal.Overloaded, message, maxPendingRewrites)
		}
		queue.Pending = append(queue.Pending, job)
		// The caller may have mended what held up the first job, so that one is tried again at once.
		queue.Pending[0].Failure = nil
		return nil
	})
	s.rewrites.submitted.send()
	return job.ID, err
}

// awaitRewrite waits until a job is done, or is held up. The job goes on whatever becomes of its caller.
func (s *Service) awaitRewrite(ctx context.Context, id string) (*Rewritten, error) {
	const goesOn = "The request is stored, and is carried out by itself once that is mended"
	if s.member != nil {
		_, err := call[*run.Record](ctx, s.member.Calls, leaderAddress, 3*answerPatience, runRequest{IsProbe: true})
		if refusal.CodeOf(err) != "" {
			return nil, refusal.New(refusal.Recovering, "%v. %s", err, goesOn)
		}
	}
	for wait := pollRewritesEvery / 10; pause(ctx, wait, s.ctx.Done()); wait = min(2*wait, 5*pollRewritesEvery) {
		if s.ctx.Err() != nil {
			return nil, refusal.New(refusal.Recovering, "the server is stopping. The request is stored, and goes on by itself")
		}
		queue, err := readRewrites(ctx, s.files.Records)
		if err != nil {
			return nil, err
		}
		if job := findJob(queue.Done, id); job != nil {
			return s.resultOf(ctx, job)
		}
		if findJob(queue.Pending, id) == nil {
			return nil, refusal.New(refusal.Recovering, "the stored request is gone, as after a restore; send it again")
		}
		if failure := queue.Pending[0].Failure; failure != nil {
			return nil, refusal.New(failure.Code, "%s. %s", failure.Message, goesOn)
		}
	}
	return nil, ctx.Err()
}

func (s *Service) resultOf(ctx context.Context, job *rewriteJob) (*Rewritten, error) {
	if s.member != nil {
		if err := s.refreshRuns(ctx); err != nil {
			return nil, err
		}
		s.letOthersFollow()
	}
	history := s.History()
	record := history.Find(job.RunID)
	if record == nil {
		// A later run has already taken its place.
		record = history.Newest()
	}
	return &Rewritten{job.rewriteCounts, record}, nil
}
