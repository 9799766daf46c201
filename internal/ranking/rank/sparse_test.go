package rank

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAFewProductsInALargeTreeGetTheSameListsAndNoEmptyOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func() string { return fmt.Sprint(random.IntN(5), " > ", random.IntN(20), " > ", random.IntN(100)) }
	builder := catalog.NewBuilder(catalog.NewTree())
	writer := builder.NewWriter()
	for i := range 5000 {
		categories := [...]string{"", path(), path() + "|" + path(), "1|1 > 2|1 > 2"}[i%4]
		testenv.Must(t, writer.Add(&catalog.Row{ID: fmt.Sprint(i), Category: categories}))
	}
	testenv.Must(t, writer.Flush())
	c, err := builder.Build()
	testenv.Must(t, err)

	for _, products := range []int{0, 1, 100} {
		var ranked []RankedProduct
		for i := range products {
			id := fmt.Sprint(i)
			ranked = append(ranked, RankedProduct{Membership: c.Membership(c.Find(id, intern.HashOf(id))), Units: order.Units(random.IntN(9))})
		}
		request := &Request{Catalog: c, Board: &board.Board{Fallback: board.Fallback{BelowTopUnits: 5}}}
		lists := request.ListAll(ranked)
		for category, want := range request.listByCategory(ranked, nil, 0) {
			if got := lists.Of(catalog.Category(category)); got.Volume != want.Volume || !slices.Equal(got.Positions, want.Positions) {
				t.Fatalf("of %d products, category %d has %v, want %v", products, category, got, want)
			}
		}
		if slices.ContainsFunc(lists.Lists, func(s CategoryList) bool { return s.Count == 0 }) {
			t.Errorf("%d products keep %d lists, and some are empty", products, len(lists.Lists))
		}
	}
}
