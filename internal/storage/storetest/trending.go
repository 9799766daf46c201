package storetest

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/trending"
	"github.com/brisk/brisk/internal/trending/sketch"
)

// Trending checks an empty trending.Store, by three servers that write, read and tidy it at once while buckets end.
func Trending(t *testing.T, open Opener[trending.Store]) {
	const servers, requests = 3, 400
	rules := config.Stream{
		Window:  time.Hour,
		Bucket:  5 * time.Minute,
		Epsilon: 0.01,
		Shape:   sketch.Shape{Rows: 3, Width: 272},
	}
	var elapsed atomic.Int64
	start := func() (*trending.Service, *trending.Stream) {
		now := func() time.Time { return time.Unix(1_800_000_000, elapsed.Load()) }
		service := trending.New(open(), map[string]config.Stream{"q": rules}, now, slog.New(slog.DiscardHandler))
		return service, service.Streams()["q"]
	}
	var serving sync.WaitGroup
	for server := range servers {
		service, stream := start()
		serving.Go(func() {
			for i := 1; i <= requests; i++ {
				var keys trending.Keys
				keys.Add("all")
				keys.Add(fmt.Sprint("server ", server))
				err := stream.Add(t.Context(), &keys)
				if i > 300 && i%50 == 0 {
					elapsed.Add(int64(rules.Bucket))
				}
				if err == nil && i%25 == 0 {
					err = service.Tidy(t.Context())
				}
				if err == nil && i%40 == 0 {
					var list *trending.List
					list, err = stream.Top(t.Context(), true)
					if err == nil && !slices.Contains(list.Entries, sketch.Entry{
						Key:      fmt.Sprint("server ", server),
						Estimate: uint64(i),
					}) {
						err = fmt.Errorf("after %d requests the list is %v", i, list.Entries)
					}
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	serving.Wait()
	service, stream := start()
	list, err := stream.Top(t.Context(), true)
	testenv.Must(t, err)
	testenv.Same(t, fmt.Sprint(list.Total, list.Entries),
		"2400 [{all 1200} {server 0 400} {server 1 400} {server 2 400}]")

	store := open()
	pieces := func() int {
		testenv.Must(t, service.Tidy(t.Context()))
		found, err := store.Pieces(t.Context(), "q 5m0s 3x272", 0)
		testenv.Must(t, err)
		return len(found)
	}
	left := pieces()
	testenv.Same(t, left >= 1 && left <= 6, true)
	number, err := store.AddPiece(t.Context(), trending.Piece{Series: "q 5m0s 3x272"}, []byte{1}, []int64{1})
	testenv.Same(t, []any{number, err, pieces()}, []any{int64(0), nil, left})
	elapsed.Add(int64(rules.Window))
	testenv.Same(t, pieces(), 0)
}
