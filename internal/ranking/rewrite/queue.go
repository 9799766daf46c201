package rewrite

import (
	"context"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	queueRecord = "rewrites"
	// maxJobs bounds the jobs that wait, and the finished ones that are kept for their callers.
	maxJobs = 32
)

// Job is one change that has been asked for.
type Job struct {
	ID string `json:"id"`
	// Change is nil once every shard has applied it, so that what it knows of a buyer is not kept.
	Change    *Change `json:"rewrite,omitempty"`
	IsErasure bool    `json:"erasure,omitempty"`
	Counts
	// RunID names the run that was made afterwards.
	RunID string `json:"run,omitempty"`
	// Failure is why the last attempt has stopped. It is cleared for the next one.
	Failure *refusal.Error `json:"failure,omitempty"`
}

// Counts say what a job has changed.
type Counts struct {
	// Records counts the events and descriptions that were changed or dropped, once for each shard that had them.
	Records int64 `json:"records"`
	// Files counts those of the archive that were replaced.
	Files int64 `json:"files"`
	// Found has, in order, the places in an erasure's request of the buyers that some event has named.
	Found []int `json:"found,omitempty"`
}

// Add adds the counts of another file or shard.
func (c *Counts) Add(other Counts) {
	c.Records += other.Records
	c.Files += other.Files
	found := slices.Concat(c.Found, other.Found)
	slices.Sort(found)
	c.Found = slices.Compact(found)
}

// Jobs is the record of the queue. Its jobs run one at a time, in order.
type Jobs struct {
	Pending []Job `json:"pending"`
	Done    []Job `json:"done"`
	// LastErasure is the id of the newest job that has erased something from the shared files.
	LastErasure string `json:"last_erasure,omitempty"`
}

// ReadJobs returns the stored queue.
func ReadJobs(ctx context.Context, records storage.Records) (*Jobs, error) {
	var jobs Jobs
	err := record.Get(ctx, records, queueRecord, &jobs)
	return &jobs, err
}

// Find returns the job with an id, or nil.
func Find(jobs []Job, id string) *Job {
	at := slices.IndexFunc(jobs, func(job Job) bool { return job.ID == id })
	if at < 0 {
		return nil
	}
	return &jobs[at]
}

// FinishFirst moves the first pending job to those that are done.
func (j *Jobs) FinishFirst() {
	j.Done = append(j.Done, j.Pending[0])
	j.Done = j.Done[max(len(j.Done)-maxJobs, 0):]
	j.Pending = j.Pending[1:]
}

// Queue changes the stored queue, which all servers of a cluster share.
type Queue struct {
	// Submitted is sent whenever this server has added a job.
	Submitted wait.Signal

	env     *env.Env
	records storage.SharedRecords
	// mutex keeps this server's other goroutines out during a change.
	mutex sync.Mutex
}

// NewQueue reads nothing.
func NewQueue(e *env.Env, records storage.SharedRecords) *Queue {
	return &Queue{Submitted: wait.NewSignal(), env: e, records: records}
}

// Read returns the stored queue.
func (q *Queue) Read(ctx context.Context) (*Jobs, error) { return ReadJobs(ctx, q.records) }

// Update changes the queue in one step. The worker passes the records that came with its lease.
func (q *Queue) Update(ctx context.Context, records storage.SharedRecords, edit func(*Jobs) error) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	onDamage := func(err error) {
		q.env.ReportDamage("repeat any brisk erase, purge-names or imports undo that had not ended", err)
	}
	return record.Change(ctx, records, queueRecord, onDamage, edit)
}

// Submit returns once a job is durable. The job will cover all that has been accepted by now.
func (q *Queue) Submit(ctx context.Context, change Change) (id string, _ error) {
	job := Job{ID: files.RandomName(16), Change: &change, IsErasure: change.IsErasure()}
	err := q.Update(ctx, q.records, func(jobs *Jobs) error {
		if len(jobs.Pending) >= maxJobs {
			return refusal.New(refusal.Overloaded,
				"the limit of %d requests to erase or undo are waiting; ask again when they have ended", maxJobs)
		}
		jobs.Pending = append(jobs.Pending, job)
		// The caller may have mended what held up the first job, so that one is tried again at once.
		jobs.Pending[0].Failure = nil
		return nil
	})
	q.Submitted.Send()
	return job.ID, err
}

// PendingEdits returns a function that makes, in a batch, the changes that a stopped server has yet to make.
func PendingEdits(ctx context.Context, records storage.Records) (func(*storage.Batch) error, error) {
	jobs, err := ReadJobs(ctx, records)
	if err != nil && !storage.IsLoss(err) {
		return nil, err
	}
	var editors []*Editor
	for _, job := range jobs.Pending {
		if job.Change != nil {
			editors = append(editors, NewEditor(job.Change, count.Placement{}))
		}
	}
	return func(batch *storage.Batch) error {
		for _, editor := range editors {
			if _, err := editor.Edit(batch); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
