package orderfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/detect"
)

func readJSON(file *source.File, options *Options, sinks []Sink) (*input.Report, error) {
	readers := make([]*objectReader, len(sinks))
	var lines *seenLines
	if !options.SkipsLineCheck {
		lines = &seenLines{}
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
	lines        *seenLines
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
	if shop, news, err := detect.Read(text); shop != "" && len(r.mapped) == 0 {
		if fault := r.checkNewsText(text, news); fault != nil {
			return fault
		}
		return r.takeNews(shop, news, err)
	}
	if fault := r.parseEvent(text); fault != nil || r.lines == nil {
		return fault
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

// parseEvent reads an object that is no shop platform's.
func (r *objectReader) parseEvent(text string) *input.Error {
	text, fault := r.openCloudEvent(text)
	if text == "" {
		return fault
	}
	var shared record
	if fault := r.readEvent(text, &shared); fault != nil {
		return fault
	}
	if shared[typeField] == Ignore && len(r.options.Types) > 0 {
		return nil
	}
	kind, fault := r.kind(&shared)
	if fault == nil && shared[itemsField] != "" {
		fault = r.readItems(&shared)
	}
	switch {
	case fault != nil:
		return fault
	case kind == stateKind:
		return r.parseState(&shared)
	case kind == saleKind && len(r.items) == 0 && r.leavesOut(&shared):
		return nil
	case len(r.items) == 0 || kind == flagKind || kind == unflagKind:
		return r.parseWhole(kind, &shared)
	}
	for i := range r.items {
		if r.leavesOut(&r.items[i]) {
			continue
		}
		if fault := r.parseItem(kind, &r.items[i]); fault != nil {
			return inItem(i, fault)
		}
	}
	if fault := r.takeDiscountOffSales(&shared); fault != nil {
		return fault
	}
	numberItems(r.parsed)
	if len(r.parsed) == 0 || r.parsed[0].event.Type != order.Sale {
		return nil
	}
	r.reviseOrder(&shared)
	if len(r.items) > 1 {
		return r.parseOrderRefund(&shared)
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

// checkNewsText refuses a shop's object that has invalid bytes in an id or a name. Its decoder has made them U+FFFD.
func (r *objectReader) checkNewsText(text string, news *platform.News) *input.Error {
	err := r.checkText(text)
	if err == nil || news == nil {
		return nil
	}
	var used []string
	for _, event := range news.Events {
		used = append(used, event.OrderID, event.BuyerID, event.Region, event.ProductID)
		for _, item := range event.Items {
			used = append(used, item.ProductID)
		}
	}
	for _, said := range news.Descriptions {
		used = append(used, said.Name)
	}
	if !strings.Contains(strings.Join(used, ""), "\ufffd") {
		return nil
	}
	return input.RowError(input.Fatal(input.Errorf("an id or a product's name %v", err)))
}

// takeNews takes an order or a refund as a shop's API has written it.
func (r *objectReader) takeNews(shop string, news *platform.News, err error) *input.Error {
	r.shop = shop
	if err != nil {
		return input.RowError(input.Errorf("this is %s's JSON, but %v", shop, err))
	}
	if r.options.Shop != nil && news.Shop != "" {
		if err := r.options.Shop.Check(news.Shop); err != nil {
			return input.RowError(input.Fatal(err))
		}
	}
	for _, event := range news.Events {
		if r.options.Latest > 0 && event.Time > r.options.Latest {
			return input.CellError("ts", event.Time.String(), ErrFuture)
		}
		event.Region = cmp.Or(r.constants[regionField], event.Region)
		r.parsed = append(r.parsed, parsedRow{event: event})
	}
	for _, said := range news.Descriptions {
		if err := r.sink.Product(&catalog.Row{
			ID:       said.ProductID,
			Name:     said.Name,
			NameRank: int64(said.Time),
		}); err != nil {
			return input.RowError(err)
		}
	}
	for _, topic := range news.Remarks {
		r.note(topic, "")
	}
	return nil
}

func inItem(index int, fault *input.Error) *input.Error {
	fault.Problem = input.Errorf("%v (in item %d)", fault.Problem, index+1)
	return fault
}

// sumFields add up over an order's items.
var sumFields = []int{amountField, discountField, refundedField, returnedField, cancelledUnitsField}

// readItems fills r.items, each with the fields that it shares with the others.
func (r *objectReader) readItems(shared *record) (fault *input.Error) {
	items := jsonfile.Value(shared[itemsField])
	if !items.IsList() {
		return r.fault(shared, itemsField, errors.New("is not a list"))
	}
	err := r.list.Elements(items, func(value jsonfile.Value) error {
		if len(r.items) == order.MaxItems {
			return fmt.Errorf("has more than the limit of %d", order.MaxItems)
		}
		var item record
		fault = r.readObject(string(value), &item, nil)
		if fault != nil {
			return inItem(len(r.items), fault)
		}
		r.items = append(r.items, item)
		return nil
	})
	if err != nil && fault == nil {
		fault = input.CellError("items", "", err)
	}
	for i := range r.items {
		item := &r.items[i]
		for field, text := range shared {
			// Beside several items, a sum is the order's own and no item's.
			isSum := slices.Contains(sumFields, field)
			isOrders := field == lineField || field == nameField || isSum && len(r.items) > 1
			if field == statusField || field == cancelledField {
				item[field] = r.graver(field, text, item[field])
			} else if item[field] == "" && !isOrders {
				item[field] = text
			}
		}
	}
	return fault
}

// parseWhole reads an event that has no items.
func (r *objectReader) parseWhole(kind kind, shared *record) *input.Error {
	if kind != saleKind && kind != returnKind {
		shared[nameField] = "" // the order's name, if anything, and never a product's id
	}
	if r.hasUnusedName && kind == saleKind && shared[nameField] == "" && shared[itemsField]+r.unreadList == "" {
		if shared[productField] == "" {
			return r.fault(shared, productField, errUnusedName)
		}
		r.note(UnusedName, "")
	}
	r.parsed = append(r.parsed, parsedRow{})
	switch event := &r.parsed[0].event; {
	case shared[productField] != "" || kind == flagKind || kind == unflagKind:
	case r.unreadList != "" && shared[itemsField] == "":
		return input.CellError(r.unreadList, "",
			errors.New("seems to hold the event's items; call it items, or pass --map items="+r.unreadList))
	case kind == placedKind || kind == saleKind && shared[itemsField] != "":
		r.note(NoItems, "")
		event.Type = order.Remark
		return cmp.Or(r.fill(shared, event), r.validate(shared, event))
	}
	return r.decode(kind, shared, &r.parsed[0])
}

func (r *objectReader) parseItem(kind kind, item *record) *input.Error {
	// Without its product, an item would pass for the whole order.
	if item[productField] == "" && item[nameField] == "" {
		if r.hasUnusedName {
			return r.fault(item, productField, errUnusedName)
		}
		return r.fault(item, productField, errors.New("is empty"))
	}
	r.parsed = append(r.parsed, parsedRow{})
	return r.decode(kind, item, &r.parsed[len(r.parsed)-1])
}

func (r *objectReader) parseState(shared *record) *input.Error {
	event := order.Event{Type: order.State}
	shared[nameField] = ""
	if fault := r.fill(shared, &event); fault != nil {
		return fault
	}
	var err error
	event.Version, err = strconv.ParseInt(shared[versionField], 10, 64)
	if err != nil {
		return r.fault(shared, versionField, errors.New("must be a whole number in an order event"))
	}
	if r.statuses.get(shared[statusField], statusOf) == unknownStatus {
		return r.fault(shared, statusField, errors.New("is not a status; write placed, pending, unpaid or cancelled"))
	}
	payment, isCancelled, fault := r.judgeOrder(shared)
	if fault != nil {
		return fault
	}
	event.Payment = payment
	event.Cancelled = isCancelled
	if payment == order.Unpaid && !isCancelled {
		r.note(NotPaid, "")
	}
	if shared[itemsField] == "" && !event.Cancelled {
		return r.fault(shared, itemsField, errors.New("is missing; an order event lists all that the order holds"))
	}

	event.Item, event.Items = order.Item{}, make([]order.Item, len(r.items))
	for i := range r.items {
		item := &r.items[i]
		for _, field := range [...]int{orderField, buyerField, regionField} {
			if item[field] != shared[field] {
				return inItem(i, r.faultOf(field, "", errors.New("belongs to the whole order; move it out of the item")))
			}
		}
		if fault := r.fillItem(item, &event.Items[i], true); fault != nil {
			return inItem(i, fault)
		}
		if r.leavesOut(item) {
			event.Items[i].Units, event.Items[i].Amount = 0, 0
		}
		if !event.Cancelled && r.statuses.get(item[statusField], statusOf) >= takenBack {
			event.Items[i].Units, event.Items[i].Amount = 0, 0
			r.note(Cancelled, "")
		}
	}
	if fault := r.takeDiscountOffItems(shared, event.Items); fault != nil {
		return fault
	}
	numberStateItems(event.Items)
	if fault := r.validate(shared, &event); fault != nil {
		return fault
	}
	for i := range r.items {
		// A credit line may have a clerk's remark for a name.
		if event.Items[i].Units < 0 {
			continue
		}
		if fault := r.describe(&r.items[i], event.Items[i].ProductID, event.Time); fault != nil {
			return inItem(i, fault)
		}
	}
	r.parsed = append(r.parsed, parsedRow{event: event})
	return nil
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
