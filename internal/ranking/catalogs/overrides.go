package catalogs

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// maxOverrides is low because they are kept in the catalog's record, which every server reads often.
const maxOverrides = 5000

// Subject is what an override is about: a product, by any id that finds it, or else all products with a tag.
type Subject struct {
	Product string `json:"product,omitempty"`
	// Tag is an order.Keyword.
	Tag string `json:"tag,omitempty"`
}

// Override is the owner's word on some products. It lies over the catalog and the listings, so neither can undo it.
// One that does not hide a product exempts it from the overrides of its tags.
type Override struct {
	Subject
	IsHidden bool       `json:"hidden"`
	SetAt    order.Time `json:"set_at"`
}

// Overrides are in the order in which they were set.
type Overrides []Override

func (o Overrides) without(subject Subject) Overrides {
	return slices.DeleteFunc(slices.Clone(o), func(other Override) bool { return other.Subject == subject })
}

// Has reports whether there is an override for a subject.
func (o Overrides) Has(subject Subject) bool {
	return slices.ContainsFunc(o, func(other Override) bool { return other.Subject == subject })
}

// changesTo returns the rows that hide the overridden products of a catalog.
func (o Overrides) changesTo(c *catalog.Catalog) (rows []catalog.Row) {
	var tags []string
	hasOwn := map[string]bool{}
	for _, override := range o {
		if override.Product == "" {
			tags = append(tags, override.Tag)
			continue
		}
		id, _ := c.Ranked(override.Product)
		hasOwn[id] = true
		if override.IsHidden {
			rows = append(rows, catalog.Row{ID: id, Hidden: true})
		}
	}
	for _, id := range c.Tagged(tags) {
		if !hasOwn[id] {
			rows = append(rows, catalog.Row{ID: id, Hidden: true})
		}
	}
	return rows
}

// On returns the overrides that decide about a ranked product: its own, or else those of its tags.
func (o Overrides) On(c *catalog.Catalog, id string) Overrides {
	var own, ofTags Overrides
	_, product := c.Ranked(id)
	for _, override := range o {
		if override.Product == "" {
			if c.HasTag(product, override.Tag) {
				ofTags = append(ofTags, override)
			}
		} else if ranked, _ := c.Ranked(override.Product); ranked == id {
			own = append(own, override)
		}
	}
	if len(own) > 0 {
		return own
	}
	return ofTags
}

// Overrides returns those that are stored. The caller must not change them.
func (s *Store) Overrides(ctx context.Context) (Overrides, error) {
	err := s.readRecord(ctx, s.options.Records)
	return s.current.Load().Overrides, err
}

// SetOverride replaces any that the subject has, durably. It returns once the lists are without what it hides.
func (s *Store) SetOverride(ctx context.Context, subject Subject, isHidden bool) (Override, error) {
	override := Override{Subject: subject, IsHidden: isHidden, SetAt: s.options.Env.WallTime()}
	_, err := s.change(ctx, func(c *change) error {
		c.Overrides = append(c.Overrides.without(subject), override)
		if len(c.Overrides) > maxOverrides {
			return refusal.New(refusal.OverLimit,
				"there are %d overrides, which is the limit; remove some, or hide products by a tag", maxOverrides)
		}
		return nil
	})
	return override, err
}

// RemoveOverride takes effect in the next run.
func (s *Store) RemoveOverride(ctx context.Context, subject Subject) error {
	_, err := s.change(ctx, func(c *change) error {
		if !c.Overrides.Has(subject) {
			return refusal.New(refusal.UnknownOverride, "there is no such override; brisk overrides list shows them")
		}
		c.Overrides = c.Overrides.without(subject)
		return nil
	})
	return err
}

// Covered returns how many of the catalog's products a subject stands for now.
func (s *Store) Covered(ctx context.Context, subject Subject) (count int, _ error) {
	var scope refcount.Scope
	defer scope.Release()
	listed, err := s.Listed(ctx, &scope)
	if err != nil {
		return 0, err
	}
	if subject.Product == "" {
		return len(listed.Tagged([]string{subject.Tag})), nil
	}
	if listed.Resolve(subject.Product) == catalog.Unlisted {
		return 0, nil
	}
	return 1, nil
}

// forRuns returns the catalog as a run has it: with the listings over its products, and the overrides over those.
func (s *Store) forRuns(ctx context.Context, current *Snapshot) (*catalog.Catalog, error) {
	listed, err := s.withListings(ctx, current)
	if err != nil {
		return nil, err
	}
	changes := current.Overrides.changesTo(listed)
	if len(changes) == 0 {
		return listed, nil
	}
	built, fault, err := s.Editions.patch(context.WithoutCancel(ctx), listed, current.Version.Categories,
		catalog.ChangesOf(changes))
	if fault != nil {
		return nil, fault
	}
	return built, err
}
