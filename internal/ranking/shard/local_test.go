package shard_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

func returnOf(sale order.Event, units int) order.Event {
	sale.Type = order.Return
	sale.EventID = "return"
	sale.Units = order.Units(units) * order.Unit
	return sale
}

func deleteCheckpoint(t *testing.T, blobs storage.Blobs) {
	sizes, err := blobs.List()
	testenv.Must(t, err)
	maps.DeleteFunc(sizes, func(name string, _ int64) bool { return !strings.HasPrefix(name, storage.StateFolder) })
	if len(sizes) == 0 {
		t.Fatal("the shard has stopped without a checkpoint")
	}
	testenv.Must(t, blobs.Delete(slices.Collect(maps.Keys(sizes))))
}

func TestLaterEventsMeetTheSalesThatWereCountedBefore(t *testing.T) {
	for name, between := range map[string]func(*testing.T, *servicetest.Shop){
		"in memory":       func(*testing.T, *servicetest.Shop) {},
		"in a checkpoint": func(_ *testing.T, shop *servicetest.Shop) { shop.Restart(func() {}) },
		"in the log, once the checkpoint is lost": func(t *testing.T, shop *servicetest.Shop) {
			shop.Restart(func() { deleteCheckpoint(t, shop.Stores.Blobs) })
		},
		"in the archive, once the checkpoint is lost": func(t *testing.T, shop *servicetest.Shop) {
			_, err := shop.Archive()
			testenv.Must(t, err)
			shop.Restart(func() { deleteCheckpoint(t, shop.Stores.Blobs) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			shop := servicetest.NewShop(t)
			mugs := shop.Sale("1", "mug", 4)
			cups := shop.Sale("2", "cup", 3)
			shop.Send(mugs, cups, shop.Sale("3", "jug", 1))
			shop.Run()
			testenv.Same(t, shop.Top(), []string{"mug 4", "cup 3", "jug 1"})

			between(t, shop)
			shop.Send(cups, returnOf(mugs, 2), order.Event{Type: order.Cancel, OrderID: "3", Time: mugs.Time})
			shop.Run()
			testenv.Same(t, shop.Top(), []string{"cup 3", "mug 2"})
		})
	}
}

func TestASaleLeavesTheWindowAndComesBackWithALongerOne(t *testing.T) {
	shop := servicetest.NewShop(t)
	shop.Send(shop.Sale("1", "mug", 2))
	shop.Wait(100*board.Day + time.Hour)
	shop.Send(shop.Sale("2", "cup", 1))
	shop.Restart(func() {})
	shop.Run()
	testenv.Same(t, shop.Top(), []string{"cup 1"})

	shop.Restart(func() { shop.Settings.Boards[board.DefaultName].Window = board.Window(120 * board.Day) })
	testenv.Eventually(t, "the longer window is complete", func() bool { return !shop.Run().Boards[0].Incomplete })
	testenv.Same(t, slices.Sorted(slices.Values(shop.Top())), []string{"cup 1", "mug 2"})
}
