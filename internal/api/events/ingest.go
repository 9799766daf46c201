package events

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/report"
)

// anyFile is the media type of a file whose content tells its format.
const anyFile = "application/octet-stream"

// isJSONType says, of each media type of events, whether it is JSON.
var isJSONType = map[string]bool{
	"application/json":                   true,
	"application/x-ndjson":               true,
	"application/ndjson":                 true,
	"application/jsonl":                  true,
	"application/jsonlines":              true,
	"application/x-jsonlines":            true,
	"application/cloudevents+json":       true,
	"application/cloudevents-batch+json": true,
	"text/csv":                           false,
	"application/csv":                    false,
	"text/tab-separated-values":          false,
	types.BatchType:                      false,
	anyFile:                              false,
	"application/zip":                    false,
}

func eventTypes() []string { return slices.Sorted(maps.Keys(isJSONType)) }

func invalidEvents(format string, args ...any) *types.Problem {
	return route.NewProblem(http.StatusUnprocessableEntity, "invalid_events", format, args...)
}

func (h *Handler) ingest(c *route.Call) error {
	mediaType, _, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	if _, known := isJSONType[mediaType]; !known {
		return route.NewProblem(http.StatusUnsupportedMediaType, "unsupported_type",
			"set Content-Type to application/json, application/x-ndjson or text/csv")
	}
	intake, err := h.service.Ingest.NewIntake()
	if err != nil {
		return err
	}
	part, err := importPart(c)
	if err != nil {
		return err
	}
	intake.ImportID = part.ID
	memory := claim{total: &h.bodyBytes}
	defer memory.release()
	body, err := memory.readEventBody(c)
	if err != nil {
		return err
	}

	var bad faults
	var warnings []string
	var shop platform.OneShop
	var labels ingest.LabelCheck
	options := h.orderOptions(intake, &shop)
	if mediaType == types.BatchType {
		err = readBatch(c.Request.Context(), body, intake, &bad)
	} else {
		// A batch needs no such check: brisk import has checked the whole file, and a replay's events were accepted before.
		intake.Labels = &labels
		warnings, err = readEvents(c, body, mediaType, &memory, intake, &bad, options)
	}
	if err == nil && c.Query.Get("skip_bad_rows") == "true" && bad.maySkip(intake.Len()) {
		h.countBad(&bad, 0)
		warnings = append(warnings, "left out "+report.Count(bad.count, "bad row"))
		bad = faults{}
	}
	h.countBad(&bad, intake.Len())
	if err != nil {
		return asBadInput(err, invalidEvents)
	}
	if bad.count > 0 {
		return bad.problem()
	}
	if err := labels.Err(); err != nil {
		return &refusal.Error{Code: refusal.OverLimit, Message: querySpelling.Text(err)}
	}
	address := cmp.Or(shop.Address(), platform.Address(c.Query.Get("shop")))
	if err := h.checkShop(c, platform.WooCommerce, address); err != nil {
		return err
	}
	if part.ID != "" || intake.Flags+intake.Unflags > 0 {
		intendImport(c, part, action.Details{"events": intake.Len(), "flags": intake.Flags, "unflags": intake.Unflags})
	} else {
		c.IntendSteady(action.Details{"events": intake.Len()})
	}
	receipt, err := h.accept(c.Request.Context(), intake, part)
	if err != nil {
		return err
	}
	return c.Reply(types.Receipt{
		Accepted: receipt.Accepted, Late: receipt.Late, Horizon: receipt.Horizon.String(), Time: receipt.At.String(),
		Warnings: warnings, RanksRevenue: options.NeedsAmounts, LeavesOut: options.NeedsTraits, ImportID: part.ID,
	})
}

// orderOptions returns how the server reads order files, but for what the query says.
func (h *Handler) orderOptions(intake *ingest.Intake, shop *platform.OneShop) orderfile.Options {
	return orderfile.Options{
		KeepsAll: true, NeedsAmounts: h.service.Ingest.NeedsAmounts(), NeedsTraits: h.service.Ingest.NeedsTraits(),
		Latest: intake.Latest, Shop: shop,
	}
}

func (h *Handler) accept(ctx context.Context, intake *ingest.Intake, part ingest.ImportPart) (ingest.Receipt, error) {
	if part.ID == "" {
		return h.service.Ingest.Accept(ctx, intake)
	}
	part.Events = intake.Len()
	return h.service.Imports.Accept(ctx, intake, part)
}

// asBadInput takes a reader's error for the body's fault, unless it is worded already.
func asBadInput(err error, refuse func(string, ...any) *types.Problem) error {
	var problem *types.Problem
	if errors.As(err, &problem) || refusal.CodeOf(err) != "" || errors.Is(err, context.Canceled) {
		return err
	}
	return refuse("%s", querySpelling.Text(err))
}

