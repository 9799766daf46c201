package action

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

const (
	keepFor    = 400 * 24 * time.Hour
	maxOthers  = 1_000_000
	maxRefused = 10_000
	// maxUnsaved may wait in memory. Further ones are only in the server's log.
	maxUnsaved = 10_000
	// writeTimeout is how long an action waits for a store that does not answer.
	writeTimeout = 2 * time.Second
	retryEvery   = time.Second
	trimEvery    = 10 * time.Minute
)

// Options are what a Log is made of.
type Options struct {
	Store Store
	// Server names this one in the record.
	Server string
	// Key is a secret that all servers of a cluster share.
	Key string
	Now func() time.Time
	// Clock, if not nil, keeps a jump of the time from ending the retention early.
	Clock  *clock.Clock
	Logger *slog.Logger
}

// Log records actions.
//
// An operator must be able to pause a sale or roll back just when things are broken. So an action that cannot be stored
// goes ahead. It is then in the server's log, and waits in memory until the store takes it.
type Log struct {
	options Options
	// writing is held during a write, so that an older state of an action cannot overwrite a newer one.
	writing chan struct{}

	mutex sync.Mutex
	// unsaved has the latest state of each action that the store lacks, by ID.
	unsaved map[string]*unsavedAction
	// queued counts the actions that have come into unsaved.
	queued int64
	// lastMinute has when each actor last had a row for each kind of steady work.
	lastMinute map[[2]string]time.Time
}

type unsavedAction struct {
	Action
	// place keeps the actions in their order.
	place int64
}

// NewLog returns a log. Its Run retries and trims.
func NewLog(options Options) *Log {
	return &Log{
		options:    options,
		writing:    make(chan struct{}, 1),
		unsaved:    map[string]*unsavedAction{},
		lastMinute: map[[2]string]time.Time{},
	}
}

// IsFirstInMinute reports whether an actor does something for the first time in this minute.
func (l *Log) IsFirstInMinute(actor, name string) bool {
	minute := l.options.Now().Truncate(time.Minute)
	key := [2]string{actor, name}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	isFirst := !l.lastMinute[key].Equal(minute)
	l.lastMinute[key] = minute
	return isFirst
}

// Actor returns a token's name. One without a name goes by its scope and a fingerprint, which is keyed so that not even
// a short token can be guessed from it.
func (l *Log) Actor(name string, scope config.Scope, token string) string {
	if name != "" {
		return name
	}
	hash := hmac.New(sha256.New, []byte("token fingerprint "+l.options.Key))
	hash.Write([]byte(token))
	return cmp.Or(scope.String(), "token") + "-" + hex.EncodeToString(hash.Sum(nil)[:4])
}

// List returns stored actions, newest first.
func (l *Log) List(ctx context.Context, filter Filter) ([]Action, error) {
	return l.options.Store.Actions(ctx, filter)
}

// Unsaved returns how many actions wait in memory.
func (l *Log) Unsaved() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.unsaved)
}

var errTooManyUnsaved = errors.New("too many actions wait for the store, so this one is only in the log")

func (l *Log) enqueue(action Action) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if earlier := l.unsaved[action.ID]; earlier != nil {
		l.unsaved[action.ID] = &unsavedAction{Action: action, place: earlier.place}
		return nil
	}
	if len(l.unsaved) >= maxUnsaved {
		return errTooManyUnsaved
	}
	l.queued++
	l.unsaved[action.ID] = &unsavedAction{Action: action, place: l.queued}
	return nil
}

// Flush stores the actions that wait. If the store is slow, it returns an error and lets the write go on.
func (l *Log) Flush() error {
	timeout := time.NewTimer(writeTimeout)
	defer timeout.Stop()
	select {
	case l.writing <- struct{}{}:
	case <-timeout.C:
		return context.DeadlineExceeded
	}
	written := make(chan error, 1)
	go func() {
		defer func() { <-l.writing }()
		written <- supervise.Catch(l.write)
	}()
	select {
	case err := <-written:
		return err
	case <-timeout.C:
		return context.DeadlineExceeded
	}
}

// write works in small transactions, so that a long backlog holds up nothing else.
func (l *Log) write() error {
	const batchSize = 200
	for batch := range slices.Chunk(l.waiting(), batchSize) {
		actions := make([]Action, len(batch))
		for i := range batch {
			actions[i] = batch[i].Action
		}
		if err := l.options.Store.PutActions(context.Background(), actions); err != nil {
			return err
		}
		l.markSaved(batch)
	}
	return nil
}

func (l *Log) waiting() []*unsavedAction {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.SortedFunc(maps.Values(l.unsaved), func(a, b *unsavedAction) int { return int(a.place - b.place) })
}

// markSaved keeps an action that has changed while it was written.
func (l *Log) markSaved(saved []*unsavedAction) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, action := range saved {
		if l.unsaved[action.ID] == action {
			delete(l.unsaved, action.ID)
		}
	}
}

// Trim deletes the actions that are too old or too many.
func (l *Log) Trim(ctx context.Context) error {
	from := l.options.Clock.Settled(l.options.Now(), keepFor).Add(-keepFor)
	keep := Retention{From: order.TimeOf(from), MaxRefused: maxRefused, MaxOthers: maxOthers}
	return l.options.Store.TrimActions(ctx, keep)
}

// Run retries and trims until the context ends.
func (l *Log) Run(ctx context.Context) {
	retries := time.NewTicker(retryEvery)
	defer retries.Stop()
	trims := time.NewTicker(trimEvery)
	defer trims.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-retries.C:
			_ = l.Flush() // each action has logged its own failure
		case <-trims.C:
			if err := l.Trim(ctx); err != nil {
				l.options.Logger.Warn("old admin actions cannot be deleted now", "error", err)
			}
		}
	}
}
