//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	soakSamples, soakReads = 30, 5000
	// Event time covers so many days, of which the horizon keeps three.
	soakDays = 9
	// A measure has levelled off if its peak in the last third is at most this share above that in the second.
	soakGrowth = 0.15
)

// soak runs everything at once, and fails unless the sale is sound.
// It reports whether memory, disk and goroutines level off.
func (b *bench) soak(s *shop) error {
	step := b.soakFor / soakSamples
	fmt.Printf("A soak of %v: %d lines and %d reads a second, a run every 10 s, %d days of event time, "+
		"and a sale to %d shoppers\n", b.soakFor, peakLines, soakReads, soakDays, b.shoppers)
	server, err := b.serveWith("soak", fmt.Sprintf("clock: events\n%sranking: {every: 10s, gate: {hold_for: 0s}, "+
		"checkpoint_every: %v, archive: {every: %[2]v, keep: %[2]v}, %s}\n", salesConfig, step, oneBoard))
	if err == nil {
		err = server.importFiles(s.catalogFlags()...)
	}
	if err == nil {
		_, err = server.runNow()
	}
	if err != nil {
		return err
	}
	paths := s.shopperPaths(20_000)
	began := time.Now()
	sold := make(chan error, 1)
	stop := s.streamLines(server, s.popular, func() time.Time {
		return now.Add(time.Duration(soakDays * float64(day) * (float64(time.Since(began))/float64(b.soakFor) - 1)))
	})
	go func() { sold <- b.sellSlowly(server, b.soakFor/3) }()
	var waits []time.Duration
	measures := make([][3]float64, soakSamples)
	fmt.Println("  minute  memory MB  disk MB  goroutines  read p99  last run")
	for i := 0; i < soakSamples && err == nil; i++ {
		var some []time.Duration
		some, err = readAtRate(server.address, paths, soakReads, step)
		if err != nil {
			break
		}
		m, _ := server.metrics()            // the next reads meet the same error
		disk, _ := folderBytes(server.data) // a file may go meanwhile
		waits = append(waits, some...)
		measures[i] = [3]float64{memoryOf(server.process.Process.Pid, "RssAnon") / 1e6, disk / 1e6, m["go_goroutines"]}
		fmt.Printf("  %6.1f %10.0f %8.0f %11.0f %9v %8.1fs\n", time.Since(began).Minutes(), measures[i][0], measures[i][1],
			measures[i][2], quantile(some, 0.99).Round(100*time.Microsecond), m["brisk_run_duration_seconds"])
	}
	stored, failure := stop()
	if err = cmp.Or(err, failure, <-sold); err != nil {
		return err
	}
	for i, name := range []string{"Memory", "Disk", "Goroutines"} {
		peak := func(third int) float64 {
			return slices.MaxFunc(measures[third*soakSamples/3:][:soakSamples/3], func(a, b [3]float64) int {
				return cmp.Compare(a[i], b[i])
			})[i]
		}
		fmt.Printf("  %s: at most %.0f in the second third, and %.0f in the last. Level: %t\n", name, peak(1), peak(2),
			peak(2) <= (1+soakGrowth)*peak(1))
	}
	m, err := server.metrics()
	fmt.Printf("  Reads: p50 %v, p99 %v, at most %v. Storing 1,000 lines: p99 %v. %.0f runs went live.\n",
		quantile(waits, 0.5), quantile(waits, 0.99), slices.Max(waits), quantile(stored, 0.99),
		m[`brisk_runs_total{state="published"}`])
	return err
}

// sellSlowly has the crowd enter evenly over most of a span, and ask for their places over the rest of it.
// The winners then pay.
func (b *bench) sellSlowly(s *server, span time.Duration) error {
	opens := time.Now().Add(span * 7 / 10)
	// The purchases would move the events' clock to today.
	if err := s.putDrop(dropUnits, opens, `, "feed_rankings": false, "claim": "20m", "hold": "20m"`); err != nil {
		return err
	}
	passes := make([]string, b.shoppers)
	err := spread(b.shoppers, span*6/10, func(i int) error {
		token, address, body, err := shopperOf(i)
		reply, failure := s.callAs(token, http.MethodPost, dropPath+"/passes", body, address)
		passes[i] = field(reply, "pass")
		if cmp.Or(err, failure) == nil {
			_, failure = s.callAs(passes[i], http.MethodPost, dropPath+"/entries", entryOf(i), "")
		}
		return cmp.Or(err, failure)
	})
	time.Sleep(time.Until(opens))
	if err == nil {
		err = spread(b.shoppers, span*3/10, func(i int) error {
			_, err := s.callAs(passes[i], http.MethodGet, dropPath+"/me", "", "")
			return err
		})
	}
	if err != nil {
		return err
	}
	_, err = s.payAndAudit(b.shoppers)
	return err
}

// spread makes so many calls evenly over a span, and stops at an error.
func spread(count int, span time.Duration, call func(int) error) error {
	began := time.Now()
	return inParallel(64, count, func(i int) error {
		time.Sleep(time.Until(began.Add(span / time.Duration(count) * time.Duration(i))))
		return call(i)
	})
}

func (s *server) callAs(token, method, path, body, address string) ([]byte, error) {
	request, err := http.NewRequest(method, "http://"+s.address+path, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	if address != "" {
		request.Header.Set("X-Forwarded-For", address)
	}
	reply, _, err := fetch(request)
	return reply, err
}