func readEvents(
	c *route.Call, body []byte, mediaType string, memory *claim, intake *ingest.Intake, bad *faults,
	options orderfile.Options,
) (warnings []string, err error) {
	options.Options, err = tableOptions(c, orderfile.Fields)
	if err != nil {
		return nil, err
	}
	options.OnBadRow = bad.add
	if c.Request.Header.Get("Ce-Specversion") != "" && !strings.HasPrefix(mediaType, "application/cloudevents") {
		body, err = structuredCloudEvent(c.Request.Header, body)
		if err != nil {
			return nil, err
		}
	}
	ctx := c.Request.Context()
	file, err := source.ReceivedFileOrZIP(ctx, bodyName, bytes.NewReader(body), int64(len(body)), encoding(c))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	describe := func(row *catalog.Row) error { return intake.Describe(row.Description()) }
	sinks := []orderfile.Sink{{Event: intake.Add, Product: describe}}
	if file.Format == source.ZIP {
		return readZIP(file, options, sinks, memory, bad)
	}
	if mediaType != anyFile && (file.Format == source.XLSX || file.Format == source.Parquet) {
		return nil, errors.New("the body is a workbook or Parquet; send such a file with brisk import, or as " + anyFile)
	}
	if isJSONType[mediaType] {
		file.Format = source.JSON
	}
	outcome, err := orderfile.Read(file, options, sinks)
	if err != nil {
		return nil, err
	}
	if outcome.Rows+int64(bad.count) == 0 && file.Format == source.Delimited && !bytes.ContainsAny(body, "\r\n") {
		return nil, errors.New("the body is one line, which was taken for the header; " + curlAdvice)
	}
	return warningsOf(outcome, querySpelling), nil
}

// readZIP reads each table in a ZIP, as brisk import reads a folder.
func readZIP(
	file *source.File, options orderfile.Options, sinks []orderfile.Sink, memory *claim, bad *faults,
) (warnings []string, err error) {
	if file.TablesSize() > maxEventBytes {
		return nil, errTooLarge
	}
	if err := memory.add(file.TablesSize()); err != nil {
		return nil, err
	}
	options.OnBadRow = func(fault *input.Error) {
		fault.Problem = input.Errorf("%v (in %s)", fault.Problem, strings.TrimPrefix(fault.File, bodyName+"/"))
		bad.add(fault)
	}
	for index := range file.Tables() {
		outcome, err := readZIPTable(file, index, options, sinks)
		if errors.Is(err, source.ErrEmpty) {
			warnings = append(warnings, querySpelling.Text(err))
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, warning := range warningsOf(outcome, querySpelling) {
			warnings = append(warnings, outcome.Name+": "+warning)
		}
	}
	if skipped := file.Skipped(); len(skipped) > 0 {
		warnings = append(warnings,
			fmt.Sprintf("passed over %s of other kinds: %s", report.Count(len(skipped), "file"), report.Examples(skipped)))
	}
	return warnings, nil
}

func readZIPTable(
	file *source.File, index int, options orderfile.Options, sinks []orderfile.Sink,
) (*input.Report, error) {
	inner, err := file.Table(index, false)
	if err != nil {
		return nil, err
	}
	defer inner.Close()
	return orderfile.Read(inner, options, sinks)
}

// structuredCloudEvent puts a CloudEvent whose attributes are in headers into one envelope.
func structuredCloudEvent(header http.Header, body []byte) ([]byte, error) {
	if !json.Valid(body) || bytes.TrimSpace(body)[0] != '{' {
		return nil, errors.New("the body of a CloudEvent with ce- headers must be one JSON object")
	}
	envelope := map[string]any{"data": json.RawMessage(body)}
	for _, name := range []string{"specversion", "id", "type", "time"} {
		value := header.Get("Ce-" + name)
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		envelope[name] = value
	}
	return route.Encode(envelope)
}

func readBatch(ctx context.Context, body []byte, intake *ingest.Intake, bad *faults) error {
	number := 0
	return order.ReadBatch(body, func(event *order.Event) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := cmp.Or(event.Validate(), event.CheckText())
		number++
		switch {
		case err != nil:
			bad.add(&input.Error{Number: number, Problem: err})
		case event.Time > intake.Latest:
			bad.add(&input.Error{Number: number, Column: "ts", Value: event.Time.String(), Problem: orderfile.ErrFuture})
		default:
			return intake.Add(event)
		}
		return nil
	}, func(said *order.Description) error {
		if err := catalog.CheckDescription(said); err != nil {
			return err
		}
		return intake.Describe(said)
	})
}
