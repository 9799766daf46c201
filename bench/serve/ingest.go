//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	batchLines  = 1000
	connections = 4
	briskLines  = 4_000_000
	valkeyLines = 400_000
	singleLines = 50_000
)

// inParallel does n pieces of work on some goroutines.
func inParallel(goroutines, n int, work func(index int) error) error {
	var next atomic.Int64
	var group sync.WaitGroup
	failures := make([]error, goroutines)
	for g := range goroutines {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && failures[g] == nil; i = int(next.Add(1)) - 1 {
				failures[g] = work(i)
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

func (b *bench) ingest(s *shop) error {
	fmt.Println("Ingest")
	hot := func() int {
		if s.random.IntN(10) > 0 {
			return 7
		}
		return s.popular()
	}
	names := []string{"Valkey", "Brisk", "Brisk, 90% on one product", "Brisk, one line a request"}
	rates, err := b.alternate("lines/s", names, func(index int) (float64, error) {
		defer b.stopAll()
		switch index {
		case 0:
			return b.ingestValkey(s)
		case 1:
			return b.ingestBrisk(s, s.popular, briskLines, batchLines, connections)
		case 2:
			return b.ingestBrisk(s, hot, briskLines, batchLines, connections)
		}
		return b.ingestBrisk(s, s.popular, singleLines, 1, 64)
	})
	if err == nil {
		fmt.Printf("  Brisk is %.1f× Valkey, and keeps %.0f%% of its rate with a hot product\n", rates[1]/rates[0],
			100*rates[2]/rates[1])
	}
	return err
}

// ingestBrisk times the lines until they are counted, and then checks that each was.
func (b *bench) ingestBrisk(s *shop, product func() int, lines, perRequest, senders int) (float64, error) {
	bodies := make([][]byte, lines/perRequest)
	for i := range bodies {
		bodies[i] = s.batch(perRequest, product)
	}
	server, err := b.serve("ingest", "every: 1m")
	if err != nil {
		return 0, err
	}
	b.stops = append(b.stops, func() { _ = os.RemoveAll(server.data) })
	start := time.Now()
	if err := errors.Join(inParallel(senders, len(bodies), func(i int) error {
		return server.send(bodies[i])
	}), server.reach("counted")); err != nil {
		return 0, err
	}
	rate := float64(lines) / time.Since(start).Seconds()
	m, err := server.metrics()
	if err == nil && m["brisk_lines_remembered"] != float64(lines) {
		err = fmt.Errorf("%.0f lines are remembered of %d", m["brisk_lines_remembered"], lines)
	}
	return rate, err
}

// ingestValkey is the usual design, without persistence: SET NX to drop repeats, and then a ZINCRBY for each ancestor.
func (b *bench) ingestValkey(s *shop) (float64, error) {
	address, err := freeAddress()
	if err != nil {
		return 0, err
	}
	host, port, _ := net.SplitHostPort(address)
	if _, err := b.start(address, b.valkey, "--bind", host, "--port", port, "--save", "", "--dir", b.folder); err != nil {
		return 0, err
	}
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress:       []string{address},
		DisableCache:      true,
		ForceSingleClient: true,
	})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	lines := make([]line, valkeyLines)
	for i := range lines {
		lines[i] = s.line(s.popular(), now)
	}
	start := time.Now()
	err = inParallel(connections, len(lines)/batchLines, func(i int) error {
		return s.sendToValkey(client, lines[i*batchLines:][:batchLines])
	})
	return float64(len(lines)) / time.Since(start).Seconds(), err
}

func (s *shop) sendToValkey(client valkey.Client, lines []line) error {
	var marks, counts valkey.Commands
	for _, l := range lines {
		marks = append(marks, client.B().Set().Key(fmt.Sprint("seen:", l.order, ":", l.product, ":",
			l.number)).Value("1").Nx().Ex(3*day).Build())
	}
	for i, result := range client.DoMulti(context.Background(), marks...) {
		if err := result.Error(); err != nil {
			return err // every line is new
		}
		id := s.productID(lines[i].product)
		for category := s.leaves[lines[i].product]; ; category = s.parents[category] {
			counts = append(counts,
				client.B().Zincrby().Key("sales:18:"+strconv.Itoa(int(category))).Increment(float64(lines[i].units)).Member(
					id).Build())
			if category == 0 {
				break
			}
		}
	}
	for _, result := range client.DoMulti(context.Background(), counts...) {
		if err := result.Error(); err != nil {
			return err
		}
	}
	return nil
}
