package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/platform"
)

// inputFiles is the files of brisk rank or brisk import, and how to read them.
type inputFiles struct {
	// shop is the WooCommerce shop that the files are from, if they name one.
	shop platform.OneShop

	paths []string
	// joined is the file of orders that those of items are joined to, if any.
	joined string
	stdin  io.Reader
	log    *log
	// These count what has been read of an archive.
	archiveFiles, archiveEvents int64
	// unchecked holds the order files whose lines of one identity have not been compared.
	unchecked []uncheckedFile

	catalog, categories, returns, catalogSheet, categoriesSheet, returnsSheet string
	maps, catalogMaps, categoriesMaps, returnsMaps, sets, sheets              []string
	timezone, dateOrder, decimalMark, encoding, catalogEncoding               string
	skipBadRows, quiet                                                        bool

	// reading holds for every file, and the others add to it for one kind of file.
	reading, orderTable, catalogTable, categoriesTable, returnsTable input.Options
}

func (in *inputFiles) defineFiles(flags *pflag.FlagSet) {
	flags.StringVar(&in.catalog, "catalog", "", "a `FILE` of products, with their names and categories")
	flags.StringVar(&in.categories, "categories", "", "a `FILE` of categories, or Google's or Shopify's taxonomy")
	flags.StringVar(&in.returns, "returns", "", "a `FILE` of returned orders or lines")
}

func (in *inputFiles) defineReading(flags *pflag.FlagSet) {
	flags.StringArrayVar(&in.maps, "map", nil, "name a column of the orders, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&in.catalogMaps, "catalog-map", nil,
		"name a column of the catalog, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&in.categoriesMaps, "categories-map", nil,
		"name a column of the categories, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&in.returnsMaps, "returns-map", nil,
		"name a column of the returns, as `FIELD=COLUMN`; repeatable")
	flags.StringArrayVar(&in.sets, "set", nil,
		"give every order row a value, as `FIELD=VALUE`, such as units=1; repeatable")
	flags.StringArrayVar(&in.sheets, "sheet", nil, "the `NAME` of the workbook's sheet of orders; repeatable")
	flags.StringVar(&in.catalogSheet, "catalog-sheet", "", "the `NAME` of the workbook's sheet of products")
	flags.StringVar(&in.categoriesSheet, "categories-sheet", "", "the `NAME` of the workbook's sheet of categories")
	flags.StringVar(&in.returnsSheet, "returns-sheet", "", "the `NAME` of the workbook's sheet of returns")
	flags.StringVar(&in.timezone, "timezone", "UTC", "the `ZONE` of times written without one, such as Europe/Berlin")
	flags.StringVar(&in.dateOrder, "date-order", "",
		"how to read 01/02/26: `dmy|mdy|ymd` (default: as the file's dates show)")
	flags.StringVar(&in.decimalMark, "decimal-mark", "",
		"how to read 1,234 and 1.234: `point|comma` (default: as the file's numbers show)")
	flags.StringVar(&in.encoding, "encoding", "",
		"the `NAME` of the encoding of text without a byte-order mark, such as windows-1252 (default: UTF-8)")
	flags.StringVar(&in.catalogEncoding, "catalog-encoding", "",
		"the `NAME` of the encoding of the catalog and the categories (default: as --encoding)")
	flags.BoolVar(&in.skipBadRows, "skip-bad-rows", false,
		"count and skip bad rows, where otherwise the first one ends the command")
	flags.BoolVarP(&in.quiet, "quiet", "q", false, "print only warnings and errors on standard error")
}

var choices = map[string][]string{
	"list": {"best", "movers", "new"}, "format": {"table", "csv", "json", "html", "xlsx"},
	"date-order": {"dmy", "mdy", "ymd"}, "decimal-mark": {"point", "comma"},
}

var suggestions = map[string][]string{
	"window": {"all", "24h", "7d", "30d"}, "metric": {"units", "revenue", "orders"}, "bucket": {"5m", "15m", "30m", "1h"},
}

