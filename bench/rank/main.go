//go:build unix

// Rank times brisk rank beside DuckDB's command line, as whole processes on the
// same files, and fails unless both write the same bytes. It also times brisk trending beside an exact map.
// make bench runs it.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

//go:embed *.sql
var queries embed.FS

type bench struct {
	brisk, duckdb, folder    string
	lines, runs, scale, keys int
}

func main() {
	var b bench
	flag.StringVar(&b.brisk, "brisk", "bin/brisk", "the brisk binary")
	flag.StringVar(&b.duckdb, "duckdb", "duckdb", "DuckDB's command line")
	flag.IntVar(&b.lines, "lines", 10_000_000, "order lines; the catalog has half as many products")
	flag.IntVar(&b.runs, "runs", 5, "timed runs of each command, after one to warm up")
	flag.IntVar(&b.scale, "scale", 10, "also time brisk on this many times the lines; 1 skips that, and its 8 GB of disk")
	flag.IntVar(&b.keys, "keys", 45_000_000, "keys for trending")
	only := flag.String("only", "rank", "the part to run: rank or trending")
	exact := flag.String("exact", "", "count the keys in this `FILE`, as the peer of trending")
	flag.Parse()
	var err error
	if *exact != "" {
		err = countExactly(*exact)
	} else {
		err = b.run(*only)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	if only != "rank" && only != "trending" {
		return fmt.Errorf("there is no part %q; see -help", only)
	}
	for _, program := range []*string{&b.brisk, &b.duckdb} {
		*program, err = exec.LookPath(*program)
		if err != nil {
			return err
		}
		*program, err = filepath.Abs(*program)
		if err != nil {
			return err
		}
	}
	version, err := exec.Command(b.duckdb, "--version").Output()
	if err != nil {
		return err
	}
	b.folder, err = os.MkdirTemp("", "brisk-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.folder)) }()
	fmt.Printf("%d cores, %s, DuckDB %s\nMedians of %d alternating runs, with the fastest and the slowest.\n\n",
		runtime.NumCPU(), runtime.Version(), strings.TrimSpace(string(version)), b.runs)

	if only == "trending" {
		return b.trending()
	}
	if err := b.generate(".", b.lines); err != nil {
		return err
	}
	if err := b.beside("Units over all time", "plain.sql"); err != nil {
		return err
	}
	if err := b.beside("With decay, cap and minimum buyers", "guarded.sql", "--window", "24h", "--decay", "0.9",
		"--buyer-cap", "5", "--min-buyers", "3"); err != nil {
		return err
	}
	if b.scale <= 1 {
		return nil
	}
	return b.scaled()
}

func (b *bench) generate(folder string, lines int) error {
	_, err := b.measure(command{args: []string{
		b.brisk, "generate", folder, "--lines", strconv.Itoa(lines), "--products", strconv.Itoa(b.lines / 2),
		"--categories", "50000", "--depth", "5", "--span", "24h", "--repeats", "0.01", "--returns", "0",
	}})
	return err
}

func (b *bench) rank(name, folder string, rules ...string) command {
	return command{name: name, output: "brisk.csv", isStdout: true, args: append([]string{
		b.brisk, "rank", filepath.Join(folder, "orders.csv"), "--catalog", "catalog.csv", "--categories", "categories.csv",
		"--format", "csv", "--top", "100",
	}, rules...)}
}

func (b *bench) beside(title, query string, rules ...string) error {
	peer := command{name: "DuckDB", output: "duckdb.csv", args: []string{b.duckdb, "-bail", "-init", os.DevNull}}
	for _, name := range []string{"tables.sql", query, "lists.sql"} {
		text, err := queries.ReadFile(name)
		if err != nil {
			return err
		}
		peer.input += string(text)
	}
	fmt.Printf("%s, %d lines\n", title, b.lines)
	ours, theirs, err := b.alternate(b.rank("Brisk", ".", rules...), peer)
	if err != nil {
		return err
	}
	rows, err := sameFiles(filepath.Join(b.folder, "brisk.csv"), filepath.Join(b.folder, "duckdb.csv"))
	if err == nil {
		fmt.Printf("  The same %d rows. Brisk has %.2f× the speed, in %.2f× the memory.\n\n", rows,
			theirs.seconds/ours.seconds, ours.megabytes/theirs.megabytes)
	}
	return err
}

func (b *bench) scaled() error {
	if err := b.generate("large", b.scale*b.lines); err != nil {
		return err
	}
	fmt.Printf("Brisk on %d× the lines, with the same catalog\n", b.scale)
	small, large, err := b.alternate(b.rank("1×", "."), b.rank(fmt.Sprint(b.scale, "×"), "large"))
	if err == nil {
		fmt.Printf("  That costs %.1f× the time and %.1f× the memory.\n", large.seconds/small.seconds,
			large.megabytes/small.megabytes)
	}
	return err
}
