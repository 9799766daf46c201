package topic

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAMessageOfASecondShopIsBadAndTheNextIsRead(t *testing.T) {
	sink := &events{t: t}
	reader := NewReader(nil, nil, order.MaxTime, sink)
	reader.CheckShop = func(address string) (fault, err error) {
		if address != "first.example" {
			fault = fmt.Errorf("it is from %s", address)
		}
		return fault, nil
	}
	var faults []string
	for id, shop := range []string{"second.example", "first.example"} {
		const body = `{"id": %d, "status": "completed", "date_created_gmt": "2026-10-10T10:00:00", "line_items": [],
			"_links": {"self": [{"href": "https://%s/wp-json/wc/v3/orders/1"}]}}`
		fault, err := reader.Read(&Message{Value: fmt.Appendf(nil, body, id+1, shop)})
		testenv.Must(t, err)
		faults = append(faults, fmt.Sprint(fault))
	}
	testenv.Same(t, faults, []string{"it is from second.example", "<nil>"})
	testenv.Same(t, len(sink.seen), 1)
}
