package queue

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/testenv"
)

const accounts = 60

func randomActs(seed uint64) (acts []Act) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 400 {
		act := Act{Kind: []Kind{Admit, Enter, Enter, Leave}[random.IntN(4)], Account: fmt.Sprint("é", random.IntN(accounts)), Score: uint8(random.IntN(101))}
		if act.Kind == Enter {
			act.ID, act.Device = EntryID(random.Uint64()), Device{15: byte(random.IntN(accounts))}
			act.Item, act.Quantity, act.Tier = uint16(random.IntN(2)), uint16(1+random.IntN(3)), uint8(random.IntN(2))
		}
		if acts = append(acts, act); i == 150 {
			acts = append(acts, Act{Kind: Draw, Seed: []byte("seed"), SKUs: []string{"a", "b"}})
		}
	}
	return acts
}

func TestPositionsNeverChangeAndTheSumsAreThoseOfTheLine(t *testing.T) {
	for seed := range uint64(20) {
		acts, book, positions := randomActs(seed), NewBook(), map[EntryID]int{}
		decoded, err := Decode(Encode(acts))
		testenv.Must(t, err)
		testenv.Same(t, decoded, acts)
		for _, act := range acts {
			_, _, foreseen := book.Check(&act)
			_, err := book.Apply(&act)
			testenv.Same(t, err, foreseen)
			units, devices := [2][500]int{}, map[Device]bool{}
			for account := range accounts {
				s := book.Find(fmt.Sprint("é", account))
				if !s.IsInLine() {
					continue
				}
				testenv.Same(t, devices[s.Entry.Device], false)
				testenv.Same(t, positions[s.Entry.ID] == 0 || positions[s.Entry.ID] == s.Position, true)
				devices[s.Entry.Device], positions[s.Entry.ID], units[s.Entry.Item][s.Position] = true, s.Position, int(s.Entry.Quantity)
			}
			testenv.Same(t, book.Counts().Entries, len(devices))
			for item := range units {
				for after, wanted, next := book.Len(item), 0, 0; after >= 0; after-- {
					found, _ := book.Next(item, after)
					testenv.Same(t, [2]int{book.Wanted(item, after, 500), found.Position}, [2]int{wanted, next})
					if wanted += units[item][after]; units[item][after] > 0 {
						next = after
					}
				}
			}
		}
	}
}

func TestAnAccountCannotGrowTheJournalWithoutEnd(t *testing.T) {
	book := NewBook()
	for change := range MaxChanges + 1 {
		_, err := book.Apply(&Act{Kind: Enter, Account: "a", Item: uint16(change)})
		testenv.Same(t, refusal.CodeOf(err) == refusal.TooManyChanges, change == MaxChanges)
	}
	left, err := book.Apply(&Act{Kind: Leave, Account: "a"})
	testenv.Must(t, err)
	testenv.Same(t, left.HasLeft, true)
}

func FuzzDecode(f *testing.F) {
	for _, act := range randomActs(1)[148:153] {
		f.Add(act.Append(nil))
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		batch := stored.Wrap(batchFormat, records)
		if acts, err := Decode(batch); err == nil {
			testenv.Same(t, Encode(acts), batch)
		}
	})
}
