package catalog_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func build(rows ...catalog.Row) (*catalog.Catalog, error) {
	builder := catalog.NewBuilder(catalog.NewTree())
	writer := builder.NewWriter()
	for i := range rows {
		rows[i].Line = i + 1
		if err := writer.Add(&rows[i]); err != nil {
			return nil, err
		}
	}
	if err := writer.Flush(); err != nil {
		return nil, err
	}
	return builder.Build()
}

// reopened returns a catalog as it is after being stored.
func reopened(t *testing.T, built *catalog.Catalog) *catalog.Catalog {
	var file bytes.Buffer
	testenv.Must(t, built.WriteProducts(&file))
	products, err := catalog.OpenProducts(&stored.File{Bytes: file.Bytes()})
	testenv.Must(t, err)
	opened, err := products.On(catalog.NewTree())
	testenv.Must(t, err)
	return opened
}

func pathsOf(c *catalog.Catalog, id string) (paths []string) {
	for _, category := range c.Categories(nil, c.Membership(c.Find(id, intern.HashOf(id)))) {
		paths = append(paths, c.Tree.Path(category))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func TestWhichProductASaleIsRankedUnder(t *testing.T) {
	built, err := build(
		catalog.Row{ID: "shirt-red-s", ParentID: "shirt-red", Aliases: []string{"SKU-S"}},
		catalog.Row{ID: "shirt-red", ParentID: "shirt"},
		catalog.Row{ID: "shirt", Name: "Shirt", Aliases: []string{catalog.TitleAlias("Shirt")}},
		catalog.Row{ID: "mug", Aliases: []string{"SHARED", "REUSED", "shirt", catalog.TitleAlias("Mug")}},
		catalog.Row{ID: "cup", Aliases: []string{"SHARED", catalog.TitleAlias("Cup")}},
		catalog.Row{ID: "old-mug", Hidden: true, Aliases: []string{"REUSED"}},
	)
	testenv.Must(t, err)
	opened := reopened(t, built)
	for name, c := range map[string]struct{ id, want string }{
		"a variant of a variant":                   {id: "shirt-red-s", want: "shirt"},
		"a variant's SKU":                          {id: "SKU-S", want: "shirt"},
		"an id before another product's SKU":       {id: "shirt", want: "shirt"},
		"an unknown id":                            {id: "hat", want: "hat"},
		"a shared SKU is never guessed":            {id: "SHARED", want: "SHARED"},
		"a shared SKU with a line's name":          {id: order.LineKey("SHARED", "Cup"), want: "cup"},
		"a SKU that a hidden product has had too":  {id: "REUSED", want: "mug"},
		"a line with only a title and its options": {id: order.LineKey("", "shirt - Red / S"), want: "shirt"},
	} {
		t.Run(name, func(t *testing.T) {
			asBuilt, _ := built.Ranked(c.id)
			asStored, _ := opened.Ranked(c.id)
			testenv.Same(t, []string{asBuilt, asStored}, []string{c.want, c.want})
		})
	}
}

func TestFaultyFamiliesAreRefusedWithTheirLine(t *testing.T) {
	for name, rows := range map[string][]catalog.Row{
		"an unknown parent":   {{ID: "a"}, {ID: "b", ParentID: "nobody"}},
		"a circle of parents": {{ID: "a", ParentID: "b"}, {ID: "b", ParentID: "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := build(rows...)
			if fault, isFault := errors.AsType[*catalog.RowError](err); !isFault || fault.Line == 0 {
				t.Errorf("got %v, and not the fault of a row", err)
			}
		})
	}
}

func TestAPatchChangesOnlyWhatItSays(t *testing.T) {
	built, err := build(
		catalog.Row{ID: "mug", Name: "Mug", Category: "Home > Kitchen", Hidden: true},
		catalog.Row{ID: "hat", Name: "Hat", Category: "Clothes"},
		catalog.Row{ID: "hat", Category: "Gifts"},
	)
	testenv.Must(t, err)
	patched, err := reopened(t, built).Patched(catalog.NewTree(), []catalog.Row{
		{ID: "mug", Category: "Gifts"},
		{ID: "hat", Name: "Sun hat"},
	})
	testenv.Must(t, err)

	mug := patched.Resolve("mug")
	testenv.Same(t, []string{patched.Name(mug), patched.Name(patched.Resolve("hat"))}, []string{"Mug", "Sun hat"})
	testenv.Same(t, patched.IsHidden(mug), true)
	testenv.Same(t, pathsOf(patched, "mug"), []string{"Gifts"})
	testenv.Same(t, pathsOf(patched, "hat"), []string{"Clothes", "Gifts"})
	testenv.Same(t, pathsOf(built, "mug"), []string{"Home > Kitchen"})
}

func TestAListingHasTheLatestNewsInAnyOrder(t *testing.T) {
	news := func(name string, at order.Time) *catalog.Listing {
		listing := &catalog.Listing{Key: "1"}
		listing.Say(catalog.NameFact, name, at)
		return listing
	}
	earlier := news("Mug", 1000)
	later := news("Big mug", 2000)
	for name, arrivals := range map[string][]*catalog.Listing{
		"in order":       {earlier, later},
		"overtaken":      {later, earlier},
		"sent once more": {earlier, later, earlier},
	} {
		t.Run(name, func(t *testing.T) {
			merged := catalog.Listing{Key: "1"}
			for i, update := range arrivals {
				merged = merged.Merged(update, int64(i+1))
			}
			testenv.Same(t, merged.Facts[catalog.NameFact].Value, "Big mug")
		})
	}
}
