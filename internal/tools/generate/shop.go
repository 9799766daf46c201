// Package generate makes up a shop: a category tree, a catalog and its orders.
// The same Shop always gives the same files.
package generate

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/catalog"
)

// Shop says what to make up.
type Shop struct {
	Seed                               uint64
	Lines, Products, Categories, Depth int
	// The orders fall in the Span before End.
	End  time.Time
	Span time.Duration
	// Repeats, Returns and Bulk are shares: of rows that repeat another, of
	// sales that come back, and of orders from bulk buyers.
	Repeats, Returns, Bulk float64
}

// Validate returns an error that names the flag at fault.
func (s *Shop) Validate() error {
	isShare := func(share float64) bool { return share >= 0 && share <= 0.5 }
	switch {
	case s.Lines < 0:
		return fmt.Errorf("--lines must not be negative")
	case s.Products < 1 || s.Products > catalog.MaxProducts:
		return fmt.Errorf("--products must be from 1 to %d", catalog.MaxProducts)
	case s.Depth < 1 || s.Depth > catalog.MaxDepth:
		return fmt.Errorf("--depth must be from 1 to %d", catalog.MaxDepth)
	case s.Categories < 1 || s.Categories > catalog.MaxCategories:
		return fmt.Errorf("--categories must be from 1 to %d", catalog.MaxCategories)
	case s.Span < time.Minute || s.End.Add(-s.Span).Unix() <= 0 || s.End.Year() > 2199:
		return fmt.Errorf("--span must be a length of time that puts the orders within the years 1970 to 2199")
	case !isShare(s.Repeats) || !isShare(s.Returns) || !isShare(s.Bulk):
		return fmt.Errorf("--repeats, --returns and --bulk must be from 0 to 0.5")
	}
	return nil
}

// random returns the generator of one file, so that no file's size changes another's content.
func (s *Shop) random(file uint64) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed, file))
}

var departments = []struct{ name, goods string }{
	{name: "Audio", goods: "Speaker,Turntable,Microphone,Amplifier,Headset,Radio"},
	{name: "Kitchen", goods: "Kettle,Grinder,Skillet,Blender,Teapot,Toaster"},
	{name: "Outdoors", goods: "Tent,Backpack,Lantern,Hammock,Stove,Kayak"},
	{name: "Home", goods: "Lamp,Blanket,Cushion,Mirror,Candle,Clock"},
	{name: "Office", goods: "Notebook,Keyboard,Chair,Pen,Desk,Monitor"},
	{name: "Garden", goods: "Planter,Hose,Trowel,Feeder,Parasol,Rake"},
	{name: "Toys", goods: "Puzzle,Kite,Robot,Scooter,Puppet,Train"},
	{name: "Clothing", goods: "Jacket,Sweater,Sneaker,Belt,Shirt,Cap"},
}

var (
	styles = strings.Fields("Classic Compact Premium Travel Vintage Modern Everyday Studio Junior Eco Heavy-duty Folding")
	brands = strings.Fields("Alder Brio Cobalt Dune Ember Fjord Grove Halo Isle Juniper Kite Lumen Mesa Nimbus Onyx " +
		"Pebble Quill Ridge Sable Tundra")
)

type category struct {
	name, good string
	// parent is -1 for a department.
	parent, department, children int
}

// tree returns the categories, level by level. Each level is larger than the one above by the same factor.
func (s *Shop) tree() []category {
	depth := min(s.Depth, s.Categories)
	size := func(growth float64) (sum float64) {
		for level := range depth {
			sum += math.Pow(growth, float64(level+1))
		}
		return sum
	}
	growth := 1.0
	for size(growth*1.001) < float64(s.Categories) {
		growth *= 1.001
	}

	var tree []category
	above := 0
	for level := range depth {
		start := len(tree)
		count := int(math.Pow(growth, float64(level+1)))
		if level == depth-1 {
			count = s.Categories - start
		}
		for i := range count {
			parent := -1
			if level > 0 {
				parent = above + i%(start-above)
			}
			tree = append(tree, newCategory(tree, parent, i))
		}
		above = start
	}
	return tree
}

func newCategory(tree []category, parent, index int) category {
	nth := func(words []string, n int) (word, suffix string) {
		if n >= len(words) {
			suffix = " " + strconv.Itoa(n/len(words)+1)
		}
		return words[n%len(words)], suffix
	}
	if parent < 0 {
		c := category{parent: parent, department: index % len(departments)}
		_, suffix := nth(make([]string, len(departments)), index)
		c.name = departments[c.department].name + suffix
		c.good, _, _ = strings.Cut(departments[c.department].goods, ",")
		return c
	}
	above := &tree[parent]
	c := category{parent: parent, department: above.department, good: above.good}
	if above.parent < 0 {
		good, suffix := nth(strings.Split(departments[c.department].goods, ","), above.children)
		c.name = good + "s" + suffix
		c.good = good
	} else {
		style, suffix := nth(styles, above.children)
		c.name = style + " " + c.good + "s" + suffix
	}
	above.children++
	return c
}

func categoryID(index int) string { return "C" + strconv.Itoa(index+1) }

// appendProductID pads every id of a shop to the same length.
func (s *Shop) appendProductID(dst []byte, index int) []byte {
	padding := int64(10)
	for padding <= int64(s.Products) {
		padding *= 10
	}
	start := len(dst)
	dst = strconv.AppendInt(dst, padding+int64(index)+1, 10)
	dst[start] = 'P'
	return dst
}

// WriteCategories writes the tree as CSV.
func (s *Shop) WriteCategories(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "category_id,parent_id,name")
	for i, c := range s.tree() {
		parent := ""
		if c.parent >= 0 {
			parent = categoryID(c.parent)
		}
		fmt.Fprintf(out, "%s,%s,%s\n", categoryID(i), parent, c.name)
	}
	return out.Flush()
}

// WriteCatalog writes the products as CSV, each in one category without children.
func (s *Shop) WriteCatalog(w io.Writer) error {
	random := s.random(1)
	tree := s.tree()
	var leaves []int
	for i, c := range tree {
		if c.children == 0 {
			leaves = append(leaves, i)
		}
	}
	out := bufio.NewWriterSize(w, 1<<20)
	row := []byte("product_id,name,category_id,released\n")
	for i := range s.Products {
		leaf := leaves[random.IntN(len(leaves))]
		// Every product is out before the first order, and more are recent than old.
		age := time.Duration(math.Pow(random.Float64(), 2) * float64(2*365*24*time.Hour))
		row = fmt.Appendf(s.appendProductID(row, i), ",%s %s %d,%s,", brands[random.IntN(len(brands))], tree[leaf].good,
			10*(1+random.IntN(90)), categoryID(leaf))
		row = append(s.End.Add(-s.Span-age).UTC().AppendFormat(row, time.DateOnly), '\n')
		if _, err := out.Write(row); err != nil {
			return err
		}
		row = row[:0]
	}
	return out.Flush()
}
