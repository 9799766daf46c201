package rankings

import (
	"cmp"
	"iter"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/period"
	"github.com/brisk/brisk/internal/ranking/report"
)

// usualReportDays is how far a report looks back unless it is told.
const usualReportDays = 30

func (h *Handler) reportRoute() *route.Route {
	return &route.Route{
		Method: http.MethodGet, Path: "/v1/reports/{category}", Name: "getReport",
		Summary:    "A category's sales in any period, beside the period before",
		Scope:      config.ScopeRead,
		Parameters: []string{"from", "to", "timezone", "metric", "board", "region", "list", "q", "limit", "offset", "format"},
		Reply:      types.Report{},
		Produces:   []string{"text/csv", workbookType},
		Slots:      make(route.Semaphore, 8),
		Handle:     h.report,
	}
}

// reportPage is a report with what a call wants of it.
type reportPage struct {
	*period.Report
	query    period.Query
	category catalog.Category
	// rows has those from the offset on, of a list with total rows.
	rows  iter.Seq[period.Row]
	total int
}

func (h *Handler) report(c *route.Call) error {
	format := cmp.Or(c.Query.Get("format"), "json")
	if !slices.Contains([]string{"json", "csv", "xlsx"}, format) {
		return route.BadParameter("format takes json, csv or xlsx")
	}
	limit, err := c.Number("limit", usualLimit, 1, MaxLimit)
	if err != nil {
		return err
	}
	var scope refcount.Scope
	defer scope.Release()
	page, err := h.openReport(c, &scope)
	if err != nil {
		return err
	}
	if format == "json" {
		return c.Reply(page.reply(limit))
	}
	return page.download(c, format)
}

func (h *Handler) openReport(c *route.Call, scope *refcount.Scope) (_ *reportPage, err error) {
	list := cmp.Or(c.Query.Get("list"), "sold")
	if list != "sold" && list != "unsold" {
		return nil, route.BadParameter("list takes sold or unsold")
	}
	offset, err := c.Number("offset", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	page := &reportPage{query: period.Query{Region: cell.Trim(c.Query.Get("region"))}}
	page.query.Period, err = h.periodOf(c)
	if err != nil {
		return nil, err
	}
	page.query.Rules, err = h.reportRules(c)
	if err != nil {
		return nil, err
	}
	page.Report, err = h.service.Reporter.Report(c.Request.Context(), page.query, scope)
	if err != nil {
		return nil, err
	}
	page.category, err = findCategory(page.Catalog.Tree, c.ID)
	if err != nil {
		return nil, err
	}
	return page, page.choose(list == "unsold", cell.Trim(c.Query.Get("q")), offset)
}

// choose sets the page's rows. A text leaves only the products that have its words.
func (p *reportPage) choose(isUnsold bool, text string, offset int) error {
	if !isUnsold && text == "" {
		p.rows = p.Sold(p.category, offset)
		p.total = p.Len(p.category)
		return nil
	}
	all := p.Sold(p.category, 0)
	if isUnsold {
		unsold, err := p.Unsold(p.category, p.query.Period.End())
		if err != nil {
			return err
		}
		all = slices.Values(unsold)
	}
	matches := matcherOf(text)
	var rows []period.Row
	for row := range all {
		if text == "" || matches(row.Name+" "+row.ID) {
			rows = append(rows, row)
		}
	}
	p.rows = slices.Values(rows[min(offset, len(rows)):])
	p.total = len(rows)
	return nil
}

func (h *Handler) periodOf(c *route.Call) (days board.Period, err error) {
	days.Zone = cmp.Or(c.Policy.Zone, time.UTC)
	if name := c.Query.Get("timezone"); name != "" {
		days.Zone, err = time.LoadLocation(name)
		if err != nil {
			return days, route.BadParameter("timezone takes a zone such as Europe/Berlin")
		}
	}
	days.To, err = dayParameter(c, "to", h.service.Reporter.Today(days.Zone))
	if err != nil {
		return days, err
	}
	days.From, err = dayParameter(c, "from", days.To.AddDate(0, 0, 1-usualReportDays))
	if err != nil {
		return days, err
	}
	if err := days.Validate(); err != nil {
		return days, route.BadParameter("%v", err)
	}
	return days, nil
}

func dayParameter(c *route.Call, name string, byDefault time.Time) (time.Time, error) {
	text := c.Query.Get(name)
	if text == "" {
		return byDefault, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, route.BadParameter("%s takes a day such as 2026-11-30", name)
	}
	return day, nil
}

// reportRules returns those of the board that a call names. Without one, every sale counts in full.
func (h *Handler) reportRules(c *route.Call) (board.Board, error) {
	settings := h.service.Reporter.Env.Settings()
	rules := board.Default()
	for _, other := range settings.SortedBoards() {
		if rules.Rates == nil {
			rules.Rates = other.Rates
		}
	}
	if name := c.Query.Get("board"); name != "" {
		named := settings.Boards[name]
		if named == nil {
			return rules, route.NewProblem(http.StatusNotFound, "unknown_board", "there is no such board; there are %s",
				strings.Join(settings.BoardNames(), ", "))
		}
		rules = *named
	}
	if err := rules.Set("metric", cmp.Or(c.Query.Get("metric"), rules.Metric.String())); err != nil {
		return rules, route.BadParameter("metric takes units, revenue or orders")
	}
	return rules, nil
}

func reportPeriodOf(days board.Period, total period.Figures) types.ReportPeriod {
	return types.ReportPeriod{
		From: days.From.Format(time.DateOnly), To: days.To.Format(time.DateOnly),
		Products: total.Rank, Units: report.UnitsNumber(total.Units), Score: report.ScoreNumber(total.Score),
	}
}

func reportFiguresOf(f period.Figures) types.ReportFigures {
	return types.ReportFigures{
		Rank: report.OrNull(f.Rank), Units: report.UnitsNumber(f.Units), Score: report.ScoreNumber(f.Score),
	}
}

func (p *reportPage) reply(limit int) *types.Report {
	tree := p.Catalog.Tree
	days := p.query.Period
	now, before := p.Totals(p.category)
	reply := &types.Report{
		CategoryID: tree.ID(p.category), CategoryName: tree.Name(p.category), Metric: p.query.Rules.Metric.String(),
		Timezone: days.Zone.String(), CountedAt: p.CountedAt.String(), ReportPeriod: reportPeriodOf(days, now),
		Total: p.total, Items: []types.ReportItem{}, Children: []types.Category{},
	}
	if p.HasBefore() {
		reply.Before = new(reportPeriodOf(days.Before(), before))
	}
	for row := range p.rows {
		if len(reply.Items) == limit {
			break
		}
		item := types.ReportItem{ProductID: row.ID, Name: row.Name, Hidden: row.IsHidden, ReportFigures: reportFiguresOf(row.Now)}
		if p.HasBefore() {
			item.Before = new(reportFiguresOf(row.Before))
		}
		reply.Items = append(reply.Items, item)
	}
	describe := func(category catalog.Category) types.Category { return categoryOf(tree, category, p.Len(category)) }
	reply.Path = pathTo(tree, p.category, describe)
	for child := p.category + 1; int(child) < tree.Len(); child++ {
		if tree.Parent(child) == p.category {
			reply.Children = append(reply.Children, describe(child))
		}
	}
	slices.SortFunc(reply.Children, func(a, b types.Category) int { return strings.Compare(a.Name, b.Name) })
	return reply
}
