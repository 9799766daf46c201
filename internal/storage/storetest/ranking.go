package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

// Log checks an empty storage.Log.
func Log(t *testing.T, open Opener[storage.Log]) {
	const batches, stored = 200, order.Time(1_700_000_000_000)
	ctx := t.Context()
	log := open()
	read := func(after int64, maxBytes int) []storage.Batch {
		found, err := log.Read(ctx, after, maxBytes)
		testenv.Must(t, err)
		return found
	}
	testenv.Same(t, len(read(0, 1)), 0)
	var sent [batches]storage.Batch
	var errs [batches]error
	var appenders sync.WaitGroup
	for i := range sent {
		sent[i] = storage.Batch{Stored: stored, Newest: order.Time(i), Data: fmt.Appendf(nil, "\x00\xff%d", i)}
		if i == 7 {
			sent[i].Data = bytes.Repeat(sent[i].Data, 1<<20)
		}
		appenders.Go(func() { sent[i].Position, errs[i] = log.Append(ctx, sent[i]) })
	}
	appenders.Wait()
	testenv.Must(t, errors.Join(errs[:]...))
	log = open()
	var all []storage.Batch
	for some := read(0, 100); len(some) > 0; some = read(all[len(all)-1].Position, 100) {
		all = append(all, some...)
	}
	testenv.Same(t, len(all), batches)
	for _, batch := range sent {
		testenv.Same(t, all[batch.Position-1], batch)
	}

	testenv.Must(t, log.Trim(ctx, 150))
	testenv.Must(t, log.Trim(ctx, 20))
	testenv.Same(t, read(150, 1)[0], all[150])
	state, err := log.State(ctx)
	testenv.Same(t, err == nil && state.Last == batches && state.Bytes > 0 && state.OldestStored == stored, true)
	testenv.Must(t, log.Trim(ctx, batches))
	log = open()
	state, err = log.State(ctx)
	testenv.Must(t, err)
	testenv.Same(t, state, storage.LogState{Last: batches})
	next, err := log.Append(ctx, sent[0])
	testenv.Must(t, err)
	testenv.Same(t, next, batches+1)
}

// Records checks empty storage.Records.
func Records(t *testing.T, open Opener[storage.Records]) {
	ctx := t.Context()
	records := open()
	for _, pair := range [][2]string{
		{"a", "old"}, {"a", "\x00\xff"}, {"a_/1", "x"}, {"a_/é", "y"}, {"ab/1", "z"}, {"A_/2", "z"},
	} {
		testenv.Must(t, records.Put(ctx, pair[0], []byte(pair[1])))
	}
	records = open()
	for name, want := range map[string][]byte{"a": []byte("\x00\xff"), "b": nil} {
		data, err := records.Get(ctx, name)
		testenv.Must(t, err)
		testenv.Same(t, data, want)
	}
	found := map[string]string{}
	testenv.Must(t, records.Each(ctx, "a_/", func(name string, data []byte) error {
		found[name] = string(data)
		return nil
	}))
	testenv.Same(t, found, map[string]string{"a_/1": "x", "a_/é": "y"})
}

// Blobs checks empty storage.Blobs with the folders state and runs. Each call of open is another server.
func Blobs(t *testing.T, open Opener[storage.Blobs]) {
	writer := open()
	reader := open()
	large := bytes.Repeat([]byte("0123456789abcdef"), 1<<20+1<<18)
	broken := errors.New("broken")
	for name, content := range map[string][]byte{"state/large": large, "runs/small": {1}, "runs/broken": nil} {
		err := writer.Put(name, func(out io.Writer) error {
			if _, err := out.Write(content); content != nil {
				return err
			}
			return broken
		})
		testenv.Same(t, errors.Is(err, broken), content == nil)
	}
	sizes, err := reader.List()
	testenv.Must(t, err)
	testenv.Same(t, sizes, map[string]int64{"state/large": int64(len(large)), "runs/small": 1})
	var scope refcount.Scope
	defer scope.Release()
	file, err := reader.Open("state/large", &scope)
	testenv.Must(t, err)
	testenv.Must(t, writer.Delete([]string{"state/large", "runs/never"}))
	sizes, err = reader.List()
	testenv.Must(t, err)
	testenv.Same(t, len(sizes), 1)
	for _, name := range []string{"state/large", "runs/broken"} {
		_, err = reader.Open(name, &scope)
		testenv.Same(t, errors.Is(err, fs.ErrNotExist), true)
	}
	testenv.Same(t, bytes.Equal(file.Bytes, large), true)

	// A table's file lies in partitions, and may be put again.
	const table = "sales_hourly/shard=1/date=2026-01-31/" + storage.TablePrefix + "hourly.parquet"
	for _, content := range []string{"first", "second"} {
		testenv.Must(t, writer.Put(table, func(out io.Writer) error { _, err := io.WriteString(out, content); return err }))
		file, err = reader.Open(table, &scope)
		testenv.Must(t, err)
		testenv.Same(t, string(file.Bytes), content)
	}
	sizes, err = reader.List()
	testenv.Same(t, []any{sizes, err}, []any{map[string]int64{"runs/small": 1, table: 6}, nil})
}
