package clock_test

import (
	"context"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/testenv"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

var noon = time.Date(2026, 10, 10, 12, 0, 0, 0, time.UTC)

// machine has a system clock that can be set wrong, and keeps a server's records over its restarts.
type machine struct {
	*clock.Clock
	t             *testing.T
	passed, wrong time.Duration
	record        []byte
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t}
	m.start()
	return m
}

func (m *machine) Get(context.Context, string) ([]byte, error) { return m.record, nil }

func (m *machine) Put(_ context.Context, _ string, data []byte) error {
	m.record = data
	return nil
}

func (m *machine) start() {
	started := m.passed
	m.Clock = clock.New(func() (time.Time, time.Duration) { return noon.Add(m.passed + m.wrong), m.passed - started })
	testenv.Must(m.t, m.Load(m.t.Context(), m))
}

func (m *machine) restartAfter(downtime time.Duration) {
	testenv.Must(m.t, m.Save(m.t.Context(), m))
	m.passed += downtime
	m.start()
}

// run lets time pass, with a look at the clock at least each minute.
func (m *machine) run(span time.Duration) {
	for m.Now(); span > 0; span -= time.Minute {
		m.passed += min(span, time.Minute)
		m.Now()
	}
}

// errorOfNow and errorOfSettled return how far each is from the true time.
func (m *machine) errorOfNow() time.Duration { return m.Now().Sub(noon.Add(m.passed)) }

func (m *machine) errorOfSettled() time.Duration {
	return m.Settled(m.Now(), 30*day).Sub(noon.Add(m.passed))
}

func TestAShortJumpIsNeverSeen(t *testing.T) {
	for name, jump := range map[string]time.Duration{"forward": 5 * year, "back": -20 * year} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.run(2 * day)
			for range 3 {
				m.wrong = jump
				m.run(59 * time.Second)
				testenv.Same(t, []time.Duration{m.errorOfNow(), m.errorOfSettled(), m.Jump()}, []time.Duration{0, 0, jump})
				m.wrong = 0
				m.run(time.Second)
				testenv.Same(t, []time.Duration{m.errorOfNow(), m.errorOfSettled(), m.Jump()}, []time.Duration{0, 0, 0})
			}
		})
	}
}

func TestASmallStepIsFollowedAtOnce(t *testing.T) {
	m := newMachine(t)
	m.wrong = 2 * time.Second
	testenv.Same(t, m.errorOfNow(), 2*time.Second)
}

func TestAJumpThatLastsDeletesNothingForADay(t *testing.T) {
	m := newMachine(t)
	m.run(2 * day)
	m.wrong = year
	m.run(time.Minute)
	testenv.Same(t, m.errorOfNow(), year)
	m.run(12 * time.Hour)
	m.restartAfter(0)
	m.run(11 * time.Hour)
	testenv.Same(t, m.errorOfSettled(), 0)
	m.run(time.Hour)
	testenv.Same(t, m.errorOfSettled(), year)
}

func TestAWrongClockAtAStartDeletesNothing(t *testing.T) {
	m := newMachine(t)
	m.run(2 * day)
	m.wrong = year
	// So many restarts make it join periods.
	for range 200 {
		m.restartAfter(0)
		m.run(time.Minute)
		testenv.Same(t, m.errorOfSettled(), 0)
	}
}

func TestAServerThatRunsAnHourADayStillDeletes(t *testing.T) {
	m := newMachine(t)
	for range 100 {
		m.run(time.Hour)
		m.restartAfter(23 * time.Hour)
	}
	testenv.Same(t, m.errorOfSettled(), -24*23*time.Hour)
}

func TestWithoutAHistoryNothingIsDeletedUntilItHasRunForLongEnough(t *testing.T) {
	m := newMachine(t)
	m.run(2 * day)
	m.restartAfter(0)
	m.record[len(m.record)/2]++
	m.start()
	m.run(time.Hour)
	testenv.Same(t, m.Settled(m.Now(), 30*day).Unix(), 0)
	testenv.Same(t, m.Settled(m.Now(), time.Hour).Unix(), m.Now().Unix())
}

func TestMomentsOfALongDowntimeAreDoubtedForAMinute(t *testing.T) {
	m := newMachine(t)
	m.restartAfter(time.Minute)
	testenv.Same(t, m.Doubts(noon.Add(time.Second)), false)

	m.wrong = year
	m.restartAfter(0)
	tomorrow := noon.Add(day)
	testenv.Same(t, []bool{m.Doubts(noon), m.Doubts(tomorrow), m.Doubts(m.Now().Add(time.Second))}, []bool{false, true, false})
	m.run(30 * time.Second)
	m.wrong = 0
	m.run(45 * time.Second)
	testenv.Same(t, m.Doubts(tomorrow), true)
	m.run(15 * time.Second)
	testenv.Same(t, []any{m.Doubts(tomorrow), m.errorOfNow()}, []any{false, time.Duration(0)})
}
