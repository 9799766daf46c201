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

func randomRecords(seed uint64) (records []Record) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 400 {
		record := Record{
			Kind: []Kind{Admit, Enter, Enter, Leave}[random.IntN(4)], Account: fmt.Sprint("é", random.IntN(accounts)),
			Score: uint8(random.IntN(101)),
		}
		if record.Kind == Enter {
			record.ID, record.Device = EntryID(random.Uint64()), Device{15: byte(random.IntN(accounts))}
			record.Item, record.Quantity, record.Tier = uint16(random.IntN(2)), uint16(1+random.IntN(3)), uint8(random.IntN(2))
		}
		records = append(records, record)
		switch {
		case i == 150 && seed%2 == 1:
			records = append(records, seedDraw)
		case i == 150:
			records = append(records, closeList)
		case i == 250 && seed%2 == 0:
			records = append(records, beaconDraw("seed"))
		}
	}
	return records
}

func TestPositionsNeverChangeAndTheSumsAreThoseOfTheQueue(t *testing.T) {
	for seed := range uint64(20) {
		records, state, positions := randomRecords(seed), NewState(), map[EntryID]int{}
		decoded, err := Decode(Encode(records))
		testenv.Must(t, err)
		testenv.Same(t, decoded, records)
		for _, record := range records {
			_, _, foreseen := state.Check(&record)
			_, err := state.Apply(&record)
			testenv.Same(t, err, foreseen)
			units, devices := [2][500]int{}, map[Device]bool{}
			for account := range accounts {
				s := state.Find(fmt.Sprint("é", account))
				if !s.IsQueued() {
					continue
				}
				testenv.Same(t, devices[s.Entry.Device], false)
				testenv.Same(t, positions[s.Entry.ID] == 0 || positions[s.Entry.ID] == s.Position, true)
				devices[s.Entry.Device], positions[s.Entry.ID], units[s.Entry.Item][s.Position] = true, s.Position, int(s.Entry.Quantity)
			}
			testenv.Same(t, state.Counts().Entries, len(devices))
			for item := range units {
				for after, wanted, next := state.Len(item), 0, 0; after >= 0; after-- {
					found, _ := state.Next(item, after)
					testenv.Same(t, [2]int{state.Wanted(item, after, 500), found.Position}, [2]int{wanted, next})
					wanted += units[item][after]
					if units[item][after] > 0 {
						next = after
					}
				}
			}
		}
	}
}

func TestAnAccountCannotGrowTheJournalWithoutEnd(t *testing.T) {
	state := NewState()
	for change := range MaxChanges + 1 {
		_, err := state.Apply(&Record{Kind: Enter, Account: "a", Item: uint16(change)})
		testenv.Same(t, refusal.CodeOf(err) == refusal.TooManyChanges, change == MaxChanges)
	}
	left, err := state.Apply(&Record{Kind: Leave, Account: "a"})
	testenv.Must(t, err)
	testenv.Same(t, left.HasLeft, true)
}

func FuzzDecode(f *testing.F) {
	for _, record := range append(randomRecords(1)[148:153], closeList, beaconDraw("seed")) {
		f.Add(record.Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if records, err := Decode(stored.Wrap(batchFormat, data)); err == nil {
			testenv.Same(t, Encode(records), stored.Wrap(formatOf(records), data))
		}
	})
}
