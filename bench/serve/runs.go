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
	"strings"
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
	return streamTo(server.send, func() []byte { return s.batchAt(peakLines/10, product, at()) })
}

// streamTo is streamLines for any events. It sends ten batches a second.
func streamTo(send func([]byte) error, batch func() []byte) (stop func() ([]time.Duration, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	var waits []time.Duration
	done := make(chan error)
	go func() {
		var err error
		for due := time.Now(); ctx.Err() == nil && err == nil; {
			body := batch()
			due = due.Add(time.Second / 10)
			time.Sleep(time.Until(due))
			err = send(body)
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

// runBench times the runs of one server, beside brisk rank.
type runBench struct {
	*bench
	shop   *shop
	server *server
	peer   time.Duration
	// at is the time of the lines that are sent.
	at time.Time
}

func (b *bench) runs(s *shop) (err error) {
	fmt.Printf("Runs over %d active products and %d categories, with two days of %d lines\n", s.products,
		s.categoryCount, 2*s.products)
	r := &runBench{bench: b, shop: s, at: now}
	r.server, err = b.loaded(s, oneBoard)
	if err != nil {
		return err
	}
	r.peer, err = b.checkAgainstRank(s, r.server)
	if err != nil {
		return err
	}
	fmt.Printf("  %-38s %6.2f s\n", "brisk rank, the top 100 from CSV", r.peer.Seconds())
	for _, step := range []func() error{
		r.productChanges,
		func() error { return r.secondsOf("a second's lines", r.lines) },
		func() error { return r.secondsOf("with order events, cancels and flags", r.shopEvents) },
		func() error { return r.delays("one board, every: 1s", "every: 1s, "+oneBoard) },
		func() error { return r.newHours("the first run of an hour", oneBoard, r.rounds) },
		func() error { return r.delays("default boards, five regions, every: 2s", "every: 2s, regions: all") },
		func() error { return r.newHours("  their first run of an hour", "regions: all", 1) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *runBench) lines() []byte { return r.shop.batchAt(peakLines/10, r.shop.popular, r.at) }

// shopEvents returns as many lines as lines does, in order events such as Shopify and WooCommerce send. With them come
// a cancel for every fiftieth order, and a flag on a buyer, each of an order from any time before.
func (r *runBench) shopEvents() (body []byte) {
	s := r.shop
	at := r.at.Format(time.RFC3339)
	for i := range peakLines / 10 / 3 {
		s.lines += 2 - s.lines%3
		var items []string
		var l line
		for range 3 {
			l = s.line(s.popular(), r.at)
			items = append(items, fmt.Sprintf(`{"line_id":"%d","product_id":"%s","units":%d}`, l.number,
				s.productID(l.product), l.units))
		}
		body = fmt.Appendf(body, `{"type":"order","order_id":"%d","version":1,"buyer_id":"U%d","region":"%s","ts":"%s",`+
			`"items":[%s]}`+"\n", l.order, l.buyer, regions[l.buyer%len(regions)], at, strings.Join(items, ","))
		if i%50 == 0 {
			body = fmt.Appendf(body, `{"type":"cancel","order_id":"%d","ts":"%s"}`+"\n", firstOrder+s.random.IntN(s.lines/3), at)
		}
	}
	return fmt.Appendf(body, `{"type":"flag","buyer_id":"U%d","ts":"%s"}`+"\n", s.buyerOf(s.random.IntN(s.lines/3)), at)
}

func (r *runBench) report(name string, took []time.Duration) {
	median := quantile(took, 0.5)
	fmt.Printf("  %-38s %6.3f s, %.3f× brisk rank; at most %.3f s of %d\n", name, median.Seconds(),
		median.Seconds()/r.peer.Seconds(), slices.Max(took).Seconds(), len(took))
}

// secondsOf asks for a run each second, while events come.
func (r *runBench) secondsOf(name string, batch func() []byte) error {
	stop := streamTo(r.server.send, batch)
	var took []time.Duration
	var err error
	for next := time.Now(); len(took) < 10*r.rounds && err == nil; {
		next = next.Add(time.Second)
		time.Sleep(time.Until(next))
		var one time.Duration
		one, err = r.server.runNow()
		took = append(took, one)
	}
	waits, failure := stop()
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	r.report(name, took)
	fmt.Printf("  %-38s p50 %v, p99 %v\n", "  meanwhile, 1,000 lines are stored in",
		quantile(waits, 0.5).Round(time.Millisecond), quantile(waits, 0.99).Round(time.Millisecond))
	return nil
}

// productChanges times a patch that moves one product to another category, together with its run.
func (r *runBench) productChanges() error {
	var took []time.Duration
	for i := range 3 * r.rounds {
		patch := fmt.Appendf(nil, "product_id,category_id\n%s,C%d\n", r.shop.productID(r.shop.popular()), r.shop.leaves[i])
		start := time.Now()
		_, err := r.server.call(http.MethodPatch, "/v1/catalog/products", "text/csv", patch)
		_, failure := r.server.runNow()
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		took = append(took, time.Since(start))
	}
	r.report("a change to one product, and its run", took)
	return nil
}

// newHours times the first run of a new hour under some rules, and reports the median of the given number of hours.
func (r *runBench) newHours(name, rules string, hours int) error {
	if err := r.server.reconfigure("every: 0s, " + rules); err != nil {
		return err
	}
	var took []time.Duration
	for range hours {
		r.at = r.at.Truncate(time.Hour).Add(time.Hour)
		one, err := r.server.crossHour(r.at, 30*time.Second, func(at time.Time) []byte {
			return r.shop.batchAt(peakLines/10, r.shop.popular, at)
		})
		if err != nil {
			return err
		}
		took = append(took, one)
	}
	r.report(name, took)
	return nil
}

// crossHour sends batches with the times of some seconds before an hour, as those pass, and asks for a run after each
// second. It returns how long the first run of the new hour takes.
func (s *server) crossHour(hour time.Time, lead time.Duration, batch func(at time.Time) []byte) (time.Duration, error) {
	crossing := time.Now().Add(lead)
	stop := streamTo(s.send, func() []byte { return batch(hour.Add(min(time.Since(crossing), -time.Second))) })
	var err error
	for err == nil && time.Now().Before(crossing) {
		time.Sleep(time.Second)
		_, err = s.runNow()
	}
	_, failure := stop()
	if err = errors.Join(err, failure, s.send(batch(hour))); err != nil {
		return 0, err
	}
	return s.runNow()
}

// delays times how long orders take to reach a public rank under some settings, while the peak's lines come.
func (r *runBench) delays(name, settings string) error {
	if err := r.server.reconfigure(settings); err != nil {
		return err
	}
	stop := streamTo(r.server.send, r.lines)
	text, err := r.server.rankDelays(r.server.send, time.Duration(r.rounds)*40*time.Second, r.at)
	_, failure := stop()
	fmt.Printf("  %-38s %s\n", name, text)
	return errors.Join(err, failure)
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
