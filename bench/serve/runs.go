//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	oneBoard = "boards: {default: {window: 24h, decay: 0.9, buyer_cap: 5}}, regions: []"
	// The peak that Brisk is planned for, in ten requests a second.
	peakLines = 10_000
)

func (b *bench) ordersPath() string { return filepath.Join(b.folder, "orders.csv") }

// loaded starts Brisk with the catalog and two days of orders, which it imports the first time.
func (b *bench) loaded(s *shop, rules string) (*server, error) {
	_, missing := os.Stat(b.ordersPath())
	server, err := b.serve("loaded", "every: 0s, "+rules)
	if err == nil && missing != nil {
		if err = s.writeDays(b.ordersPath(), 2); err == nil {
			err = server.importFiles(append(s.catalogFlags(), b.ordersPath())...)
		}
	}
	if err != nil {
		return nil, err
	}
	return server, server.reach("counted")
}

// streamLines sends the peak's lines until stop, which returns how long each request waited since it was due.
func (s *shop) streamLines(
	server *server, product func() int, at func() time.Time,
) (stop func() ([]time.Duration, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	var waits []time.Duration
	done := make(chan error)
	go func() {
		var err error
		for due := time.Now(); ctx.Err() == nil && err == nil; {
			body := s.batchAt(peakLines/10, product, at())
			due = due.Add(time.Second / 10)
			time.Sleep(time.Until(due))
			err = server.send(body)
			waits = append(waits, time.Since(due))
		}
		done <- err
	}()
	return func() ([]time.Duration, error) {
		cancel()
		err := <-done
		return waits, err
	}
}

func (b *bench) runs(s *shop) error {
	fmt.Printf("A run over %d active products and %d categories, with two days of %d lines\n", s.products,
		s.categoryCount, 2*s.products)
	server, err := b.loaded(s, oneBoard)
	if err != nil {
		return err
	}
	peer, err := b.checkAgainstRank(s, server)
	if err != nil {
		return err
	}
	fmt.Printf("  %-38s %5.1f s\n", "brisk rank, the top 100 from CSV", peer.Seconds())
	for _, setup := range [][2]string{{"one board", oneBoard}, {"two boards, each with five regions", "regions: all"}} {
		stop := s.streamLines(server, s.popular, fixedTime)
		took, err := b.timeRuns(server, setup[1])
		waits, failure := stop()
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		usual := quantile(took[1:], 0.5)
		fmt.Printf("  %-38s %5.1f s (at most %.1f), %.2f× brisk rank; netting every line %.1f s\n",
			setup[0], usual.Seconds(), slices.Max(took[1:]).Seconds(), usual.Seconds()/peer.Seconds(), took[0].Seconds())
		fmt.Printf("  %-38s p50 %v, p99 %v, at most %v\n", "  meanwhile, 1,000 lines are stored in",
			quantile(waits, 0.5).Round(time.Millisecond), quantile(waits, 0.99).Round(time.Millisecond),
			slices.Max(waits).Round(time.Millisecond))
	}
	return nil
}

// timeRuns makes a run every ten seconds. New rules make the first net every line, as a new bucket does.
func (b *bench) timeRuns(server *server, rules string) (took []time.Duration, _ error) {
	before, err := server.metrics()
	if err = errors.Join(err, server.configure("every: 0s, "+rules)); err != nil {
		return nil, err
	}
	const made = `brisk_runs_total{state="published"}`
	next := time.Now()
	for deadline := next.Add(5 * time.Minute); len(took) == 0; time.Sleep(100 * time.Millisecond) {
		if m, err := server.metrics(); err != nil || time.Now().After(deadline) {
			return nil, errors.Join(errors.New("the new rules make no run"), err)
		} else if m[made] > before[made] {
			took = append(took, time.Duration(m["brisk_run_duration_seconds"]*float64(time.Second)))
		}
	}
	for range b.rounds {
		next = next.Add(10 * time.Second)
		time.Sleep(time.Until(next))
		one, err := server.runNow()
		if err != nil {
			return nil, err
		}
		took = append(took, one)
	}
	return took, nil
}

// checkAgainstRank times brisk rank on the same orders, and fails unless the server has the same top of all products.
func (b *bench) checkAgainstRank(s *shop, server *server) (time.Duration, error) {
	if _, err := server.runNow(); err != nil {
		return 0, err
	}
	start := time.Now()
	lists, err := output(append([]string{b.brisk, "rank", b.ordersPath(), "--config", server.config, "--format", "csv"},
		s.catalogFlags()...)...)
	took := time.Since(start)
	page, failure := server.call(http.MethodGet, "/v1/rankings/all?limit=100", "", nil)
	if err = errors.Join(err, failure); err != nil {
		return 0, err
	}
	if !bytes.Contains(page, fmt.Appendf(nil, `"total":%d,`, s.products)) {
		return 0, errors.New("not every product is ranked")
	}
	for row := range bytes.Lines(lists[bytes.Index(lists, []byte("\nall,1,"))+1:]) {
		cells := bytes.Split(bytes.TrimSpace(row), []byte(","))
		item := fmt.Appendf(nil, `{"rank":%s,"product_id":"%s","name":"%s","units":%s,"score":%s,`, cells[1], cells[2],
			cells[3], cells[4], cells[5])
		if !bytes.Contains(page, item) {
			return 0, fmt.Errorf("the server's list lacks %s", item)
		}
	}
	return took, nil
}
