package ranking_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/randomshop"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

// randomHistory has things happen to a running service.
type randomHistory struct {
	*servicetest.Shop
	t      *testing.T
	chance enginetest.Chance
	// shift moves the made-up events into the last days of the shop's clock.
	shift order.Time
}

func newRandomHistory(t *testing.T, seed uint64) *randomHistory {
	h := &randomHistory{Shop: servicetest.NewShop(t), t: t}
	h.chance.Shop = &randomshop.Shop{Rand: rand.New(rand.NewPCG(seed, 0)), Ties: true, Orders: 400, Products: 80}
	h.shift = order.TimeOf(h.Now().Add(-61*time.Hour)) - randomshop.FirstTime
	h.Restart(func() {
		h.Settings.Gate.MaxShift = 1
		for _, name := range []string{board.DefaultName, "second"} {
			rules := h.chance.Rules()
			rules.BadgeMinBuyers = 2
			h.Settings.Boards[name] = &rules
		}
	})
	_, err := h.Catalog.ReplaceProducts(t.Context(), catalogs.Origin{}, func(*catalog.Tree) (*catalog.Catalog, error) {
		return enginetest.Catalog(t, h.chance.Catalog()), nil
	})
	testenv.Must(t, err)
	h.sendEvents(600)
	return h
}

func (h *randomHistory) sendEvents(count int) {
	events := make([]order.Event, count)
	for i := range events {
		events[i] = h.chance.Event()
		if events[i].Time > 0 {
			events[i].Time += h.shift
		}
		if events[i].BuyerID != "" {
			events[i].BuyerID = fmt.Sprint("b", h.chance.IntN(40))
		}
	}
	h.Send(events...)
}

func (h *randomHistory) patch(id string) {
	c := h.chance
	row := enginetest.Pick(c, catalog.Row{Hidden: true}, catalog.Row{Shown: true}, catalog.Row{OutOfStock: true},
		catalog.Row{InStock: true}, catalog.Row{Category: enginetest.Pick(c, "A > 2", "B|C", "New")},
		catalog.Row{HasRelease: true, Released: order.TimeOf(h.Now())}, catalog.Row{ParentID: "p0"})
	row.ID = id
	_, err := h.Catalog.PatchProducts(h.t.Context(), catalogs.Origin{}, catalog.ChangesOf([]catalog.Row{row}))
	testenv.Must(h.t, err)
}

func (h *randomHistory) step() {
	switch c := h.chance; c.IntN(16) {
	case 0:
		h.Restart(func() {})
	case 1, 2:
		// This is the last minute of an hour, and so of every bucket.
		h.Wait(h.Now().Truncate(time.Hour).Add(time.Hour - 20*time.Second).Sub(h.Now()).Abs())
	case 3, 4, 5:
		h.patch(c.Product())
	case 6:
		// The last product is not in the catalog.
		h.patch(fmt.Sprint("p", c.Products-1))
	default:
		h.sendEvents(enginetest.Pick(c, 1, 3, 10))
	}
	h.Wait(7 * time.Second)
}

func TestEveryRunOfARandomHistoryEqualsARankingFromScratch(t *testing.T) {
	deltas, afterPatches, withLists := 0, 0, 0
	for seed := range enginetest.Seeds(10) {
		h := newRandomHistory(t, seed)
		before := h.Run()
		for step := range 40 {
			h.step()
			made := h.Run()
			if len(made.Parents) > 0 {
				deltas++
				if made.Catalog != before.Catalog {
					afterPatches++
				}
			}
			before = made
			audit, err := h.Auditor.Audit(made.ID)
			testenv.Must(t, err)
			if audit.Compared > 0 {
				withLists++
			}
			if audit.Differing > 0 || len(run.Failed(made.Checks)) > 0 {
				t.Fatalf("seed %d, step %d: the checks are %v, and the audit is %+v", seed, step, made.Checks, audit)
			}
		}
	}
	if seeds := int(enginetest.Seeds(10)); deltas < 20*seeds || afterPatches < 2*seeds || withLists < 35*seeds {
		t.Errorf("only %d runs had lists, %d were deltas, and %d of those came after a patch", withLists, deltas, afterPatches)
	}
}

// shopOf returns one in which so many products have each sold once.
func shopOf(t *testing.T, products int) *servicetest.Shop {
	shop := servicetest.NewShop(t)
	var sales []order.Event
	for i := range products {
		sales = append(sales, shop.Sale(fmt.Sprint(i), fmt.Sprint("p", i), 1))
	}
	shop.Send(sales...)
	shop.Run()
	return shop
}

func filesOf(t *testing.T, shop *servicetest.Shop) map[string]int64 {
	sizes, err := shop.Stores.Blobs.List()
	testenv.Must(t, err)
	return sizes
}

