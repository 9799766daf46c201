package catalog

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// MaxNameBytes is where a product's name is cut.
const MaxNameBytes = 512

// MaxLinkBytes is the limit of the address of a product's page or image.
const MaxLinkBytes = 8 << 10

// Row is what one row of a file says of a product.
type Row struct {
	ID, Name, ParentID string
	URL, Image         string
	// Category is a path, or with CategoryIsID an id. "|" separates several.
	Category     string
	CategoryIsID bool
	// SparePath stands in for the ids in Category on a tree without declared categories.
	SparePath string
	// OnePath makes a "|" in a path part of a name.
	OnePath bool
	// Shown is set where the row says that the product is not hidden.
	Hidden, Shown, InStock, OutOfStock bool
	HasRelease                         bool
	Released                           order.Time
	// FromShop has those of the row's fields that a shop has set.
	FromShop ShopFields
	Facets   FacetValues
	// Aliases add to those that the product has.
	Aliases []string
	// removedAlias, in a change, is an alias that the product loses.
	removedAlias string
	// NameRank settles which of a product's names stands: the highest.
	NameRank int64
	Line     int
}

// Description returns what the row of a sale says of its product.
func (r *Row) Description() *order.Description {
	return &order.Description{
		ProductID: r.ID,
		Name:      CutName(r.Name),
		Category:  r.Category,
		OnePath:   r.OnePath,
		Time:      order.Time(r.NameRank),
	}
}

// CheckDescription checks one that comes ready made, and not from a Row.
func CheckDescription(value *order.Description) error {
	if value.ProductID == "" || len(value.ProductID) > order.MaxIDBytes || len(value.Name) > MaxNameBytes ||
		value.Time < 0 || value.Time > order.MaxTime {
		return errors.New("a product's description has no id, or is past a limit")
	}
	if !utf8.ValidString(value.ProductID) || !utf8.ValidString(value.Name) || !utf8.ValidString(value.Category) {
		return errors.New("a product's description is not UTF-8")
	}
	return nil
}

// Writer adds rows to a Builder from one goroutine.
type Writer struct {
	builder *Builder
	// filling holds the chunk that each part's rows go to next.
	filling  [intern.Parts]chunk
	resolved categoryCache
	labels   []label
}

// NewWriter returns a Writer. What it is given counts after its Flush.
func (b *Builder) NewWriter() *Writer {
	return &Writer{builder: b}
}

// Prefetch starts loading what Add will need for a row with the given category.
func (w *Writer) Prefetch(category string) { w.resolved.prefetch(intern.HashOf(category)) }

// Add takes a row, and keeps none of its strings.
func (w *Writer) Add(row *Row) error {
	if err := w.check(row); err != nil {
		return err
	}
	if len(row.Aliases) > 0 && !w.builder.isFlat {
		if err := w.builder.addAliases(row.ID, row.Aliases...); err != nil {
			return err
		}
	}
	return w.stage(row)
}

// check refuses a row that is past a limit, and leaves the categories of any other in w.labels.
func (w *Writer) check(row *Row) error {
	if row.ID == "" {
		return &order.FieldError{Field: "product_id", Problem: "is empty"}
	}
	if len(row.ID) > order.MaxIDBytes {
		return order.TooLong("product_id", row.ID)
	}
	if len(row.ParentID) > order.MaxIDBytes {
		return order.TooLong("parent_id", row.ParentID)
	}
	for field, link := range [...]string{row.URL, row.Image} {
		if len(link) > MaxLinkBytes {
			return &order.FieldError{Field: [...]string{"url", "image"}[field], Problem: "is longer than the limit of 8 KiB"}
		}
	}
	w.labels = w.labels[:0]
	if err := w.resolveRow(row); err != nil {
		return &order.FieldError{Field: "category", Problem: "is refused: " + err.Error()}
	}
	if err := w.resolveFacets(row); err != nil {
		return &order.FieldError{Field: "tags", Problem: "is refused: " + err.Error()}
	}
	return nil
}

// stage adds a row once for each of w.labels.
func (w *Writer) stage(row *Row) error {
	index := intern.HashOf(row.ID).Part()
	staged := stagedRow{
		id: row.ID, texts: [textFields]string{CutName(row.Name), row.URL, row.Image},
		nameRank: row.NameRank, line: row.Line, mark: markOf(row),
	}
	if row.ParentID != row.ID && !w.builder.isFlat {
		staged.parentID = row.ParentID
	}
	if row.HasRelease {
		staged.released = max(row.Released, 0) + 1
	}
	for _, staged.label = range w.labels {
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
	m = mark(row.FromShop)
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

// CutName returns as much of a name as a catalog keeps.
func CutName(name string) string {
	if len(name) <= MaxNameBytes {
		return name
	}
	end := MaxNameBytes
	for end > 0 && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}

// resolveRow adds at least one label to w.labels.
func (w *Writer) resolveRow(row *Row) error {
	switch {
	case row.SparePath != "":
		return cmp.Or(w.resolveCell(row.Category, declaredIDLabel, false),
			w.resolveCell(row.SparePath, sparePathLabel, row.OnePath))
	case row.CategoryIsID:
		return w.resolveCell(row.Category, idLabel, false)
	}
	return w.resolveCell(row.Category, pathLabel, row.OnePath)
}

func (w *Writer) resolveCell(cell string, kind labelKind, isOne bool) error {
	for rest, more := cell, true; more; {
		text := rest
		more = false
		if !isOne {
			text, rest, more = strings.Cut(rest, "|")
		}
		key := categoryKey(text, kind)
		l, known := w.resolved.get(key)
		if !known {
			var err error
			l, err = w.builder.resolve(strings.TrimSpace(text), kind)
			if err != nil {
				return err
			}
			w.resolved.put(key, l)
		}
		w.labels = append(w.labels, l)
	}
	return nil
}

// finishPart is Flush for a part that no other Writer fills. It also frees the part's waiting rows.
func (w *Writer) finishPart(index int) error {
	b := w.builder
	err := b.add(uint8(index), w.filling[index])
	w.filling[index] = nil
	b.finishPart(index)
	return err
}

// Flush hands everything added so far to the builder.
func (w *Writer) Flush() (err error) {
	for index, rows := range &w.filling {
		err = errors.Join(err, w.builder.add(uint8(index), rows))
		w.filling[index] = nil
	}
	return err
}
