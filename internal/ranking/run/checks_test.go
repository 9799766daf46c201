package run

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// smallRun ranks a and b in the category "X", which is number 1.
func smallRun(t *testing.T) *Run {
	builder := catalog.NewBuilder(catalog.NewTree())
	shard := count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil))
	rules := board.Default()
	products := builder.NewWriter()
	events := shard.NewWriter()
	var err error
	for _, id := range []string{"a", "b"} {
		sale := order.Event{OrderID: id, Item: order.Item{ProductID: id, Units: order.Unit, HasUnits: true}}
		err = errors.Join(err, products.Add(&catalog.Row{ID: id, Category: "X"}), products.Flush(), events.Add(&sale), events.Flush())
	}
	built, unbuilt := builder.Build()
	var file bytes.Buffer
	manifest := Manifest{Boards: []BoardManifest{{Name: "default", Rules: rules.Rules()}}}
	unwritten := new(Writer).WriteBase(&file, manifest, built, []Counted{{
		Rules: &rules, Partials: []*count.PartialScores{shard.Count(count.Job{Rules: &rules, Views: Views(&rules, nil)})},
	}})
	r, unopened := Open(&stored.File{Bytes: file.Bytes()}, Opener{
		Edition: func(CatalogVersion) (*Edition, error) { return &Edition{Catalog: built}, nil },
	})
	if err := errors.Join(err, unbuilt, unwritten, unopened); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestChecksFindListsThatAreWrong(t *testing.T) {
	for want, spoil := range map[string]func([]rank.CategoryList){
		"[]":                 func([]rank.CategoryList) {},
		"[coverage]":         func(s []rank.CategoryList) { s[1].Positions = nil },
		"[lengths]":          func(s []rank.CategoryList) { s[1].Positions = []uint32{0, 1, 1} },
		"[coverage lengths]": func(s []rank.CategoryList) { s[catalog.Root].Positions = s[catalog.Root].Positions[1:] },
	} {
		r := smallRun(t)
		boardView, _ := r.View("", "")
		spoil(boardView.Best(catalog.Root).terms[0].lists.Lists)
		var failed []string
		for _, check := range Failed(r.Check()) {
			failed = append(failed, check.Name)
		}
		if fmt.Sprint(failed) != want {
			t.Errorf("the checks %v fail, want %s", failed, want)
		}
	}
}
