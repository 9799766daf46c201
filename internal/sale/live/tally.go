package live

import (
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// Tally counts what has happened before the ledger, until that gets it with the next audit.
type Tally struct {
	// saving is held throughout a Flush.
	saving  sync.Mutex
	mutex   sync.Mutex
	unsaved ledger.Tally
}

// Add adds some counts.
func (t *Tally) Add(more ledger.Tally) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.unsaved = t.unsaved.Plus(more)
}

func (t *Tally) take() (unsaved ledger.Tally) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	unsaved, t.unsaved = t.unsaved, unsaved
	return unsaved
}

// Total returns what the ledger has of a sale, with what it has yet to get.
func (t *Tally) Total(r *Sale) ledger.Tally {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return r.State().Tally.Plus(t.unsaved)
}

func (t *Tally) addRefusal(code refusal.Code) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.unsaved.Refusals == nil {
		t.unsaved.Refusals = map[refusal.Code]int64{}
	}
	t.unsaved.Refusals[code]++
}

// Record counts a refusal by its reason, and notes a store's failure.
func (s *Sales) Record(r *Sale, err *error) {
	if code := refusal.CodeOf(*err); !s.Failed(r, *err) && code != "" {
		r.Tally.addRefusal(code)
	}
}

// CountRefusal records one that was made before the service was asked.
func (s *Sales) CountRefusal(id string, code refusal.Code) {
	if r := s.Known(id); r != nil {
		r.Tally.addRefusal(code)
	}
}

// Flush passes the unsaved counts to save, and keeps them if that fails. Nobody sees a count meanwhile in both places,
// or in neither.
func (t *Tally) Flush(save func(unsaved ledger.Tally) error) error {
	t.saving.Lock()
	defer t.saving.Unlock()
	unsaved := t.take()
	err := save(unsaved)
	if err != nil {
		t.Add(unsaved)
	}
	return err
}
