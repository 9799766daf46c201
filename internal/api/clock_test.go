package api_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAWrongClockDeletesNeitherTheArchiveNorTheWinners(t *testing.T) {
	for name, setWrong := range map[string]func(*apitest.JumpyShop){
		"for seconds": func(s *apitest.JumpyShop) { s.Wrong.Store(int64(5 * apitest.Year)); s.Work(3 * time.Second) },
		"for hours":   func(s *apitest.JumpyShop) { s.Wrong.Store(int64(5 * apitest.Year)); s.Work(6 * time.Hour) },
		"at a start":  func(s *apitest.JumpyShop) { s.RestartWrong(5 * apitest.Year); s.Work(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewJumpyShop(t)
			s.Work(2 * apitest.Day)
			s.Sell(time.Hour, "kettle 3")
			d := s.Sale("drop", 1, "")
			d.LineUp("ann bo")
			d.Pay("ann", "p").Want(t)
			s.OK("POST "+d.Path+"/close", "")
			s.Work(time.Second)
			partitions := s.Partitions()

			setWrong(s)
			s.Wrong.Store(0)
			s.Work(2 * time.Minute)
			testenv.Same(t, s.Partitions(), partitions)
			d.Expect("ann purchased")
			s.OK("POST /v1/runs", "")
			testenv.Contains(t, s.List("rankings/all"), "kettle 3")

			// A time that lasts is believed.
			s.Wrong.Store(int64(5 * apitest.Year))
			s.Work(time.Minute)
			s.Work(apitest.Day + time.Minute)
			testenv.Same(t, s.Partitions(), "")
			d.Me("ann").Refused(t, 410, "sale_erased")
		})
	}
}

func TestAWrongClockNeitherDrawsNorClosesASale(t *testing.T) {
	for name, setWrong := range map[string]func(*apitest.JumpyShop){
		"while it runs": func(s *apitest.JumpyShop) { s.Wrong.Store(int64(apitest.Year)) },
		"at a start":    func(s *apitest.JumpyShop) { s.RestartWrong(apitest.Year) },
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewJumpyShop(t)
			d := s.Sale("drop", 1, `"order": "lottery", "registration_opens_at": "`+s.In(0)+`", "opens_at": "`+s.In(time.Hour)+
				`", "closes_at": "`+s.In(apitest.Day)+`"`)
			d.LineUp("ann")
			setWrong(s)
			s.Wait(10 * time.Second)
			s.Wrong.Store(0)
			s.Wait(2 * time.Minute)
			testenv.Same(t, d.Stock(), "registering 1/0/0")
			d.Expect("ann registered")
		})
	}
}

func TestOrdersAreTakenWhileACorrectedClockIsInDoubt(t *testing.T) {
	s := apitest.NewJumpyShop(t)
	s.Wrong.Store(int64(apitest.Day))
	testenv.Same(t, s.Metric("clock_jump_seconds"), apitest.Day.Seconds())
	testenv.Same(t, s.Sell(-apitest.Day, "kettle 1").Accepted, 1)
}
