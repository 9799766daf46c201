package orderfile

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

// FuzzLayout starts from tables whose columns are settled by their values.
func FuzzLayout(f *testing.F) {
	for _, seed := range []string{
		"Order,Date,Status,Name,SKU,Qty,Price,Discount,Total\n1,2026-10-13,paid,Mug,a,1,10,3,27\n,,,Cap,b,1,20,,\n",
		"Order,Date,Updated At,SKU,Qty,Subtotal,Discount %,Refund Amount\n1,2026-10-13,2026-10-14,a,1,9,5,3\n1,2026-10-13,,b,-1,9,0.5,3\n",
		"item_id,order_id,parent_item_id,date,sku,qty,Returns,Return Status\n1,7,,2026-10-13,a,2,0,\n2,7,1,2026-10-13,a,2,1,approved\n",
		"Date,Type,Order number,Item ID,Quantity,Item subtotal,Gross transaction " +
			"amount\n2026-10-13,Order,1,7,2,20,25\n2026-10-13,Refund,1,--,--,--,-5\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		file, err := fileOf(content)
		if err != nil {
			return
		}
		sink := discardingSink()
		sink.Event = func(event *order.Event) error {
			if err := event.Validate(); err != nil {
				t.Errorf("an invalid event got through: %v", err)
			}
			return nil
		}
		options := Options{KeepsAll: true, Options: input.Options{SkipBadRows: true, Zone: time.UTC}}
		_, _ = Read(file, options, []Sink{sink}) // Any refusal will do.
	})
}
