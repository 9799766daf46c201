package catalog_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

const amendedProducts = 40

func randomChange(random *rand.Rand) catalog.Row {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	row := catalog.Row{ID: fmt.Sprint("p", random.IntN(amendedProducts)), Name: pick("", "", "Mug", "Cup")}
	switch random.IntN(12) {
	case 0, 1:
		row.Hidden = random.IntN(2) == 0
		row.Shown = !row.Hidden
	case 2, 3:
		row.InStock = random.IntN(2) == 0
		row.OutOfStock = !row.InStock
	case 4, 5, 6:
		row.Category = pick("A", "A > 1", "B", "A > 1|B", "C", "Rare")
	case 7:
		row.HasRelease = true
		row.Released = order.Time(random.IntN(9))
	case 8:
		row.URL = pick("/a", "/b")
	case 9:
		row.ParentID = pick("p0", row.ID)
	case 10:
		row.Aliases = []string{pick("", "", "sku")}
	}
	return row
}

// rankingOf writes all that a ranking takes from a catalog about one id.
func rankingOf(c *catalog.Catalog, id string) string {
	head, p := c.Ranked(id)
	released, _ := c.Released(p)
	return fmt.Sprint(head, p == catalog.Unlisted, c.IsHidden(p), c.IsOutOfStock(p), released, pathsOf(c, head))
}

func contentOf(t *testing.T, c *catalog.Catalog) (lines []string) {
	testenv.Must(t, c.EachID(func(id string) error {
		p := c.Find(id, intern.HashOf(id))
		url, _ := c.Links(p)
		lines = append(lines, fmt.Sprint(id, rankingOf(c, id), c.Name(p), url, c.IsHidden(p), pathsOf(c, id)))
		return nil
	}))
	slices.Sort(lines)
	for _, category := range c.Tree.ByID() {
		lines = append(lines, c.Tree.ID(category))
	}
	return append(lines, fmt.Sprint(c.Len(), c.HiddenIDs(), c.Named("mug"), c.HasReleaseIn(3, 5)))
}

func TestAmendingGivesWhatApplyingDoes(t *testing.T) {
	amended, applied := 0, 0
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := []catalog.Row{{ID: "p0", Category: "Rare"}, {ID: "p1", ParentID: "p0"}}
		for i := 2; i < amendedProducts-10; i++ {
			rows = append(rows, catalog.Row{ID: fmt.Sprint("p", i), Category: []string{"A", "A > 1", "B"}[i%3]})
		}
		want, err := build(rows...)
		testenv.Must(t, err)
		base := reopened(t, want)
		got := base
		for range 15 {
			rows := []catalog.Row{randomChange(random), randomChange(random)}
			want, err = want.Patched(catalog.NewTree(), rows)
			testenv.Must(t, err)
			next, isAmended := got.Amend(catalog.ChangesOf(rows))
			if isAmended {
				amended++
				next = withStoredAmendments(t, base, next)
				checkChangesSince(t, next, got)
			} else {
				applied++
				next, err = got.Patched(catalog.NewTree(), rows)
				testenv.Must(t, err)
				next = reopened(t, next)
				base = next
			}
			got = next
			if a, b := contentOf(t, got), contentOf(t, want); !slices.Equal(a, b) {
				t.Fatalf("seed %d: after %+v the catalog is\n%q, want\n%q", seed, rows, a, b)
			}
		}
	}
	if amended < 150 || applied < 30 {
		t.Errorf("%d patches were amendments, and %d were not", amended, applied)
	}
}

func withStoredAmendments(t *testing.T, base, amended *catalog.Catalog) *catalog.Catalog {
	var file bytes.Buffer
	testenv.Must(t, amended.Amendments().WriteProducts(&file))
	products, err := catalog.OpenProducts(&stored.File{Bytes: file.Bytes()})
	testenv.Must(t, err)
	opened, err := base.WithAmendments(products)
	testenv.Must(t, err)
	return opened
}

// checkChangesSince fails if a product ranks in another way than before, and is not named.
func checkChangesSince(t *testing.T, c, older *catalog.Catalog) {
	ids, isKnown := c.ChangesSince(older)
	if !isKnown && !c.HasAliases() {
		t.Fatal("the changes of a catalog without aliases are not known")
	}
	for i := range amendedProducts {
		id := fmt.Sprint("p", i)
		head, _ := c.Ranked(id)
		if isKnown && !slices.Contains(ids, head) && rankingOf(c, id) != rankingOf(older, id) {
			t.Fatalf("%s has changed, and is not among %q", id, ids)
		}
	}
	if len(ids) > 2 {
		t.Fatalf("two rows have changed %q", ids)
	}
}
