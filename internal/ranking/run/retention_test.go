package run

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
)

const wholeDay = 24 * time.Hour

// publisher makes runs of one byte each, and thins the history as the service does.
type publisher struct {
	History
	now      time.Time
	maxBytes int64
	made     int
}

func newPublisher() *publisher {
	return &publisher{now: time.Date(2026, 10, 10, 12, 34, 56, 0, time.UTC), maxBytes: math.MaxInt64}
}

func (p *publisher) add(r Record) string {
	p.made++
	r.ID = fmt.Sprint(p.made)
	r.Created = order.TimeOf(p.now)
	r.At = order.TimeOf(p.now)
	r.Compare = p.Comparison(r.At, time.Hour)
	if r.State == Published {
		p.GoLive(&r)
	}
	p.Runs = slices.Concat([]Record{r}, p.Runs)
	p.History = p.Thinned(p.maxBytes, func(string) int64 { return 1 })
	return r.ID
}

func (p *publisher) runFor(span, every time.Duration, state State) {
	for range span / every {
		p.now = p.now.Add(every)
		p.add(Record{State: state})
	}
}

// wantRunAged fails unless a published run is kept that is between once and twice as old as each age.
func (p *publisher) wantRunAged(t *testing.T, ages ...time.Duration) {
	t.Helper()
	for _, age := range ages {
		isOfAge := func(r Record) bool {
			own := p.now.Sub(r.Created.UTC())
			return r.State == Published && own >= age && own <= 2*age
		}
		if !slices.ContainsFunc(p.Runs, isOfAge) {
			t.Errorf("no run of about %v ago is kept", age)
		}
	}
}

func TestARollbackReachesBackMinutesHoursAndDaysHoweverOftenRunsAreMade(t *testing.T) {
	for _, every := range []time.Duration{10 * time.Second, time.Minute} {
		p := newPublisher()
		p.runFor(20*wholeDay, time.Hour, Published)
		p.runFor(3*time.Hour, every, Published)
		p.wantRunAged(t, time.Minute, 5*time.Minute, 20*time.Minute, time.Hour, 5*time.Hour, wholeDay, 10*wholeDay)
		if files := len(p.Files()); files > 150 {
			t.Errorf("with a run every %v, %d files are kept", every, files)
		}
	}
}

func TestHeldRunsAndBurstsOfRunsPushNoGoodRunOut(t *testing.T) {
	p := newPublisher()
	p.runFor(3*wholeDay, time.Hour, Published)
	p.runFor(time.Hour, time.Minute, Published)
	p.runFor(time.Second, 5*time.Millisecond, Published)
	stopped := p.now
	p.runFor(30*wholeDay, 3*time.Hour, Held)
	p.now = stopped
	p.wantRunAged(t, 5*time.Minute, 20*time.Minute, 5*time.Hour, wholeDay)
}

func TestAClockThatJumpsDropsOnlyTheOldestOfEachTier(t *testing.T) {
	for name, jump := range map[string]time.Duration{"ahead": 3650 * wholeDay, "back": -3650 * wholeDay} {
		t.Run(name, func(t *testing.T) {
			p := newPublisher()
			p.runFor(20*wholeDay, time.Hour, Published)
			p.runFor(2*time.Hour, time.Minute, Published)
			for range 20 {
				p.now = p.now.Add(jump)
				p.add(Record{State: Published})
				p.now = p.now.Add(-jump)
				p.add(Record{State: Published})
			}
			p.wantRunAged(t, 5*time.Minute, time.Hour, 2*wholeDay, 10*wholeDay)
		})
	}
}

func TestASmallDiskKeepsSomeRunsOfEachTier(t *testing.T) {
	p := newPublisher()
	p.maxBytes = 30
	p.runFor(20*wholeDay, time.Hour, Published)
	p.runFor(2*time.Hour, time.Minute, Published)
	p.wantRunAged(t, 2*time.Minute, 15*time.Minute, time.Hour, wholeDay)
	if files := len(p.Files()); files > 30 {
		t.Errorf("%d files are kept", files)
	}
}

func TestTheLastRunBeforeAChangeIsKept(t *testing.T) {
	shift := FailedBy("day", ShiftCheck, "all have left the top")
	passed := shift
	passed.Passed = true
	for name, change := range map[string]func(*publisher){
		"a shift that is let through":  func(p *publisher) { p.add(Record{State: Published, Checks: []Check{passed}}) },
		"a held run that is published": func(p *publisher) { p.Pin(p.add(Record{State: Held, Checks: []Check{shift}})) },
		"other rules": func(p *publisher) {
			p.add(Record{State: Published, Manifest: Manifest{Boards: []BoardManifest{{Name: "new"}}}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPublisher()
			p.runFor(30*time.Second, 10*time.Second, Published)
			good := p.Live
			change(p)
			p.runFor(20*wholeDay, 3*time.Hour, Published)
			if p.Find(good) == nil {
				t.Error("the run before it is gone")
			}
		})
	}
}
