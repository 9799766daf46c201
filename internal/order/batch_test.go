package order

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
)

// recode returns what a batch says, and the batch that saying it again makes.
func recode(data []byte) (records []string, again *Batch, err error) {
	again = &Batch{}
	err = ReadBatch(data, func(e *Event) error {
		records = append(records, fmt.Sprintf("%+v", *e))
		again.Add(e)
		return nil
	}, func(d *Description) error {
		records = append(records, fmt.Sprintf("%+v", *d))
		again.Describe(d)
		return nil
	})
	return records, again, err
}

func sample() (batch Batch, records []string) {
	item := Item{ProductID: "p", LineID: "1", Currency: "EUR", Units: -MaxUnits, Amount: MaxAmount, HasUnits: true}
	for _, e := range []Event{
		{OrderID: "o", BuyerID: "b", Region: "DE", Time: MaxTime, Item: item, ImportID: "first"},
		{Type: Cancel, OrderID: "o", BuyerID: "b", Region: "DE", EventID: "\x00status", Continues: true, Item: Item{ProductID: "p"}},
		{Type: State, OrderID: "o2", Time: 5, Version: -3, Cancelled: true, Items: []Item{item, item}},
		{Type: State, OrderID: "o2", Payment: Due, IsRow: true, IsLegacy: true, Items: []Item{item}},
		{Type: Return, OrderID: "o2", Payment: Unpaid, IsNumbered: true, IsCumulative: true, Item: item, ImportID: "second"},
		{Type: Flag, BuyerID: "b", Time: 5},
	} {
		said := Description{ProductID: "p", Name: "Mug", Category: "A|B", OnePath: e.Continues, Time: e.Time + 1, ImportID: e.OrderID}
		batch.Add(&e)
		batch.Describe(&said)
		records = append(records, fmt.Sprintf("%+v", e), fmt.Sprintf("%+v", said))
	}
	return batch, records
}

func TestABatchKeepsEveryField(t *testing.T) {
	batch, want := sample()
	if got, _, err := recode(batch.Bytes()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzBatch(f *testing.F) {
	batch, _ := sample()
	f.Add(batch.records)
	f.Fuzz(func(t *testing.T, records []byte) {
		want, again, _ := recode(stored.Wrap(batchFormat, records))
		if got, _, err := recode(again.Bytes()); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	})
}
