package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/testenv"
)

var testSchema = NewSchema([]Field{
	{Name: "id", Headers: []string{"id", "sku code"}},
	{Name: "count", Headers: []string{"count"}},
	{Name: "date", Headers: []string{"date"}},
}, []int{0})

func openBytes(content []byte, options input.Options) (*Table, error) {
	file, err := source.Open(source.Stdin, bytes.NewReader(content), "")
	if err != nil {
		return nil, err
	}
	return Open(file, testSchema, options)
}

// readAll returns the header and the data rows, each row after its line number.
func readAll(content []byte, options input.Options) ([][]string, *input.Notes, error) {
	return readInBlocks(content, options, source.BlockBytes)
}

func readInBlocks(content []byte, options input.Options, blockBytes int) (rows [][]string, notes *input.Notes, err error) {
	t, err := openBytes(content, options)
	if err != nil {
		return nil, nil, err
	}
	defer t.Close()
	t.blockBytes = min(t.blockBytes, blockBytes)
	rows = [][]string{t.Header}
	notes, err = t.Scan(1, func(_ int, r *Rows) error {
		for r.Next() {
			row := []string{fmt.Sprint(r.Line())}
			for column := range t.Header {
				row = append(row, strings.Clone(r.Cell(column)))
			}
			rows = append(rows, row)
		}
		return r.Err()
	})
	return rows, notes, err
}

func TestCSVSpectrum(t *testing.T) {
	folder := filepath.Join(testenv.PublicData(t), "data", "csv-spectrum")
	paths, _ := filepath.Glob(filepath.Join(folder, "csvs", "*.csv"))
	if len(paths) != 11 {
		t.Fatalf("found %d files, want 11", len(paths))
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		expected, expectedErr := os.ReadFile(filepath.Join(folder, "json", strings.TrimSuffix(filepath.Base(path), ".csv")+".json"))
		rows, _, readErr := readAll(content, input.Options{})
		var got, want []map[string]string
		if err := errors.Join(err, expectedErr, readErr, json.Unmarshal(expected, &want)); err != nil {
			t.Fatal(path, err)
		}
		for _, row := range rows[1:] {
			record := map[string]string{}
			for column, name := range rows[0] {
				record[name] = row[1+column]
			}
			got = append(got, record)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

var fuzzSeeds = []string{
	"id,count\n1,2\n", "id,count\r\n\"a,\"\"b\"\"\r\nc\",2\r\n", "id;count\r1;2\r", "id\tcount\n\"lone\t2\n7\" tall\t3\n",
	"title\n\nid|count\n a | \"b\" \n",
	"id,count\n\"open,1\n2,3\n", "id,count\n\"a\"b,1\n\"\",\"\"", "\xff\xfei\x00d\x00\n\x001\x00", "id,count\ncaf\xe9,1\nid,count\n1,2,3\n",
	"[{\"id\": [1]}]",
	"id,count\n" + strings.Repeat("1,\"2\n\",", 30),
}

// FuzzSplit holds the splitter equal to encoding/csv on all that the library accepts.
func FuzzSplit(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got [][]string
		split := splitter{separator: ','}
		for split.reset(text, 1); ; {
			start := split.at
			if !split.next() {
				break
			}
			row := split.cells()
			for i := range row {
				if split.isPlain && row[i] != cell.Trim(row[i]) {
					t.Fatalf("%q is called plain", row[i])
				}
				row[i] = strings.Clone(strings.ReplaceAll(row[i], "\r\n", "\n"))
			}
			if text[start] != '\n' && text[start] != '\r' {
				got = append(got, row)
			}
		}
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		// The library takes a lone CR for text, not for a line end.
		if want, err := reader.ReadAll(); err == nil && !strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r") &&
			!reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// FuzzBlocks holds that where a block ends changes nothing: no row, line number or error.
func FuzzBlocks(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add([]byte(seed), uint8(3), true)
		f.Add([]byte(seed), uint8(0), false)
	}
	f.Fuzz(func(t *testing.T, content []byte, size uint8, skip bool) {
		want, _, wantErr := readAll(content, input.Options{SkipBadRows: skip})
		got, _, err := readInBlocks(content, input.Options{SkipBadRows: skip}, int(size)+1)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}

func TestScanEqualsPortable(t *testing.T) {
	random, chosen := rand.New(rand.NewPCG(1, 1)), scan
	defer func() { scan = chosen }()
	for range 3000 {
		alphabet := []string{
			",\"\r\n", "ab,\n", "abcdefghijklmnopqrstuvwxyz0123456789,,,,\n", "abcdefgh;\t ,\"\r\n\x00\x7f\x80\xac\x8a\xff",
		}[random.IntN(4)]
		text := make([]byte, random.IntN(400))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		separator := separators[random.IntN(3)]
		want := []int32{-1}
		for i, b := range append(text, '\n') {
			if b == separator || b == '"' || b == '\n' || b == '\r' {
				want = append(want, int32(i))
			}
		}
		var fast, portable stops
		scan = chosen
		fast.find(string(text), separator)
		scan = scanWords
		portable.find(string(text), separator)
		if !slices.Equal(portable.positions, want) || !slices.Equal(fast.positions, want) || !slices.Equal(fast.specials, portable.specials) ||
			fast.touching != portable.touching {
			t.Fatalf("%q: got %v and %v, want positions %v", text, fast, portable, want)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	var lines strings.Builder
	for i := 0; lines.Len() < source.BlockBytes; i++ {
		fmt.Fprintf(&lines, "sale,%d,1,P%07d,U%d,DE,%d,59.98,%s\n", 10_000_000+i, i*7919, i*31, i%13,
			time.Unix(int64(i), 0).UTC().Format(time.RFC3339))
	}
	text, chosen := lines.String(), scan
	defer func() { scan = chosen }()
	for name, way := range map[string]func(*stops, string, int, byte){"brisk": chosen, "portable": scanWords} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			scan = way
			split := splitter{separator: ','}
			for b.Loop() {
				for split.reset(text, 1); split.next(); {
					_ = split.cell(3)
				}
			}
		})
	}
	b.Run("encoding-csv", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			reader := csv.NewReader(strings.NewReader(text))
			reader.ReuseRecord = true
			for err := error(nil); !errors.Is(err, io.EOF); {
				_, err = reader.Read()
			}
		}
	})
}
