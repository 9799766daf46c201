package trending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/trending/sketch"
)

// refreshEvery is how long a list may lack what other servers have counted.
const refreshEvery = time.Second

// List is a window's most frequent keys.
type List struct {
	// From is the start of the window's oldest bucket, and At when the list was made.
	From, At        order.Time
	Total, MaxError uint64
	Entries         []sketch.Entry
}

// view is what this server has read of a stream.
type view struct {
	buckets map[order.Time]*merged
	list    *List
	// isStale is set once this server has stored more.
	isStale atomic.Bool
}

// merged is a bucket's sketch, and the sorted numbers of the pieces in it.
type merged struct {
	sketch *sketch.Sketch
	pieces []int64
}

// Top returns the list of the window that ends with the newest bucket.
// With isFresh it has all that this server has acknowledged. It must not be changed.
func (s *Stream) Top(ctx context.Context, isFresh bool) (*List, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	v := &s.view
	now := order.TimeOf(s.service.now())
	oldest, _ := s.buckets()
	// Those who have waited while a list was made share it.
	if (!isFresh || !v.isStale.Load()) && v.list != nil && v.list.From == oldest && now >= v.list.At &&
		now-v.list.At < millis(refreshEvery) {
		return v.list, nil
	}
	v.list = nil
	v.isStale.Store(false)
	for isComplete := false; !isComplete; {
		var err error
		isComplete, err = s.refresh(ctx, oldest)
		if err != nil {
			return nil, err
		}
	}
	var sketches []*sketch.Sketch
	for _, bucket := range v.buckets {
		sketches = append(sketches, bucket.sketch)
	}
	window := sketch.New(s.Shape, candidates)
	window.Merge(sketches...)
	v.list = &List{
		From:     oldest,
		At:       now,
		Total:    window.Total,
		MaxError: sketch.MaxError(s.Epsilon, window.Total),
		Entries:  window.Top(MaxTop),
	}
	return v.list, nil
}

// list returns the sorted numbers of each bucket's pieces.
func (s *Stream) list(ctx context.Context, oldest order.Time) (map[order.Time][]int64, error) {
	pieces, err := s.service.store.Pieces(ctx, s.series, oldest)
	buckets := map[order.Time][]int64{}
	for _, piece := range pieces {
		buckets[piece.Bucket] = append(buckets[piece.Bucket], piece.Number)
	}
	for _, numbers := range buckets {
		slices.Sort(numbers)
	}
	return buckets, err
}

func without(numbers, sorted []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(numbers), func(number int64) bool {
		_, found := slices.BinarySearch(sorted, number)
		return found
	})
}

// refresh reads the pieces that are new. isComplete is false where one was replaced meanwhile.
func (s *Stream) refresh(ctx context.Context, oldest order.Time) (isComplete bool, _ error) {
	v := &s.view
	listed, err := s.list(ctx, oldest)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return false, err
	}
	if v.buckets == nil {
		v.buckets = map[order.Time]*merged{}
	}
	maps.DeleteFunc(v.buckets, func(start order.Time, bucket *merged) bool {
		return len(without(bucket.pieces, listed[start])) > 0
	})
	for start, numbers := range listed {
		bucket := v.buckets[start]
		if bucket == nil {
			bucket = &merged{sketch: sketch.New(s.Shape, candidates)}
		}
		delete(v.buckets, start)
		if isComplete, err := s.addPieces(ctx, bucket.sketch, without(numbers, bucket.pieces)); !isComplete {
			return false, err
		}
		bucket.pieces = numbers
		v.buckets[start] = bucket
	}
	return true, nil
}

// addPieces passes over a damaged piece, which would otherwise stop the stream for a whole window.
func (s *Stream) addPieces(ctx context.Context, to *sketch.Sketch, numbers []int64) (isComplete bool, _ error) {
	for _, number := range numbers {
		data, err := s.service.store.ReadPiece(ctx, number)
		if data == nil || err != nil {
			return false, err
		}
		sections, err := stored.Open(data, pieceFormat)
		if errors.Is(err, stored.ErrDamaged) {
			s.service.logger.Error("stored data is damaged or missing", "error",
				fmt.Errorf("a piece of trending %s %w", s.series, err), "remedy", "its keys are left out")
			continue
		}
		encodedSketch, unpacked := decompressor.DecodeAll(sections.Next(), nil)
		keys, listed := decompressor.DecodeAll(sections.Next(), nil)
		if err = errors.Join(err, unpacked, listed, sketch.EachKey(keys, to.Add)); err == nil && len(encodedSketch) > 0 {
			err = to.MergeEncoded(encodedSketch)
		}
		if err != nil {
			return false, fmt.Errorf("a piece of trending %s: %w", s.series, err)
		}
	}
	return true, nil
}
