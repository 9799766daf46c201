package rankings

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

func (h *Handler) export(c *route.Call) error {
	mediaType := types.LinesType
	write := (*reading).exportProducts
	switch c.Query.Get("format") {
	case "", "jsonl":
	case "csv":
		mediaType = "text/csv; charset=utf-8"
		write = (*reading).exportLists
	default:
		return route.BadParameter("format takes jsonl or csv")
	}
	if unranked := c.Query.Get("unranked"); unranked != "" && unranked != "true" && unranked != "false" {
		return route.BadParameter("unranked takes true or false")
	}
	return h.read(c, c.Query.Get("run"), nil, func(r *reading) error {
		c.Header().Set("Content-Type", mediaType)
		c.Header().Set("Brisk-Run-Id", r.Run.ID)
		c.Header().Set("Access-Control-Expose-Headers", "Brisk-Run-Id")
		var out io.Writer = c
		finish := func() error { return nil }
		if route.AcceptsGzip(c.Request) {
			packer, _ := gzip.NewWriterLevel(c, gzip.BestSpeed) // the level is valid
			c.Header()["Content-Encoding"], out, finish = []string{"gzip"}, packer, packer.Close
		}
		c.WriteHeader(http.StatusOK)
		if c.Request.Method == http.MethodHead {
			return nil
		}
		buffered := bufio.NewWriterSize(out, 64<<10)
		if err := cmp.Or(write(r, buffered), buffered.Flush(), finish()); err != nil {
			return errors.Join(context.Canceled, err) // only the connection can fail
		}
		return nil
	})
}

// unrankedSortRank is past any product's that has a rank.
const unrankedSortRank = 1_000_000_000

// exportedProduct is one line of an export.
type exportedProduct struct {
	ProductID string `json:"product_id"`
	// SortRank is the rank among all products. Those that only a category's longer window ranks are numbered on from there.
	SortRank int                  `json:"sort_rank"`
	Ranks    []types.CategoryRank `json:"ranks"`
}

// exportProducts writes a line for each ranked product, as a search index takes them.
func (r *reading) exportProducts(out io.Writer) (err error) {
	encoder := route.NewEncoder(out)
	last := new(r.Best(catalog.Root)).Len()
	r.EachProduct(func(product run.Product) bool {
		line := exportedProduct{ProductID: product.ID, Ranks: r.ranks(product)}
		switch {
		case len(line.Ranks) == 0:
			return true
		case line.Ranks[0].CategoryID == catalog.RootID:
			line.SortRank = line.Ranks[0].Rank
		default:
			last++
			line.SortRank = last
		}
		err = encoder.Encode(line)
		return err == nil
	})
	if err != nil || r.call.Query.Get("unranked") != "true" {
		return err
	}
	// These lines take the number away from a product that an index still has from an earlier export.
	for id := range r.Run.Edition.Catalog.RankableIDs {
		if len(r.Places(r.Run.Find(id))) > 0 {
			continue
		}
		line := exportedProduct{ProductID: id, SortRank: unrankedSortRank, Ranks: []types.CategoryRank{}}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// exportLists writes what brisk rank --format csv --top 0 does.
func (r *reading) exportLists(out io.Writer) error {
	row := []byte("category_id,rank,product_id,name,units,score\n")
	if _, err := out.Write(row); err != nil {
		return err
	}
	for _, category := range r.Run.Tree().ByID() {
		list := r.Best(category)
		for item := range list.Items(0, list.Len()) {
			row = report.AppendCell(row[:0], r.Run.Tree().ID(category))
			row = append(strconv.AppendInt(row, int64(item.Rank), 10), ',')
			row = report.AppendCell(row, item.ID)
			row = report.AppendCell(row, r.Run.Name(item.Product))
			row = append(append(row, item.Units.String()...), ',')
			row = append(item.Score.Append(row, count.ScorePlaces), '\n')
			if _, err := out.Write(row); err != nil {
				return err
			}
		}
	}
	return nil
}
