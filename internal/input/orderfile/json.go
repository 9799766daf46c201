package orderfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform/detect"
)

func readJSON(file *source.File, options *Options, sinks []Sink) (*input.Report, error) {
	readers := make([]*objectReader, len(sinks))
	var lines seenLines
	if !options.SkipsLineCheck {
		lines = make(seenLines, partsForAFile)
	}
	holdsReturns := jsonfile.ListName(file) == "returns"
	for worker, sink := range sinks {
		r := newObjectReader(options, sink)
		readers[worker] = r
		r.encoding = file.Encoding
		r.lines = lines
		if holdsReturns {
			r.usualType = "return"
		}
		if fault := r.readPartition(file.Partition); fault != nil {
			return nil, input.InFile(file.Name, input.Errorf("in the names of its folders, %v", input.DetailOf(fault)))
		}
	}
	err := jsonfile.Each(file, len(sinks), func(worker int, text string, line int) error {
		r := readers[worker]
		r.line = line
		r.number++
		if fault := r.parse(text); fault != nil {
			fault.File = file.Name
			fault.Line = line
			fault.Number = r.number
			return r.notes.Reject(fault, &options.Options)
		}
		return r.sendParsed()
	})
	if err != nil {
		return nil, input.InFile(file.Name, err)
	}
	notes := &input.Notes{}
	shop := ""
	for _, r := range readers {
		notes.Merge(&r.notes)
		shop = max(shop, r.shop)
	}
	report := &input.Report{
		Name:              file.Name,
		Form:              strings.TrimSpace(shop + " JSON"),
		HasUncheckedLines: lines == nil,
		Notes:             notes,
	}
	return report, notes.CheckSomethingRead(file.Name)
}

// objectReader turns one goroutine's JSON objects into events.
type objectReader struct {
	decoder
	mapped map[string]string
	// paths has the steps to each field that is mapped into an inner object.
	paths map[int][]string
	// constants override an event's fields, and partition stands in for those that it lacks.
	constants, partition record
	encoding             source.Encoding
	// usualType is that of an event that names none, if it is not a sale.
	usualType string
	// shop names the platform whose objects have come, if any.
	shop    string
	matches memo[fieldMatch]
	walker  jsonfile.Walker
	// hasRules is set if the options or the file's folders say how to read an object, or add to it.
	hasRules bool
	// usualNames has what the names of the last flat object meant, in their order.
	usualNames []usualName
	usualMemo  memo[usualName]
	// giftCards tells the sales that are left out.
	giftCards giftCardMemo
	// unreadList names a field of the current event that seems to hold its items.
	unreadList string
	// hasUnusedName is set where the current event has a name that may not be its product's.
	hasUnusedName bool
	// version is the time at which the current object's order was updated, or 0.
	version int64
	// discounts are those that the current event has beside its items.
	discounts eventDiscounts
	// lines, unless it is nil, has those of the objects so far.
	lines        seenLines
	notes        input.Notes
	line, number int
	// parsed holds the events of the current object, none of which is sent unless all are valid.
	parsed []parsedRow
	items  []record
	list   jsonfile.Walker
}

func newObjectReader(options *Options, sink Sink) *objectReader {
	r := &objectReader{mapped: options.Map, paths: pathsOf(options.Map)}
	for field := range fields {
		r.constants[field] = options.Set[fields[field].Name]
	}
	r.hasRules = len(options.Map) > 0 || r.constants != record{}
	// Amounts tell two states of an order apart, so JSON's are read whatever the metric.
	withAmounts := *options
	withAmounts.NeedsAmounts = true
	withAmounts.NeedsCategories = options.NeedsCategories || options.KeepsAll
	r.decoder = decoder{
		options: &withAmounts, sink: sink, values: table.NewValues(&options.Options),
		faultOf: func(field int, value string, problem error) *input.Error {
			return input.CellError(fields[field].Name, value, problem)
		},
		note: func(topic *input.Remark, example string) {
			if topic != NoAmount && topic != PositiveCredit || options.NeedsAmounts {
				r.notes.Add(topic, r.line, example)
			}
		},
	}
	return r
}

