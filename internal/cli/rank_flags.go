package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/catalogfile"
	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/orderfile"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/report"
	"github.com/brisk/brisk/internal/source"
	"github.com/brisk/brisk/internal/table"
)

// rankFlags holds the flags of brisk rank as they were typed. Those that set a board's rule are in ruleFlags.
type rankFlags struct {
	catalog, categories, returns, catalogSheet, returnsSheet     string
	maps, catalogMaps, returnsMaps, sets, rates, exclude, sheets []string
	at, region, category, list, explain, config, board, format   string
	timezone, dateOrder, decimalMark, encoding                   string
	top                                                          int
	skipBadRows, quiet                                           bool
}

// ruleFlags are applied in this order, over the config's board.
var ruleFlags = []struct{ flag, rule, value, usage string }{
	{"window", "window", "all", "the `SPAN` to look back: all, or such as 24h or 7d"},
	{"metric", "metric", "units", "what to rank by: `units|revenue|orders`"},
	{"decay", "decay", "1", "the `SHARE` of its weight that a sale keeps each hour, such as 0.9"},
	{"buyer-cap", "buyer_cap", "0", "count at most `N` units a buyer, product and day; 0 is off"},
	{"min-buyers", "min_buyers", "1", "rank only products with `N` or more buyers"},
	{"bucket", "bucket", "1h", "the step of the window and of decay: `5m|15m|30m|1h`"},
	{"fallback-window", "fallback.window", "", "rank a category with few sales over this longer `SPAN`"},
	{"fallback-below", "fallback.below_units", "", "a category has few sales below `N` units (50 with --fallback-window)"},
	{"region-fallback", "region_fallback", "", "with --region, show the global list where a category has below `N` units"},
	{"movers-min-units", "movers_min_units", "10", "a mover needs `N` units"},
	{"in-stock-only", "in_stock_only", "", "leave out what the catalog marks out of stock"},
}

var choices = map[string][]string{
	"list": {"best", "movers", "new"}, "format": {"table", "csv", "json", "html"},
	"date-order": {"dmy", "mdy", "ymd"}, "decimal-mark": {"point", "comma"},
}

var suggestions = map[string][]string{
	"window": {"all", "24h", "7d", "30d"}, "metric": {"units", "revenue", "orders"}, "bucket": {"5m", "15m", "30m", "1h"},
}

func (f *rankFlags) define(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.catalog, "catalog", "", "a `FILE` of products, with their names and categories")
	flags.StringVar(&f.categories, "categories", "", "a `FILE` of categories, or Google's or Shopify's taxonomy")
	flags.StringVar(&f.returns, "returns", "", "a `FILE` of returned orders or lines")

	flags.StringVar(&f.list, "list", "best", "the kind of list: `best|movers|new`")
	flags.StringVar(&f.category, "category", "", "show only this `CATEGORY`, by id, path or name")
	flags.StringVar(&f.region, "region", "", "count only the sales in this `REGION`")
	flags.IntVar(&f.top, "top", 0, "`N` ranks in each list, or 0 for all (default 100; 10 with --format table)")
	flags.StringVar(&f.format, "format", "table", "the form of the output: `table|csv|json|html`")
	flags.StringVar(&f.explain, "explain", "", "show why this `PRODUCT` stands where it does")
	flags.StringVar(&f.at, "at", "", "rank as of this `TIME`, or now (default: the newest event's)")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "hide the product with this `ID`, such as postage; repeatable")

	for _, rule := range ruleFlags {
		if rule.flag == "in-stock-only" {
			flags.Bool(rule.flag, false, rule.usage)
		} else {
			flags.String(rule.flag, rule.value, rule.usage)
		}
	}
	flags.StringArrayVar(&f.rates, "rate", nil, "convert revenue at `CURRENCY=RATE`, such as EUR=1.08; repeatable")
	flags.StringVar(&f.config, "config", "", "take the rules from this YAML `FILE`; flags override them")
	flags.StringVar(&f.board, "board", "", "the `NAME` of the config's board")

	flags.StringArrayVar(&f.maps, "map", nil, "name a column of the orders, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&f.catalogMaps, "catalog-map", nil, "name a column of the catalog, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&f.returnsMaps, "returns-map", nil, "name a column of the returns, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&f.sets, "set", nil, "give every order row a value, as `FIELD=VALUE`, such as units=1; repeatable")
	flags.StringArrayVar(&f.sheets, "sheet", nil, "the `NAME` of the workbook's sheet of orders; repeatable")
	flags.StringVar(&f.catalogSheet, "catalog-sheet", "", "the `NAME` of the workbook's sheet of products")
	flags.StringVar(&f.returnsSheet, "returns-sheet", "", "the `NAME` of the workbook's sheet of returns")
	flags.StringVar(&f.timezone, "timezone", "UTC", "the `ZONE` of times written without one, such as Europe/Berlin")
	flags.StringVar(&f.dateOrder, "date-order", "", "how to read 01/02/26: `dmy|mdy|ymd` (default: as the file's dates show)")
	flags.StringVar(&f.decimalMark, "decimal-mark", "", "how to read 1,234 and 1.234: `point|comma` (default: as the file's numbers show)")
	flags.StringVar(&f.encoding, "encoding", "", "the `NAME` of an encoding other than UTF-8, UTF-16 and Windows-1252")
	flags.BoolVar(&f.skipBadRows, "skip-bad-rows", false, "count and skip bad rows, where otherwise the first one ends the command")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print only warnings and errors on standard error")

	for _, words := range []map[string][]string{choices, suggestions} {
		for flag, values := range words {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
		}
	}
}