func TestARunWritesWhatHasChangedAndNothingIfNothingHas(t *testing.T) {
	shop := shopOf(t, 50_000)
	base := shop.Run()
	shop.Send(shop.Sale("new", "p7", 1))
	delta := shop.Run()
	sizes := filesOf(t, shop)
	if got, whole := sizes[run.FileName(delta.ID)], sizes[run.FileName(base.ID)]; got == 0 || got > whole/50 {
		t.Errorf("a run after one sale has %d bytes, and its base %d", got, whole)
	}
	testenv.Same(t, shop.Top()[0], "p7 2")

	shop.Wait(10 * time.Minute)
	testenv.Same(t, shop.Run().ID, delta.ID)
	maps.DeleteFunc(sizes, func(name string, _ int64) bool { return filesOf(t, shop)[name] > 0 })
	testenv.Same(t, len(sizes), 0)
}

func TestAnUnchangedRunIsRenewedBeforeItGrowsStale(t *testing.T) {
	shop := shopOf(t, 10)
	shop.Restart(func() { shop.Settings.StaleAfter = 4 * time.Minute })
	first := shop.Run()
	shop.Wait(2*time.Minute - time.Second)
	testenv.Same(t, shop.Run().ID, first.ID)
	shop.Wait(time.Second)
	testenv.Same(t, shop.Run().Created, order.TimeOf(shop.Now()))
}

func TestAProductBecomesANewReleaseByTimeAlone(t *testing.T) {
	shop := shopOf(t, 10)
	row := catalog.Row{ID: "p1", HasRelease: true, Released: order.TimeOf(shop.Now().Add(time.Minute))}
	_, err := shop.Catalog.PatchProducts(t.Context(), catalogs.Origin{}, catalog.ChangesOf([]catalog.Row{row}))
	testenv.Must(t, err)
	newReleases := func() int {
		shop.Run()
		view, err := shop.Runs.Live().View("", "")
		testenv.Must(t, err)
		list := view.NewReleases(catalog.Root)
		return list.Len()
	}
	testenv.Same(t, newReleases(), 0)
	shop.Wait(time.Minute)
	testenv.Same(t, newReleases(), 1)
}

func TestARunDoesNotBuildOnAFileThatHasGone(t *testing.T) {
	shop := shopOf(t, 100)
	testenv.Must(t, shop.Stores.Blobs.Delete([]string{run.FileName(shop.Run().ID)}))
	shop.Send(shop.Sale("new", "p7", 1))
	second := shop.Run()
	testenv.Same(t, len(second.Parents), 0)

	testenv.Must(t, shop.Stores.Blobs.Delete([]string{run.FileName(second.ID)}))
	if shop.Run().ID == second.ID {
		t.Error("the run whose file has gone is repeated")
	}
}

func TestAForcedRunBuildsOnNoFile(t *testing.T) {
	shop := shopOf(t, 100)
	shop.Send(shop.Sale("new", "p7", 1))
	forced, err := shop.Leader.Run(t.Context(), coordinator.Request{Force: true})
	testenv.Must(t, err)
	testenv.Same(t, len(forced.Parents), 0)
}

func TestABadFeedIsHeldThoughAllItsRunsFallInOnePeriod(t *testing.T) {
	shop := servicetest.NewShop(t)
	shop.Restart(func() {
		shop.Settings.Gate = run.Gate{MaxShift: 0.5}
		shop.Settings.HoldFor = 20 * time.Minute
	})
	shop.Run()
	var last *run.Record
	for i := range 31 {
		units := 1
		if i >= 20 {
			units = 50
		}
		shop.Send(shop.Sale(fmt.Sprint(i), fmt.Sprint("p", i), units))
		if i >= 19 {
			shop.Wait(time.Millisecond)
			last = shop.Run()
		}
	}
	testenv.Contains(t, last.FaultOf(board.DefaultName), "11 of the top 20")
}

func TestABadFeedThatCreepsInIsHeld(t *testing.T) {
	shop := shopOf(t, 100)
	shop.Restart(func() {
		shop.Settings.Gate = run.Gate{MaxShift: 0.5}
		shop.Settings.HoldFor = 20 * time.Minute
	})
	shop.Wait(time.Minute)
	shop.Run()
	creep := func(step int) *run.Record {
		shop.Wait(10 * time.Second)
		shop.Send(shop.Sale(fmt.Sprint("bad", step), fmt.Sprint("bad", step), 50))
		return shop.Run()
	}
	// Each run pushes only one more product out of the top 20.
	for step := range 10 {
		testenv.Same(t, creep(step).State, run.Published)
	}
	testenv.Contains(t, creep(10).FaultOf(board.DefaultName), "11 of the top 20")
	shop.Wait(15 * time.Minute)
	testenv.Same(t, creep(11).State, run.Held)

	// Once the shift has lasted and is let through, the runs before it are no measure any more.
	shop.Wait(5 * time.Minute)
	testenv.Same(t, creep(12).State, run.Published)
	testenv.Same(t, creep(13).State, run.Published)
}
