package ranking_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/testenv"
)

// The counter has just been given a shorter window, and the leader still has the long one.
func TestAWindowThatACounterHasShortenedIsWholeOrMarked(t *testing.T) {
	c := newSteppedCluster(t)
	c.rules.Window = board.Window(30 * board.Day)
	counter, leader := c.member(), c.member()
	c.countOn(counter)
	intake, err := leader.Ingest.NewIntake()
	testenv.Must(t, err)
	sold := order.TimeOf(time.Now().Add(-20 * board.Day))
	testenv.Must(t, intake.Add(&order.Event{OrderID: "1", Time: sold, Item: order.Item{ProductID: "p", Units: order.Unit, HasUnits: true}}))
	_, err = leader.Ingest.Accept(t.Context(), intake)
	testenv.Must(t, err)
	c.lead(leader)
	testenv.Same(t, leader.Runs.Live().Manifest.Boards[0].Products, 1)

	c.rules.Window = board.Window(board.Day)
	counter.Reconfigure(c.settings())
	record, err := leader.Leader.Run(t.Context(), coordinator.Request{Force: true})
	testenv.Must(t, err)
	if lists := record.Boards[0]; lists.Products != 1 && !lists.Incomplete {
		t.Errorf("the run has %d products, and is not marked as incomplete", lists.Products)
	}
}
