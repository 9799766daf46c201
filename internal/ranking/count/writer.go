package count

import (
	"errors"
	"strconv"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/order"
)

// Writer adds events to a Shard from one goroutine.
type Writer struct {
	shard *Shard
	// filling holds the block that each part's lines go to next.
	filling             [intern.Parts]block
	facts               []fact
	span                Span
	regions, currencies labelCache
}

// NewWriter returns a Writer. What it is given counts after its Flush.
func (s *Shard) NewWriter() *Writer {
	return &Writer{
		shard: s, span: emptySpan,
		regions:    labelCache{shared: s.labels.regions, codes: map[string]int{}},
		currencies: labelCache{shared: s.labels.currencies, codes: map[string]int{}},
	}
}

// Add takes a valid event, and keeps none of its strings. It fails only at a limit.
func (w *Writer) Add(event *order.Event) error {
	if event.Time > 0 || event.Type == order.Sale || event.Type == order.State && !isUndated(event) {
		w.span = w.span.with(Span{Oldest: event.Time, Newest: event.Time})
	}
	if event.Traits != "" {
		w.addTraits(event)
	}
	switch {
	case event.Type == order.Sale:
		return w.addSale(event, &event.Item, saleLine, hashLineID(event.LineID), hashBuyer(event.BuyerID))
	case isLine(event):
		return w.addReversal(event)
	case event.Type == order.State:
		return w.addState(event)
	case event.IsOrderRefund():
		return w.addOrderRefund(event)
	case event.Type != order.Remark:
		w.facts = append(w.facts, factOf(event))
	}
	return nil
}

func (w *Writer) addTraits(event *order.Event) {
	if event.Type != order.State && event.Type != order.Remark {
		return
	}
	f := fact{kind: traitFact, subject: hashText(event.OrderID), time: event.Time, version: event.Version}
	for trait := range event.EachTrait() {
		f.digest = hashText(trait)
		w.facts = append(w.facts, f)
	}
}

func (w *Writer) addSale(event *order.Event, item *order.Item, kind lineKind, identity, buyer uint64) (err error) {
	var region, currency int
	if event.Region != "" {
		region, err = w.regions.code(event.Region)
		if err != nil {
			return err
		}
	}
	if item.Currency != "" {
		currency, err = w.currencies.code(item.Currency)
		if err != nil {
			return err
		}
	}
	l, err := w.newLine(item.ProductID, w.shard.placement.offset(event))
	if l != nil {
		l.order = hashText(event.OrderID)
		l.buyer = buyer
		l.amount = item.Amount
		l.units = int32(item.Units)
		l.key = lineKey(kind, identity, uint8(currency))
		l.meta = lineMeta(event, uint16(region))
	}
	return err
}

func (w *Writer) addReversal(event *order.Event) error {
	kind := returnLine
	units := max(event.Units, -event.Units)
	amount := max(event.Amount, -event.Amount)
	var identity uint64
	switch {
	case !event.HasUnits:
		kind = voidLine
		identity = combine(uint64(event.Time))
		amount = 0
	case event.EventID != "":
		identity = combine(hashLineID(event.LineID), hashText(event.EventID))
	case units == 0:
		identity = combine(hashLineID(event.LineID), uint64(event.Type), uint64(event.Time), 0, uint64(amount))
	default:
		identity = combine(hashLineID(event.LineID), uint64(event.Type), uint64(event.Time), uint64(units))
	}
	currency, err := w.refundCurrency(event)
	if err != nil {
		return err
	}
	l, err := w.newLine(event.ProductID, anyOffset)
	if l != nil {
		l.order = hashText(event.OrderID)
		l.key = lineKey(kind, identity, currency)
		l.meta = lineMeta(event, 0)
		l.units = int32(units)
		l.amount = amount
	}
	return err
}

func (w *Writer) refundCurrency(event *order.Event) (uint8, error) {
	if event.Amount == 0 || event.Currency == "" {
		return 0, nil
	}
	code, err := w.currencies.code(event.Currency)
	return uint8(code), err
}

func (w *Writer) addOrderRefund(event *order.Event) error {
	currency, err := w.refundCurrency(event)
	if err == nil {
		w.facts = append(w.facts, refundFactOf(event, currency))
	}
	return err
}

func (w *Writer) addState(event *order.Event) error {
	state := factOf(event)
	for i := range event.Items {
		item := &event.Items[i]
		id := item.LineID
		if id == "" {
			id = strconv.Itoa(i)
		}
		if err := w.addSale(event, item, stateLine, combine(hashLineID(id), state.digest), state.digest); err != nil {
			return err
		}
	}
	// Last, so that the items of a state that failed midway never count. An order's rows mostly give the same fact.
	if len(w.facts) == 0 || w.facts[len(w.facts)-1] != state {
		w.facts = append(w.facts, state)
	}
	return nil
}

// newLine returns a zero line for the caller to fill, or nil if it is another shard's.
func (w *Writer) newLine(productID string, offset int) (*line, error) {
	if order.IsLineKey(productID) {
		w.shard.hasLineKeys.Store(true)
	}
	hash := intern.HashOf(productID)
	if !w.shard.placement.assigns(w.shard.index, hash, offset) {
		return nil, nil
	}
	b := &w.filling[hash.Part()]
	if len(b.lines) == cap(b.lines) {
		if err := w.nextBlock(hash.Part()); err != nil {
			return nil, err
		}
	}
	b.lines = b.lines[:len(b.lines)+1]
	b.ids = append(b.ids, byte(len(productID)-1))
	b.ids = append(b.ids, productID...)
	prefetch.Beyond(b.lines)
	prefetch.Beyond(b.ids)
	l := &b.lines[len(b.lines)-1]
	l.product = uint32(hash)
	return l, nil
}

// nextBlock hands a full block to its part. Blocks start small, since most parts of a small shop stay so.
func (w *Writer) nextBlock(index uint8) error {
	full := w.filling[index]
	w.filling[index] = block{
		lines: make([]line, 0, min(max(2*len(full.lines), 8), blockLines)),
		ids:   make([]byte, 0, len(full.ids)+len(full.ids)/16),
	}
	return w.shard.parts[index].add(full)
}

// Flush hands everything added so far to the shard.
func (w *Writer) Flush() (err error) {
	for index, b := range &w.filling {
		err = errors.Join(err, w.shard.parts[index].add(b))
		// The spare room serves the next block.
		w.filling[index] = block{lines: b.lines[len(b.lines):], ids: b.ids[len(b.ids):]}
	}
	w.shard.mutex.Lock()
	defer w.shard.mutex.Unlock()
	w.shard.facts = append(w.shard.facts, w.facts...)
	w.shard.span = w.shard.span.with(w.span)
	w.facts = w.facts[:0]
	return err
}
