package count

import (
	"cmp"

	"github.com/brisk/brisk/internal/order"
)

// firstEvent returns the copy that wins of the first event in lines, and
// the lines after that event's copies.
func (p *plan) firstEvent(lines []line, stats *Stats) (winner *line, rest []line) {
	winner = &lines[0]
	copies := 1
	for copies < len(lines) && compareLines(&lines[copies], winner) == 0 {
		if other := &lines[copies]; *other != *winner && p.compareCopies(other, winner) < 0 {
			winner = other
		}
		copies++
	}
	if copies > 1 {
		stats.Repeats--
		for i := range lines[:copies] {
			if lines[i].withoutMarks() == winner.withoutMarks() {
				stats.Repeats++
			} else {
				stats.Conflicts++
			}
		}
	}
	return winner, lines[copies:]
}

// compareCopies puts first the one of two copies of an event that wins.
func (p *plan) compareCopies(a, b *line) int {
	byValidity := cmp.Or(trueFirst(a.time() <= p.at, b.time() <= p.at), trueFirst(!a.isLegacy(), !b.isLegacy()))
	byKind := cmp.Compare(a.payment(), b.payment())
	if a.kind() >= returnLine {
		byKind = trueFirst(a.isCumulative(), b.isCumulative())
		if a.isCumulative() && b.isCumulative() {
			byKind = cmp.Or(cmp.Compare(b.units, a.units), cmp.Compare(b.amount, a.amount))
		}
	}
	// Money comes last, so a reader that skips it for a board of units changes no result.
	// More of it wins, since a pending order may have none yet.
	return cmp.Or(
		byValidity, byKind, cmp.Compare(a.time(), b.time()), cmp.Compare(a.units, b.units),
		p.compareOrigins(a, a.buyer, b, b.buyer),
		cmp.Compare(b.amount, a.amount), cmp.Compare(p.currencies[a.currency()], p.currencies[b.currency()]),
	)
}

// compareOrigins orders two sales, each with its buyer, by time and then by a fixed choice.
func (p *plan) compareOrigins(a *line, buyerOfA uint64, b *line, buyerOfB uint64) int {
	return cmp.Or(cmp.Compare(a.time(), b.time()), cmp.Compare(buyerOfA, buyerOfB),
		cmp.Compare(p.regions[a.region()], p.regions[b.region()]))
}

// compareRefunds groups the copies of each refund on a whole order, with the one that wins first.
func (p *plan) compareRefunds(a, b fact) int {
	amountOfA, currencyOfA := a.refund()
	amountOfB, currencyOfB := b.refund()
	return cmp.Or(
		cmp.Compare(a.digest, b.digest), cmp.Compare(a.time, b.time),
		cmp.Compare(amountOfB, amountOfA), cmp.Compare(p.currencies[currencyOfA], p.currencies[currencyOfB]),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// resent says which of a purchase's legacy lines have been sent again.
//
// Batch format 1 numbered the items of a JSON order across its products, so the same item has another line id today.
// A reader numbers all of an order's lines of a product together, so those lines can stand in for the legacy ones.
type resent struct {
	hasSales    bool
	returnTimes map[order.Time]bool
}

func resentIn(lines []line, at order.Time) (r resent) {
	hasLegacyReturn := false
	for i := range lines {
		l := &lines[i]
		r.hasSales = r.hasSales || l.isNumbered() && l.kind() == saleLine && l.time() <= at
		hasLegacyReturn = hasLegacyReturn || l.isLegacy() && l.kind() == returnLine
	}
	if !hasLegacyReturn {
		return r
	}
	r.returnTimes = map[order.Time]bool{}
	for i := range lines {
		if l := &lines[i]; l.isNumbered() && l.kind() == returnLine {
			r.returnTimes[l.time()] = true
		}
	}
	return r
}

func (r *resent) replaces(l *line) bool {
	return l.isLegacy() && (l.kind() == saleLine && r.hasSales || l.kind() == returnLine && r.returnTimes[l.time()])
}
