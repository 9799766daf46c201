package action

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

// slowStore answers once it is opened.
type slowStore struct {
	Store
	opened   chan struct{}
	outcomes map[string]Outcome
}

func (s *slowStore) PutActions(_ context.Context, actions []Action) error {
	<-s.opened
	for _, action := range actions {
		s.outcomes[action.Name] = action.Outcome
	}
	return nil
}

func TestAnActionWaitsOnlyOnceForAStoreThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{opened: make(chan struct{}), outcomes: map[string]Outcome{}}
		log := NewLog(Options{Store: store, Now: time.Now, Logger: slog.New(slog.DiscardHandler)})
		go log.Run(t.Context())
		for _, name := range []string{"pauseSale", "publishRun"} {
			began := time.Now()
			entry := log.Open(Action{Name: name})
			entry.Save(t.Context())
			entry.Save(t.Context())
			entry.Close(t.Context(), Done, "")
			testenv.Same(t, time.Since(began), writeTimeout)
		}
		testenv.Same(t, log.Unsaved(), 2)
		close(store.opened)
		time.Sleep(2 * retryEvery)
		synctest.Wait()
		testenv.Same(t, log.Unsaved(), 0)
		testenv.Same(t, store.outcomes, map[string]Outcome{"pauseSale": Done, "publishRun": Done})
	})
}

func TestAFingerprintDependsOnTheTokenAndOnTheKey(t *testing.T) {
	actor := func(key, token string) string { return NewLog(Options{Key: key}).Actor("", config.ScopeAdmin, token) }
	actors := map[string]bool{actor("k", "a"): true, actor("k", "b"): true, actor("other", "a"): true}
	testenv.Same(t, len(actors), 3)
	testenv.Same(t, actors[actor("k", "a")], true)
}

func TestShortenLeavesValidText(t *testing.T) {
	testenv.Same(t, Shorten("a\x00\xff"), "a\ufffd\ufffd")
	testenv.Same(t, Shorten("a"+strings.Repeat("é", 200)), "a"+strings.Repeat("é", 149)+"…")
}
