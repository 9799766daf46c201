// Package rank turns the shards' tallies into lists for every category. It is
// pure: no clock and no I/O.
package rank

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Request says what to rank.
type Request struct {
	Board   *board.Board
	Catalog *catalog.Catalog
	At      order.Time
	// Region limits the ranking to one region. Empty is all of them.
	Region string
	// Exclude hides products by id. An excluded variant adds nothing to its parent.
	Exclude map[string]bool
	// WithMovers also ranks the day before, which Ranking.Movers needs, or with a Period the one before that.
	WithMovers bool
	// Period, if not nil, is ranked with all that is known at At. It must have ended by then, and the board must cover it.
	Period *board.Period
	// KeepsHidden also ranks the products that the catalog hides.
	KeepsHidden bool
	// Members, if not nil, is told of each id that is ranked under another.
	Members *intern.Groups
}

// Job returns what the shards must count for the request.
func (r *Request) Job() count.Job { return count.Job{Rules: r.Board, At: r.At, Views: r.Views()} }

// Views returns the views that the shards must count for the request.
func (r *Request) Views() []count.View {
	views := r.choices()
	if r.WithMovers {
		for _, region := range r.regions() {
			views = append(views, r.EarlierView(region))
		}
	}
	return views
}

func (r *Request) regions() []string {
	if r.Region != "" && r.Board.RegionFallbackBelow > 0 {
		return []string{r.Region, ""}
	}
	return []string{r.Region}
}

// choices returns the views that a category's list may come from, the usual one first.
func (r *Request) choices() (views []count.View) {
	for _, region := range r.regions() {
		views = append(views, r.Steps(region)...)
	}
	return views
}

// Steps returns the views that a category tries in a region: the board's own window, and then each fallback window.
func (r *Request) Steps(region string) []count.View {
	steps := []count.View{r.MainView(region)}
	for _, window := range r.Board.FallbackWindows() {
		if view := FallbackView(window, region); view != steps[0] {
			steps = append(steps, view)
		}
	}
	return steps
}

// Choose returns the view that a category's list comes from, given its ranked products in each.
func (r *Request) Choose(volumeIn func(count.View) Volume) count.View {
	view := r.ChooseStep(r.Region, volumeIn)
	if r.Region != "" && r.Board.RegionFallbackBelow > 0 && volumeIn(view).Units < r.Board.RegionFallbackBelow {
		return r.ChooseStep("", volumeIn)
	}
	return view
}

// ChooseStep returns the first of a region's Steps in which a category has enough units, or else the last.
func (r *Request) ChooseStep(region string, volumeIn func(count.View) Volume) count.View {
	view := r.MainView(region)
	for _, window := range r.Board.FallbackWindows() {
		if volume := volumeIn(view); r.Board.Fallback.IsEnough(volume.Units, volume.Leaders) {
			break
		}
		view = FallbackView(window, region)
	}
	return view
}

// MainView returns the view over the board's own window.
func (r *Request) MainView(region string) count.View {
	if r.Period != nil {
		return r.periodView(*r.Period, region)
	}
	return count.View{Window: r.Board.Window, Decay: r.Board.Decay, Region: region}
}

func (r *Request) periodView(period board.Period, region string) count.View {
	return count.View{Window: period.Window(), Decay: r.Board.Decay, Region: region, Ago: period.Ago(r.At, r.Board.Bucket)}
}

// FallbackView returns the view over one of a board's fallback windows.
func FallbackView(window board.Window, region string) count.View {
	return count.View{Window: window, Decay: board.NoDecay, Region: region}
}

// EarlierView returns the view that movers are measured from.
func (r *Request) EarlierView(region string) count.View {
	if r.Period != nil {
		return r.periodView(r.Period.Before(), region)
	}
	view := r.MainView(region)
	view.Ago = board.MoversSpan
	return view
}

// MixedCurrenciesError means that revenue in several currencies met a board without rates.
type MixedCurrenciesError struct{ Currencies []string }

func (e *MixedCurrenciesError) Error() string {
	return fmt.Sprintf("the amounts are in several currencies (%s), which cannot be added without rates",
		strings.Join(e.Currencies, ", "))
}

// Ranking is the immutable result of a Request.
type Ranking struct {
	Request
	// Unrated lists the currencies that the board's rates lack. Their amounts counted as nothing.
	Unrated   []string
	standings map[count.View]*Standings
}

// Rank unites the shards' partial scores, each counted for the request's Views, and orders the products.
func Rank(request Request, partials ...*count.PartialScores) (*Ranking, error) {
	ranking := &Ranking{Request: request, standings: map[count.View]*Standings{}}
	unrated := count.Unrated(partials...)
	if request.Board.CannotAdd(unrated) {
		return nil, &MixedCurrenciesError{Currencies: unrated}
	}
	if len(request.Board.Rates) > 0 {
		ranking.Unrated = unrated
	}
	partials = count.RollUp(request.Job(), request.Families(), partials...)
	for _, view := range request.Views() {
		ranking.standings[view] = request.Standings(view, partials...)
	}
	return ranking, nil
}

// Overall returns the standings of the requested region over the window that its list of all products comes from.
func (r *Ranking) Overall() *Standings {
	return r.standings[r.ChooseStep(r.Region, func(view count.View) (volume Volume) {
		for _, product := range r.standings[view].ranked {
			volume.Add(r.VolumeOf(product.Units))
		}
		return volume
	})]
}
