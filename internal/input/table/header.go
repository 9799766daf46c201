package table

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

const (
	// headerRows is how far down a header is looked for.
	headerRows = 100
	sampleRows = 1000
)

var (
	separators     = []byte{',', ';', '\t', '|'}
	separatorNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe"}
	// separatorLine is how a file tells Excel its separator.
	separatorLine = regexp.MustCompile(`^"?[sS][eE][pP]=([,;\t|])"?[\r\n]`)
)

// candidate is a row that may be the header, if the file has the given separator.
type candidate struct {
	separator byte
	row       int
	// known counts the fields that it names, and width its filled cells.
	known, width int
}

func (c candidate) beats(other candidate) bool {
	if c.known != other.known {
		return c.known > other.known
	}
	return c.width > other.width && (c.known == 0 || c.row == other.row)
}

type sampledRow struct {
	cells     []string
	line, end int
}

func firstRows(text string, separator byte, limit int) (rows []sampledRow) {
	split := splitter{separator: separator}
	for split.reset(text, 1); len(rows) < limit && split.next(); {
		cells := split.cells()[:min(split.width(), MaxColumns)]
		for i := range cells {
			cells[i] = cell.Trim(cells[i])
		}
		if filled(cells) > 0 {
			rows = append(rows, sampledRow{cells, split.line, split.at})
		}
	}
	return rows
}

func filled(cells []string) (count int) {
	for _, text := range cells {
		if cell.Trim(text) != "" {
			count++
		}
	}
	return count
}

// bestHeader picks the separator and the row that name the most fields. Where
// none does, it picks the first of the widest rows, to show the user.
func bestHeader(text string, among []byte, schema *Schema, options *Options) (best candidate) {
	for _, separator := range among {
		for i, row := range firstRows(text, separator, headerRows) {
			next := candidate{separator, i, schema.recognised(row.cells, options), filled(row.cells)}
			if next.known == 1 && i > 0 && next.width > 1 {
				next.known = 0 // one word in a later row is likelier a value than a header
			}
			if next.beats(best) {
				best = next
			}
		}
	}
	return best
}

func (t *Table) findHeader(schema *Schema) error {
	stream, err := t.open()
	if err != nil {
		return err
	}
	defer stream.Close()
	head, err := io.ReadAll(io.LimitReader(stream, source.MaxRowBytes))
	if err != nil {
		return err
	}
	text := string(head)

	among := separators
	if t.separator != 0 {
		among = []byte{t.separator}
	} else if told := separatorLine.FindStringSubmatch(text); told != nil {
		among = []byte(told[1])
	}
	best := bestHeader(text, among, schema, &t.Options)
	if best.width == 0 {
		return errors.New("has no rows; export it again")
	}

	rows := firstRows(text, best.separator, best.row+1+sampleRows)
	header := rows[best.row]
	t.separator, t.Header, t.headerLine = best.separator, header.cells, header.line
	for _, row := range rows[:best.row] {
		t.above = append(t.above, row.cells)
	}
	if below := rows[best.row+1:]; len(below) > 0 {
		t.rowBytes = (below[len(below)-1].end - header.end) / len(below)
	}
	return nil
}

// sameCells reports whether a row says what known, which is trimmed, says.
func sameCells(row, known []string) bool {
	for i := range max(len(row), len(known)) {
		var got, want string
		if i < len(row) {
			// A byte-order mark before a quote hides the quoting of a joined file's header.
			got = strings.Trim(cell.Trim(row[i]), `"`)
		}
		if i < len(known) {
			want = strings.Trim(known[i], `"`)
		}
		if !strings.EqualFold(got, want) {
			return false
		}
	}
	return true
}
