package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Explanation is why one product stands where it does.
type Explanation struct {
	*Page
	rank.Explanation
	// Buckets are those of the explanation's view in which the product sold, oldest first.
	Buckets []count.Bucket
}

func (e *Explanation) reason() string {
	switch e.Entry.Reason {
	case rank.Excluded:
		return "--exclude names it"
	case rank.Hidden:
		return "the catalog hides it"
	case rank.OutOfStock:
		return "it is out of stock"
	case rank.NegativeScore:
		return "its score is negative, because its credit lines weigh more than its sales"
	case rank.FewBuyers:
		return fmt.Sprintf("it has %s, and the board asks for %d", Count(int(e.Entry.Buyers), "buyer"), e.Board.MinBuyers)
	}
	if len(e.Buckets) == 0 {
		return "it has no sales in the window"
	}
	return "its counted units are not above zero"
}

func sumOf(buckets []count.Bucket) (sum count.Bucket) {
	for _, b := range buckets {
		sum.Add(&b)
	}
	return sum
}

// WriteTable writes the explanation for people.
func (e *Explanation) WriteTable(w io.Writer, t Terminal) error {
	var out strings.Builder
	title := cell.Text(e.ID)
	if name := e.name(e.ID, e.Product); name != "" && name != title {
		title = name + " (" + title + ")"
	}
	e.heading(&out, t, title)
	if variants := e.Variants; len(variants) > 0 {
		fmt.Fprintf(&out, "\nIt is ranked with its %s: %s.\n", Count(len(variants), "variant"),
			cell.Text(Examples(variants)))
	}
	if e.Entry.Reason != rank.Ranked {
		fmt.Fprintf(&out, "\n%s: %s.\n", t.paint(&strong, "Not ranked over "+windowPhrase(e.View.Window)), e.reason())
	}
	if len(e.Places) > 0 {
		out.WriteString("\n")
		t.grid(&out,
			columnOf(column{title: "Rank", right: true, style: &strong}, e.Places, func(p rank.Place) string {
				return "#" + Grouped(fmt.Sprint(p.Rank))
			}),
			columnOf(column{title: "Of", right: true, style: &faint}, e.Places, func(p rank.Place) string {
				return Grouped(fmt.Sprint(p.List.Total))
			}),
			columnOf(column{title: "Category"}, e.Places, func(p rank.Place) string {
				return cell.Text(e.Catalog.Tree.Path(p.Category))
			}),
			columnOf(column{title: "To the next rank", shrinks: true}, e.Places, e.distance),
			columnOf(column{style: &faint}, e.Places, func(p rank.Place) string { return e.fallbackPhrase(p.List) }),
		)
	}
	if len(e.Buckets) > 0 {
		out.WriteString("\n")
		e.bucketTable(&out, t)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (e *Explanation) distance(place rank.Place) string {
	if place.Ahead == nil {
		return ""
	}
	ahead := cell.Text(cmp.Or(e.name(place.Ahead.ID, place.Ahead.Product), place.Ahead.ID))
	switch gap := place.Ahead.Score.Sub(place.Item.Score); {
	case gap != count.Score{}:
		return fmt.Sprintf("%s behind %s", Grouped(string(ScoreNumber(gap))), ahead)
	case place.Ahead.Units != place.Item.Units:
		return fmt.Sprintf("level with %s, which has more units", ahead)
	}
	return fmt.Sprintf("level with %s, whose id sorts first", ahead)
}

func (e *Explanation) bucketTable(out *strings.Builder, t Terminal) {
	const most = 24
	type row struct {
		label, weight string
		count.Bucket
	}
	var rows []row
	earlier := e.Buckets[:max(len(e.Buckets)-most, 0)]
	if len(earlier) > 0 {
		rows = append(rows, row{label: Grouped(fmt.Sprint(len(earlier))) + " earlier", Bucket: sumOf(earlier)})
	}
	for _, b := range e.Buckets[len(earlier):] {
		rows = append(rows, row{
			label:  b.Start.UTC().Format("2006-01-02 15:04"),
			weight: decimal.Format(b.Weight, board.WeightPlaces),
			Bucket: b,
		})
	}
	rows = append(rows, row{label: "Total", Bucket: sumOf(e.Buckets)})

	loss := func(title string, units func(row) order.Units) column {
		return columnOf(column{title: title, right: true}, rows, func(r row) string {
			if units(r) == 0 {
				return ""
			}
			return Grouped((-units(r)).String())
		})
	}
	var weights, scores column
	if e.View.Decay != board.NoDecay {
		weights = columnOf(column{title: "Weight"}, rows, func(r row) string { return r.weight })
	}
	if e.showsScore() {
		scores = columnOf(column{title: "Score"}, rows, func(r row) string { return Grouped(string(ScoreNumber(r.Score))) })
	}
	t.grid(out,
		columnOf(column{title: "Bucket (UTC)"}, rows, func(r row) string { return r.label }),
		columnOf(column{title: "Sold", right: true}, rows, func(r row) string { return Grouped(r.Sold.String()) }),
		loss("Returned", func(r row) order.Units { return r.Returned }),
		loss("Cancelled", func(r row) order.Units { return r.Cancelled }),
		loss("Flagged", func(r row) order.Units { return r.Flagged }),
		loss("Capped", func(r row) order.Units { return r.Capped }),
		columnOf(column{title: "Counted", right: true, style: &strong}, rows, func(r row) string {
			return Grouped(r.Counted.String())
		}),
		weights, scores,
	)
}

// Examples lists the first few of some values.
func Examples(values []string) string {
	const most = 8
	if len(values) <= most {
		return strings.Join(values, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(values[:most], ", "), Grouped(fmt.Sprint(len(values)-most)))
}

type jsonPlace struct {
	jsonCategory
	Rank int `json:"rank"`
	// Units and Score are the product's over the list's window.
	Units json.Number `json:"units"`
	Score json.Number `json:"score"`
	Ahead *jsonItem   `json:"ahead"`
	// Gap is the score that parts it from the product ahead.
	Gap json.Number `json:"gap,omitempty"`
}

// JSONBucket is a count.Bucket for programs.
type JSONBucket struct {
	Start     string      `json:"start"`
	Sold      json.Number `json:"sold"`
	Returned  json.Number `json:"returned"`
	Cancelled json.Number `json:"cancelled"`
	Flagged   json.Number `json:"flagged"`
	Capped    json.Number `json:"capped"`
	Counted   json.Number `json:"counted"`
	Weight    json.Number `json:"weight"`
	Score     json.Number `json:"score"`
}

// JSONBuckets converts some buckets.
func JSONBuckets(buckets []count.Bucket) []JSONBucket {
	converted := make([]JSONBucket, len(buckets))
	for i, b := range buckets {
		converted[i] = JSONBucket{
			Start:     b.Start.String(),
			Sold:      UnitsNumber(b.Sold),
			Returned:  UnitsNumber(b.Returned),
			Cancelled: UnitsNumber(b.Cancelled),
			Flagged:   UnitsNumber(b.Flagged),
			Capped:    UnitsNumber(b.Capped),
			Counted:   UnitsNumber(b.Counted),
			Weight:    json.Number(decimal.Format(b.Weight, board.WeightPlaces)),
			Score:     ScoreNumber(b.Score),
		}
	}
	return converted
}

// WriteJSON writes the explanation for programs, with every bucket.
func (e *Explanation) WriteJSON(w io.Writer) error {
	places := []jsonPlace{}
	for _, place := range e.Places {
		next := jsonPlace{jsonCategory: e.jsonCategory(place.Category), Rank: place.Rank}
		next.Units = UnitsNumber(place.Item.Units)
		next.Score = ScoreNumber(place.Item.Score)
		if place.Ahead != nil {
			next.Ahead = new(e.jsonItem(place.Rank-1, place.Ahead))
			next.Gap = ScoreNumber(place.Ahead.Score.Sub(place.Item.Score))
		}
		places = append(places, next)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		ProductID string `json:"product_id"`
		Name      string `json:"name"`
		jsonHead
		Variants  []string     `json:"variants"`
		Window    string       `json:"window"`
		Units     json.Number  `json:"units"`
		Score     json.Number  `json:"score"`
		KeptOutBy *string      `json:"kept_out_by"`
		Ranks     []jsonPlace  `json:"ranks"`
		Buckets   []JSONBucket `json:"buckets"`
	}{
		ProductID: e.ID,
		Name: e.name(e.ID,
			e.Product),
		jsonHead:  e.jsonHead(),
		Variants:  append([]string{}, e.Variants...),
		Window:    e.View.Window.String(),
		Units:     UnitsNumber(e.Entry.Units),
		Score:     ScoreNumber(e.Entry.Score),
		KeptOutBy: OrNull(e.Entry.Reason.Code()),
		Ranks:     places,
		Buckets:   JSONBuckets(e.Buckets),
	})
}
