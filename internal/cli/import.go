package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/report"
)

// NewImportCommand returns brisk import.
func NewImportCommand() *cobra.Command {
	job := &importJob{id: ingest.NewImportID()}
	command := &cobra.Command{
		Use:   "import [flags] [FILE|FOLDER|- ...]",
		Short: "Send order files and catalogs to a server",
		Long: "Sends a server any files that brisk rank reads. It reads all the orders before it sends any,\n" +
			"and tries again after a failure. Importing the same orders twice counts nothing twice.",
		Example: "  brisk import orders.csv --catalog products.csv\n  BRISK_TOKEN=… brisk import exports/ --server " +
			"https://brisk.shop.example",
		RunE: func(command *cobra.Command, args []string) error {
			job.paths, job.stdin, job.log = args, command.InOrStdin(), newLog(command.ErrOrStderr(), job.quiet)
			defer job.log.idle()
			if err := job.settleReading(command.Flags()); err != nil {
				return err
			}
			if len(args) == 0 && job.catalog+job.categories+job.returns == "" {
				return errors.New("name an order file, a folder of them, - for standard input, or a --catalog")
			}
			if err := job.reach(command); err != nil {
				return err
			}
			return remoteError(job.run(command.Context()))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	job.defineFiles(flags)
	defineRemote(flags)
	flags.DurationVar(&job.retryFor, "retry-for", 5*time.Minute, "keep trying a request that fails for this `SPAN`")
	flags.BoolVar(&job.noRun, "no-run", false, "leave the lists to the next scheduled run")
	job.defineReading(flags)
	offerChoices(command)
	return command
}

// importJob is one call of brisk import.
type importJob struct {
	inputFiles
	// id is what brisk imports undo takes all of it back by.
	id       string
	client   *client.Client
	retryFor time.Duration
	noRun    bool
}

// startTimeout allows for a server that was started just before.
const startTimeout = 3 * time.Second

// reach finds the server and a token. One that is only now starting has yet to write its own.
func (j *importJob) reach(command *cobra.Command) (err error) {
	j.client, err = Connect(command.Flags(), config.ScopeIngest)
	if err != nil || j.client.Token != "" {
		return err
	}
	if err := j.client.Do(command.Context(), client.Call{
		Method:   http.MethodGet,
		Path:     "/healthz",
		RetryFor: min(j.retryFor, startTimeout),
	}, &types.Health{}); err != nil {
		return badInput(err)
	}
	j.client, err = Connect(command.Flags(), config.ScopeIngest)
	return err
}

func (j *importJob) run(ctx context.Context) error {
	// An empty batch tries the address and the token before the files are read.
	var receipt types.Receipt
	if err := j.sendBatch(ctx, client.Bytes(new(order.Batch).Bytes()), url.Values{}, min(j.retryFor, startTimeout),
		&receipt); err != nil {
		return err
	}
	var lastWarning time.Time
	j.client.OnRetry = func(err error) {
		if time.Since(lastWarning) > 10*time.Second {
			lastWarning = time.Now()
			j.log.warn("trying again: %v", err)
		}
	}

	var outbox client.Outbox
	defer outbox.Close()
	if err := j.fill(&outbox, &receipt); err != nil {
		return err
	}
	// The server refuses another shop's orders, and must do so before that shop's catalog replaces its own.
	if j.shop.Address() != "" {
		if err := j.sendBatch(ctx, client.Bytes(new(order.Batch).Bytes()), url.Values{}, j.retryFor, &receipt); err != nil {
			return err
		}
	}
	if err := j.sendCatalog(ctx, j.categories, "categories", j.categoriesMaps, j.categoriesSheet); err != nil {
		return err
	}
	if err := j.sendCatalog(ctx, j.catalog, "products", j.catalogMaps, j.catalogSheet); err != nil && j.categories != "" {
		return fmt.Errorf("%w\nThe categories were replaced, and nothing else was sent", err)
	} else if err != nil {
		return err
	}
	if err := j.sendEvents(ctx, &outbox); err != nil {
		return err
	}
	if len(outbox.Batches()) > 0 || j.catalog+j.categories != "" {
		j.log.info("To take it back: brisk imports undo %s", j.id)
	}
	if j.noRun {
		return nil
	}
	return j.askForRun(ctx)
}

func (j *importJob) fill(outbox *client.Outbox, server *types.Receipt) error {
	var sinks []orderfile.Sink
	for range parallel.Workers() {
		sinks = append(sinks, outbox.NewSink())
	}
	options := orderfile.Options{
		KeepsAll:     true,
		NeedsAmounts: server.RanksRevenue,
		NeedsTraits:  server.LeavesOut,
		Latest:       order.TimeOf(time.Now().Add(ingest.MaxAhead)),
	}
	if err := j.readEvents(options, sinks); err != nil {
		return fmt.Errorf("%w\nNothing was sent", err)
	}
	if err := outbox.CheckLabels(); err != nil {
		return fmt.Errorf("%w\nNothing was sent", err)
	}
	return outbox.Flush()
}

func (j *importJob) sendBatch(
	ctx context.Context, batch *client.Body, query url.Values, retryFor time.Duration, receipt *types.Receipt,
) error {
	call := client.Call{
		Method:   http.MethodPost,
		Path:     "/v1/events",
		Type:     types.BatchType,
		Query:    query,
		Body:     batch,
		RetryFor: retryFor,
	}
	if shop := j.shop.Address(); shop != "" {
		call.Query.Set("shop", shop)
	}
	return j.client.Do(ctx, call, receipt)
}

func (j *importJob) sendEvents(ctx context.Context, outbox *client.Outbox) error {
	if len(j.paths) == 0 && j.returns == "" {
		return nil
	}
	var sent atomic.Int64
	var receipt types.Receipt
	accepted := 0
	batches := outbox.Batches()
	query := url.Values{
		"import":        {j.id},
		"import_file":   {j.orderFiles()},
		"import_events": {strconv.Itoa(outbox.Events())},
	}
	for _, batch := range batches {
		if j.log.stop == nil {
			j.log.show("Sending", func() (int64, int64) { return sent.Load(), int64(len(batches)) })
		}
		if err := j.sendBatch(ctx, batch, query, j.retryFor, &receipt); err != nil {
			return fmt.Errorf("%w\nThe server has %s of these. Run the command again to send the rest; "+
				"nothing is counted twice", err, report.Count(accepted, "event"))
		}
		accepted += receipt.Accepted
		sent.Add(1)
	}
	j.log.info("Sent %s to %s", report.Count(accepted, "event"), j.client.Server)
	j.tellOfLate(outbox, &receipt, accepted)
	return nil
}

// orderFiles returns what the list of imports calls the files of orders and returns.
func (j *importJob) orderFiles() string {
	paths := slices.Clone(j.paths)
	if j.returns != "" {
		paths = append(paths, j.returns)
	}
	if len(paths) == 1 {
		return listedName(paths[0])
	}
	return fmt.Sprintf("%s and %d more", listedName(paths[0]), len(paths)-1)
}

func listedName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return filepath.Base(path)
}

// tellOfLate goes by the last receipt, since on the events' clock later batches move the horizon past earlier ones.
func (j *importJob) tellOfLate(outbox *client.Outbox, last *types.Receipt, accepted int) {
	horizon, _ := time.Parse(time.RFC3339, last.Horizon)
	now, _ := time.Parse(time.RFC3339, last.Time)
	late, oldest := outbox.Before(order.TimeOf(horizon))
	if late == 0 {
		return
	}
	days := (now.Sub(oldest.UTC())+time.Hour).Hours()/24 + 1
	advice := fmt.Sprintf("a board with window: %dd would cover them, with nothing sent again", int(days))
	if late == accepted && time.Since(now).Abs() < ingest.MaxAhead {
		advice = "the console's Reports rank their period; to have the lists as of their newest order, " +
			"start the server with --clock events; or " + advice
	}
	j.log.warn("%s: stored but not ranked, since the server ranks at %s and its horizon is %s; %s",
		report.Count(late, "late event"), last.Time, last.Horizon, advice)
}

func (j *importJob) sendCatalog(ctx context.Context, path, kind string, maps []string, sheet string) error {
	if path == "" {
		return nil
	}
	file, err := source.Open(path, j.stdin, j.catalogEncoding)
	if err != nil {
		return err
	}
	defer file.Close()
	spelling := catalogSpelling
	if kind == "categories" {
		spelling = categoriesSpelling
	}
	// The server reads the file, so it must know which flags to advise.
	flags := url.Values{}
	for _, option := range []input.Option{input.Map, input.Sheet, input.Timezone, input.DateOrder, input.Encoding} {
		flags.Set(string(option), spelling.Name(option))
	}
	j.log.busy("Sending " + kind)
	var reply types.CatalogReply
	err = j.client.Do(ctx, client.Call{
		Method:   http.MethodPut,
		Path:     "/v1/catalog/" + kind,
		Type:     "application/octet-stream",
		Body:     file.Stored(),
		RetryFor: j.retryFor,
		Header:   http.Header{types.OptionNamesHeader: {flags.Encode()}},
		Query: url.Values{
			"map": maps, "sheet": {sheet}, "timezone": {j.timezone}, "date_order": {string(j.reading.DateOrder)},
			"encoding": {j.catalogEncoding}, "skip_bad_rows": {strconv.FormatBool(j.skipBadRows)},
			"import": {j.id}, "import_file": {listedName(path)},
		},
	}, &reply)
	if problem := (*types.Problem)(nil); errors.As(err, &problem) {
		problem.Detail = strings.Replace(problem.Detail, "the body", file.Name, 1)
	}
	if err != nil {
		return err
	}
	j.log.info("%s: %s sent, in place of the server's %s", file.Name, report.Count(reply.Rows, "row"), kind)
	if reply.Columns != "" {
		j.log.info("  columns: %s", reply.Columns)
	}
	for _, warning := range reply.Warnings {
		j.log.warn("%s: %s", file.Name, warning)
	}
	return nil
}

// askForRun leaves the import a success whatever the answer, since the events are stored.
func (j *importJob) askForRun(ctx context.Context) error {
	j.log.busy("Ranking")
	var made types.Run
	err := j.client.Do(ctx, client.Call{Method: http.MethodPost, Path: "/v1/runs"}, &made)
	switch problem := (*types.Problem)(nil); {
	case errors.As(err, &problem) && problem.Status == http.StatusForbidden:
		j.log.info("The lists change with the next run")
	case err != nil:
		j.log.warn("all is stored, but no run was made: %v", err)
	case made.Live && len(made.HeldBoards) == 0:
		j.log.info("%s", describeRun(&made))
	default:
		j.log.warn("%s", describeRun(&made))
	}
	return ctx.Err()
}
