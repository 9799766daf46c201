package catalog

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/order"
)

// MaxNameBytes is where a product's name is cut.
const MaxNameBytes = 512

// Row is what one row of a file says of a product.
type Row struct {
	ID, Name, ParentID string
	// Category is a path, or with CategoryIsID an id. "|" separates several.
	Category     string
	CategoryIsID bool
	// OnePath makes a "|" in Category part of a name.
	OnePath                     bool
	Hidden, InStock, OutOfStock bool
	HasRelease                  bool
	Released                    order.Time
	// NameRank settles which of a product's names stands: the highest.
	NameRank int64
	Line     int
}

// Writer adds rows to a Builder from one goroutine.
type Writer struct {
	builder *Builder
	// filling holds the chunk that each part's rows go to next.
	filling    [intern.Parts]chunk
	resolved   categoryCache
	categories []Category
}

// NewWriter returns a Writer. What it is given counts after its Flush.
func (b *Builder) NewWriter() *Writer {
	return &Writer{builder: b}
}

// Prefetch starts loading what Add will need for a row with the given category.
func (w *Writer) Prefetch(category string) { w.resolved.prefetch(intern.HashOf(category)) }

// Add takes a row, and keeps none of its strings.
func (w *Writer) Add(row *Row) error {
	if row.ID == "" {
		return &order.FieldError{Field: "product_id", Problem: "is empty"}
	}
	if len(row.ID) > order.MaxIDBytes {
		return order.TooLong("product_id", row.ID)
	}
	if len(row.ParentID) > order.MaxIDBytes {
		return order.TooLong("parent_id", row.ParentID)
	}
	if err := w.resolveCategories(row); err != nil {
		return err
	}

	index := intern.HashOf(row.ID).Part()
	staged := stagedRow{id: row.ID, name: cutName(row.Name), nameRank: row.NameRank, line: row.Line, mark: markOf(row)}
	if row.ParentID != row.ID {
		staged.parentID = row.ParentID
	}
	if row.HasRelease {
		staged.released = max(row.Released, 0) + 1
	}
	for _, staged.category = range w.categories {
		if full := w.filling[index]; !full.fits(&staged) {
			w.filling[index] = full.successor(&staged)
			if err := w.builder.add(index, full); err != nil {
				return err
			}
		}
		w.filling[index].append(&staged)
		staged = stagedRow{id: row.ID}
	}
	return nil
}

func markOf(row *Row) (m mark) {
	if row.Hidden {
		m |= hiddenMark
	}
	if row.InStock {
		m |= inStockMark
	}
	if row.OutOfStock {
		m |= outOfStockMark
	}
	return m
}

func cutName(name string) string {
	if len(name) <= MaxNameBytes {
		return name
	}
	end := MaxNameBytes
	for end > 0 && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}

// resolveCategories fills w.categories with at least one category.
func (w *Writer) resolveCategories(row *Row) error {
	w.categories = w.categories[:0]
	for rest, more := row.Category, true; more; {
		text := rest
		if more = false; !row.OnePath {
			text, rest, more = strings.Cut(rest, "|")
		}
		key := categoryKey(text, row.CategoryIsID)
		category, known := w.resolved.get(key)
		if !known {
			var err error
			if category, err = w.builder.resolve(strings.TrimSpace(text), row.CategoryIsID); err != nil {
				return &order.FieldError{Field: "category", Problem: "is refused: " + err.Error()}
			}
			w.resolved.put(key, category)
		}
		w.categories = append(w.categories, category)
	}
	return nil
}

// Flush hands everything added so far to the builder.
func (w *Writer) Flush() (err error) {
	for index, rows := range &w.filling {
		err = errors.Join(err, w.builder.add(uint8(index), rows))
		w.filling[index] = nil
	}
	return err
}
