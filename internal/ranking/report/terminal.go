package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
)

// Terminal is where a table is shown.
type Terminal struct {
	// Width is the number of columns, or 0 where the output is no terminal and nothing need be cut.
	Width int
	Color bool
}

var (
	strong = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	accent = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	alert  = lipgloss.NewStyle().Foreground(lipgloss.Yellow).Bold(true)
)

func (t Terminal) paint(style *lipgloss.Style, text string) string {
	if !t.Color || style == nil || text == "" {
		return text
	}
	return style.Render(text)
}

// Faint styles a remark.
func (t Terminal) Faint(text string) string { return t.paint(&faint, text) }

// Alert styles a warning.
func (t Terminal) Alert(text string) string { return t.paint(&alert, text) }

// column is one column of a table for people.
type column struct {
	title string
	cells []string
	right bool
	style *lipgloss.Style
	// shrinks is set for the column that is cut to fit the terminal.
	shrinks bool
}

func (c *column) width() int {
	width := ansi.StringWidth(c.title)
	for _, text := range c.cells {
		width = max(width, ansi.StringWidth(text))
	}
	return width
}

func columnOf[Row any](c column, rows []Row, text func(Row) string) column {
	for _, row := range rows {
		c.cells = append(c.cells, text(row))
	}
	return c
}

// Grid lays rows out under their titles. A title that begins with ">" aligns its column to the right.
func (t Terminal) Grid(titles []string, rows [][]string) string {
	var columns []column
	for i, title := range titles {
		title, right := strings.CutPrefix(title, ">")
		columns = append(columns, columnOf(column{title: title, right: right}, rows, func(row []string) string {
			return cell.Text(row[i])
		}))
	}
	var out strings.Builder
	if len(rows) > 0 {
		t.grid(&out, columns...)
	}
	return out.String()
}

// grid lays columns out under their titles. It leaves out those with nothing in them.
func (t Terminal) grid(out *strings.Builder, columns ...column) {
	const gap, narrowest = "  ", 16
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(c.cells, func(text string) bool { return text != "" })
	})
	widths := make([]int, len(columns))
	total := 0
	for i := range columns {
		widths[i] = columns[i].width()
		total += len(gap) + widths[i]
	}
	if at := slices.IndexFunc(columns, func(c column) bool { return c.shrinks }); at >= 0 && t.Width > 0 &&
		total > t.Width {
		widths[at] = min(widths[at], max(widths[at]-(total-t.Width), narrowest))
	}

	for row := -1; row < len(columns[0].cells); row++ {
		var line strings.Builder
		for i, c := range columns {
			text := c.title
			style := &faint
			if row >= 0 {
				text = ansi.Truncate(c.cells[row], widths[i], "…")
				style = c.style
			}
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(text))
			if c.right {
				line.WriteString(gap + padding + t.paint(style, text))
			} else {
				line.WriteString(gap + t.paint(style, text) + padding)
			}
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// bar draws a share from 0 to 1, in eighths of a character.
func bar(share float64) string {
	const width = 16
	eighths := max(int(math.Round(share*width*8)), 1)
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func (p *Page) heading(out *strings.Builder, t Terminal, title string) {
	fmt.Fprintf(out, "%s\n%s\n", t.paint(&strong, title),
		t.paint(&faint, cell.Text(strings.Join(Rules(&p.Request), " · "))))
}

// WriteTable writes the lists for people, in the order of the tree.
func (p *Page) WriteTable(w io.Writer, t Terminal) error {
	var out strings.Builder
	p.heading(&out, t, titles[p.Kind])
	categories := p.categories((*catalog.Tree).Outline)
	if len(categories) == 0 {
		out.WriteString("\nNothing is ranked.\n")
	}
	for _, category := range categories {
		p.listTable(&out, t, category)
		if _, err := io.WriteString(w, out.String()); err != nil {
			return err
		}
		out.Reset()
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// extent says how much of a list is shown, and of any fallback.
func (p *Page) extent(category catalog.Category) string {
	list := &p.Lists[category]
	extent := Count(list.Total, "product")
	if list.Len() < list.Total {
		extent = fmt.Sprintf("top %d of %s", list.Len(), extent)
	}
	if fallback := p.fallbackPhrase(list); fallback != "" {
		extent += " · " + fallback
	}
	return extent
}

func (p *Page) listTable(out *strings.Builder, t Terminal, category catalog.Category) {
	fmt.Fprintf(out, "\n%s  %s\n", t.paint(&strong, cell.Text(p.Catalog.Tree.Path(category))),
		t.paint(&faint, p.extent(category)))
	rows := p.shownRows(&p.Lists[category])
	if len(rows) == 0 {
		return
	}
	var scores column
	if p.showsScore() {
		scores = columnOf(column{title: "Score", right: true}, rows, func(r shownRow) string { return r.Score })
	}
	t.grid(out,
		columnOf(column{title: "#", right: true, style: &strong}, rows, func(r shownRow) string {
			return strconv.Itoa(r.Rank)
		}),
		columnOf(column{title: "Product", shrinks: true}, rows, func(r shownRow) string { return cmp.Or(r.Name, "?") }),
		columnOf(column{title: "Id", style: &faint}, rows, func(r shownRow) string { return r.ID }),
		columnOf(column{title: "Units", right: true}, rows, func(r shownRow) string { return r.Units }),
		scores,
		columnOf(column{title: "Rank"}, rows, func(r shownRow) string { return r.Ranks }),
		columnOf(column{title: "Gain", right: true}, rows, func(r shownRow) string { return r.Gain }),
		columnOf(column{style: &accent}, rows, func(r shownRow) string { return bar(r.Share) }),
	)
}
