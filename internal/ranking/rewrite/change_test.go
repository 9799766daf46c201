package rewrite_test

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

func sale(orderID, buyer, importID string) *order.Event {
	item := order.Item{ProductID: "mug", Units: order.Unit, HasUnits: true}
	return &order.Event{Type: order.Sale, OrderID: orderID, BuyerID: buyer, ImportID: importID, Item: item}
}

// edit applies a change twice, since the second time must change nothing, and returns what is left.
func edit(t *testing.T, editor *rewrite.Editor, content *order.Batch) (events []order.Event, said []order.Description) {
	t.Helper()
	batch := storage.Batch{Stored: 1000, Data: content.Bytes()}
	_, err := editor.Edit(&batch)
	testenv.Must(t, err)
	changedAgain, err := editor.Edit(&batch)
	testenv.Must(t, err)
	if changedAgain != 0 {
		t.Errorf("a second edit has changed %d records", changedAgain)
	}
	onEvent := func(event *order.Event) error {
		events = append(events, *event)
		return nil
	}
	onDescription := func(description *order.Description) error {
		said = append(said, *description)
		return nil
	}
	testenv.Must(t, order.ReadBatch(batch.Data, onEvent, onDescription))
	return events, said
}

func asTyped(id string) string { return id }

func TestErasedBuyersStayDistinctAndOnTheirShards(t *testing.T) {
	placement := count.Placement{Shards: 8, Spread: 4}
	var buyers []string
	var content order.Batch
	for i := range 20 {
		buyers = append(buyers, fmt.Sprint("buyer-", i))
		content.Add(sale("first", buyers[i], ""))
		content.Add(sale("second", buyers[i], ""))
	}
	content.Add(sale("third", "somebody-else", ""))
	editor := rewrite.NewEditor(&rewrite.Change{Buyers: rewrite.NewBuyers(append(buyers, "unknown"), asTyped)}, placement)
	events, _ := edit(t, editor, &content)

	pseudonyms := map[string]bool{}
	for i, buyer := range buyers {
		first := &events[2*i]
		if !order.IsPseudonym(first.BuyerID) || events[2*i+1].BuyerID != first.BuyerID {
			t.Errorf("%s has become %s and %s", buyer, first.BuyerID, events[2*i+1].BuyerID)
		}
		before, _ := placement.Of(sale("first", buyer, ""))
		if after, _ := placement.Of(first); after != before {
			t.Errorf("%s has moved from shard %d to %d", buyer, before, after)
		}
		pseudonyms[first.BuyerID] = true
	}
	testenv.Same(t, len(pseudonyms), len(buyers))
	testenv.Same(t, events[len(events)-1].BuyerID, "somebody-else")
	testenv.Same(t, len(editor.Found()), len(buyers))
}

func TestUndoingDropsOnlyWhatTheImportHasBrought(t *testing.T) {
	var content order.Batch
	for _, importID := range []string{"wrong", "right", ""} {
		content.Add(sale("order of "+importID, "", importID))
		content.Describe(&order.Description{ProductID: "mug", Name: "Mug", ImportID: importID})
	}
	events, said := edit(t, rewrite.NewEditor(&rewrite.Change{ImportID: "wrong"}, count.Placement{}), &content)
	testenv.Same(t, []int{len(events), len(said)}, []int{2, 2})
	testenv.Same(t, []string{events[0].ImportID, said[0].ImportID}, []string{"right", "right"})
}

func TestPurgingNames(t *testing.T) {
	described := []order.Description{{ProductID: "a", Name: "For Ann", Category: "Mugs"}, {ProductID: "b", Name: "For Bo"}}
	for name, c := range map[string]struct {
		through order.Time
		want    []order.Description
	}{
		"categories stay":               {through: 1000, want: []order.Description{{ProductID: "a", Category: "Mugs"}}},
		"a later batch keeps its names": {through: 999, want: described},
	} {
		t.Run(name, func(t *testing.T) {
			var content order.Batch
			for i := range described {
				content.Describe(&described[i])
			}
			_, said := edit(t, rewrite.NewEditor(&rewrite.Change{NamesThrough: c.through}, count.Placement{}), &content)
			testenv.Same(t, said, c.want)
		})
	}
}
