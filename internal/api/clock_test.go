package api_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/storage/datadir"
)

const year = 365 * day

// jumpyShop is a shop whose system clock can be set wrong.
type jumpyShop struct {
	*shop
	wrong atomic.Int64
}

func newJumpyShop(t *testing.T) *jumpyShop {
	s := &jumpyShop{shop: &shop{t: t, folder: t.TempDir()}}
	s.clock = clock.New(s.readClocks)
	s.start(plainDay+", audit: {at: off}", shopSecret)
	return s
}

func (s *jumpyShop) readClocks() (time.Time, time.Duration) {
	elapsed := time.Duration(s.elapsed.Load())
	return noon.Add(elapsed + time.Duration(s.wrong.Load())), elapsed
}

// restartWrong starts the server again with a system clock that is off by so much.
func (s *jumpyShop) restartWrong(by time.Duration) {
	s.stop()
	dir, err := datadir.Open(s.data(""), time.Now)
	must(s.t, err)
	must(s.t, s.clock.Save(s.t.Context(), dir.Stores.Records))
	s.wrong.Store(int64(by))
	s.clock = clock.New(s.readClocks)
	must(s.t, s.clock.Load(s.t.Context(), dir.Stores.Records))
	must(s.t, dir.Close())
	s.start(plainDay+", audit: {at: off}", shopSecret)
}

// work lets some time pass, and has the server do all that is then due.
func (s *jumpyShop) work(span time.Duration) {
	s.now()
	s.advance(span)
	s.sales.Step(s.t.Context())
	must(s.t, s.webhooks.Flush(s.t.Context()))
	s.sales.Step(s.t.Context())
	s.archive()
}

func TestAWrongClockDeletesNeitherTheArchiveNorTheWinners(t *testing.T) {
	for name, setWrong := range map[string]func(*jumpyShop){
		"for seconds": func(s *jumpyShop) { s.wrong.Store(int64(5 * year)); s.work(3 * time.Second) },
		"for hours":   func(s *jumpyShop) { s.wrong.Store(int64(5 * year)); s.work(6 * time.Hour) },
		"at a start":  func(s *jumpyShop) { s.restartWrong(5 * year); s.work(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newJumpyShop(t)
			s.work(2 * day)
			s.sell(time.Hour, "kettle 3")
			d := s.sale("drop", 1, "")
			d.lineUp("ann bo")
			d.pay("ann", "p").want(t)
			s.ok("POST "+d.path+"/close", "")
			s.work(time.Second)
			partitions := s.partitions()

			setWrong(s)
			s.wrong.Store(0)
			s.work(2 * time.Minute)
			same(t, s.partitions(), partitions)
			d.expect("ann purchased")
			s.ok("POST /v1/runs", "")
			contains(t, s.list("rankings/all"), "kettle 3")

			// A time that lasts is believed.
			s.wrong.Store(int64(5 * year))
			s.work(time.Minute)
			s.work(day + time.Minute)
			same(t, s.partitions(), "")
			d.me("ann").refused(t, 410, "sale_erased")
		})
	}
}

func TestAWrongClockNeitherDrawsNorClosesASale(t *testing.T) {
	for name, setWrong := range map[string]func(*jumpyShop){
		"while it runs": func(s *jumpyShop) { s.wrong.Store(int64(year)) },
		"at a start":    func(s *jumpyShop) { s.restartWrong(year) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newJumpyShop(t)
			d := s.sale("drop", 1, `"order": "lottery", "registration_opens_at": "`+s.in(0)+`", "opens_at": "`+s.in(time.Hour)+`", "closes_at": "`+s.in(day)+`"`)
			d.lineUp("ann")
			setWrong(s)
			s.wait(10 * time.Second)
			s.wrong.Store(0)
			s.wait(2 * time.Minute)
			same(t, d.books(), "registering 1/0/0")
			d.expect("ann registered")
		})
	}
}

func TestOrdersAreTakenWhileACorrectedClockIsInDoubt(t *testing.T) {
	s := newJumpyShop(t)
	s.wrong.Store(int64(day))
	same(t, s.metric("clock_jump_seconds"), day.Seconds())
	same(t, s.sell(-day, "kettle 1").Accepted, 1)
}
