package report

import (
	"bufio"
	"io"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// jsonRules has the names that a board has in the config file.
type jsonRules struct {
	Window         string                 `json:"window"`
	Bucket         string                 `json:"bucket"`
	Decay          json.Number            `json:"decay"`
	BuyerCap       json.Number            `json:"buyer_cap"`
	MinBuyers      int                    `json:"min_buyers"`
	Metric         string                 `json:"metric"`
	Rates          map[string]json.Number `json:"rates,omitempty"`
	InStockOnly    bool                   `json:"in_stock_only"`
	MoversMinUnits json.Number            `json:"movers_min_units"`
	Fallback       *jsonFallback          `json:"fallback,omitempty"`
	RegionFallback *jsonFallback          `json:"region_fallback,omitempty"`
}

type jsonFallback struct {
	Window        string      `json:"window,omitempty"`
	BelowUnits    json.Number `json:"below_units"`
	BelowTopUnits json.Number `json:"below_top_units,omitempty"`
}

type jsonHead struct {
	ComputedAt string    `json:"computed_at"`
	Region     *string   `json:"region"`
	Rules      jsonRules `json:"rules"`
}

// jsonCategory says which list follows. Its window and region tell of a fallback.
type jsonCategory struct {
	ID       string  `json:"category_id"`
	Name     string  `json:"name"`
	ParentID *string `json:"parent_id"`
	Window   string  `json:"window"`
	Region   *string `json:"region"`
	Total    int     `json:"total"`
}

type jsonItem struct {
	Rank      int         `json:"rank"`
	ProductID string      `json:"product_id"`
	Name      string      `json:"name"`
	Units     json.Number `json:"units"`
	Score     json.Number `json:"score"`
	*jsonMove
}

type jsonMove struct {
	Gain    json.Number `json:"gain"`
	OldRank *int        `json:"old_rank"`
	NewRank int         `json:"new_rank"`
}

// UnitsNumber writes units exactly.
func UnitsNumber(units order.Units) json.Number { return json.Number(units.String()) }

// ScoreNumber writes a score exactly.
func ScoreNumber(s count.Score) json.Number { return json.Number(s.Append(nil, count.ScorePlaces)) }

// OrNull returns nil for a zero value.
func OrNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func (p *Page) jsonHead() jsonHead {
	b := p.Board
	rules := jsonRules{
		Window:         b.Window.String(),
		Bucket:         board.Window(b.Bucket).String(),
		Decay:          json.Number(b.Decay.String()),
		BuyerCap:       UnitsNumber(b.BuyerCap),
		MinBuyers:      b.MinBuyers,
		Metric:         b.Metric.String(),
		Rates:          map[string]json.Number{},
		InStockOnly:    b.InStockOnly,
		MoversMinUnits: UnitsNumber(b.MoversMinUnits),
	}
	for currency, rate := range b.Rates {
		rules.Rates[currency] = json.Number(decimal.Format(int64(rate), board.RatePlaces))
	}
	if b.Fallback.BelowUnits > 0 {
		rules.Fallback = &jsonFallback{Window: b.Fallback.Windows.String(), BelowUnits: UnitsNumber(b.Fallback.BelowUnits)}
		if b.Fallback.BelowTopUnits > 0 {
			rules.Fallback.BelowTopUnits = UnitsNumber(b.Fallback.BelowTopUnits)
		}
	}
	if b.RegionFallbackBelow > 0 {
		rules.RegionFallback = &jsonFallback{BelowUnits: UnitsNumber(b.RegionFallbackBelow)}
	}
	return jsonHead{ComputedAt: p.At.String(), Region: OrNull(p.Region), Rules: rules}
}

func (p *Page) jsonCategory(category catalog.Category) jsonCategory {
	tree := p.Catalog.Tree
	list := &p.Lists[category]
	result := jsonCategory{
		ID: tree.ID(category), Name: tree.Name(category), Total: list.Total,
		Window: list.Standings.View.Window.String(), Region: OrNull(list.Standings.View.Region),
	}
	if category != catalog.Root {
		result.ParentID = OrNull(tree.ID(tree.Parent(category)))
	}
	return result
}

func (p *Page) jsonItem(rank int, item *rank.Item) jsonItem {
	return jsonItem{
		Rank:      rank,
		ProductID: item.ID,
		Name:      p.name(item.ID, item.Product),
		Units:     UnitsNumber(item.Units),
		Score:     ScoreNumber(item.Score),
	}
}

// jsonStream writes a document piece by piece, so that millions of ranks need no memory.
type jsonStream struct {
	*bufio.Writer
	failure error
}

// object writes a value's object after before. With a list's name, it leaves the object open at that list.
func (s *jsonStream) object(before string, value any, list string) {
	text, err := json.Marshal(value)
	if err != nil {
		s.failure = err
		return
	}
	if list != "" {
		text = append(text[:len(text)-1], `,"`+list+`":[`...)
	}
	s.text(before + string(text))
}

func (s *jsonStream) text(text string) { _, _ = s.WriteString(text) } // Flush reports any failure

func separator(index int) string {
	if index == 0 {
		return "\n"
	}
	return ",\n"
}

// WriteJSON writes one document, with the lists sorted by category id and an item on each line.
func (p *Page) WriteJSON(w io.Writer) error {
	out := &jsonStream{Writer: bufio.NewWriter(w)}
	out.object("", struct {
		List Kind `json:"list"`
		jsonHead
	}{List: p.Kind, jsonHead: p.jsonHead()}, "categories")
	var items []rank.Item
	for i, category := range p.categories((*catalog.Tree).ByID) {
		list := &p.Lists[category]
		out.object(separator(i), p.jsonCategory(category), "items")
		items = list.Items(items[:0], 0, list.Len())
		for at := range items {
			item := p.jsonItem(at+1, &items[at])
			if p.Kind == Movers {
				move := list.Moves[at]
				item.jsonMove = &jsonMove{
					Gain:    json.Number(move.Gain.String()),
					OldRank: OrNull(move.OldRank),
					NewRank: move.NewRank,
				}
			}
			out.object(separator(at)+"  ", item, "")
		}
		out.text("]}")
	}
	out.text("]}\n")
	if out.failure != nil {
		return out.failure
	}
	return out.Flush()
}
