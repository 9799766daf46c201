package count

import (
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

// plan is a board, a time and some views, resolved against one shard.
type plan struct {
	verdicts
	shard    *Shard
	rules    *board.Board
	at       order.Time
	bucketMs int64
	perDay   int32
	// rates go by currency code. A currency that the board's rates leave out has 0.
	rates  []board.Rate
	frames []frame
	// isSimple is set where there is no money to convert and no fact to apply.
	isSimple bool
}

// frame is a View in bucket numbers and a region code.
type frame struct {
	first, last int32
	// capFrom is the first bucket that matters: a cap counts from the start of first's day.
	capFrom int32
	region  int
	// weights go by age. They are nil without decay, and end where they reach 0.
	weights []int32
}

const (
	anyRegion     = -1
	unknownRegion = -2
)

func (s *Shard) newPlan(rules *board.Board, at order.Time, views []View) *plan {
	p := &plan{
		verdicts: judge(s.facts, at), shard: s, rules: rules, at: at,
		bucketMs: rules.Bucket.Milliseconds(), perDay: int32(board.Day / rules.Bucket),
	}
	p.isSimple = rules.Metric != board.Revenue && len(p.orders)+len(p.flaggedBuyers) == 0
	for _, currency := range s.currencies.names {
		rate := rules.Rates[currency]
		if currency == "" || len(rules.Rates) == 0 {
			rate = board.Par
		}
		p.rates = append(p.rates, rate)
	}
	for _, view := range views {
		p.frames = append(p.frames, p.frameOf(view))
	}
	return p
}

func (p *plan) frameOf(view View) frame {
	f := frame{last: p.bucketOf(p.at) - int32(view.Ago/p.rules.Bucket), region: anyRegion}
	if view.Window != board.All {
		f.first = max(0, f.last-int32(time.Duration(view.Window)/p.rules.Bucket)+1)
	}
	f.capFrom = f.first
	if p.rules.BuyerCap > 0 {
		f.capFrom -= f.first % p.perDay
	}
	if view.Region != "" {
		code, known := p.shard.regions.codes[view.Region]
		if f.region = code; !known {
			f.region = unknownRegion
		}
	}
	if view.Decay != board.NoDecay {
		f.weights = []int32{board.FullWeight}
		oldest := max(f.first, p.bucketOf(p.shard.span.Oldest))
		for age := int32(1); age <= f.last-oldest && f.weights[age-1] > 0; age++ {
			f.weights = append(f.weights, int32(view.Decay.Weight(int64(age), p.rules.Bucket)))
		}
	}
	return f
}

func (p *plan) bucketOf(at order.Time) int32 { return int32(int64(at) / p.bucketMs) }

// sees reports whether any view needs the line.
func (p *plan) sees(l *netLine) bool {
	for i := range p.frames {
		if p.frames[i].sees(l) {
			return true
		}
	}
	return false
}

func (f *frame) sees(l *netLine) bool {
	return l.bucket >= f.capFrom && l.bucket <= f.last && (f.region == anyRegion || f.region == int(l.region))
}

func (f *frame) weight(bucket int32) int64 {
	switch age := int(f.last - bucket); {
	case f.weights == nil:
		return board.FullWeight
	case age < len(f.weights):
		return int64(f.weights[age])
	}
	return 0
}
