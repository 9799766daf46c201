package catalogs

import (
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
)

// maxSteps is how many of the files that imports have replaced are kept.
const maxSteps = 10

// part is one half of a catalog. Each is replaced and patched by itself.
type part string

const (
	productsPart   part = "products"
	categoriesPart part = "categories"
	// amendmentsPart names only a file. It is replaced and undone with the products.
	amendmentsPart part = "amendments"
)

// newFileName puts the time in the name, so that the newest file can be told even without the catalog's record.
func (p part) newFileName(now order.Time) string {
	return files.NewName(fmt.Sprintf("catalog/%s-%d", p, now))
}

// timeOf returns when a file of this part was written, or 0 for any other file.
func (p part) timeOf(name string) (written order.Time) {
	var random string
	if _, err := fmt.Sscanf(name, "catalog/"+string(p)+"-%d-%s", &written, &random); err != nil {
		return 0
	}
	return written
}

// partState is all that the catalog's record says of one part.
type partState struct {
	File          string `json:"file"`
	Amendments    string `json:"amendments,omitempty"`
	Base          string `json:"base,omitempty"`
	Source        string `json:"source,omitempty"`
	ListingsUpTo  int64  `json:"listings_up_to,omitempty"`
	IsOnlyPatched bool   `json:"only_patched,omitempty"`
}

// step is how an import has changed one part.
type step struct {
	ImportID string    `json:"import"`
	Part     part      `json:"part"`
	Before   partState `json:"before"`
	After    partState `json:"after"`
}

// fileOf returns where the record names a part's file, or nil for an unknown part.
func (c *state) fileOf(which part) *string {
	return map[part]*string{
		productsPart:   &c.Version.Products,
		amendmentsPart: &c.Version.Amendments,
		categoriesPart: &c.Version.Categories,
	}[which]
}

func (c *state) part(which part) partState {
	if which == categoriesPart {
		return partState{File: c.Version.Categories, Base: c.CategoriesBase, Source: c.CategoriesSource}
	}
	return partState{
		File:          c.Version.Products,
		Amendments:    c.Version.Amendments,
		Base:          c.ProductsBase,
		Source:        c.ProductsSource,
		ListingsUpTo:  c.ListingsUpTo,
		IsOnlyPatched: c.IsOnlyPatched,
	}
}

func (c *state) setPart(which part, to partState) {
	if which == categoriesPart {
		c.Version.Categories = to.File
		c.CategoriesBase = to.Base
		c.CategoriesSource = to.Source
		return
	}
	c.Version.Products = to.File
	c.Version.Amendments = to.Amendments
	c.ProductsBase = to.Base
	c.ProductsSource = to.Source
	c.ListingsUpTo = to.ListingsUpTo
	c.IsOnlyPatched = to.IsOnlyPatched
}

// isSameContent does not compare the sources, since a server clears them when it finds a file damaged.
func (p partState) isSameContent(other partState) bool {
	return p.File == other.File && p.Amendments == other.Amendments && p.Base == other.Base
}

// undoable returns a change of one part that also notes how to undo it, if it belongs to an import.
func undoable(importID string, which part, edit func(*change) error) func(*change) error {
	return func(c *change) error {
		made := step{ImportID: importID, Part: which, Before: c.part(which)}
		if err := edit(c); err != nil {
			return err
		}
		made.After = c.part(which)
		if importID != "" && !made.After.isSameContent(made.Before) {
			steps := append(slices.Clone(c.Steps), made)
			c.Steps = steps[max(len(steps)-maxSteps, 0):]
		}
		return nil
	}
}

// undo takes back an import's steps, newest first, and reports whether that has changed the catalog.
// An import has several steps for one part if a request was repeated.
func (c *state) undo(importID string, dropsPatches bool) (isChanged bool, _ error) {
	c.Steps = slices.Clone(c.Steps)
	for at := len(c.Steps) - 1; at >= 0; at-- {
		step := c.Steps[at]
		if step.ImportID != importID {
			continue
		}
		current := c.part(step.Part)
		isReplaced := current.Base != step.After.Base
		if !isReplaced && !current.isSameContent(step.After) && !dropsPatches {
			return false, refusal.New(refusal.PatchedSince,
				"the %s have been patched since import %s. Undo the later imports first, "+
					"or give brisk imports undo --force to lose those patches, or --keep-catalog to take back only the orders",
				step.Part, importID)
		}
		if !isReplaced {
			c.setPart(step.Part, step.Before)
			isChanged = true
		}
		c.Steps = append(c.Steps[:at], stepsWithout(step, c.Steps[at+1:], isReplaced)...)
	}
	return isChanged, nil
}

// stepsWithout returns the steps that came after an undone one, such that undoing any of them cannot bring it back.
func stepsWithout(undone step, later []step, isReplaced bool) (kept []step) {
	for _, step := range later {
		buildsOnIt := step.Part == undone.Part && step.Before.Base == undone.After.Base
		switch {
		case !buildsOnIt:
			kept = append(kept, step)
		case isReplaced && step.Before.isSameContent(undone.After):
			step.Before = undone.Before
			kept = append(kept, step)
		}
	}
	return kept
}
