// Package run holds a run: every board's ranking at one time, immutable, in the
// form that is stored and served. It is pure: no clock and no I/O.
//
// # Bases and deltas
//
// A run is a chain of segments, each the file of one run. The first is a base, which has a row for every ranked product.
// Each later one is a delta: it adds a row for each product whose totals have changed, and removes the row that the
// product had. A segment keeps its rows of each view in one table, in rank order.
//
// The invariant is that a ranked product has exactly one row that no segment has removed. A delta also says, for each
// of its rows, how many rows of each earlier table come before it. So rows are compared by their positions alone.
// A product's rank in a category is the number of rows before it there, less the removed ones among those. Each of
// these numbers is a binary search, and a top list is a merge.
//
// A new delta is merged with the earlier ones of about its size, so a chain stays short. A new bucket, or deltas that
// have outgrown their base, make a new base.
package run

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// Manifest says what a run was made of.
type Manifest struct {
	ID string `json:"id"`
	// At is the time that was ranked, and Created the wall clock's.
	At      order.Time `json:"at"`
	Created order.Time `json:"created"`
	// Position is that of the last batch of the log that was counted.
	Position int64 `json:"position"`
	// Positions has each shard's, of which Position is the sum. It is empty where a shard's earlier result stood in.
	Positions []int64 `json:"positions,omitempty"`
	// LoadedFor, in a run that a batch job has counted, is the id of the run that gave it its inputs.
	LoadedFor string `json:"loaded_for,omitempty"`
	// Partial is set where counting had not reached all that was accepted.
	Partial bool           `json:"partial"`
	Catalog CatalogVersion `json:"catalog"`
	// Parents are the ids of the runs whose files this one builds on, the base first.
	Parents []string `json:"parents,omitempty"`
	// ParentCatalogs has the files of their catalogs that this run's lacks.
	ParentCatalogs []string `json:"parent_catalogs,omitempty"`
	// Compare is the id of the run that changes of rank are measured against.
	Compare string          `json:"compare"`
	Boards  []BoardManifest `json:"boards"`
	// Regions are those with lists of their own. With AllRegions, any other has no sales.
	Regions    []string `json:"regions"`
	AllRegions bool     `json:"all_regions"`
}

// BoardManifest is one board's share of a Manifest.
type BoardManifest struct {
	Name  string            `json:"name"`
	Rules map[string]string `json:"rules"`
	// BadgeMinBuyers is how many buyers a product needs for a badge. It is 0 in a run that has counted none.
	BadgeMinBuyers int `json:"badge_min_buyers,omitempty"`
	// CountsBought is as in a board.Board.
	CountsBought bool `json:"counts_bought,omitempty"`
	// Incomplete is set while a window that was made longer is being rebuilt.
	Incomplete bool `json:"incomplete"`
	// Unrated lists the currencies of counted lines that have no rate.
	Unrated []string `json:"unrated,omitempty"`
	// Withheld says why the board has no lists.
	Withheld string `json:"withheld,omitempty"`
	// Products counts those in the list of all products, and Unlisted those of them that the catalog lacks.
	Products int `json:"products"`
	Unlisted int `json:"unlisted"`
}

// CatalogVersion names the files of an Edition. Any may be empty.
type CatalogVersion struct {
	Products string `json:"products"`
	// Amendments has the products that have changed since their file was written.
	Amendments string `json:"amendments,omitempty"`
	Categories string `json:"categories"`
	// Described holds the names and categories that sales gave their products.
	Described string `json:"described"`
	// Facets are those that have lists beside the tree.
	Facets catalog.Facets `json:"facets,omitempty"`
	// NamesPurgedAt is the time of the last purge of such names before this version.
	NamesPurgedAt order.Time `json:"names_purged_at,omitempty"`
}

// Files returns the names that are not empty.
func (v CatalogVersion) Files() []string {
	names := []string{v.Products, v.Amendments, v.Categories, v.Described}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Edition is the catalog as a run saw it.
type Edition struct {
	Catalog *catalog.Catalog
	// SpareNames, if not nil, names the products that Catalog does not.
	SpareNames *catalog.Catalog
	// AreNamesPurged, if not nil, reports whether the names that sales supplied have been purged since.
	AreNamesPurged func() bool
}

// State says whether a run has ever been live.
type State string

// The states.
const (
	Published State = "published"
	Held      State = "held"
)

// Record is what is known of a run without opening it.
type Record struct {
	Manifest
	State  State   `json:"state"`
	Checks []Check `json:"checks"`
	// Sources has the boards that are not read from this run and its Compare.
	Sources map[string]Source `json:"sources,omitempty"`
	// IsMidImport is set on a run that could not wait for the end of an import.
	IsMidImport bool `json:"mid_import,omitempty"`
	// IsBeforeChange is set on a run that was replaced by one with other rules, or by one whose shift was let through.
	IsBeforeChange bool `json:"before_change,omitempty"`
}

// IsDraft reports whether the run was made only to give a batch job its inputs.
func (r *Record) IsDraft() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == DraftCheck })
}
