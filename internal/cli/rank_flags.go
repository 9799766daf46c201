package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/report"
)

// rankFlags holds the flags of brisk rank as they were typed. Those that set a board's rule are in ruleFlags.
type rankFlags struct {
	rates, exclude, lists                                      []string
	at, region, category, list, explain, config, board, format string
	from, to, orders, ordersKey                                string
	where                                                      []string
	top                                                        int
}

// switchFlags are the ruleFlags that take no value.
var switchFlags = []string{"in-stock-only", "paid-only", "leave-out-renewals", "leave-out-free-lines"}

// ruleFlags are applied in this order, over the config's board.
var ruleFlags = []struct{ flag, rule, value, usage string }{
	{flag: "window", rule: "window", value: "all", usage: "the `SPAN` to look back: all, or such as 24h or 7d"},
	{flag: "metric", rule: "metric", value: "units", usage: "what to rank by: `units|revenue|orders`"},
	{
		flag:  "decay",
		rule:  "decay",
		value: "1",
		usage: "the `SHARE` of its weight that a sale keeps each hour, such as 0.9",
	},
	{
		flag:  "buyer-cap",
		rule:  "buyer_cap",
		value: "0",
		usage: "count at most `N` units a buyer, product and day; 0 is off",
	},
	{flag: "min-buyers", rule: "min_buyers", value: "1", usage: "rank only products with `N` or more buyers"},
	{flag: "bucket", rule: "bucket", value: "1h", usage: "the step of the window and of decay: `5m|15m|30m|1h`"},
	{
		flag:  "fallback-window",
		rule:  "fallback.window",
		value: "",
		usage: "rank a category with few sales over this longer `SPAN`, or a list of them such as 7d,30d",
	},
	{
		flag:  "fallback-below-top",
		rule:  "fallback.below_top_units",
		value: "",
		usage: "a category also has few sales until one of its products has `N` units",
	},
	{
		flag:  "fallback-below",
		rule:  "fallback.below_units",
		value: "",
		usage: "a category has few sales below `N` units (50 with --fallback-window)",
	},
	{
		flag:  "region-fallback",
		rule:  "region_fallback",
		value: "",
		usage: "with --region, show the global list where a category has below `N` units",
	},
	{flag: "movers-min-units", rule: "movers_min_units", value: "10", usage: "a mover needs `N` units"},
	{flag: "in-stock-only", rule: "in_stock_only", value: "", usage: "leave out what the catalog marks out of stock"},
	{
		flag:  "paid-only",
		rule:  "paid_only",
		value: "",
		usage: "also leave out orders whose payment is still due, such as cash on delivery",
	},
	{flag: "leave-out-channels", rule: "leave_out.channels", usage: "leave out the orders of these `CHANNELS`, such as pos"},
	{flag: "leave-out-tags", rule: "leave_out.tags", usage: "leave out the orders with any of these `TAGS`"},
	{flag: "leave-out-renewals", rule: "leave_out.renewals", usage: "leave out the renewals of subscriptions"},
	{flag: "leave-out-free-lines", rule: "leave_out.free_lines", usage: "leave out the lines that cost nothing"},
}

func (j *rankJob) define(command *cobra.Command) {
	f := &j.rankFlags
	flags := command.Flags()
	flags.SortFlags = false
	j.defineFiles(flags)
	flags.StringVar(&f.orders, "orders", "", "a `FILE` with a row for each order, to join to files that have only the items")
	flags.StringVar(&f.ordersKey, "orders-key", "", "the `COLUMN` of that file that has the order's id")
	flags.StringVar(&f.from, "from", "", "rank the sales from this `DAY` on, in the --timezone")
	flags.StringVar(&f.to, "to", "", "rank the sales up to and including this `DAY`")
	flags.StringArrayVar(&f.where, "where", nil, "count only the rows with `COLUMN=VALUE`, or without it for !=; repeatable")
	flags.StringVar(&f.list, "list", "best", "the kind of list: `best|movers|new`")
	flags.StringVar(&f.category, "category", "", "show only this `CATEGORY`, by id, path or name")
	flags.StringSliceVar(&f.lists, "lists", nil, "also make a list for each of the catalog's `brands` or tags, or both")
	flags.StringVar(&f.region, "region", "", "count only the sales in this `REGION`")
	flags.IntVar(&f.top, "top", 0, "`N` ranks in each list, or 0 for all (default 100; 10 with --format table)")
	flags.StringVar(&f.format, "format", "table", "the form of the output: `table|csv|json|html|xlsx`")
	flags.StringVar(&f.explain, "explain", "", "show why this `PRODUCT` stands where it does")
	flags.StringVar(&f.at, "at", "", "rank as of this `TIME`, or now (default: the newest event's)")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "hide the product with this `ID`, such as postage; repeatable")

	for _, rule := range ruleFlags {
		if slices.Contains(switchFlags, rule.flag) {
			flags.Bool(rule.flag, false, rule.usage)
		} else {
			flags.String(rule.flag, rule.value, rule.usage)
		}
	}
	flags.StringArrayVar(&f.rates, "rate", nil, "convert revenue at `CURRENCY=RATE`, such as EUR=1.08; repeatable")
	flags.StringVar(&f.config, "config", "", "take the rules from this YAML `FILE`; flags override them")
	flags.StringVar(&f.board, "board", "", "the `NAME` of the config's board")
	j.defineReading(flags)
	offerChoices(command)
}

