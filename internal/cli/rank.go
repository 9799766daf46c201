package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/report"
)

func newRankCommand() *cobra.Command {
	job := &rankJob{}
	command := &cobra.Command{
		Use:   "rank [flags] FILE|FOLDER|- ...",
		Short: "Rank the best sellers in order files, for every category",
		Long: "Ranks the best sellers in order files, for every category, net of returns and repeats.\n" +
			"It reads CSV, TSV, XLSX, JSON, JSON Lines and Parquet, plain, gzip, zstd or in a ZIP, and keeps no state.\n" +
			"Results go to standard output, and how the files were read to standard error.",
		Example: "  brisk rank orders.csv\n" +
			"  brisk rank orders.csv --catalog products.csv --window 7d --format html > best-sellers.html\n" +
			"  brisk rank orders.csv --from 2026-11-01 --to 2026-11-30 --where Channel=Web --format xlsx > november.xlsx\n" +
			"  brisk rank exports/ --window 24h --decay 0.9 --buyer-cap 5 --min-buyers 3\n" +
			"  brisk rank orders.xlsx --map units=Sold --explain SKU-123",
		RunE: func(command *cobra.Command, args []string) error {
			job.paths = args
			job.stdin = command.InOrStdin()
			job.stdout = command.OutOrStdout()
			job.log = newLog(command.ErrOrStderr(), job.quiet)
			defer job.log.idle()
			if err := job.settle(command.Flags()); err != nil {
				return err
			}
			return badInput(job.run())
		},
	}
	job.define(command)
	return command
}

// rankJob is one call of brisk rank.
type rankJob struct {
	rankFlags
	inputFiles
	stdout io.Writer
	facets catalog.Facets

	kind  report.Kind
	rules board.Board
	time  order.Time
	// period is nil without --from and --to.
	period     *board.Period
	conditions []orderfile.Condition
	// unsold lists the excluded ids that no order names.
	unsold []string
}

func (j *rankJob) run() error {
	tree, err := j.readCategories()
	if err != nil {
		return err
	}
	// The catalog's header is checked now, but its rows are usually read once the order
	// lines are counted and dropped, so that the two never take memory together.
	products, err := j.openCatalog()
	if err != nil {
		return err
	}
	defer products.close()
	defer j.closeKept()
	shard, named, err := j.readOrders(tree)
	if err != nil {
		return err
	}

	request := j.request(shard)
	request.Catalog = named
	if j.period != nil {
		if err := j.coverPeriod(&request, shard.Span()); err != nil {
			return err
		}
	}
	hasLineKeys := shard.HasLineKeys()
	// A cap and the number of orders go by the ranked product, so counting then needs the catalog.
	needsFamilies := j.rules.NeedsFamilies() && (hasLineKeys || j.catalog != "" && products.products.MayHaveVariants())
	if needsFamilies && j.catalog != "" {
		request.Catalog, err = j.readCatalog(products, tree)
		if err != nil {
			return err
		}
	}
	partial := j.count(shard, &request, needsFamilies)
	if partial.Stats.Conflicts > 0 {
		if err := j.checkLines(); err != nil {
			return err
		}
	}
	j.logEvents(shard, &request, partial)
	if j.explain == "" {
		shard = nil
		runtime.GC() // now, so that the catalog reuses the lines' memory
	}
	if !needsFamilies && j.catalog != "" {
		// These two may ask about a category or a product that has not sold.
		if j.category == "" && j.explain == "" && !hasLineKeys {
			products.products.KeepOnly(partial.Products())
		}
		request.Catalog, err = j.readCatalog(products, tree)
		if err != nil {
			return err
		}
	}

	j.log.busy("Ranking")
	ranking, err := rank.Rank(request, partial)
	if err := rateAdvice(ranking, err); err != nil {
		return err
	}
	j.logProducts(ranking)
	page := &report.Page{Ranking: ranking, Kind: j.kind}
	if named != request.Catalog && named.Len() > 0 {
		page.SpareNames = named
	}
	if j.explain != "" {
		return j.writeExplanation(page, shard)
	}
	return j.writeLists(page)
}

func (j *rankJob) count(shard *count.Shard, request *rank.Request, needsFamilies bool) *count.PartialScores {
	j.log.busy("Counting")
	// Memory is at its peak now, and counting frees about as much as it takes.
	usual := debug.SetGCPercent(5)
	defer debug.SetGCPercent(usual)
	if !needsFamilies {
		return shard.Count(request.Job())
	}
	stack := shard.Stack()
	stack.Families = request.Families()
	return stack.Count([]count.Job{request.Job()}).Partials[0]
}

