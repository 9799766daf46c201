package serving_test

import (
	"errors"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

// twoRuns returns a shop whose first run has a mug, and whose second has a cup above that.
func twoRuns(t *testing.T) (shop *servicetest.Shop, first, second *run.Record) {
	shop = servicetest.NewShop(t)
	shop.Send(shop.Sale("1", "mug", 1))
	first = shop.Run()
	shop.Wait(time.Minute)
	shop.Send(shop.Sale("2", "cup", 2))
	second = shop.Run()
	testenv.Same(t, shop.Top(), []string{"cup 2", "mug 1"})
	return shop, first, second
}

func TestAPinnedRunStaysLiveUntilThePinIsLifted(t *testing.T) {
	shop, first, _ := twoRuns(t)
	_, err := shop.Runs.Publish(t.Context(), first.ID)
	testenv.Must(t, err)
	shop.Restart(func() {})
	testenv.Same(t, shop.Run().State, run.Held)
	testenv.Same(t, shop.Top(), []string{"mug 1"})

	testenv.Must(t, shop.Runs.Resume(t.Context()))
	testenv.Same(t, shop.Run().State, run.Published)
	testenv.Same(t, shop.Top(), []string{"cup 2", "mug 1"})
}

func TestAnUnknownRunIsNotPinned(t *testing.T) {
	shop, _, second := twoRuns(t)
	_, err := shop.Runs.Publish(t.Context(), "no-such-run")
	testenv.Same(t, errors.Is(err, serving.ErrUnknownRun), true)
	testenv.Same(t, []any{shop.Runs.History().Live, shop.Runs.History().Pinned}, []any{second.ID, false})
}

func TestALostPinnedRunGivesWayToAnEarlierOneAndNeverALaterOne(t *testing.T) {
	shop, first, second := twoRuns(t)
	shop.Wait(time.Minute)
	shop.Send(shop.Sale("3", "mistake", 3))
	shop.Run()
	_, err := shop.Runs.Publish(t.Context(), second.ID)
	testenv.Must(t, err)

	shop.Restart(func() { testenv.Must(t, shop.Stores.Blobs.Delete([]string{run.FileName(second.ID)})) })
	testenv.Same(t, shop.Runs.Live().ID, first.ID)
	testenv.Same(t, shop.Top(), []string{"mug 1"})
}

func TestAHiddenProductLeavesTheListsWithoutANewRun(t *testing.T) {
	shop, _, second := twoRuns(t)
	changes := catalog.ChangesOf([]catalog.Row{{ID: "cup", Hidden: true}})
	_, err := shop.Catalog.PatchProducts(t.Context(), catalogs.Origin{}, changes)
	testenv.Must(t, err)
	testenv.Same(t, shop.Top(), []string{"mug 1"})
	testenv.Same(t, shop.Runs.Live().ID, second.ID)
}

func TestAReaderKeepsItsRunThroughAStop(t *testing.T) {
	shop, _, _ := twoRuns(t)
	var scope refcount.Scope
	defer scope.Release()
	held, err := shop.Runs.Open("", &scope)
	testenv.Must(t, err)
	shop.Restart(func() {
		view, err := held.View("", "")
		testenv.Must(t, err)
		list := view.Best(catalog.Root)
		testenv.Same(t, list.Item(0).ID, "cup")
	})
}
