package record_test

import (
	"errors"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

type counter struct {
	Count int `json:"count"`
}

func TestChange(t *testing.T) {
	sound, err := record.Encode(counter{Count: 7})
	testenv.Must(t, err)
	refused := errors.New("refused")
	for name, c := range map[string]struct {
		stored     []byte
		editErr    error
		wantErr    error
		wantCount  int
		wantDamage bool
	}{
		"a missing record starts empty":    {wantCount: 1},
		"a sound record is edited":         {stored: sound, wantCount: 8},
		"a damaged record starts empty":    {stored: sound[:len(sound)-1], wantCount: 1, wantDamage: true},
		"an unchanged record is not put":   {stored: sound, editErr: record.ErrUnchanged, wantCount: 7},
		"a failed edit leaves the old one": {stored: sound, editErr: refused, wantErr: refused, wantCount: 7},
	} {
		t.Run(name, func(t *testing.T) {
			records := storage.Unshared(servicetest.NewStores(t).Records)
			if c.stored != nil {
				testenv.Must(t, records.Put(t.Context(), "counter", c.stored))
			}
			isDamaged := false
			err := record.Change(t.Context(), records, "counter", func(error) { isDamaged = true }, func(value *counter) error {
				value.Count++
				return c.editErr
			})
			testenv.Same(t, err, c.wantErr)
			testenv.Same(t, isDamaged, c.wantDamage)
			var after counter
			testenv.Must(t, record.Get(t.Context(), records, "counter", &after))
			testenv.Same(t, after.Count, c.wantCount)
		})
	}
}

// Taking it for a damaged one would let an older release overwrite it.
func TestARecordOfANewerReleaseIsRefusedAndKept(t *testing.T) {
	records := storage.Unshared(servicetest.NewStores(t).Records)
	newer := stored.Wrap(stored.Format{Kind: "json", Version: 2}, []byte("{}"))
	testenv.Must(t, records.Put(t.Context(), "counter", newer))

	err := record.Change(t.Context(), records, "counter", func(error) {}, func(*counter) error { return nil })
	if !errors.Is(err, stored.ErrNewer) {
		t.Fatalf("got %v, and not the refusal of a newer format", err)
	}
	kept, err := records.Get(t.Context(), "counter")
	testenv.Must(t, err)
	testenv.Same(t, kept, newer)
}
