package report

import (
	"errors"
	"io"
	"iter"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// MaxSheetRows is how many rows a sheet of a workbook has room for below its header.
const MaxSheetRows = excelize.TotalRows - 1

// ErrLongSheet refuses more.
var ErrLongSheet = errors.New("there are more than the 1,048,575 rows that a workbook takes; ask for fewer, or for CSV")

// Column is one of a workbook's sheet. Its width is in characters.
type Column struct {
	Title string
	Width float64
}

// WriteWorkbook writes an XLSX file with one sheet. A string stays text there, whatever it begins with.
func WriteWorkbook(w io.Writer, sheet string, columns []Column, rows iter.Seq[[]any]) error {
	book := excelize.NewFile()
	defer book.Close()
	stream, err := beginSheet(book, sheet, columns)
	if err != nil {
		return err
	}
	written := 0
	for row := range rows {
		if written == MaxSheetRows {
			return ErrLongSheet
		}
		written++
		first, _ := excelize.CoordinatesToCellName(1, written+1) // the row is within the sheet
		if err := stream.SetRow(first, row); err != nil {
			return err
		}
	}
	if err := stream.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

// beginSheet writes a bold header, which stays in view.
func beginSheet(book *excelize.File, sheet string, columns []Column) (*excelize.StreamWriter, error) {
	if err := book.SetSheetName(book.GetSheetName(0), sheet); err != nil {
		return nil, err
	}
	bold, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return nil, err
	}
	stream, err := book.NewStreamWriter(sheet)
	if err != nil {
		return nil, err
	}
	var header []any
	for i, column := range columns {
		if err := stream.SetColWidth(i+1, i+1, column.Width); err != nil {
			return nil, err
		}
		header = append(header, excelize.Cell{StyleID: bold, Value: column.Title})
	}
	if err := stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return nil, err
	}
	return stream, stream.SetRow("A1", header)
}

// UnitsCell returns units as a workbook's number.
func UnitsCell(units order.Units) float64 { return float64(units) / float64(order.Unit) }

// ScoreCell returns a score as a workbook's number.
func ScoreCell(score count.Score) float64 {
	number, _ := ScoreNumber(score).Float64() // it is written as a number
	return number
}

// WriteXLSX writes a row for each rank, with the categories in the order of their tree.
func (p *Page) WriteXLSX(w io.Writer) error {
	columns := []Column{{"Category", 30}, {"Rank", 7}, {"Product id", 18}, {"Name", 45}, {"Units", 11}, {"Score", 13}}
	if p.Kind == Movers {
		columns = append(columns, Column{"Gain", 9}, Column{"Old rank", 10}, Column{"New rank", 10})
	}
	return WriteWorkbook(w, titles[p.Kind], columns, func(yield func([]any) bool) {
		for _, category := range p.categories((*catalog.Tree).Outline) {
			path := p.Catalog.Tree.Path(category)
			if category == catalog.Root {
				path = p.Catalog.Tree.Name(category)
			}
			list := &p.Lists[category]
			for rank, item := range list.All {
				row := []any{path, rank, item.ID, p.name(item.ID, item.Product), UnitsCell(item.Units), ScoreCell(item.Score)}
				if p.Kind == Movers {
					move := list.Moves[rank-1]
					row = append(row, move.Gain.Float64(), RankCell(move.OldRank), move.NewRank)
				}
				if !yield(row) {
					return
				}
			}
		}
	})
}

// RankCell returns an empty cell for a product without a rank.
func RankCell(rank int) any {
	if rank == 0 {
		return nil
	}
	return rank
}
