package table

import (
	"io"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

const (
	// headerRows is how far down a header is looked for.
	headerRows = 100
	// sampleRows below the header give the mean size of a row.
	sampleRows = 1000
)

var (
	separators     = []byte{',', ';', '\t', '|'}
	separatorNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe"}
	// separatorLine is how a file tells Excel its separator.
	separatorLine = regexp.MustCompile(`^"?[sS][eE][pP]=([,;\t|])"?[\r\n]`)
)

var errNoRows = input.Errorf("has no rows; %v", input.Again)

// topRow is a row near the top of a table that is not empty. Its cells are trimmed.
type topRow struct {
	cells []string
	line  int
	// end is the size of the table up to the row's end.
	end int
}

// topOfText splits the first rows of delimited text.
func topOfText(text string, separator byte, limit int) []topRow {
	var rows []topRow
	split := splitter{separator: separator}
	split.reset(text, 1)
	for len(rows) < limit && split.next() {
		cells := split.cells()[:min(split.width(), MaxColumns)]
		for i := range cells {
			cells[i] = cell.Trim(cells[i])
		}
		if countFilled(cells) > 0 {
			rows = append(rows, topRow{cells: cells, line: split.line, end: split.at})
		}
	}
	return rows
}

// typedTop collects the first rows of a table that is not delimited text.
type typedTop struct {
	rows  []topRow
	lines int
	size  int
}

func (top *typedTop) add(cells []string) {
	top.lines++
	top.size += rowSize(cells)
	if countFilled(cells) == 0 {
		return
	}
	trimmed := make([]string, min(len(cells), MaxColumns))
	for i := range trimmed {
		trimmed[i] = strings.Clone(cell.Trim(oneLine(cells[i])))
	}
	top.rows = append(top.rows, topRow{cells: trimmed, line: top.lines, end: top.size})
}

func countFilled(cells []string) int {
	count := 0
	for _, text := range cells {
		if cell.Trim(text) != "" {
			count++
		}
	}
	return count
}

// candidate is a row that may be the header, if the file has the given separator.
type candidate struct {
	separator byte
	// index is the row's among the top rows.
	index int
	// known counts the fields that it names.
	known int
	// width counts its filled cells. It is 0 if there is no candidate.
	width int
}

func (c candidate) beats(other candidate) bool {
	if c.known != other.known {
		return c.known > other.known
	}
	return c.width > other.width && (c.known == 0 || c.index == other.index)
}

// bestHeader returns the row that names the most fields, or best if none beats that.
// If no row names any, it is the first of the widest, which can at least be shown to the user.
func (t *Table) bestHeader(best candidate, rows []topRow, separator byte, schema *Schema) candidate {
	for i, row := range rows[:min(len(rows), headerRows)] {
		next := candidate{
			separator: separator,
			index:     i,
			known:     len(schema.fieldsOf(row.cells, &t.Options)),
			width:     countFilled(row.cells),
		}
		// One word in a later row is likelier a value than a header.
		if next.known == 1 && i > 0 && next.width > 1 {
			next.known = 0
		}
		if next.beats(best) {
			best = next
		}
	}
	return best
}

// findDelimitedHeader finds the separator together with the header.
func (t *Table) findDelimitedHeader(schema *Schema) error {
	stream, err := t.file.Text()
	if err != nil {
		return err
	}
	defer stream.Close()
	head, err := io.ReadAll(io.LimitReader(stream, source.MaxRowBytes))
	if err != nil {
		return err
	}
	text := string(head)

	possible := separators
	if told := separatorLine.FindStringSubmatch(text); told != nil {
		possible = []byte(told[1])
	}
	var best candidate
	for _, separator := range possible {
		best = t.bestHeader(best, topOfText(text, separator, headerRows), separator, schema)
	}
	if best.width == 0 {
		return errNoRows
	}
	t.separator = best.separator
	t.setHeader(topOfText(text, best.separator, best.index+1+sampleRows), best.index)

	t.Form = separatorNames[t.separator] + "-separated"
	if name := t.file.Encoding.Name; name != "" {
		t.Form += ", " + name
	}
	if size, isKnown := t.file.PlainSize(); isKnown {
		t.size = size
	}
	return nil
}

func (t *Table) findTypedHeader(schema *Schema) error {
	rows := t.openTyped()
	defer rows.close()
	var top typedTop
	for len(top.rows) < headerRows+sampleRows && top.size < source.MaxRowBytes {
		cells, err := rows.next()
		if err == io.EOF { //nolint:errorlint // A rowSource returns io.EOF itself.
			break
		}
		if err != nil {
			return err
		}
		top.add(cells)
	}
	best := t.bestHeader(candidate{}, top.rows, 0, schema)
	if best.width == 0 {
		return errNoRows
	}
	t.setHeader(top.rows, best.index)
	return nil
}

func (t *Table) setHeader(rows []topRow, index int) {
	header := rows[index]
	t.Header = header.cells
	t.headerLine = header.line
	for _, row := range rows[:index] {
		t.titles = append(t.titles, row.cells)
	}
	if below := rows[index+1:]; len(below) > 0 {
		t.rowBytes = (below[len(below)-1].end - header.end) / len(below)
	}
}

// sameCells reports whether a row repeats a known one, whose cells are trimmed.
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