func (r *objectReader) sendParsed() error {
	r.notes.Rows++
	for i := range r.parsed {
		r.parsed[i].event.Continues = i > 0
		if err := r.send(&r.parsed[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *objectReader) parse(text string) *input.Error {
	r.parsed = r.parsed[:0]
	r.items = r.items[:0]
	r.unreadList = ""
	r.hasUnusedName = false
	r.version = 0
	r.revisions = nil
	r.discounts = eventDiscounts{}
	var shared record
	if r.readUsual(text, &shared) {
		return r.parseRecord(&shared)
	}
	if shop, news, err := detect.Read(text); shop != "" && len(r.mapped) == 0 {
		if fault := r.checkNewsText(text, news); fault != nil {
			return fault
		}
		return r.takeNews(shop, news, err)
	}
	text, fault := r.openCloudEvent(text)
	if text == "" {
		return fault
	}
	shared = record{}
	if fault := r.readEvent(text, &shared); fault != nil {
		return fault
	}
	return r.parseRecord(&shared)
}

// parseRecord is parseEvent, and then checks that no line has come before with other values.
func (r *objectReader) parseRecord(shared *record) *input.Error {
	if fault := r.parseEvent(shared); fault != nil || len(r.parsed) == 0 {
		return fault
	}
	// The traits are the order's, so one of its events is enough to carry them.
	if first := &r.parsed[0].event; first.Type == order.Sale || first.Type == order.State {
		if fault := r.fillTraits(shared, first); fault != nil {
			return fault
		}
	}
	if r.lines == nil {
		return nil
	}
	for _, row := range r.parsed {
		// Two versions of an order may differ.
		row.event.Version = cmp.Or(row.event.Version, r.version)
		if fault := r.lines.check(&row, r.line, false); fault != nil {
			return fault
		}
	}
	return nil
}

// parseEvent reads the fields of an object that is no shop platform's.
func (r *objectReader) parseEvent(shared *record) *input.Error {
	if shared[typeField] == Ignore && len(r.options.Types) > 0 {
		return nil
	}
	kind, fault := r.kind(shared)
	if fault == nil && shared[itemsField] != "" {
		fault = r.readItems(shared)
	}
	switch {
	case fault != nil:
		return fault
	case kind == stateKind:
		return r.parseState(shared)
	case kind == saleKind && len(r.items) == 0 && r.leavesOut(shared):
		return nil
	case len(r.items) == 0 || kind == flagKind || kind == unflagKind:
		return r.parseWhole(kind, shared)
	}
	for i := range r.items {
		if r.leavesOut(&r.items[i]) {
			continue
		}
		if fault := r.parseItem(kind, &r.items[i]); fault != nil {
			return inItem(i, fault)
		}
	}
	if fault := r.takeDiscountOffSales(shared); fault != nil {
		return fault
	}
	numberItems(r.parsed)
	if len(r.parsed) == 0 || r.parsed[0].event.Type != order.Sale {
		return nil
	}
	r.reviseOrder(shared)
	if len(r.items) > 1 {
		return r.parseOrderRefund(shared)
	}
	return nil
}

// parseOrderRefund reads the money that an order of several items says has gone back on it so far.
func (r *objectReader) parseOrderRefund(shared *record) *input.Error {
	if isBlank(shared[refundedField]) ||
		slices.ContainsFunc(r.parsed, func(row parsedRow) bool { return row.takenBack || row.refunded != 0 }) {
		return nil
	}
	sale := &r.parsed[0].event
	refund := order.Event{
		Type:         order.Return,
		IsCumulative: true,
		OrderID:      sale.OrderID,
		EventID:      returnedEventID,
		Time:         sale.Time,
	}
	if fault := r.fillRefund(shared, &refund.Item); fault != nil || refund.Amount == 0 {
		return fault
	}
	r.parsed = append(r.parsed, parsedRow{event: refund})
	return r.validate(shared, &refund)
}

// typeOfEnvelope finds the type of event in a CloudEvents type such as com.shop.order.placed.
func typeOfEnvelope(text string) string {
	words := strings.Split(text, ".")
	if last := words[len(words)-1]; len(words) > 1 && strings.Trim(last, "v0123456789") == "" {
		words = words[:len(words)-1]
	}
	for _, count := range []int{2, 1} {
		if name := strings.Join(words[max(len(words)-count, 0):], ""); kinds[cell.Key(name)] != unknownKind {
			return name
		}
	}
	return text
}
