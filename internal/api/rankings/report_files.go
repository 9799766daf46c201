package rankings

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/period"
	"github.com/brisk/brisk/internal/ranking/report"
)

const workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

// download sends the whole list as CSV or XLSX.
func (p *reportPage) download(c *route.Call, format string) error {
	mediaType := "text/csv; charset=utf-8"
	write := p.writeCSV
	if format == "xlsx" {
		if p.total > report.MaxSheetRows {
			return route.NewProblem(http.StatusUnprocessableEntity, "over_limit", "%v", report.ErrLongSheet)
		}
		mediaType = workbookType
		write = func(out io.Writer) error { return report.WriteWorkbook(out, "Sales", p.columns(), p.cells) }
	}
	days := p.query.Period
	c.Header().Set("Content-Type", mediaType)
	c.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="sales-%s-to-%s.%s"`,
		days.From.Format(time.DateOnly), days.To.Format(time.DateOnly), format))
	c.WriteHeader(http.StatusOK)
	if err := write(c); err != nil {
		return errors.Join(context.Canceled, err) // the reply has begun, so it can only be broken off
	}
	return nil
}

func (p *reportPage) columns() []report.Column {
	figures := []string{"Rank", "Units"}
	switch p.query.Rules.Metric {
	case board.Revenue:
		figures = append(figures, "Revenue")
	case board.Orders:
		figures = append(figures, "Orders")
	}
	columns := []report.Column{{Title: "Product id", Width: 18}, {Title: "Name", Width: 45}}
	for _, title := range figures {
		columns = append(columns, report.Column{Title: title, Width: 12})
	}
	if p.HasBefore() {
		for _, title := range figures {
			columns = append(columns, report.Column{Title: title + " before", Width: 16})
		}
	}
	return columns
}

// cells yields each row as strings, ints, float64s and nils.
func (p *reportPage) cells(yield func([]any) bool) {
	add := func(cells []any, f period.Figures) []any {
		cells = append(cells, report.RankCell(f.Rank), report.UnitsCell(f.Units))
		if p.query.Rules.Metric != board.Units {
			cells = append(cells, report.ScoreCell(f.Score))
		}
		return cells
	}
	for row := range p.rows {
		cells := add([]any{row.ID, row.Name}, row.Now)
		if p.HasBefore() {
			cells = add(cells, row.Before)
		}
		if !yield(cells) {
			return
		}
	}
}

func (p *reportPage) writeCSV(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	// Without a byte-order mark, Excel takes the file for one in an older encoding.
	line := []byte("\ufeff")
	for _, column := range p.columns() {
		line = report.AppendCell(line, column.Title)
	}
	line[len(line)-1] = '\n'
	for cells := range p.cells {
		for _, value := range cells {
			text := ""
			switch value := value.(type) {
			case string:
				text = value
			case int:
				text = strconv.Itoa(value)
			case float64:
				text = strconv.FormatFloat(value, 'f', -1, 64)
			}
			line = report.AppendCell(line, text)
		}
		line[len(line)-1] = '\n'
		if _, err := buffered.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	_, _ = buffered.Write(line) // Flush returns any error
	return buffered.Flush()
}
