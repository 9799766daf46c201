package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/keyfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/trending/sketch"
)

// trendingJob is one call of brisk trending.
type trendingJob struct {
	inputFiles
	top            int
	epsilon, delta float64
	format, column string
}

func newTrendingCommand() *cobra.Command {
	j := &trendingJob{}
	command := &cobra.Command{
		Use:   "trending [flags] FILE|- ...",
		Short: "Estimate the most frequent keys of a stream, such as search queries, in fixed memory",
		Long: "Reads a key on each line, or one column of a table, into a count-min sketch.\n" +
			"No estimate is too low, and one is more than max_error too high with a probability of at most delta. " +
			"For sales use brisk rank, which is exact.",
		Example: "  brisk trending queries.txt\n  brisk trending --column query --top 20 searches.csv.gz\n  cut -f3 " +
			"access.log | brisk trending -",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			shape, err := j.check()
			if err != nil {
				return err
			}
			j.paths, j.stdin, j.log = args, command.InOrStdin(), newLog(command.ErrOrStderr(), j.quiet)
			defer j.log.idle()
			return badInput(j.run(shape, command.OutOrStdout()))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&j.top, "top", 100, "list `N` keys, up to 100,000")
	flags.Float64Var(&j.epsilon, "epsilon", 0.00001, "an estimate may be too high by this `SHARE` of all keys")
	flags.Float64Var(&j.delta, "delta", 0.01, "the `PROBABILITY` that it is further off")
	flags.StringVar(&j.format, "format", "", "write a `table|csv|json` (default: table on a terminal, and else csv)")
	flags.StringVar(&j.column, "column", "", "take the keys from the column, or the JSON field, with this `NAME`")
	flags.StringVar(&j.encoding, "encoding", "",
		"the text's encoding, by `NAME`, if it is not UTF-8 and has no byte-order mark")
	flags.BoolVar(&j.skipBadRows, "skip-bad-rows", false, "count and skip bad rows, and keys of over 1,024 bytes")
	flags.BoolVarP(&j.quiet, "quiet", "q", false, "write only warnings to standard error")
	return command
}

func (j *trendingJob) check() (sketch.Shape, error) {
	if j.top < 1 || j.top > 100_000 {
		return sketch.Shape{}, errors.New("--top takes a number from 1 to 100000")
	}
	if !slices.Contains([]string{"", "table", "csv", "json"}, j.format) {
		return sketch.Shape{}, errors.New("--format takes table, csv or json")
	}
	if err := source.CheckEncoding(j.encoding); err != nil {
		return sketch.Shape{}, err
	}
	return sketch.ShapeFor(j.epsilon, j.delta)
}

func (j *trendingJob) run(shape sketch.Shape, out io.Writer) error {
	counts := sketch.New(shape, max(10*j.top, 1000))
	for _, path := range j.paths {
		err := j.readFile(path, j.encoding, usualSpelling, func(file *source.File) (*input.Report, error) {
			return keyfile.Read(file, keyfile.Options{Column: j.column, SkipBadRows: j.skipBadRows}, counts.Add)
		})
		if errors.Is(err, source.ErrEmpty) {
			j.log.warn("%s has no keys", path)
		} else if err != nil {
			return err
		}
	}
	entries := counts.Top(j.top)
	maxError := sketch.MaxError(j.epsilon, counts.Total)
	j.log.info("Sketch: %d rows of %s counters, for %s", shape.Rows, report.Grouped(strconv.Itoa(shape.Width)),
		report.Count(int64(counts.Total), "key"))
	if doubtful := slices.IndexFunc(entries, func(e sketch.Entry) bool { return e.Estimate <= maxError }); doubtful >= 0 {
		j.log.warn("from rank %d on the estimates are within max_error of zero, so those keys may be rare; lower --epsilon",
			doubtful+1)
	}
	j.log.gap()
	return j.write(out, counts, types.TrendingItems(entries, maxError))
}

func (j *trendingJob) write(out io.Writer, counts *sketch.Sketch, items []types.TrendingItem) (err error) {
	switch terminal := terminalOf(out); {
	case j.format == "json":
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(map[string]any{
			"total":   counts.Total,
			"epsilon": j.epsilon,
			"delta":   j.delta,
			"rows":    counts.Rows,
			"width":   counts.Width,
			"items":   items,
		})
	case j.format == "table" || j.format == "" && terminal.Width > 0:
		var rows [][]string
		for _, item := range items {
			rows = append(rows, []string{
				strconv.Itoa(item.Rank), item.Key, report.Grouped(item.Estimate.String()),
				report.Grouped(item.MaxError.String()),
			})
		}
		_, err = io.WriteString(out, terminal.Grid([]string{">Rank", "Key", ">Estimate", ">Max error"}, rows))
	default:
		text := []byte("rank,key,estimate,max_error\n")
		for _, item := range items {
			text = fmt.Appendf(report.AppendCell(fmt.Appendf(text, "%d,", item.Rank), item.Key), "%s,%s\n", item.Estimate,
				item.MaxError)
		}
		_, err = out.Write(text)
	}
	return err
}