// settle checks the flags and fills in the job's settings.
func (j *rankJob) settle(flags *pflag.FlagSet) (err error) {
	for flag, allowed := range choices {
		if value := strings.ToLower(flags.Lookup(flag).Value.String()); flags.Changed(flag) && !slices.Contains(allowed, value) {
			return fmt.Errorf("--%s takes one of %s, not %q", flag, strings.Join(allowed, ", "), value)
		}
	}
	j.format, j.kind, j.region = strings.ToLower(j.format), report.Kind(strings.ToLower(j.list)), cell.Trim(j.region)
	if !flags.Changed("top") {
		if j.top = 100; j.format == "table" {
			j.top = 10
		}
	}
	if err := j.settleReading(); err != nil {
		return err
	}
	if err := j.settleRules(flags); err != nil {
		return err
	}
	if j.at != "" {
		if j.time, err = parseTime(j.at, j.reading.Zone, j.reading.DateOrder); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	return j.checkCombination()
}

func (j *rankJob) checkCombination() error {
	paths := append([]string{j.catalog, j.categories, j.returns}, j.paths...)
	switch {
	case len(j.paths) == 0:
		return errors.New("name an order file, a folder of them, or - for standard input")
	case len(slices.DeleteFunc(paths, func(path string) bool { return path != source.Stdin })) > 1:
		return errors.New("standard input (-) can be read only once")
	case j.top < 0:
		return errors.New("--top takes a number of ranks, or 0 for all")
	case j.explain != "" && (j.format == "csv" || j.format == "html" || j.kind != report.Best):
		return errors.New("--explain is for best sellers, with --format table or json")
	case j.kind == report.New && j.catalog == "":
		return errors.New("--list new needs a --catalog with a released column")
	case j.rules.InStockOnly && j.catalog == "":
		return errors.New("leaving out what is out of stock needs a --catalog with an in_stock column")
	case j.catalog == "" && (len(j.catalogMaps) > 0 || j.catalogSheet != ""):
		return errors.New("--catalog-map and --catalog-sheet need a --catalog; for the order file's own columns, use --map")
	case j.returns == "" && (len(j.returnsMaps) > 0 || j.returnsSheet != ""):
		return errors.New("--returns-map and --returns-sheet need --returns")
	}
	return nil
}

func (j *rankJob) settleRules(flags *pflag.FlagSet) (err error) {
	j.rules = board.Default()
	if j.config != "" || j.board != "" {
		settings := config.Default()
		if j.config != "" {
			if settings, err = config.Load(j.config); err != nil {
				return badInput(err)
			}
		}
		if j.rules, err = settings.Board(j.board); err != nil {
			return err
		}
		if len(settings.Unused) > 0 {
			j.log.warn("%s: settings that ranking a file does not use: %s", j.config, report.Examples(settings.Unused))
		}
	}
	for _, rule := range ruleFlags {
		if flags.Changed(rule.flag) {
			if err := j.rules.Set(rule.rule, flags.Lookup(rule.flag).Value.String()); err != nil {
				return fmt.Errorf("--%s: %w", rule.flag, err)
			}
		}
	}
	for _, pair := range j.rates {
		currency, rate, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("--rate takes CURRENCY=RATE, such as EUR=1.08, not %q", pair)
		}
		currency, _ = cell.Currency(currency)
		if err := j.rules.Set("rates."+currency, rate); err != nil {
			return fmt.Errorf("--rate: %w", err)
		}
	}
	// A --window past the config's fallback leaves nothing to fall back to.
	if !flags.Changed("fallback-window") && !flags.Changed("fallback-below") && j.rules.Window.LongerThan(j.rules.Fallback.Window) {
		j.rules.Fallback.BelowUnits = 0
	}
	if flags.Changed("region-fallback") && j.region == "" {
		return errors.New("--region-fallback needs --region")
	}
	return j.rules.Validate()
}

