package sqlite

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/ranking"
)

func TestTheLogNumbersConcurrentBatchesOnceAndForGood(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := Open(path)
	check(err)
	var synchronous int
	if check(db.writer.QueryRow("PRAGMA synchronous").Scan(&synchronous)); synchronous != 2 {
		t.Errorf("commits are not synced: the level is %d", synchronous)
	}

	const batches = 600
	var positions [batches]int64
	var appenders sync.WaitGroup
	for i := range positions {
		appenders.Go(func() { positions[i], _ = db.Append(t.Context(), ranking.Batch{Stored: 7, Data: fmt.Append(nil, i)}) })
	}
	appenders.Wait()
	for i, position := range positions {
		read, err := db.Read(t.Context(), position-1, 1)
		if check(err); len(read) != 1 || read[0].Position != position || string(read[0].Data) != fmt.Sprint(i) {
			t.Fatalf("batch %d at %d reads as %v", i, position, read)
		}
	}

	check(db.Trim(t.Context(), batches))
	check(db.Close())
	db, err = Open(path)
	check(err)
	state, err := db.State(t.Context())
	check(err)
	next, err := db.Append(t.Context(), ranking.Batch{Data: []byte{1}})
	if check(err); state != (ranking.LogState{Last: batches}) || next != batches+1 {
		t.Errorf("after a trim the log is %+v, and goes on at %d", state, next)
	}
	check(db.Close())
}
