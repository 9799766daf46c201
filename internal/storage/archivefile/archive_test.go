package archivefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func randomItem(random *rand.Rand) order.Item {
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	return order.Item{
		ProductID: pick("p", "Größe 1", order.LineKey("sku", "Mug - Red"), order.LineKey("", "Tip")), LineID: pick("", "0", "7"),
		Currency: pick("", "EUR"),
		Units:    []order.Units{0, 1, -order.MaxUnits}[random.IntN(3)],
		Amount:   []order.Money{0, -1, order.MaxAmount}[random.IntN(3)], HasUnits: true,
	}
}

// content is how some batches print: their events in order, and their distinct descriptions.
type content struct {
	events []string
	said   map[string]bool
}

func (c *content) visitor() Visitor {
	c.said = map[string]bool{}
	return Visitor{
		func(o Origin, e *order.Event) error {
			c.events = append(c.events, fmt.Sprintf("%v %+v", o, *e))
			return nil
		},
		func(o Origin, d *order.Description) error {
			c.said[fmt.Sprintf("%d %+v", o.Position, *d)] = true
			return nil
		},
	}
}

func randomEvent(random *rand.Rand, i int64, mostItems int) *order.Event {
	some := func(text string) string { return []string{"", text + strconv.FormatInt(i, 10)}[random.IntN(2)] }
	event := &order.Event{
		Type: order.Type(random.IntN(7)), Continues: i%3 == 0, OrderID: some("o"), EventID: some("e"), BuyerID: some("b"), Region: some("r"),
		Time: []order.Time{0, order.Time(i), order.MaxTime}[random.IntN(3)], Payment: order.Payment(i % 3),
		IsRow: i%5 == 0, IsNumbered: i%7 < 3, IsCumulative: i%11 < 5, IsLegacy: i%13 < 6, ImportID: some("import"),
	}
	if event.Type == order.State {
		event.Version, event.Cancelled = i%3-1, i%2 == 0
		for range random.IntN(mostItems + 1) {
			event.Items = append(event.Items, randomItem(random))
		}
	} else if i%4 > 0 {
		event.Item = randomItem(random)
	}
	return event
}

func randomFile(t testing.TB, batches int64, mostItems int) (file []byte, want content) {
	random, visit := rand.New(rand.NewPCG(1, 2)), want.visitor()
	var out bytes.Buffer
	w := NewWriter(&out)
	for position := int64(1); position <= batches; position++ {
		var batch order.Batch
		for sequence := range int64(10) {
			event, origin := randomEvent(random, 10*position+sequence, mostItems), Origin{position, sequence, order.Time(position)}
			said := &order.Description{
				ProductID: "p", Name: []string{"", "Mug"}[random.IntN(2)], Category: []string{"", "A > B|"}[random.IntN(2)],
				OnePath: sequence%2 == 0, Time: event.Time,
			}
			said.ImportID = []string{event.ImportID, "other"}[random.IntN(2)]
			batch.Add(event)
			batch.Describe(said)
			_, _ = visit.Event(origin, event), visit.Describe(origin, said)
		}
		testenv.Must(t, w.AddBatch(position, order.Time(position), batch.Bytes()))
	}
	testenv.Must(t, w.Close())
	return out.Bytes(), want
}

func readAll(data []byte) (got content, groups int, err error) {
	file, err := Open(bytes.NewReader(data), int64(len(data)))
	for visit := got.visitor(); err == nil && file.Table == Events && groups < file.Groups(); groups++ {
		err = file.Read(groups, visit)
	}
	return got, groups, err
}

func TestAFileKeepsEveryFieldAcrossPagesAndRowGroups(t *testing.T) {
	for _, size := range []struct{ batches, mostItems, groups int }{{0, 0, 0}, {1, 0, 1}, {300, 3, 1}, {25, order.MaxItems, 2}} {
		file, want := randomFile(t, int64(size.batches), size.mostItems)
		if got, groups, err := readAll(file); err != nil || groups != size.groups || !slices.Equal(got.events, want.events) ||
			!maps.Equal(got.said, want.said) {
			t.Errorf("%+v: %d of %d events and %d of %d descriptions in %d groups, or they differ: %v", size, len(got.events), len(want.events),
				len(got.said), len(want.said), groups, err)
		}
	}
}

func TestAFileOfANewerReleaseOrWithOtherColumnsIsRefused(t *testing.T) {
	for number, want := range map[string]error{"4": stored.ErrNewer, "3": stored.ErrDamaged, "2": stored.ErrDamaged, "1": stored.ErrDamaged} {
		var out bytes.Buffer
		if err := parquet.Write(&out, []hourlyRow{{}}, parquet.KeyValueMetadata(tableKey, string(Events)),
			parquet.KeyValueMetadata(versionKey, number)); err != nil {
			t.Fatal(err)
		}
		if _, _, err := readAll(out.Bytes()); !errors.Is(err, want) {
			t.Errorf("version %s: got %v, want %v", number, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	file, _ := randomFile(f, 1, 2)
	f.Add(file)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, _, err := readAll(data); err != nil && !errors.Is(err, stored.ErrDamaged) && !errors.Is(err, stored.ErrNewer) {
			t.Errorf("the error is of no known kind: %v", err)
		}
	})
}

const benchmarkLines = 500_000

func writeSales(b *testing.B, out io.Writer) {
	random, w := rand.New(rand.NewPCG(1, 2)), NewWriter(out)
	var batch order.Batch
	event := order.Event{Region: "DE", Item: order.Item{Units: order.Unit, HasUnits: true}}
	for i := range int64(benchmarkLines) {
		if i%3 == 0 {
			event.OrderID, event.BuyerID, event.Time = strconv.FormatInt(1e9+i, 10), strconv.Itoa(random.IntN(1e8)), order.Time(1.7e12+i)
		}
		event.ProductID, event.Amount = strconv.Itoa(random.IntN(5e6)), order.Money(100*random.IntN(1e4))
		batch.Add(&event)
		if i%1000 == 999 {
			testenv.Must(b, w.AddBatch(i, 1.7e12, batch.Bytes()))
			batch.Reset()
		}
	}
	testenv.Must(b, w.Close())
}

func BenchmarkWrite(b *testing.B) {
	var out bytes.Buffer
	for b.Loop() {
		out.Reset()
		writeSales(b, &out)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchmarkLines), "ns/line")
	b.ReportMetric(float64(out.Len())/benchmarkLines, "B/line")
}

func BenchmarkRead(b *testing.B) {
	var out bytes.Buffer
	writeSales(b, &out)
	for b.Loop() {
		file, err := Open(bytes.NewReader(out.Bytes()), int64(out.Len()))
		for group := 0; err == nil && group < file.Groups(); group++ {
			err = file.Read(group, Visitor{Event: func(Origin, *order.Event) error { return nil }})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchmarkLines), "ns/line")
}
