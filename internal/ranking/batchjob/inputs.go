// Package batchjob is what Brisk and a batch job, such as the one under spark/, give each other: JSON Lines both ways.
// docs/guides/audits.md describes them.
package batchjob

import (
	"bufio"
	"errors"
	"io"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Version is that of both formats.
const Version = 3

// Inputs are all that a job needs beside the archive.
type Inputs struct {
	Run *run.Run
	// Since is the run's horizon.
	Since  order.Time
	Shards []Shard
	// LineKeys are those that sales have named products by.
	LineKeys []string
}

// Shard says which of its events the run has counted, and how to tell that a copy of the archive is whole: it has Rows
// from the position From to Through.
type Shard struct {
	Position int64 `json:"position"`
	From     int64 `json:"from"`
	Through  int64 `json:"through"`
	Rows     int64 `json:"rows"`
}

type runLine struct {
	Kind    string      `json:"kind"`
	Version int         `json:"version"`
	RunID   string      `json:"run_id"`
	At      order.Time  `json:"at_ms"`
	Since   order.Time  `json:"since_ms"`
	Regions []string    `json:"regions"`
	Boards  []boardLine `json:"boards"`
	Shards  []Shard     `json:"shards"`
}

type boardLine struct {
	Name  string            `json:"name"`
	Rules map[string]string `json:"rules"`
}

type categoryLine struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Within has the category itself, and its ancestors.
	Within []string `json:"within"`
}

type productLine struct {
	Kind       string      `json:"kind"`
	ID         string      `json:"id"`
	RankedAs   string      `json:"ranked_as,omitempty"`
	Name       string      `json:"name,omitempty"`
	Categories []string    `json:"categories,omitempty"`
	Hidden     bool        `json:"hidden,omitempty"`
	OutOfStock bool        `json:"out_of_stock,omitempty"`
	Released   *order.Time `json:"released_ms,omitempty"`
}

// Write writes the run, its categories and its products, and last a line that shows that nothing is missing.
func (in *Inputs) Write(to io.Writer) error {
	out := bufio.NewWriterSize(to, 64<<10)
	lines := json.NewEncoder(out)
	r := in.Run
	first := runLine{
		Kind:    "run",
		Version: Version,
		RunID:   r.ID,
		At:      r.At,
		Since:   in.Since,
		Regions: append([]string{}, r.Regions...),
		Shards:  in.Shards,
	}
	for _, b := range r.Boards {
		first.Boards = append(first.Boards, boardLine{Name: b.Name, Rules: b.Rules})
	}
	err := lines.Encode(first)
	for category := catalog.Root; int(category) < r.Tree().Len() && err == nil; category++ {
		line := categoryLine{Kind: "category", ID: r.Tree().ID(category)}
		for above := category; above != catalog.Root; above = r.Tree().Parent(above) {
			line.Within = append(line.Within, r.Tree().ID(above))
		}
		line.Within = append(line.Within, catalog.RootID)
		err = lines.Encode(line)
	}
	if err == nil {
		err = r.Edition.Catalog.EachID(func(id string) error { return lines.Encode(in.product(id)) })
	}
	for i := 0; i < len(in.LineKeys) && err == nil; i++ {
		err = lines.Encode(in.product(in.LineKeys[i]))
	}
	if err != nil {
		return err
	}
	return errors.Join(lines.Encode(map[string]string{"kind": "end"}), out.Flush())
}

func (in *Inputs) product(id string) productLine {
	c := in.Run.Edition.Catalog
	line := productLine{Kind: "product", ID: id}
	ranked, product := c.Ranked(id)
	if ranked != id {
		line.RankedAs = ranked
		return line
	}
	line.Name = in.Run.Name(run.Product{ID: id, Listed: product})
	line.Hidden = c.IsHidden(product)
	line.OutOfStock = c.IsOutOfStock(product)
	if at, isKnown := c.Released(product); isKnown {
		line.Released = &at
	}
	for _, category := range c.Categories(nil, c.Membership(product)) {
		if id := c.Tree.ID(category); category != catalog.Root && !slices.Contains(line.Categories, id) {
			line.Categories = append(line.Categories, id)
		}
	}
	return line
}
