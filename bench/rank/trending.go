//go:build unix

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const trendingTop = 100

// trending times brisk trending beside an exact map, at a tenth of the keys and at all of them.
func (b *bench) trending() error {
	self, err := os.Executable()
	for _, keys := range []int{b.keys / 10, b.keys} {
		if err == nil {
			err = writeKeys(filepath.Join(b.folder, "keys.txt"), keys)
		}
		if err != nil {
			return err
		}
		fmt.Printf("The top %d of %d Zipf keys\n", trendingTop, keys)
		var costs []cost
		costs, err = b.alternate(command{
			name:     "Sketch",
			output:   "sketch.csv",
			isStdout: true,
			args:     []string{b.brisk, "trending", "keys.txt"},
		},
			command{name: "Map", output: "exact.csv", isStdout: true, args: []string{self, "-exact", "keys.txt"}})
		if err == nil {
			err = b.checkEstimates()
			fmt.Printf("  The sketch has %.2f× the speed, in %.3f× the memory.\n\n", costs[1].seconds/costs[0].seconds,
				costs[0].megabytes/costs[1].megabytes)
		}
	}
	return err
}

func writeKeys(path string, count int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 1e9)
	for range count {
		fmt.Fprintf(out, "search for %x\n", zipf.Uint64()*2_654_435_761)
	}
	return errors.Join(out.Flush(), file.Close())
}

// countExactly is the peer. It writes the number of different keys, and then the top as key,count.
func countExactly(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// With a pointer, a known key costs one look-up and no string.
	counts := map[string]*int{}
	lines := bufio.NewScanner(file)
	for lines.Buffer(make([]byte, 64<<10), 1<<20); lines.Scan(); {
		if count := counts[string(lines.Bytes())]; count != nil {
			*count++
		} else {
			counts[lines.Text()] = new(1)
		}
	}
	var top []string
	for key, count := range counts {
		if len(top) < trendingTop || *count > *counts[top[trendingTop-1]] {
			at, _ := slices.BinarySearchFunc(top, *count, func(other string, count int) int {
				return cmp.Compare(count, *counts[other])
			})
			top = slices.Insert(top, at, key)[:min(len(top)+1, trendingTop)]
		}
	}
	fmt.Println(len(counts))
	for _, key := range top {
		fmt.Printf("%s,%d\n", key, *counts[key])
	}
	return lines.Err()
}

// checkEstimates fails unless the sketch has the true top, each within its bound.
func (b *bench) checkEstimates() error {
	estimated, err := os.ReadFile(filepath.Join(b.folder, "sketch.csv"))
	exact, unread := os.ReadFile(filepath.Join(b.folder, "exact.csv"))
	if err = errors.Join(err, unread); err != nil {
		return err
	}
	distinct, top, _ := strings.Cut(string(exact), "\n")
	counts := map[string]int{}
	worst := 0
	bound := 0
	for row := range strings.Lines(top) {
		key, count, _ := strings.Cut(strings.TrimSpace(row), ",")
		counts[key], _ = strconv.Atoi(count)
	}
	rows := strings.Split(strings.TrimSpace(string(estimated)), "\n")[1:]
	for _, row := range rows {
		cells := strings.Split(row, ",")
		estimate, _ := strconv.Atoi(cells[2])
		bound, _ = strconv.Atoi(cells[3])
		worst = max(worst, estimate-counts[cells[1]])
		if len(rows) != trendingTop || counts[cells[1]] == 0 || estimate < counts[cells[1]] || worst > bound {
			return fmt.Errorf("the sketch has %s, and the true top has %d for it", row, counts[cells[1]])
		}
	}
	fmt.Printf("  The same top, of %s different keys. The worst estimate is %d too high, of the %d allowed.\n", distinct,
		worst, bound)
	return nil
}
