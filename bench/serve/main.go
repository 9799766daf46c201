//go:build linux

// Serve benchmarks brisk serve, each part beside its peer. All load goes to loopback.
// See docs/operations/performance.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

type bench struct {
	brisk, valkey, nginx, wrk, postgres   string
	folder                                string
	products, shoppers, rounds, gigabytes int
	soakFor                               time.Duration
	// stops end the processes that the current part has started.
	stops []func()
}

func main() {
	var b bench
	flag.StringVar(&b.brisk, "brisk", "bin/brisk", "the binary to measure")
	flag.StringVar(&b.valkey, "valkey", "valkey-server", "Valkey's or Redis's server")
	flag.StringVar(&b.nginx, "nginx", "nginx", "nginx")
	flag.StringVar(&b.wrk, "wrk", "wrk", "wrk")
	flag.StringVar(&b.postgres, "postgres", "",
		"the `FOLDER` of PostgreSQL's initdb and postgres, unless they are on the path")
	flag.IntVar(&b.shoppers, "shoppers", 500_000, "shoppers in the drop")
	flag.IntVar(&b.products, "products", 5_000_000, "products in the catalog, all of which sell")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each measurement is made")
	flag.IntVar(&b.gigabytes, "memory", 16, "the `GB` of the machine's memory that the whole day may use")
	flag.StringVar(&b.folder, "keep", "", "work in this `FOLDER` and keep it, as for profiling")
	flag.DurationVar(&b.soakFor, "soak", 30*time.Minute, "the length of the soak")
	only := flag.String("only", "ingest,run,reads,disk,catalog,heap",
		"the parts to run; there are also drop, streams, audit, day, soak, sync, kafka, topic and valkey")
	bare := flag.String("bare", "", "serve the replies in this `FILE`, as the peer of reads")
	flag.Parse()
	if *bare != "" {
		log.Fatal(serveBare(*bare, flag.Arg(0)))
	}
	if err := b.run(strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

type part struct {
	name string
	run  func(*shop) error
}

func (b *bench) run(only []string) (err error) {
	if b.folder == "" {
		b.folder, err = os.MkdirTemp("", "brisk-bench-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(b.folder)) }()
	}
	// nginx's workers read files in it as another user.
	if err := os.Chmod(b.folder, 0o755); err != nil {
		return err
	}
	parts := []part{{name: "ingest", run: b.ingest}, {name: "run", run: b.runs}, {name: "reads", run: b.reads},
		{name: "disk", run: b.diskSize}, {name: "catalog", run: b.catalogSize}, {name: "heap", run: b.heaps},
		{name: "drop", run: b.drop}, {name: "streams", run: b.streams},
		{name: "audit", run: b.audit}, {name: "day", run: b.day}, {name: "soak", run: b.soak},
		{name: "kafka", run: b.kafka}, {name: "topic", run: b.topicDelays},
		{name: "valkey", run: b.entriesThroughValkey}, {name: "sync", run: b.syncs}}
	for _, name := range only {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q; see -help", name)
		}
	}
	var s *shop
	if slices.ContainsFunc(only, func(part string) bool {
		return !slices.Contains([]string{"drop", "streams", "valkey", "day", "sync"}, part)
	}) {
		s, err = b.newShop(b.products, 50_000)
	}
	for _, part := range parts {
		if err == nil && slices.Contains(only, part.name) {
			err = part.run(s)
			b.stopAll()
		}
	}
	return err
}

func (b *bench) stopAll() {
	for _, stop := range b.stops {
		stop()
	}
	b.stops = nil
}

func quantile[T float64 | time.Duration](values []T, share float64) T {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[min(int(share*float64(len(sorted))), len(sorted)-1)]
}

// alternate makes each measurement in turn, so that a busy spell slows all, and prints and returns their medians.
func (b *bench) alternate(unit string, names []string, measure func(index int) (float64, error)) ([]float64, error) {
	values := make([][]float64, len(names))
	medians := make([]float64, len(names))
	for range b.rounds {
		for i := range names {
			value, err := measure(i)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", names[i], err)
			}
			values[i] = append(values[i], value)
		}
	}
	for i, name := range names {
		medians[i] = quantile(values[i], 0.5)
		fmt.Printf("  %-38s %9.0f %s (%.0f to %.0f)\n", name, medians[i], unit, slices.Min(values[i]),
			slices.Max(values[i]))
	}
	return medians, nil
}