// settle checks the flags and fills in the job's settings.
func (j *rankJob) settle(flags *pflag.FlagSet) (err error) {
	j.format = strings.ToLower(j.format)
	j.kind = report.Kind(strings.ToLower(j.list))
	j.region = cell.Trim(j.region)
	if !flags.Changed("top") {
		j.top = 100
		if j.format == "table" {
			j.top = 10
		}
	}
	if err := j.settleReading(flags); err != nil {
		return err
	}
	if err := j.resolveRules(flags); err != nil {
		return err
	}
	j.facets, err = catalog.ParseFacets(j.lists)
	if err != nil {
		return fmt.Errorf("--lists: %w", err)
	}
	if j.at != "" {
		j.time, err = parseTime(j.at, j.reading.Zone, j.reading.DateOrder)
		if err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	j.conditions, err = orderfile.ParseConditions(j.where)
	if err != nil {
		return fmt.Errorf("--where %w", err)
	}
	if err := j.settlePeriod(flags); err != nil {
		return err
	}
	return j.checkCombination()
}

func (j *rankJob) checkCombination() error {
	switch {
	case len(j.paths) == 0:
		return errors.New("name an order file, a folder of them, or - for standard input")
	case j.top < 0:
		return errors.New("--top takes a number of ranks, or 0 for all")
	case j.explain != "" && (j.format != "table" && j.format != "json" || j.kind != report.Best):
		return errors.New("--explain is for best sellers, with --format table or json")
	case j.format == "xlsx" && terminalOf(j.stdout).Width > 0:
		return errors.New("a workbook is no text; send it to a file, as in --format xlsx > best-sellers.xlsx")
	case j.ordersKey != "" && j.orders == "":
		return errors.New("--orders-key needs --orders")
	case j.kind == report.New && j.catalog == "":
		return errors.New("--list new needs a --catalog with a released column")
	case j.facets.Has(catalog.Collection):
		return errors.New("--lists takes brands or tags; only a connected shop has collections")
	case j.facets != 0 && j.catalog == "":
		return errors.New("--lists needs a --catalog with a brand or tags column")
	case j.rules.InStockOnly && j.catalog == "":
		return errors.New("leaving out what is out of stock needs a --catalog with an in_stock column")
	}
	return nil
}

func (j *rankJob) resolveRules(flags *pflag.FlagSet) (err error) {
	j.rules = board.Default()
	if j.config != "" || j.board != "" {
		settings := configfile.Default()
		if j.config != "" {
			settings, err = configfile.Load(j.config)
			if err != nil {
				return badInput(err)
			}
		}
		j.rules, err = settings.Board(j.board)
		if err != nil {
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
	// A --window may reach past some of the config's fallback windows, which are then of no use.
	if !flags.Changed("fallback-window") && !flags.Changed("fallback-below") && !flags.Changed("fallback-below-top") {
		j.rules.DropShortFallbacks()
	}
	if flags.Changed("region-fallback") && j.region == "" {
		return errors.New("--region-fallback needs --region")
	}
	return j.rules.Validate()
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
	return 0, fmt.Errorf("%q is not a time from 1970 to 2199 with one reading; write one such as 2026-10-31T14:05:00Z",
		text)
}
