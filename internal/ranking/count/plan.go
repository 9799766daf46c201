package count

import (
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// View is one way to look at a board's net lines.
type View struct {
	Window board.Window
	Decay  board.Decay
	// Region limits the view to one region. Empty is all of them.
	Region string
	// Ago moves the window back, while what is known stays as it is now.
	Ago time.Duration
}

// Job is what to count for one board: the events up to At, for each view.
type Job struct {
	Rules *board.Board
	At    order.Time
	Views []View
}

// plan is a Job, resolved against some facts and labels.
type plan struct {
	facts               *factIndex
	regions, currencies []string
	rules               *board.Board
	at, oldest          order.Time
	bucketMs            int64
	perDay              int32
	// rates go by currency code. A currency that the board's rates leave out has 0.
	rates  []board.Rate
	frames []frame
	// global lists the frames of all regions, and regional those of one, by its code.
	global   []int
	regional [][]int
	// leftOutTraits has the hashes of those that the board leaves out.
	leftOutTraits map[uint64]bool
	// isSimple is set where there is no money to convert and no fact to apply.
	isSimple bool
	// crowded has a *hotSummary for each order or buyer with many facts that netting has met.
	hot sync.Map
}

// frame is a View in bucket numbers.
type frame struct {
	first, last int32
	// capFrom is the first bucket that matters: a cap counts from the start of first's day.
	capFrom int32
	// weights go by age. They are nil without decay, and end where they reach 0.
	weights []int32
	// buyers is up to how many distinct buyers of a product are counted.
	buyers int
}

// newPlan takes the time of the oldest line, past which no weight is needed.
func newPlan(job Job, facts *factIndex, labels *Labels, oldest order.Time) *plan {
	rules := job.Rules
	p := &plan{
		facts:      facts,
		regions:    labels.regions.snapshot(),
		currencies: labels.currencies.snapshot(),
		rules:      rules,
		at:         job.At,
		oldest:     oldest,
		bucketMs:   rules.Bucket.Milliseconds(),
		perDay:     int32(board.Day / rules.Bucket),
		isSimple:   rules.Metric != board.Revenue && len(facts.tables) == 0,
	}
	p.leftOutTraits = map[uint64]bool{}
	for _, trait := range rules.LeaveOut.Traits() {
		p.leftOutTraits[hashText(trait)] = true
	}
	for _, currency := range p.currencies {
		rate := rules.Rates[currency]
		if currency == "" || len(rules.Rates) == 0 {
			rate = board.Par
		}
		p.rates = append(p.rates, rate)
	}
	worldwide := map[View]frame{}
	for i, view := range job.Views {
		if view.Region == "" {
			p.global = append(p.global, i)
		} else if code, known := labels.regions.code(view.Region); known {
			p.regional = append(p.regional, make([][]int, max(code+1-len(p.regional), 0))...)
			p.regional[code] = append(p.regional[code], i)
		}
		buyers := rules.BuyersToCount(view.Region)
		view.Region = ""
		if _, known := worldwide[view]; !known {
			worldwide[view] = p.frameOf(view, oldest)
		}
		p.frames = append(p.frames, worldwide[view])
		p.frames[i].buyers = buyers
	}
	return p
}

func (p *plan) frameOf(view View, oldest order.Time) frame {
	f := frame{last: p.bucketOf(p.at) - int32(view.Ago/p.rules.Bucket)}
	if view.Window != board.All {
		f.first = max(0, f.last-int32(time.Duration(view.Window)/p.rules.Bucket)+1)
	}
	f.capFrom = f.first
	if p.rules.BuyerCap > 0 {
		f.capFrom -= f.first % p.perDay
	}
	if view.Decay != board.NoDecay {
		f.weights = []int32{board.FullWeight}
		for age := int32(1); age <= f.last-max(f.first, p.bucketOf(oldest)) && f.weights[age-1] > 0; age++ {
			f.weights = append(f.weights, int32(view.Decay.Weight(int64(age), p.rules.Bucket)))
		}
	}
	return f
}

// needsBuyers reports whether an order's share of a total depends on its buyer's other orders.
func (p *plan) needsBuyers() bool {
	return p.rules.BuyerCap > 0 || slices.ContainsFunc(p.frames, func(f frame) bool { return f.buyers > 0 })
}

func (p *plan) bucketOf(at order.Time) int32 { return int32(int64(at) / p.bucketMs) }

// framesOf returns the frames that are limited to a region.
func (p *plan) framesOf(region uint16) []int {
	if int(region) < len(p.regional) {
		return p.regional[region]
	}
	return nil
}

// sees reports whether any view needs the line.
func (p *plan) sees(l *netLine) bool {
	for _, frames := range [...][]int{p.global, p.framesOf(l.region)} {
		for _, i := range frames {
			if p.frames[i].sees(l) {
				return true
			}
		}
	}
	return false
}

func (f *frame) sees(l *netLine) bool { return l.bucket >= f.capFrom && l.bucket <= f.last }

func (f *frame) weight(bucket int32) int64 {
	switch age := int(f.last - bucket); {
	case f.weights == nil:
		return board.FullWeight
	case age < len(f.weights):
		return int64(f.weights[age])
	}
	return 0
}
