package ranking_test

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/order"
)

// An order or a buyer with many facts is judged in another way than the rest.
func TestEngineEqualsModelWhereOrdersAndBuyersHaveManyEvents(t *testing.T) {
	// Most of these shops rank nothing, so a tenth of them would compare too little.
	const shops uint64 = 100
	compared := 0
	for seed := range shops {
		m, c := randomShop(4*seed+1, false)
		c.Orders = 3
		m.events = nil
		// So many events would always cancel and restate an order, and leave nothing else to compare.
		withStates := c.IntN(3) == 0
		for i := range 1000 {
			e := c.Event()
			isBareCancel := e.Type == order.Cancel && !e.HasUnits
			if isBareCancel || e.Type == order.State && !e.IsRow && !withStates {
				continue
			}
			if e.IsRow {
				e.Version, e.EventID = int64(i), fmt.Sprint("digest", i)
				e.Time += order.Time(c.IntN(20))
				e.BuyerID = fmt.Sprint("b", c.IntN(200))
			}
			m.events = append(m.events, e)
		}
		got, categories := listsOf(rankShards(t, m, deliver(t, c, m.events, pick(c, 1, 2))), 0)
		sameLines(t, seed, m, got, m.lists(categories, 0))
		compared += len(got)
	}
	if compared < int(shops) {
		t.Errorf("only %d items were compared", compared)
	}
}
