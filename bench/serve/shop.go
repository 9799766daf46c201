//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/tools/generate"
)

// now is the time of the newest lines: half way through an hour.
var now = time.Date(2026, 10, 1, 18, 30, 0, 0, time.UTC)

const day = 24 * time.Hour

// shop is a made-up catalog, and a source of lines for it.
type shop struct {
	products, categoryCount int
	catalog, categories     string
	// leaves go by product and parents by category, as numbers. The root is 0.
	leaves, parents []int32

	random     *rand.Rand
	popularity *rand.Zipf
	lines      int
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}

func (b *bench) newShop(products, categories int) (*shop, error) {
	made := generate.Shop{Seed: 1, Products: products, Categories: categories, Depth: 5, End: now, Span: day}
	s := &shop{products: products, categoryCount: categories, random: rand.New(rand.NewPCG(1, 1)), parents: []int32{0}}
	s.catalog = filepath.Join(b.folder, fmt.Sprint("catalog", products, ".csv"))
	s.categories = filepath.Join(b.folder, fmt.Sprint("categories", products, ".csv"))
	s.popularity = rand.NewZipf(s.random, 1.01, 10, uint64(products-1))
	if err := errors.Join(writeFile(s.catalog, made.WriteCatalog),
		writeFile(s.categories, made.WriteCategories)); err != nil {
		return nil, err
	}
	return s, errors.Join(readCategoryColumn(s.catalog, 2, &s.leaves), readCategoryColumn(s.categories, 1, &s.parents))
}

func readCategoryColumn(path string, column int, into *[]int32) error {
	text, err := os.ReadFile(path)
	_, rows, _ := strings.Cut(string(text), "\n")
	for row := range strings.Lines(rows) {
		number, _ := strconv.Atoi(strings.TrimPrefix(strings.Split(row, ",")[column], "C"))
		*into = append(*into, int32(number))
	}
	return err
}

func (s *shop) catalogFlags() []string {
	return []string{"--catalog", s.catalog, "--categories", s.categories}
}

func (s *shop) productID(index int) string { return string(s.appendProductID(nil, index)) }

// appendProductID pads with zeros, as brisk generate does.
func (s *shop) appendProductID(dst []byte, index int) []byte {
	padding := 10
	for padding <= s.products {
		padding *= 10
	}
	padded := strconv.AppendInt(dst, int64(padding+index+1), 10)
	padded[len(dst)] = 'P'
	return padded
}

// popular picks a product as shoppers do. A prime scatters the popular ones over the ids.
func (s *shop) popular() int { return int(s.popularity.Uint64() * 2_147_483_647 % uint64(s.products)) }

type line struct {
	order, number, product, buyer, units int
	at                                   time.Time
}

var regions = []string{"US", "US", "US", "US", "DE", "DE", "GB", "GB", "FR", "JP"}

const firstOrder = 10_000_000

func (s *shop) buyerOf(order int) int { return int(uint32(order)*2_654_435_761) % (4 * s.products) }

// line returns a new line. Three make an order.
func (s *shop) line(product int, at time.Time) line {
	s.lines++
	order := s.lines / 3
	return line{
		order:   firstOrder + order,
		number:  s.lines % 3,
		product: product,
		buyer:   s.buyerOf(order),
		units:   1 + s.random.IntN(5)/3,
		at:      at,
	}
}

func (s *shop) appendJSON(dst []byte, l line) []byte {
	// fmt would take as long as the server does to read the line, on the cores that they share.
	number := func(before string, value int) { dst = strconv.AppendInt(append(dst, before...), int64(value), 10) }
	number(`{"order_id":"`, l.order)
	number(`","line_id":"`, l.number)
	dst = s.appendProductID(append(dst, `","product_id":"`...), l.product)
	number(`","buyer_id":"U`, l.buyer)
	dst = append(append(dst, `","region":"`...), regions[l.buyer%len(regions)]...)
	number(`","units":`, l.units)
	number(`,"amount":`, 4+l.product%150)
	return append(l.at.AppendFormat(append(dst, `.99,"ts":"`...), time.RFC3339), "\"}\n"...)
}

// batch returns so many new lines as JSON Lines.
func (s *shop) batch(size int, product func() int) []byte { return s.batchAt(size, product, now) }

func fixedTime() time.Time { return now }

func (s *shop) batchAt(size int, product func() int, at time.Time) (body []byte) {
	for range size {
		body = s.appendJSON(body, s.line(product(), at))
	}
	return body
}

// writeDays writes some days of orders as CSV.
// On each, every product sells once, and there are as many lines again of popular ones.
func (s *shop) writeDays(path string, days int) error {
	return writeFile(path, func(out io.Writer) error {
		_, err := io.WriteString(out, "order_id,line_id,product_id,buyer_id,region,units,amount,ts\n")
		perDay := 2 * s.products
		for i := 0; i < days*perDay && err == nil; i++ {
			product := i / 2 % s.products
			if i%2 == 0 {
				product = s.popular()
			}
			// Each day's lines lie within the 24 buckets that end with its own last.
			at := now.Add(-time.Duration(
				days-1-i/perDay)*day - time.Duration(float64(23*time.Hour)*float64(perDay-1-i%perDay)/float64(perDay)))
			l := s.line(product, at)
			_, err = fmt.Fprintf(out, "%d,%d,%s,U%d,%s,%d,%d.99,%s\n", l.order, l.number, s.productID(product), l.buyer,
				regions[l.buyer%len(regions)], l.units, 4+product%150, at.Format(time.RFC3339))
		}
		return err
	})
}
