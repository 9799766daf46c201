// Package trending finds the most frequent keys of streams such as search queries, over a rolling window.
// It keeps data only through a Store.
//
// A bucket is stored as pieces, which add up to its sketch. A server stores each request's keys as a piece before it
// answers, and from time to time replaces its own pieces with its sketch of them.
// So a crash loses nothing, and any server can merge what all have counted.
package trending

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

// MaxTop is the longest list, and candidates how many keys a sketch remembers for it.
const (
	MaxTop     = 100
	candidates = 10 * MaxTop
)

// ErrOverloaded is the refusal of keys while too many wait for the store.
var ErrOverloaded = errors.New("more than the limit of 128 MiB of keys wait to be stored")

// Piece names a part of a bucket.
type Piece struct {
	// Number is given by the store, and never twice.
	Number int64
	// Series is a stream, with all of its rules that its pieces must share.
	Series          string
	Bucket, Expires order.Time
}

// Store keeps pieces, which never change.
type Store interface {
	// AddPiece durably adds one and deletes those that it replaces, and returns its number.
	// If any of those is gone it does nothing, and returns 0.
	AddPiece(ctx context.Context, piece Piece, data []byte, replaces []int64) (int64, error)
	// Pieces lists a series's, from a bucket on.
	Pieces(ctx context.Context, series string, from order.Time) ([]Piece, error)
	// ReadPiece returns nil for one that is gone.
	ReadPiece(ctx context.Context, number int64) ([]byte, error)
	// DropPieces deletes those that have expired by a time.
	DropPieces(ctx context.Context, now order.Time) error
}

// Service is all the streams of a server.
type Service struct {
	// Clock, if it is set before Run, keeps a jump of the time from deleting buckets.
	Clock *clock.Clock

	store   Store
	now     func() time.Time
	logger  *slog.Logger
	streams atomic.Pointer[map[string]*Stream]
}

// Stream is one of them.
type Stream struct {
	config.Stream
	// Accepted counts the keys that this server has taken since its start.
	Accepted atomic.Int64

	service *Service
	series  string

	// queueing guards waiting, and writing own.
	queueing, writing, reading sync.Mutex
	waiting                    *group
	own                        ownBucket
	view                       view
}

// New returns a service with the given streams.
func New(store Store, streams map[string]config.Stream, now func() time.Time, logger *slog.Logger) *Service {
	s := &Service{store: store, now: now, logger: logger}
	s.streams.Store(new(map[string]*Stream))
	s.Reconfigure(streams)
	return s
}

// Reconfigure replaces the streams. One whose bucket or shape has changed begins empty.
func (s *Service) Reconfigure(rules map[string]config.Stream) {
	streams := map[string]*Stream{}
	for name, r := range rules {
		streams[name] = s.Streams()[name]
		if streams[name] == nil || streams[name].Stream != r {
			streams[name] = &Stream{
				Stream:  r,
				service: s,
				series:  fmt.Sprintf("%s %v %dx%d", name, r.Bucket, r.Shape.Rows, r.Shape.Width),
			}
		}
	}
	s.streams.Store(&streams)
}

// Streams returns them by name. It must not be changed.
func (s *Service) Streams() map[string]*Stream { return *s.streams.Load() }

// Find returns a stream, or an error that names those there are.
func (s *Service) Find(name string) (*Stream, error) {
	streams := s.Streams()
	if streams[name] == nil {
		return nil, fmt.Errorf("declare it under trending.streams in the config, which has [%s]",
			strings.Join(slices.Sorted(maps.Keys(streams)), ", "))
	}
	return streams[name], nil
}

func millis(span time.Duration) order.Time { return order.Time(span.Milliseconds()) }

// buckets returns the starts of the window's oldest and newest bucket.
func (s *Stream) buckets() (oldest, newest order.Time) {
	now := order.TimeOf(s.service.now())
	newest = now - now%millis(s.Bucket)
	return newest - millis(s.Window-s.Bucket), newest
}

func (s *Stream) pieceOf(bucket order.Time) Piece {
	return Piece{Series: s.series, Bucket: bucket, Expires: bucket + millis(s.Window)}
}

// Run calls Tidy once a minute, until the context ends.
func (s *Service) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := s.Tidy(ctx); err != nil && ctx.Err() == nil {
			s.logger.Error("task failed", "task", "trending", "error", err)
		}
		select {
		case <-time.NewTimer(time.Minute).C:
		case <-ctx.Done():
		}
	}
}

// Tidy deletes the buckets that have left their windows, and makes one piece of each that has ended.
func (s *Service) Tidy(ctx context.Context) error {
	err := s.store.DropPieces(ctx, order.TimeOf(s.Clock.Settled(s.now(), time.Hour)))
	for _, stream := range s.Streams() {
		err = errors.Join(err, stream.mergeEnded(ctx))
	}
	return err
}