func (j *rankJob) settleReading() error {
	zone, err := time.LoadLocation(j.timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %q is not a time zone; write one such as Europe/Berlin, America/New_York or Local", j.timezone)
	}
	if err := source.CheckEncoding(j.encoding); err != nil {
		return fmt.Errorf("--encoding: %w", err)
	}
	j.reading = table.Options{
		Zone: zone, DateOrder: cell.DateOrder(strings.ToLower(j.dateOrder)), SkipBadRows: j.skipBadRows,
		DecimalMark: map[string]cell.Mark{"point": '.', "comma": ','}[strings.ToLower(j.decimalMark)],
	}
	var failures [4]error
	j.orderTable, failures[0] = j.tableOptions(orderfile.Fields, "--map", j.maps, "--sheet", "")
	j.catalogTable, failures[1] = j.tableOptions(catalogfile.Schema, "--catalog-map", j.catalogMaps, "--catalog-sheet", j.catalogSheet)
	j.returnsTable, failures[2] = j.tableOptions(orderfile.Fields, "--returns-map", j.returnsMaps, "--returns-sheet", j.returnsSheet)
	j.orderTable.SetFlag = "--set"
	j.orderTable.Set, failures[3] = fieldPairs(orderfile.Fields, "--set", j.sets)
	// A list of returns usually names its columns as the orders do.
	j.returnsTable.Hints = j.orderTable.Map
	return errors.Join(failures[:]...)
}

func (j *rankJob) tableOptions(schema *table.Schema, mapFlag string, pairs []string, sheetFlag, sheet string) (options table.Options, err error) {
	options = j.reading
	options.MapFlag, options.SheetFlag, options.Sheet = mapFlag, sheetFlag, sheet
	options.Map, err = fieldPairs(schema, mapFlag, pairs)
	return options, err
}

func fieldPairs(schema *table.Schema, flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%s takes a field, an equals sign and its column or value, not %q", flag, pair)
		}
		field, err := schema.FieldNamed(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		name = schema.Fields[field].Name
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("%s names %s twice; keep one", flag, name)
		}
		values[name] = cell.Trim(value)
	}
	return values, nil
}

// parseTime reads a flag's time in any spelling that a file's may have.
func parseTime(text string, zone *time.Location, dateOrder cell.DateOrder) (order.Time, error) {
	if text == "now" {
		return order.TimeOf(time.Now()), nil
	}
	times := cell.Times{Zone: zone, Order: func() cell.DateOrder { return dateOrder }}
	ms, err := times.Parse(cell.Trim(text))
	if at := order.Time(ms); err == nil && at >= 0 && at <= order.MaxTime {
		return at, nil
	}
	return 0, fmt.Errorf("%q is not a time from 1970 to 2199 with one reading; write one such as 2026-10-31T14:05:00Z", text)
}
