package topic

import (
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAReasonSaysNothingOfABuyer(t *testing.T) {
	const time = `"ts": "2026-10-10T10:00:00Z"`
	line := `{"order_id": "Ann Smith", "sku": "a", ` + time + `, "quantity": `
	for name, c := range map[string]struct{ message, want string }{
		"as the time":  {`{"order_id": 1, "sku": "a", "quantity": 1, "ts": "ann@example.com"}`, `"ts" `},
		"as the units": {`{"order_id": 1, "sku": "a", "quantity": "Ann Smith", ` + time + `}`, `"units" `},
		"as the type":  {`{"order_id": 1, "type": "ann@example.com", ` + time + `}`, "type is not a type of event"},
		"as a key":     {`{"ann@example.com": {"a": }}`, "the fault is at byte"},
		"as a list":    {`{"order_id": 1, "items of ann@example.com": [], ` + time + `}`, "seems to hold the event's"},
		"as an order":  {"[" + line + "1}," + line + "2}]", "whose units or amounts differ"},
		"as a product": {`{"order_id": 1, "sku": "a", "SKU": "ann@example.com", ` + time + `}`, "disagrees"},
	} {
		t.Run(name, func(t *testing.T) {
			reason := read(t, c.message)
			testenv.Contains(t, reason, "bad: ", c.want)
			if strings.Contains(reason, "ann@") || strings.Contains(reason, "Smith") {
				t.Errorf("the reason quotes the buyer: %s", reason)
			}
		})
	}
}

func TestNoFieldGetsItsValueIntoAReason(t *testing.T) {
	names := strings.Fields(`order_id product_id line_id event_id buyer_id units ts amount price currency region
		status version paid items name category refunded updated_at cancelled_at discount_amount total reason`)
	values := []string{`"Ann Smith"`, `"Ann Smith` + strings.Repeat("h", 5000) + `"`, `["Ann Smith"]`, `{"Smith": 1}`}
	reasons := 0
	for _, kind := range []string{"sale", "return", "cancel", "flag", "order"} {
		for _, name := range names {
			for _, value := range values {
				event := map[string]any{
					"type": kind, "order_id": 1, "product_id": "a", "units": 1, "ts": "2026-10-10T10:00:00Z",
				}
				event[name] = json.RawMessage(value)
				message, err := json.Marshal(event)
				testenv.Must(t, err)
				reason, isBad := strings.CutPrefix(read(t, string(message)), "bad: ")
				if !isBad {
					continue
				}
				reasons++
				if strings.Contains(strings.ToLower(reason), "smith") {
					t.Errorf("the reason quotes the %s of a %s: %.200s", name, kind, reason)
				}
			}
		}
	}
	testenv.Same(t, reasons > len(names), true)
}