func offerChoices(command *cobra.Command) {
	for _, words := range []map[string][]string{choices, suggestions} {
		for flag, values := range words {
			if command.Flags().Lookup(flag) != nil {
				cobra.CheckErr(command.RegisterFlagCompletionFunc(flag,
					cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
			}
		}
	}
}

func checkChoices(flags *pflag.FlagSet) error {
	for flag, allowed := range choices {
		if !flags.Changed(flag) {
			continue
		}
		if value := strings.ToLower(flags.Lookup(flag).Value.String()); !slices.Contains(allowed, value) {
			return fmt.Errorf("--%s takes one of %s, not %q", flag, strings.Join(allowed, ", "), value)
		}
	}
	return nil
}

func (in *inputFiles) checkFiles() error {
	paths := append([]string{in.catalog, in.categories, in.returns}, in.paths...)
	switch {
	case len(slices.DeleteFunc(paths, func(path string) bool { return path != source.Stdin })) > 1:
		return errors.New("standard input (-) can be read only once")
	case in.catalog == "" && (len(in.catalogMaps) > 0 || in.catalogSheet != ""):
		return errors.New("--catalog-map and --catalog-sheet need a --catalog; for the order file's own columns, use --map")
	case in.categories == "" && (len(in.categoriesMaps) > 0 || in.categoriesSheet != ""):
		return errors.New("--categories-map and --categories-sheet need --categories")
	case in.returns == "" && (len(in.returnsMaps) > 0 || in.returnsSheet != ""):
		return errors.New("--returns-map and --returns-sheet need --returns")
	}
	return nil
}

func (in *inputFiles) settleReading(flags *pflag.FlagSet) error {
	if err := cmp.Or(checkChoices(flags), in.checkFiles()); err != nil {
		return err
	}
	zone, err := time.LoadLocation(in.timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %q is not a time zone; write one such as Europe/Berlin, America/New_York or Local",
			in.timezone)
	}
	if err := source.CheckEncoding(in.encoding); err != nil {
		return fmt.Errorf("--encoding: %w", err)
	}
	if err := source.CheckEncoding(in.catalogEncoding); err != nil {
		return fmt.Errorf("--catalog-encoding: %w", err)
	}
	in.catalogEncoding = cmp.Or(in.catalogEncoding, in.encoding)
	in.reading = input.Options{
		Zone: zone, DateOrder: cell.DateOrder(strings.ToLower(in.dateOrder)), SkipBadRows: in.skipBadRows,
		DecimalMark: map[string]cell.Mark{"point": '.', "comma": ','}[strings.ToLower(in.decimalMark)],
	}
	var failures [5]error
	in.orderTable, failures[0] = in.tableOptions(orderfile.Fields, "--map", in.maps, "")
	in.catalogTable, failures[1] = in.tableOptions(catalogfile.Schema, "--catalog-map", in.catalogMaps, in.catalogSheet)
	in.returnsTable, failures[2] = in.tableOptions(orderfile.Fields, "--returns-map", in.returnsMaps, in.returnsSheet)
	in.categoriesTable, failures[4] = in.tableOptions(catalogfile.CategorySchema,
		"--categories-map", in.categoriesMaps, in.categoriesSheet)
	in.orderTable.Set, failures[3] = orderfile.Fields.Pairs("--set", in.sets)
	// A list of returns usually names its columns as the orders do.
	in.returnsTable.Hints = in.orderTable.Map
	return errors.Join(failures[:]...)
}

func (in *inputFiles) tableOptions(
	schema *table.Schema, mapFlag string, pairs []string, sheet string,
) (options input.Options, err error) {
	options = in.reading
	options.Sheet = sheet
	options.Map, err = schema.Pairs(mapFlag, pairs)
	return options, err
}

// The readers' advice names other flags for each kind of file.
var (
	usualSpelling      = input.Spelling{}
	returnsSpelling    = spellingWith("--returns-", "--encoding")
	catalogSpelling    = spellingWith("--catalog-", "--catalog-encoding")
	categoriesSpelling = spellingWith("--categories-", "--catalog-encoding")
)

func spellingWith(prefix, encodingFlag string) input.Spelling {
	return input.Spelling{Names: map[input.Option]string{
		input.Map:      prefix + "map",
		input.Sheet:    prefix + "sheet",
		input.Encoding: encodingFlag,
	}}
}
