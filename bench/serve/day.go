//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brisk/brisk/internal/tools/generate"
)

const (
	// A whole day has so many lines, and catalog products, for each product that sells.
	dayLinesEach, dayCatalogEach = 30, 20
	// The board keeps the lines of so many days.
	horizonDays      = 3
	dayDiskBytesEach = 9000
)

// fullDay is one server, and the day's lines that it has been sent.
type fullDay struct {
	*bench
	shop   *shop
	server *server
	// lead is how long before an hour the lines begin that lead up to it.
	lead time.Duration
	// ownPeak is the most memory that the server has had beside mapped files, since it was last read.
	ownPeak, pid atomic.Int64
}

func (b *bench) day(*shop) error {
	d := &fullDay{bench: b, shop: &shop{products: dayCatalogEach * b.products, random: rand.New(rand.NewPCG(1, 1))}}
	d.shop.popularity = rand.NewZipf(d.shop.random, 1.01, 10, uint64(b.products-1))
	fmt.Printf("%d days of %d lines, of %d products among %d, in %d GB\n", horizonDays, dayLinesEach*b.products,
		b.products, d.shop.products, b.gigabytes)
	var disk unix.Statfs_t
	if err := unix.Statfs(b.folder, &disk); err != nil ||
		disk.Bavail*uint64(disk.Bsize) < uint64(dayDiskBytesEach*b.products) {
		return errors.Join(err, fmt.Errorf("it needs %.0f GB of disk in %s", dayDiskBytesEach*float64(b.products)/1e9,
			b.folder))
	}
	undo, err := shrinkMachine(b.gigabytes * 1e9)
	if err != nil {
		return err
	}
	defer undo()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			d.ownPeak.Store(max(d.ownPeak.Load(), int64(memoryOf(int(d.pid.Load()), "RssAnon"))))
		}
	}()
	for _, step := range []func() (string, error){
		d.start, d.sendCatalog, d.sendLines, d.firstRun, d.follow, d.newHour, d.sizes, d.restart, d.reboot,
	} {
		began := time.Now()
		text, err := step()
		fmt.Printf("  %6.1f s %5.1f GB  %s\n", time.Since(began).Seconds(), float64(d.ownPeak.Swap(0))/1e9, text)
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *fullDay) start() (_ string, err error) {
	d.server, err = d.serve("day", "every: 0s, "+oneBoard)
	if err == nil {
		d.pid.Store(int64(d.server.process.Process.Pid))
	}
	return "start", err
}

func (d *fullDay) sendCatalog() (string, error) {
	made := generate.Shop{Seed: 1, Products: d.shop.products, Categories: 50_000, Depth: 5, End: now, Span: day}
	for _, part := range []struct {
		name  string
		write func(io.Writer) error
	}{{name: "categories", write: made.WriteCategories}, {name: "products", write: made.WriteCatalog}} {
		body, out := io.Pipe()
		go func() { out.CloseWithError(part.write(out)) }()
		request, _ := http.NewRequest(http.MethodPut, "http://"+d.server.address+"/v1/catalog/"+part.name, body) // the URL is sound
		request.Header.Set("Authorization", "Bearer "+token)
		if _, _, err := fetch(request); err != nil {
			return "", err
		}
	}
	return "the catalog is made up, sent and stored", nil
}

// selling returns one of the products that sell, by demand.
func (d *fullDay) selling() int {
	return dayCatalogEach * int(d.shop.popularity.Uint64()*2_147_483_647%uint64(d.products))
}

// sendLines has each selling product sell once a day, among lines by demand, over the horizon up to now.
func (d *fullDay) sendLines() (string, error) {
	const senders = 4
	// The window has 24 buckets, of which the last is half over. Every product must sell within it.
	const span = horizonDays * (day - 30*time.Minute)
	lines := horizonDays * dayLinesEach * d.products
	bodies := make(chan []byte, senders)
	errs := make([]error, senders)
	began := time.Now()
	var sending sync.WaitGroup
	for i := range senders {
		sending.Go(func() {
			for body := range bodies {
				if errs[i] == nil {
					errs[i] = d.server.sendPatiently(body)
				}
			}
		})
	}
	for first := 0; first < lines; first += batchLines {
		body := make([]byte, 0, 170*batchLines)
		at := now.Add(-time.Duration(float64(span) * float64(lines-first) / float64(lines)))
		for i := first; i < first+batchLines; i++ {
			product := i / dayLinesEach % d.products * dayCatalogEach
			if i%dayLinesEach > 0 {
				product = d.selling()
			}
			body = d.shop.appendJSON(body, d.shop.line(product, at))
		}
		bodies <- body
	}
	close(bodies)
	sending.Wait()
	err := cmp.Or(errors.Join(errs...), d.server.reach("counted"))
	return fmt.Sprintf("the lines are made up, sent and counted: %.0f a second",
		float64(lines)/time.Since(began).Seconds()), err
}

