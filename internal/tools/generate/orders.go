package generate

import (
	"bufio"
	"container/heap"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// row is a line of the order file.
type row struct {
	isReturn                           bool
	order, line, product, buyer, units int
	at                                 int64
}

// due is a row that is written once the file reaches its time.
type due struct {
	row
	writeAt int64
}

type dueRows []due

func (d dueRows) Len() int           { return len(d) }
func (d dueRows) Less(i, j int) bool { return d[i].writeAt < d[j].writeAt }
func (d dueRows) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }
func (d *dueRows) Push(value any)    { *d = append(*d, value.(due)) }

func (d *dueRows) Pop() any {
	last := (*d)[len(*d)-1]
	*d = (*d)[:len(*d)-1]
	return last
}

// hourlyDemand is the daily rhythm in UTC: a quiet night, a lunch bump and an evening peak.
var hourlyDemand = [24]float64{3, 2, 1, 1, 1, 2, 3, 5, 7, 8, 9, 10, 11, 10, 9, 9, 9, 10, 12, 14, 15, 13, 9, 5}

var regions = []string{"US", "US", "US", "US", "DE", "DE", "GB", "GB", "FR", "JP"}

// clock spreads rows over a shop's span by the daily rhythm.
type clock struct {
	minute, end   int64
	passed, total float64
}

func demandAt(second int64) float64 { return hourlyDemand[second/3600%24] }

func (s *Shop) newClock() *clock {
	c := &clock{minute: s.End.Add(-s.Span).Unix(), end: s.End.Unix()}
	for minute := c.minute; minute < c.end; minute += 60 {
		c.total += demandAt(minute)
	}
	return c
}

// at returns the second by which a share of all demand has passed. Shares must not decrease.
func (c *clock) at(share float64) int64 {
	for c.passed+demandAt(c.minute) <= share*c.total {
		c.passed += demandAt(c.minute)
		c.minute += 60
	}
	return min(c.minute+int64(60*(share*c.total-c.passed)/demandAt(c.minute)), c.end-1)
}

// market makes up orders.
type market struct {
	*Shop
	random     *rand.Rand
	popularity *rand.Zipf
	buyers     int
	waiting    dueRows
	order      row
	left       int
	isBulk     bool
}

// Demand falls off as (rank + zipfOffset)^-zipfExponent.
const zipfExponent, zipfOffset = 1.01, 10

// WriteOrders writes the shop's Lines rows as CSV, nearly in order of time.
func (s *Shop) WriteOrders(w io.Writer) error {
	m := &market{Shop: s, random: s.random(2), buyers: s.Lines/5 + 1}
	m.popularity = rand.NewZipf(m.random, zipfExponent, min(zipfOffset, 1+float64(s.Products)/50), uint64(s.Products-1))
	clock := s.newClock()
	out := bufio.NewWriterSize(w, 1<<20)
	if _, err := out.WriteString("type,order_id,line_id,product_id,buyer_id,region,units,amount,ts\n"); err != nil {
		return err
	}
	var text []byte
	for written := range s.Lines {
		text = s.appendRow(text[:0], m.next(clock.at(float64(written)/float64(s.Lines))))
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (m *market) next(now int64) row {
	var next row
	if len(m.waiting) > 0 && m.waiting[0].writeAt <= now {
		next = heap.Pop(&m.waiting).(due).row
	} else if next = m.sale(now); m.random.Float64() < m.Returns {
		back := next
		back.isReturn = true
		back.units = 1 + m.random.IntN(next.units)
		back.at += 1 + int64(m.random.ExpFloat64()*min(m.Span/4, 72*time.Hour).Seconds())
		if back.at < m.End.Unix() {
			heap.Push(&m.waiting, due{row: back, writeAt: back.at})
		}
	}
	if m.random.Float64() < m.Repeats {
		// A sender's retry comes within a minute.
		heap.Push(&m.waiting, due{row: next, writeAt: now + m.random.Int64N(60)})
	}
	return next
}

func (m *market) sale(now int64) row {
	if m.left == 0 {
		// A few regulars place many of the orders.
		buyer := int(math.Pow(m.random.Float64(), 2) * float64(m.buyers))
		m.order = row{order: m.order.order + 1, buyer: buyer, at: now}
		m.left = 1 + int(m.random.ExpFloat64()*2)
		m.isBulk = m.random.Float64() < m.Bulk
	}
	m.left--
	m.order.line++

	sale := m.order
	// A prime above every catalog's size scatters the popular products over the ids.
	sale.product = int((m.popularity.Uint64() + m.Seed%1000) * 2_147_483_647 % uint64(m.Products))
	sale.units = 1 + int(m.random.ExpFloat64()*0.7)
	if m.isBulk {
		sale.product = m.random.IntN(m.Products)
		sale.units = 10 * (5 + m.random.IntN(46))
	}
	return sale
}

func (s *Shop) appendRow(text []byte, r row) []byte {
	number := func(n int) { text = append(strconv.AppendInt(text, int64(n), 10), ',') }
	if r.isReturn {
		text = append(text, "return,"...)
	} else {
		text = append(text, "sale,"...)
	}
	number(10_000_000 + r.order)
	number(r.line)
	text = append(s.appendProductID(text, r.product), ",U"...)
	number(1_000_000 + r.buyer)
	text = append(append(text, regions[r.buyer%len(regions)]...), ',')
	number(r.units)
	cents := int64(r.units) * (499 + 500*int64(uint32(r.product)*2_654_435_761>>27))
	text = append(strconv.AppendInt(text, cents/100, 10), '.', byte('0'+cents/10%10), byte('0'+cents%10), ',')
	return append(time.Unix(r.at, 0).UTC().AppendFormat(text, time.RFC3339), '\n')
}