func (j *rankJob) request(shard *count.Shard) rank.Request {
	request := rank.Request{
		Board:      &j.rules,
		At:         j.time,
		Region:     j.region,
		WithMovers: j.kind == report.Movers,
		Exclude:    map[string]bool{},
	}
	if j.at == "" {
		request.At = shard.Span().Newest
	}
	for _, id := range j.exclude {
		request.Exclude[cell.Trim(id)] = true
	}
	return request
}

// rateAdvice turns revenue that could not be converted into an error that names the flags to add.
func rateAdvice(ranking *rank.Ranking, err error) error {
	flags := func(currencies []string) string {
		return "--rate '" + strings.Join(currencies, "=RATE' --rate '") + "=RATE'"
	}
	if mixed := (*rank.MixedCurrenciesError)(nil); errors.As(err, &mixed) {
		return fmt.Errorf("%w. Say what each is worth, 1 for the one to rank in: %s", err, flags(mixed.Currencies))
	}
	if err == nil && len(ranking.Unrated) > 0 {
		return fmt.Errorf("there is no rate for %s. Say what it is worth, 1 for the currency to rank in: %s",
			strings.Join(ranking.Unrated, ", "), flags(ranking.Unrated))
	}
	return err
}

func (j *rankJob) writeLists(page *report.Page) error {
	if j.category != "" {
		only, err := findCategory(page.Catalog.Tree, j.category)
		if err != nil {
			return err
		}
		page.Only = &only
	}
	switch j.kind {
	case report.Best:
		page.Lists = page.Best(j.top)
	case report.Movers:
		page.Lists = page.Movers(j.top)
	case report.New:
		page.Lists = page.NewReleases(j.top)
	}

	j.log.idle()
	switch j.format {
	case "csv":
		return page.WriteCSV(j.stdout)
	case "json":
		return page.WriteJSON(j.stdout)
	case "xlsx":
		return page.WriteXLSX(j.stdout)
	case "html":
		return page.WriteHTML(j.stdout)
	}
	j.log.gap()
	return page.WriteTable(j.stdout, terminalOf(j.stdout))
}

func findCategory(tree *catalog.Tree, text string) (catalog.Category, error) {
	describe := func(categories []catalog.Category) string {
		var labels []string
		for _, category := range categories {
			label := fmt.Sprintf("%q", tree.ID(category))
			if tree.Path(category) != tree.ID(category) {
				label += " (" + tree.Path(category) + ")"
			}
			labels = append(labels, label)
		}
		return report.Examples(labels)
	}
	switch found := tree.Search(cell.Text(text)); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("several categories are called %q; pass --category with one of the ids %s", text,
			describe(found))
	case tree.Len() == 1:
		return 0, fmt.Errorf("there is no category %q, since the files name none; "+
			"pass a --catalog, or name the order file's column with --map category=COLUMN", text)
	}
	return 0, fmt.Errorf("there is no category %q; there are %s", text, describe(tree.Outline()))
}

func (j *rankJob) writeExplanation(page *report.Page, shard *count.Shard) error {
	id := cell.Trim(j.explain)
	if !hasSold(shard)(id) && page.Catalog.Resolve(id) == catalog.Unlisted {
		ids := page.Catalog.Named(cell.Text(id))
		if len(ids) == 0 && page.SpareNames != nil {
			ids = page.SpareNames.Named(cell.Text(id))
		}
		if len(ids) == 0 {
			return fmt.Errorf("--explain: no product has the id or the name %q; copy one from the lists", id)
		}
		if len(ids) > 1 {
			return fmt.Errorf("--explain: several products are called %q; pass one of the ids %s", id, report.Examples(ids))
		}
		id = ids[0]
	}
	page.Lists = page.Best(0)
	explanation := report.Explanation{Page: page, Explanation: page.Explain(page.Lists, id, shard.LineKeys())}
	job := page.JobFor(&explanation.Explanation)
	evidence := shard.Stack().Evidence(job, explanation.Counted)
	explanation.Buckets, _ = count.Explain(job, explanation.ID, explanation.Counted, evidence)

	j.log.idle()
	if j.format == "json" {
		return explanation.WriteJSON(j.stdout)
	}
	j.log.gap()
	return explanation.WriteTable(j.stdout, terminalOf(j.stdout))
}