// sendPatiently waits while the server says that counting is too far behind.
func (s *server) sendPatiently(lines []byte) error {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		if err := s.send(lines); err == nil || !bytes.Contains([]byte(err.Error()), []byte(`"overloaded"`)) ||
			time.Now().After(deadline) {
			return err
		}
	}
}

func (d *fullDay) firstRun() (string, error) {
	began := time.Now()
	_, _, err := d.server.command("archive")
	settled := time.Since(began)
	took, failure := d.server.runNow()
	d.lead = max(2*took, time.Minute)
	page, unread := d.server.call(http.MethodGet, "/v1/rankings/all?limit=1", "", nil)
	if err = cmp.Or(err, failure, unread); err == nil &&
		!bytes.Contains(page, fmt.Appendf(nil, `"total":%d,`, d.products)) {
		err = fmt.Errorf("not every product is ranked: %s", page)
	}
	return fmt.Sprintf("the checkpoint, the archive and sales_hourly are finished in %.1f s; "+
		"a run that nets every line takes %.1f s", settled.Seconds(), took.Seconds()), err
}

// follow sends the peak's lines under a run each second, and times how long a product's first sale takes to give it a
// rank.
func (d *fullDay) follow() (string, error) {
	if err := d.server.configure("every: 1s, " + oneBoard); err != nil {
		return "", err
	}
	stop := d.shop.streamLines(d.server, d.selling, fixedTime)
	text, err := d.server.rankDelays(d.server.send, time.Minute, now)
	_, failure := stop()
	return fmt.Sprintf("at %d lines a second %s", peakLines, text), cmp.Or(err, failure)
}

// newHour leaves the server as much time to count ahead as a real hour's last minutes would.
func (d *fullDay) newHour() (string, error) {
	if err := d.server.configure("every: 0s, " + oneBoard); err != nil {
		return "", err
	}
	took, err := d.server.crossHour(now.Truncate(time.Hour).Add(time.Hour), d.lead, func(at time.Time) []byte {
		return d.shop.batchAt(peakLines/10, d.selling, at)
	})
	return fmt.Sprintf("the first run of an hour takes %.1f s", took.Seconds()), err
}

func (d *fullDay) sizes() (text string, err error) {
	text = "on disk, in GB:"
	for _, folder := range []string{"state", "catalog", "archive", "sales_hourly", "runs", ""} {
		size, failure := folderBytes(filepath.Join(d.server.data, folder))
		if !errors.Is(failure, os.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
		text += " " + cmp.Or(folder, "in all") + " " + strconv.FormatFloat(size/1e9, 'f', 1, 64)
	}
	return fmt.Sprintf("%s; with mapped files, memory has peaked at %.1f GB", text,
		memoryOf(int(d.pid.Load()), "VmHWM")/1e9), err
}

func (d *fullDay) restart() (string, error) {
	return d.killAndStart("after kill -9", func(string) error { return nil })
}

func (d *fullDay) reboot() (string, error) {
	return d.killAndStart("with an empty page cache, too,", uncache)
}

func (d *fullDay) killAndStart(when string, meanwhile func(data string) error) (string, error) {
	err := d.server.process.Process.Kill()
	d.stopAll()
	err = cmp.Or(err, meanwhile(d.server.data))
	began := time.Now()
	if err == nil {
		_, err = d.start()
	}
	if err == nil {
		_, err = d.server.call(http.MethodGet, "/v1/rankings/all", "", nil)
	}
	if err != nil {
		return "", err
	}
	served := time.Since(began)
	_, err = d.server.runNow()
	return fmt.Sprintf("%s the lists are served in %.1f s, and a new run is live in %.1f s", when, served.Seconds(),
		time.Since(began).Seconds()), err
}
