package run

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

func TestAWorkspaceKeepsNothingOfTheRunBefore(t *testing.T) {
	empty, err := catalog.NewBuilder(catalog.NewTree()).Build()
	rules := board.Default()
	used := new(Workspace)
	for _, products := range []int{5000, 3, 0, 9000, 700} {
		shard := count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil))
		events := shard.NewWriter()
		for i := range products {
			id := fmt.Sprint(products, "-", i)
			err = errors.Join(err, events.Add(&order.Event{
				OrderID: id, Item: order.Item{ProductID: id, Units: order.Unit * order.Units(1+i%50*products), HasUnits: true},
			}))
		}
		err = errors.Join(err, events.Flush())
		manifest := Manifest{Boards: []BoardManifest{{Name: "default", Rules: rules.Rules()}}}
		boards := []Counted{{Rules: &rules, Partials: []*count.PartialScores{shard.Count(count.Job{Rules: &rules, Views: Views(&rules, nil)})}}}
		var got, want bytes.Buffer
		if err = errors.Join(err, used.Write(&got, manifest, empty, boards), new(Workspace).Write(&want, manifest, empty, boards)); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(got.Bytes(), want.Bytes()) || got.Len() < 4*products {
			t.Errorf("the run of %d products has %d bytes, and from a new workspace %d others", products, got.Len(), want.Len())
		}
	}
}
