package orderfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// shownEvents returns what show makes of each event. An @ in the content stands for a time.
func shownEvents(t *testing.T, content string, show func(*order.Event) string) (shown []string) {
	t.Helper()
	file, err := fileOf(strings.ReplaceAll(content, "@", "2026-10-13T10:00:00Z"))
	testenv.Must(t, err)
	keep := func(event *order.Event) error {
		shown = append(shown, strings.Clone(show(event)))
		return nil
	}
	_, err = Read(file, Options{KeepsAll: true}, []Sink{{Event: keep, Product: func(*catalog.Row) error { return nil }}})
	testenv.Must(t, err)
	return shown
}

func TestMadeLineIDsAreMarked(t *testing.T) {
	for content, want := range map[string]string{
		`{"order_id":1,"ts":"@","items":[{"sku":"A","qty":2},{"sku":"B","qty":1},{"sku":"A","qty":1}]}`:             "A#1 true, B#0 true, A#0 true",
		`{"order_id":1,"ts":"@","items":[{"sku":"A","qty":2},{"sku":"B","qty":1},{"sku":"A","qty":1,"line_id":9}]}`: "A#0 false, B#0 true, A#9 false",
		`{"type":"return","order_id":1,"ts":"@","items":[{"sku":"B","qty":1},{"sku":"A","qty":1}]}`:                 "B#0 true, A#0 true",
		`{"order_id":1,"ts":"@","sku":"A","qty":1}`:                                                                 "A# false",
		"type,order_id,sku,qty,ts\n,1,A,2,@\n,1,A,1,@\nreturn,1,A,1,@\ncancel,1,,,@\n":                              "A#1 true, A#0 true, A#0 true, # false",
		"order_id,line_id,sku,qty,ts\n1,5,A,2,@\n":                                                                  "A#5 false",
	} {
		got := shownEvents(t, content, func(e *order.Event) string { return fmt.Sprintf("%s#%s %t", e.ProductID, e.LineID, e.IsNumbered) })
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", content, got, want)
		}
	}
}

func TestAnOrderEventCarriesItsPayment(t *testing.T) {
	for status, want := range map[string]string{
		"placed": "paid false", "on-hold": "due false", "unpaid": "unpaid false", "draft": "unpaid false", "cancelled": "paid true",
	} {
		event := `{"type":"order","order_id":1,"version":1,"ts":"@","status":"` + status + `","items":[{"sku":"A","qty":1}]}`
		got := shownEvents(t, event, func(e *order.Event) string { return fmt.Sprint(e.Payment, e.Cancelled) })
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got the payment and cancel %q, want %s", status, got, want)
		}
	}
}

func TestAnOrdersRefundIsNotRepeatedOnEachItem(t *testing.T) {
	event := `{"order_id":1,"ts":"@","refunded_amount":5,"items":[{"sku":"A","qty":1,"amount":10},{"sku":"B","qty":1,"amount":20}]}`
	got := shownEvents(t, event, func(e *order.Event) string { return fmt.Sprintf("%s %s %s", e.Type, e.ProductID, e.Amount) })
	if want := []string{"sale A 10", "sale B 20", "return  5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The ids are those that the first release stored for these rows.
func TestUsualRowsWithoutAnOrderKeepTheirStoredIDs(t *testing.T) {
	got := shownEvents(t, "item,qty,date,price,store,zip,ship date,weight,customer\n"+
		"Mug,1,2026-10-13,12.50,North 2,01234,2026-10-14,0.5,C1001\n"+
		"Pot,2,2026-10-13,10.00,7,,2026-10-14 09:30:00,2,R1001\n", func(e *order.Event) string { return e.OrderID })
	if want := []string{"f5395a15bdb75d1d-0", "8f14478db5e016e1-0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMessageWithConflictingLinesOrInvalidBytesIsRefused(t *testing.T) {
	messages := NewMessages(Options{KeepsAll: true}, Sink{Event: func(*order.Event) error { return nil }})
	sale := func(sku string, units int) string {
		return fmt.Sprintf(`{"order_id":1,"ts":"2026-10-13","sku":"%s","qty":%d}`, sku, units)
	}
	testenv.Must(t, messages.Read(sale("A", 1)))
	testenv.Must(t, messages.Read(sale("A", 2)))
	if err := messages.Read(sale("A", 1), sale("A", 2)); err == nil || !strings.Contains(err.Error(), "two lines") {
		t.Errorf("two lines in one message give %v", err)
	}
	if err := messages.Read(sale("\xe9", 1)); err == nil || !strings.HasSuffix(err.Error(), "is not UTF-8, as JSON must be") {
		t.Errorf("invalid bytes give %v", err)
	}
}
