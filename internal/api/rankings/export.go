package rankings

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/gzip"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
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

// exportProducts writes a line for each ranked product, as a search index takes them.
func (r *reading) exportProducts(out io.Writer) (err error) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	r.EachProduct(func(product run.Product) bool {
		if ranks := r.ranks(product); len(ranks) > 0 {
			err = encoder.Encode(struct {
				ProductID string               `json:"product_id"`
				Ranks     []types.CategoryRank `json:"ranks"`
			}{product.ID, ranks})
		}
		return err == nil
	})
	return err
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
