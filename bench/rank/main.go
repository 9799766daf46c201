//go:build unix

// Rank times brisk rank beside DuckDB's command line and Polars, as whole processes on the
// same files, and fails unless all write the same bytes. It also times brisk trending beside an exact map.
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

//go:embed *.sql *.py
var queries embed.FS

type bench struct {
	brisk, duckdb, python, folder string
	lines, runs, scale, keys      int
}

func main() {
	var b bench
	flag.StringVar(&b.brisk, "brisk", "bin/brisk", "the brisk binary")
	flag.StringVar(&b.duckdb, "duckdb", "duckdb", "DuckDB's command line")
	flag.StringVar(&b.python, "python", "python3", "a Python that has Polars")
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
	for _, program := range []*string{&b.brisk, &b.duckdb, &b.python} {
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
	if _, err := b.measure(b.duckDB(forms[0], "forms.sql")); err != nil {
		return err
	}
	for _, form := range forms {
		err := b.beside("Units over all time, from "+form.name, b.rank("Brisk", form.file),
			b.duckDB(form, "plain.sql", "lists.sql"), b.polars(form))
		if err != nil {
			return err
		}
	}
	guarded := b.rank("Brisk", forms[0].file, "--window", "24h", "--decay", "0.9", "--buyer-cap", "5", "--min-buyers", "3")
	err = b.beside("With decay, cap and minimum buyers", guarded, b.duckDB(forms[0], "guarded.sql", "lists.sql"))
	if err != nil {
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

func (b *bench) rank(name, orders string, rules ...string) command {
	return command{name: name, output: "brisk.csv", isStdout: true, args: append([]string{
		b.brisk, "rank", orders, "--catalog", "catalog.csv", "--categories", "categories.csv",
		"--format", "csv", "--top", "100",
	}, rules...)}
}

// form is one way to store the orders.
type form struct {
	name, file string
	// source is how DuckDB reads them. It takes the file's name, and the types of the columns.
	source string
}

const csvSource = "read_csv('%s', header = true, auto_detect = false, columns = %s)"

var forms = []form{
	{name: "plain CSV", file: "orders.csv", source: csvSource},
	{name: "quoted CSV", file: "quoted.csv", source: csvSource},
	{name: "JSON Lines", file: "orders.jsonl", source: "read_json('%s', format = 'newline_delimited', columns = %s)"},
	{name: "Parquet", file: "orders.parquet", source: "read_parquet('%s')%.0s"},
}

// orderTypes are those that suit DuckDB best.
const orderTypes = `{type: 'VARCHAR', order_id: 'BIGINT', line_id: 'INTEGER', product_id: 'VARCHAR', buyer_id: 'VARCHAR',
	region: 'VARCHAR', units: 'INTEGER', amount: 'DECIMAL(18, 4)', ts: 'TIMESTAMP'}`

func embedded(name string) string {
	text, _ := queries.ReadFile(name) // it is there
	return string(text)
}

func (b *bench) duckDB(orders form, scripts ...string) command {
	peer := command{name: "DuckDB", output: "duckdb.csv", args: []string{b.duckdb, "-bail", "-init", os.DevNull}}
	peer.input = "CREATE VIEW orders AS FROM " + fmt.Sprintf(orders.source, orders.file, orderTypes) + ";\n"
	for _, name := range append([]string{"tables.sql"}, scripts...) {
		peer.input += embedded(name)
	}
	return peer
}

func (b *bench) polars(orders form) command {
	return command{name: "Polars", output: "polars.csv", args: []string{b.python, "-", orders.file}, input: embedded("lists.py")}
}

// beside times Brisk and its peers, and compares it with the fastest.
func (b *bench) beside(title string, ours command, peers ...command) error {
	fmt.Printf("%s, %d lines\n", title, b.lines)
	costs, err := b.alternate(append([]command{ours}, peers...)...)
	if err != nil {
		return err
	}
	var rows int
	fastest := 0
	for i, peer := range peers {
		rows, err = sameFiles(filepath.Join(b.folder, ours.output), filepath.Join(b.folder, peer.output))
		if err != nil {
			return fmt.Errorf("%s: %w", peer.name, err)
		}
		if costs[1+i].seconds < costs[1+fastest].seconds {
			fastest = i
		}
	}
	theirs := costs[1+fastest]
	fmt.Printf("  The same %d rows. Brisk has %.2f× the speed of %s, in %.2f× the memory.\n\n", rows,
		theirs.seconds/costs[0].seconds, peers[fastest].name, costs[0].megabytes/theirs.megabytes)
	return nil
}

func (b *bench) scaled() error {
	if err := b.generate("large", b.scale*b.lines); err != nil {
		return err
	}
	fmt.Printf("Brisk on %d× the lines, with the same catalog\n", b.scale)
	costs, err := b.alternate(b.rank("1×", "orders.csv"), b.rank(fmt.Sprint(b.scale, "×"), "large/orders.csv"))
	if err == nil {
		fmt.Printf("  That costs %.1f× the time and %.1f× the memory.\n", costs[1].seconds/costs[0].seconds,
			costs[1].megabytes/costs[0].megabytes)
	}
	return err
}
