//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func (b *bench) diskSize(s *shop) error {
	fmt.Println("Disk")
	server, err := b.loaded(s, oneBoard)
	if err != nil {
		return err
	}
	if _, _, err := server.command("archive"); err != nil {
		return err
	}
	m, err := server.metrics()
	b.stopAll()
	state, failure := folderBytes(filepath.Join(server.data, "state"))
	archive, _ := folderBytes(filepath.Join(server.data, "archive"))
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	lines := m["brisk_lines_remembered"]
	fmt.Printf("  %.1f bytes on disk for each of %.0f remembered lines, and %.1f in the archive\n", state/lines, lines,
		archive/lines)
	return nil
}

func folderBytes(path string) (size float64, err error) {
	err = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && !entry.IsDir() {
			size += float64(info.Size())
		}
		return err
	})
	return size, err
}

// catalogSize counts the mapped files as memory, with the heap, and takes off what the categories alone need.
func (b *bench) catalogSize(s *shop) error {
	fmt.Println("Catalog")
	bare, err := b.memoryAfterImport("--categories", s.categories)
	for _, kind := range [][2]string{
		{"a category", "released="}, {"a category and a release date", "released=released"},
	} {
		var loaded float64
		if err == nil {
			loaded, err = b.memoryAfterImport(append(s.catalogFlags(), "--catalog-map", "name=", "--catalog-map", kind[1])...)
		}
		if err == nil {
			fmt.Printf("  %.1f bytes of memory beside its id, for a product with %s\n",
				(loaded-bare)/float64(s.products)-float64(len(s.productID(0))), kind[0])
		}
	}
	return err
}

func (b *bench) memoryAfterImport(flags ...string) (float64, error) {
	const rules = "every: 0s, " + oneBoard
	defer b.stopAll()
	// The last measurement's run would keep its catalog's file.
	if err := os.RemoveAll(filepath.Join(b.folder, "catalog")); err != nil {
		return 0, err
	}
	server, err := b.serve("catalog", rules)
	if err == nil {
		err = server.importFiles(flags...)
	}
	// A restart leaves none of the garbage of reading the file, and constant collection none of the first run's.
	b.stopAll()
	if err == nil {
		server, err = b.serveWith("catalog", rankingConfig(rules), "env", "GOGC=0")
	}
	if err == nil {
		_, err = server.runNow()
	}
	if err != nil {
		return 0, err
	}
	m, err := server.metrics()
	mapped, failure := folderBytes(filepath.Join(server.data, "catalog"))
	return mapped + m["go_memstats_heap_alloc_bytes"], errors.Join(err, failure)
}

// heaps feeds the same 32 days to a 1-day and a 30-day board.
func (b *bench) heaps(*shop) error {
	fmt.Println("Heap")
	s, err := b.newShop(b.products/10, 50_000)
	path := filepath.Join(b.folder, "month.csv")
	if err == nil {
		err = s.writeDays(path, 32)
	}
	var heaps [2]float64
	for i, window := range []string{"24h", "30d"} {
		if err == nil {
			heaps[i], err = b.heapOf(s, path, window)
		}
		b.stopAll()
	}
	if err == nil {
		fmt.Printf("  The 30-day window needs %.2f× the heap\n", heaps[1]/heaps[0])
	}
	return err
}

// heapOf returns the largest live heap that garbage collections find, while lines come and runs are made.
func (b *bench) heapOf(s *shop, orders, window string) (largest float64, _ error) {
	rules := "every: 2s, regions: [], boards: {default: {buyer_cap: 5, window: " + window + "}}"
	server, err := b.serve(window, "checkpoint_every: 1s, "+rules)
	if err == nil {
		err = errors.Join(server.importFiles(append(s.catalogFlags(), orders)...), server.reach("checkpointed"))
	}
	b.stopAll()
	if err == nil {
		server, err = b.serve(window, rules)
	}
	if err != nil {
		return 0, err
	}
	stop := s.streamLines(server, s.popular, fixedTime)
	var m map[string]float64
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end) && err == nil; time.Sleep(50 * time.Millisecond) {
		m, err = server.metrics()
		largest = max(largest, m["go_gc_heap_live_bytes"])
	}
	_, failure := stop()
	fmt.Printf("  A window of %-3s keeps %8.0f lines, with at most %.0f MB of live heap\n", window,
		m["brisk_lines_remembered"], largest/1e6)
	return largest, errors.Join(err, failure)
}
