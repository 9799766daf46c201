package report

import (
	"io"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// rankRange is some consecutive ranks of one list.
type rankRange struct {
	category   catalog.Category
	start, end int
}

// batches cuts the lists into pieces of about the same size.
func (p *Page) batches() [][]rankRange {
	// A range is short enough that what is loaded for it stays in the cache until it is written.
	const rowsPerBatch, rowsPerRange = 4096, 128
	var batches [][]rankRange
	free := 0
	for _, category := range p.categories((*catalog.Tree).ByID) {
		for start, length := 0, p.Lists[category].Len(); start < length; {
			if free == 0 {
				batches = append(batches, nil)
				free = rowsPerBatch
			}
			end := min(length, start+free, start+rowsPerRange)
			batches[len(batches)-1] = append(batches[len(batches)-1], rankRange{category: category, start: start, end: end})
			start, free = end, free-(end-start)
		}
	}
	return batches
}

type csvBuffers struct {
	text, category []byte
	items          []rank.Item
	names          []string
}

// WriteCSV writes a row for each rank, sorted by category id. Batches are
// formatted side by side and written in order.
func (p *Page) WriteCSV(w io.Writer) error {
	header := "category_id,rank,product_id,name,units,score"
	if p.Kind == Movers {
		header += ",gain,old_rank,new_rank"
	}
	_, err := io.WriteString(w, header+"\n")

	batches := p.batches()
	var turns parallel.Turns
	parallel.Each(len(batches), func(b *csvBuffers, index int) {
		b.text = b.text[:0]
		for _, s := range batches[index] {
			p.formatCSV(b, s)
		}
		turns.Take(index, func() {
			if err == nil {
				_, err = w.Write(b.text)
			}
		})
	})
	return err
}

func (p *Page) formatCSV(b *csvBuffers, s rankRange) {
	list := &p.Lists[s.category]
	b.items = list.Items(b.items[:0], s.start, s.end)
	b.names = b.names[:0]
	// The text lies all over memory. Short loops let the cache misses overlap.
	for i := range b.items {
		b.names = append(b.names, p.Catalog.Name(b.items[i].Product))
	}
	for i := range b.items {
		prefetch.Text(b.items[i].ID)
		prefetch.Text(b.names[i])
	}

	text := b.text
	b.category = AppendCell(b.category[:0], p.Catalog.Tree.ID(s.category))
	for i := range b.items {
		item := &b.items[i]
		if b.names[i] == "" {
			b.names[i] = p.name(item.ID, item.Product)
		}
		text = decimal.Append(append(text, b.category...), int64(s.start+i+1), 0)
		text = AppendCell(AppendCell(append(text, ','), item.ID), b.names[i])
		text = append(decimal.Append(text, int64(item.Units), order.UnitsPlaces), ',')
		text = item.Score.Append(text, count.ScorePlaces)
		if p.Kind == Movers {
			text = appendMove(text, list.Moves[s.start+i])
		}
		text = append(text, '\n')
	}
	b.text = text
}

func appendMove(text []byte, move rank.Move) []byte {
	text = append(append(append(text, ','), move.Gain.String()...), ',')
	if move.OldRank > 0 {
		text = strconv.AppendInt(text, int64(move.OldRank), 10)
	}
	return strconv.AppendInt(append(text, ','), int64(move.NewRank), 10)
}

// A spreadsheet set to another country splits at semicolons or tabs, which could start a formula in mid-cell.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true}

var startsFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, '\t': true, '\r': true}

// AppendCell writes a cell and a comma. An apostrophe keeps a spreadsheet from running it as a formula.
func AppendCell(dst []byte, text string) []byte {
	if text != "" && startsFormula[text[0]] && (text[0] != '-' || !decimal.IsDigits(text[1:])) {
		text = "'" + text
	}
	for i := range len(text) {
		if needsQuotes[text[i]] {
			return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"', ',')
		}
	}
	return append(append(dst, text...), ',')
}
