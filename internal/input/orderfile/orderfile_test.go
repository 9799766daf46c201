package orderfile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage/archivefile"
	"github.com/brisk/brisk/internal/testenv"
)

func describe(e *order.Event) string {
	item := func(i order.Item) string {
		text := i.ProductID
		if i.LineID != "" {
			text += "#" + i.LineID
		}
		if i.HasUnits {
			text += " ×" + i.Units.String()
		}
		if i.Amount != 0 {
			text += " " + i.Amount.String() + i.Currency
		}
		return text
	}
	words := []string{e.Type.String(), e.OrderID, item(e.Item), strings.TrimPrefix(e.EventID, "\x00"), e.BuyerID, e.Region}
	if e.Type == order.State {
		words = append(words, fmt.Sprintf("v%d cancelled=%t", e.Version, e.Cancelled))
		for _, each := range e.Items {
			words = append(words, "["+item(each)+"]")
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ") + " " + e.Time.UTC().Format("01-02T15:04")
}

func fileOf(content string) (*source.File, error) {
	file, err := source.Open(source.Stdin, strings.NewReader(content), "")
	if err == nil {
		file.Name = "f"
	}
	return file, err
}

// read returns a line for each event, then one for each note, or else the error.
func read(content string, options Options, workers int, isReturns bool) []string {
	file, err := fileOf(content)
	if err != nil {
		return []string{err.Error()}
	}
	var lines []string
	var mutex sync.Mutex
	sinks := slices.Repeat([]Sink{{Product: func(*catalog.Row) error { return nil }, Event: func(e *order.Event) error {
		mutex.Lock()
		defer mutex.Unlock()
		lines = append(lines, describe(e))
		return e.Validate()
	}}}, workers)
	options.Zone = time.UTC
	var report *input.Report
	if isReturns {
		report, err = ReadReturns(file, options, sinks)
	} else {
		report, err = Read(file, options, sinks)
	}
	if err != nil {
		return []string{err.Error()}
	}
	for _, note := range report.List() {
		lines = append(lines, fmt.Sprintf("%d × %s", note.Count, note.Text))
	}
	return lines
}

// expect checks that each line begins as wanted. An @ in the content stands for a time.
func expect(t *testing.T, content string, options Options, isReturns bool, want ...string) {
	t.Helper()
	got := read(strings.ReplaceAll(content, "@", "2026-10-13T10:00:00Z"), options, 1, isReturns)
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%s\ngot:\n%s\nwant:\n%s", input.Shorten(content), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var everything = Options{NeedsAmounts: true, NeedsRegions: true}

func TestTables(t *testing.T) {
	expect(t, "Order No.,SKU,Qty,Date,Time,Unit Price,Total,Customer ID,Country\n1,007,\"1,200\",13/10/2026,2:05 PM,$0.333,999,guest,DE\n",
		everything, false,
		"sale 1 007#0 ×1200 399.6$ DE 10-13T14:05")
	expect(t, "Bestellnummer;Artikel;Menge;Datum;Umsatz;Land\n1;Tasse;1.200;13.10.2026;3,50 €;DE\nSumme;;1.200;;3,50 €;\n", everything, false,
		"sale 1 Tasse#0 ×1200 3.5EUR DE 10-13T00:00", "1 × totals row")
	expect(t, "order_id,sku,name,units,ts\n1,,Total,2,@\n3,12.0,,1,@\n,,,4,\n\n", Options{}, false,
		"sale 1 Total#0 ×2", "sale 3 12.0", "1 × row without a product id", "1 × product id that ends in .0", "1 × row that seems to be a sum")
	expect(t, "type,order_id,product_id,units,ts,buyer_id\nRETURN,1,A,-1,@,\ncancel,1,,,@,\nCancel,1,A,,@,\nflag,,,,@,b\nOrderRefunded,1,,,@,\n", Options{}, false,
		"return 1 A#0 ×-1", "cancel 1 10", "cancel 1 A#0 10", "flag b", "cancel 1 10")
	// A fault in a column that the ranking does not need stops nothing.
	expect(t, "order_id,product_id,units,ts,amount\n1,A,1,@,n/a\n", Options{}, false, "sale 1 A#0 ×1")
	expect(t, "product,when\nMug,x\nTotal,\n", Options{
		Options: input.Options{Set: map[string]string{"units": "1", "ts": "2026-10-13"}},
	}, false, "sale ", "1 × totals row")
}

func TestStatuses(t *testing.T) {
	expect(t, "order_id,product_id,units,ts,Order Status,Payment status,Cancelled at\n"+
		"1,A,2,@,Shipped,paid,\n2,A,2,@,wc-cancelled,,\n3,A,2,@,complete,FAILED,\n4,A,2,@,,,2026-10-14\n5,A,-1,@,refunded,,\n6,A,2,@,,partially_refunded,\n7,A,2,@,Refund requested,,\n", Options{}, false,
		"sale 1", "sale 2", "cancel 2 A#0 ×2 status", "sale 3", "sale 4", "cancel 4", "sale 5 A#0 ×-1", "sale 6", "sale 7",
		"2 × row with a cancelled", "1 × row of an order that is not paid", "1 × partly refunded", "1 × row with an unknown status")
}

func TestBadRowsNameTheLineColumnAndCause(t *testing.T) {
	const header = "Order,SKU,Qty,Date,Revenue,Country\n1,A,1,@,1,DE\n"
	for row, want := range map[string]string{
		"2,A,many,@,1,DE":    `"Qty": "many" is not a number`,
		"2,A,500 g,@,1,DE":   `"Qty": "500 g" is not a plain number`,
		"2,A,,@,1,DE":        `"Qty" is empty`,
		"2,A,1000001,@,1,DE": `"Qty": "1000001" is past the limit`,
		"2,#N/A,1,@,1,DE":    `"SKU": "#N/A" stands for no value`,
		",A,1,@,1,DE":        `"Order" is empty`,
		"2,A,1,,1,DE":        `"Date" is empty`,
		"2,A,1,1969-12-31,1": `"Date": "1969-12-31" is outside the years`,
		"2,A,1,@,about 5,DE": `"Revenue": "about 5" is not an amount`,
		"Total,A,x,@,1,DE":   `"Qty": "x" is not a number`,
		"2," + strings.Repeat("x", 257) + ",1,@,1,DE": `"SKU": "xxx`,
	} {
		expect(t, header+row, everything, false, "f: line 3: "+want)
	}
	skipping := Options{Options: input.Options{SkipBadRows: true}}
	expect(t, header+"2,A,x,@,1,DE\n3,A,1,@,1,DE,extra\n", skipping, false, "sale 1", "2 × bad row")
	expect(t, "order_id,sku,units,ts\n1,A,x,@\n", skipping, false, "f: every row is bad")
	// Skipping would quietly drop a third of the year.
	expect(t, header+"2,A,1,01/02/2026,1,DE\n", skipping, false, `f: line 3: "Date": "01/02/2026" could have the day or the month first`)
	expect(t, header+"2,A,1,13/02/2026,1,DE\n3,A,1,02/13/2026,1,DE\n", skipping, false,
		`f: line 4: "Date": "02/13/2026" has its day and month the other way round from "13/02/2026" on line 3`)
}

func TestRowsAreNumberedInFileOrderAcrossWorkers(t *testing.T) {
	var rows strings.Builder
	var want []string
	for i := range 30_000 {
		fmt.Fprintf(&rows, "%d,A,%d,2026-10-13T10:00:00Z\n", i%7000, i)
		want = append(want, fmt.Sprintf("sale %d A#%d ×%d 10-13T10:00", i%7000, i/7000, i))
	}
	got := read("order_id,product_id,units,ts\n"+rows.String(), Options{}, 4, false)
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the %d rows are not numbered by the like rows before them", len(got))
	}
}

func TestRowsWithoutAnOrderAreKnownByTheirContent(t *testing.T) {
	orders := func(content string) (ids []string) {
		for _, line := range read(content, Options{}, 1, false) {
			if strings.HasPrefix(line, "sale ") {
				ids = append(ids, strings.Fields(line)[1])
			}
		}
		return ids
	}
	first := orders("item,qty,date,store,status\nMug,1,2026-10-13,North,paid\nMug,1,2026-10-13,North,paid\nMug,1,2026-10-13,South,paid\n")
	later := orders("Status;Store;Date;Qty;Item\nrefunded;North;13.10.2026;1,0;Mug\n")
	if len(slices.Compact(slices.Sorted(slices.Values(first)))) != 3 || !slices.Equal(later, first[:1]) {
		t.Errorf("the first export gives %q, and the later one %q", first, later)
	}
	if got := read("type,item,qty,date\nreturn,Mug,2,2026-10-13\n", Options{}, 1, false); !strings.HasPrefix(got[0], "sale ") ||
		!strings.Contains(got[0], "×-2") {
		t.Errorf("a return without an order gives %q, not a credit line", got)
	}
}

func TestReturnsTables(t *testing.T) {
	const whole, notMade = "1 × row that takes back a whole order", "1 × return or refund that is marked as not made"
	expect(t, "Returned,Order ID\nNo,2\nYes,1\n", Options{}, true, "remark 2", "cancel 1 01-01", notMade, whole)
	expect(t, "order_id,status\n1,cancelled\n", Options{}, true, "cancel 1", whole)
	expect(t, "order_id,return status\n1,cancelled\n", Options{}, true, "remark 1", notMade)
	expect(t, "order_id,sku,qty,return date,status\n1,A,2,@,refunded\n2,A,1,@,rejected\n", Options{}, true, "return 1 A#0 ×2 10-13",
		"remark 2", notMade)
	expect(t, "order_id,Returned SKU,Quantity Ordered,Qty Refunded\n1,A,5,2\n", Options{}, true, "return 1 A#0 ×2")
	expect(t, "order_id,sku\n1,A\n", Options{}, true, "cancel 1 A#0 01-01")
	// Taking back more than the row means would be a silent misread.
	for _, column := range []string{"qty", "Amount", "line_id", "Faulty item"} {
		expect(t, "order_id,"+column+"\n1,2\n", Options{}, true, fmt.Sprintf("f: %q suggests that parts of orders came back", column))
	}
	expect(t, "order_id,sku,Qty sent back\n1,A,2\n", Options{}, true, `f: "Qty sent back" may be the units that came back`)
	expect(t, "order_id,qty\n1,2\n", Options{Options: input.Options{Map: map[string]string{"product_id": ""}}}, true, "cancel 1 01-01", whole)
}

// Each of these could pass for something else, and change a list without a word.
func TestRowsThatInviteAMisreading(t *testing.T) {
	const header = "order_id,sku,qty,date"
	revenue := Options{NeedsAmounts: true}
	expect(t, header+",type,status\n1,A,2,@,Refund,declined\n", Options{}, false, "remark 1",
		"1 × return or refund that is marked as not made")
	expect(t, header+",type,amount\n1,,,@,OrderRefunded,2\n1,,,@,refund,2\n", Options{}, false, "remark 1", "remark 1",
		"2 × refund of an amount")
	expect(t, header+",type,line_id\n1,,,@,cancel,2\n", Options{}, false, "cancel 1", "1 × cancel with a line id but no product")
	expect(t, header+",type\n1,#REF!,,@,cancel\n", Options{}, false, `f: line 2: "sku": "#REF!" stands for no value`)
	expect(t, header+",type,version\n1,A,5,@,order,1\n", Options{}, false, `f: line 2: "type": "order" with a version`)
	expect(t, header+",price\n1,A,-1,@,-10\n", revenue, false, "sale 1 A#0 ×-1 -10")
	expect(t, header+",amount\n1,A,-1,@,10\n", revenue, false, "sale 1 A#0 ×-1 10", "1 × line with negative units and a positive amount")
	expect(t, header+",Total\n1,A,1,@,100\n", revenue, false, "sale 1 A#0 ×1 100", "1 × the amount's column is taken for each line's total")
	expect(t, header+",amount,currency\n1,A,1,@,5 €,USD\n", revenue, false, `f: line 2: "amount": "5 €" is not in the row's currency, USD`)
	expect(t, header+",Returned\n1,A,5,@,0\n2,A,5,@,1\n3,A,5,@,2026-10-14\n", Options{}, false, "sale 1", "sale 2", "cancel 2", "sale 3",
		"cancel 3", "2 × row with a cancelled")
	expect(t, header+",Refunded\n1,A,5,@,0.00\n2,A,5,@,2\n", Options{}, false, `f: line 3: "Refunded": "2" is neither yes, no nor a date`)
	expect(t, header+",Refunded Quantity\n1,A,5,@,2\n2,A,5,@,0\n", Options{}, false, "sale 1 A#0 ×5", "return 1 A#0 ×2 returned", "sale 2")
	expect(t, header+",line_id\n1,A,1,@,NULL\n1,A,1,@,NULL\n", Options{}, false, "sale 1 A#0", "sale 1 A#1")
	expect(t, header+",time\n1,A,1,10/13/2026 0:00,18:00\n2,A,1,10/13/2026 12:00:00 AM,18:00\n3,A,1,@,Dinner\n", Options{}, false,
		"sale 1 A#0 ×1 10-13T18:00", "sale 2 A#0 ×1 10-13T18:00", "sale 3 A#0 ×1 10-13T10:00")
	expect(t, "Date,Product,Qty\n@,Subtotal,5\n", Options{}, false, "1 × row that seems to be a sum")
	expect(t, "Product,Qty,Date\nColgate Total,50,2026-13-45\n", Options{}, false, `f: line 2: "Date": "2026-13-45" is not a date`)
	expect(t, "Product,Qty,Date\nColgate Total,50,\n", Options{}, false, `f: line 2: "Date" is empty`)
	expect(t, "Order,Name,Qty,Date,Goods\n1,Ann,1,@,Mug\n", Options{}, false, `f: "Name" may hold buyers' names`)
	expect(t, "Order,Name,Qty,Date\n1,Mug,1,@\n", Options{}, false, "sale 1 Mug", "1 × products are told apart by the column called Name")
}

func TestStatusPhrases(t *testing.T) {
	for want, texts := range map[status][]string{
		standing:       {"Shipped - Delivered to Buyer", "Not returned"},
		takenBack:      {"Cancelled by customer", "Shipped - Returned to Seller", "Closed - Cancelled", "Authorized - Voided"},
		partlyRefunded: {"Refunded partially", "Completed, partly returned"},
		unknownStatus:  {"Refund requested", "Delivery failed", "To be cancelled", "Almost paid"},
	} {
		for _, text := range texts {
			if got := statusOf(text); got != want {
				t.Errorf("statusOf(%q) = %d, want %d", text, got, want)
			}
		}
	}
}

// What a column means must not depend on which rows come first.
func TestShuffledRowsGiveTheSameEvents(t *testing.T) {
	for _, odd := range [][]string{
		{"1;A;x;1;2026-10-13;;yes;", "2;A;;1;2026-10-13 09:00;18:00;;2,50"},
		{"1;A;;1;2026-10-13;;;2.50", "2;A;;1;2026-10-13;;;2,50"},
	} {
		rows := slices.Repeat([]string{"3;B;;1.250;2026-10-13;18:00;;"}, 10_000)
		var results [][]string
		for _, body := range [][]string{slices.Concat(odd, rows), slices.Concat(odd[1:], rows, odd[:1]), slices.Concat(rows, odd)} {
			got := read("order_id;sku;line_id;qty;date;time;returned;price\n"+strings.Join(body, "\n"), Options{}, 3, false)
			if _, problem, isError := strings.Cut(got[0], `"qty": `); isError {
				got[0] = problem // without its line
			}
			results = append(results, slices.Sorted(slices.Values(got)))
		}
		if !slices.Equal(results[0], results[1]) || !slices.Equal(results[0], results[2]) {
			t.Errorf("%q gives different events at the top and at the bottom", odd)
		}
	}
}

func TestAnArchiveIsHeldToTheLimitsOfParquet(t *testing.T) {
	var batch order.Batch
	for i := range 300 {
		batch.Add(&order.Event{OrderID: fmt.Sprint(i, strings.Repeat("x", 700<<10)), Time: 1})
	}
	var saved strings.Builder
	writer := archivefile.NewWriter(&saved)
	testenv.Must(t, writer.AddBatch(1, 1, batch.Bytes()))
	testenv.Must(t, writer.Close())
	if got := strings.Join(read(saved.String(), Options{}, 1, false), ""); !strings.Contains(got, `"order_id" has pages`) {
		t.Errorf("got %.300s", got)
	}
}

func TestJSONEvents(t *testing.T) {
	for text, want := range map[string][]string{
		`{"type":"SALE","orderId":12345678901234567891,"productId":" a ","lineItemId":2,"quantity":1.250,"timestamp":"@","amount":"9.99","currency":"eur","buyerId":null}`:                  {"sale 12345678901234567891 a#2 ×1.25 9.99EUR 10-13"},
		`{"type":"OrderPlaced","order_id":"o","ts":"@","buyer_id":"b","amount":99,"items":[{"product_id":"a","units":1,"amount":5},{"product_id":"a","units":2,"line_id":"x","amount":6}]}`: {"sale o a#0 ×1 5 b", "sale o a#x ×2 6 b"},
		`{"type":"OrderCancelled","order_id":"o","ts":"@","event_id":"e","items":[{"product_id":"a","units":1},{"product_id":"b"}]}`:                                                        {"cancel o a#0 ×1 e", "cancel o b#0 e"},
		`{"type":"OrderRefunded","order_id":"o","ts":"@","items":[{"product_id":"a","units":1}]}`:                                                                                           {"return o a#0 ×1"},
		`{"type":"OrderRefunded","order_id":"o","ts":"@"}`:            {"cancel o 10-13"},
		`{"type":"OrderRefunded","order_id":"o","ts":"@","amount":5}`: {"return o 5 10-13", "1 × refund of an amount"},
		`{"type":"order","order_id":"o","ts":"@","version":3,"status":"cancelled","region":"DE","items":[{"product_id":"a","units":1,"amount":2}]}`:     {"order o DE v3 cancelled=true [a#0 ×1 2]"},
		`{"type":"unflag","buyer_id":7,"ts":1791885600,"id":"not an order","reason":"ok"}`:                                                              {"unflag 7 10-13T10:00"},
		`{"specversion":"1.0","id":"e1","type":"com.shop.order.refunded.v1","time":"@","data":{"order_id":"o","items":[{"product_id":"a","units":1}]}}`: {"return o a#0 ×1 e1 10-13"},
		`{"order_id":"'007","product_id":"nan","units":1,"amount":1,"ts":"@","status":"completed","financial_status":"refunded"}`:                       {"sale '007 nan ×1", "cancel '007 nan ×1", "1 × row with a cancelled"},
		`{"order_id":1,"product_id":"a","units":1,"amount":1,"ts":"@","cancelled":true}`:                                                                {"sale 1", "cancel 1", "1 × row with a cancelled"},
		`{"type":"OrderRefunded","order_id":"o","ts":"@","refund_amount":5}`:                                                                            {"return o 5", "1 × refund of an amount"},
		`{"type":"order","order_id":"o","ts":"@","version":1,"items":[{"product_id":"a","units":1,"amount":2,"status":"cancelled"}]}`:                   {"order o v1 cancelled=false [a#0 ×0]", "1 × row with a cancelled"},

		`{"type":"OrderRefunded","order_id":1,"ts":"@","refund_line_items":[{}]}`: {
			`f: line 1: "refund_line_items" seems to hold the event's items`,
		},
		`{"type":"OrderCancelled","order_id":1,"ts":"@","items":[{"variant":"a"}]}`: {
			`f: line 1: "product_id" is empty (in item 1)`,
		},
		`{"order_id":1.5,"product_id":"a","units":1,"ts":"@"}`:            {`f: line 1: "order_id": "1.5" is not an id`},
		`{"order_id":1,"product_id":"a","units":1,"quantity":2,"ts":"@"}`: {`f: line 1: "quantity": "2" disagrees`},
		`{"order_id":1,"product_id":"a","units":true,"ts":"@"}`: {
			`f: line 1: "units": "true" must be a string or a number`,
		},
		`{"type":"sael","order_id":1,"ts":"@"}`: {
			`f: line 1: "type": "sael" is not a type of event`,
		},
		`{"type":"cancel","order_id":1,"units":1,"ts":"@"}`: {
			`f: line 1: "product_id" is empty, but the cancel has units`,
		},
		`{"type":"order","order_id":1,"ts":"@","items":[]}`: {
			`f: line 1: "version" must be a whole number`,
		},
		`{"type":"OrderPlaced","order_id":1,"ts":"@","items":[{"product_id":"a","units":1},{}]}`: {
			`f: line 1: "product_id" is empty (in item 2)`,
		},
		`{"type":"OrderPlaced","order_id":1,"ts":"@","items":[` + strings.Repeat(`{},`, order.MaxItems) + `{}]}`: {
			`f: line 1: "items" has more than the limit of 10000`,
		},
	} {
		expect(t, text, everything, false, want...)
	}
}

func TestJSONLayouts(t *testing.T) {
	const first, second = `{"order_id":1,"product_id":"a","units":1,"ts":"@"}`, `{"order_id":2,"product_id":"a","units":1,"ts":"@"}`
	indented := strings.NewReplacer("{", "{\n  ", ",", ",\n  ", "}", "\n}").Replace
	for _, text := range []string{
		first + "\n" + second, "\ufeff\r\n" + first + "\r\n\r\n" + second + "\r\n", first + "\r" + second, "[" + first + "," + second + "]",
		"[" + first + "]\n[" + second + "]",
		indented("[" + first + "," + second + "]"), indented(first + second),
		`{"events": [` + first + ",\n" + second + `], "next": {"page": [2]}}`,
		`{"count": 2, "orders": [` + first + `]}` + "\n" + `{"links": [], "orders": [` + second + `]}`,
	} {
		expect(t, text, Options{}, false, "sale 1", "sale 2")
	}
	for text, want := range map[string]string{
		first + "\n" + second[:30]:                        "line 2: the JSON is cut short",
		first[:30] + "\n" + second:                        "line 1: the JSON is cut short",
		first + "\n" + second + ",":                       "line 2: the JSON is not valid",
		`{"sales": [` + first + `], "returns": []}`:       `line 1: the object has two lists, "sales" and "returns"`,
		`{"sales": [` + first + "]}\n" + second:           "line 2: the object has no list",
		first + "\n7":                                     "line 2: the value is not a JSON object",
		"[\n" + first + ",\n" + second + ",\n]":           "line 3: the JSON is not valid",
		"[\n" + first + ",\n" + indented(`{"units":1}]`):  `line 3: "ts" is empty`,
		"[\n" + first:                                     "line 2: the JSON is cut short",
		`[{"name":"` + strings.Repeat("x", 2<<20) + `"}]`: "line 1: an event is longer than the limit",
	} {
		expect(t, text, Options{}, false, "f: "+want)
	}
}

func TestUsualRowsEqualOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(values ...string) string { return values[max(random.IntN(3*len(values))-2*len(values), 0)] }
	id := func() string {
		return pick("12345678", "7", "A", "", "NULL", "guest", "'007", "'A7", "12.0", "x+15", "=1", "#DIV/0!", "-", `\N`, "'7", "nan", "<NA>",
			"a-long-id", strings.Repeat("1", 257))
	}
	rows := "type,order_id,line_id,product_id,buyer_id,region,units,ts\nsale,1,1,1,1,DE,1,2026-10-13\n"
	for range 5000 {
		rows += strings.Join([]string{
			pick("sale", "", "Sale", "return", "cancel", "x"), id(), id(), id(), id(), pick("DE", ""),
			pick("1", "0", "999999", "1000001", "-1", "1.5", "", "x"), pick("2026-10-13T10:00:00Z", "1791885600", "1960-01-01", "2200-01-01", ""),
		}, ",") + "\n"
	}
	options := Options{NeedsRegions: true, SkipsLineCheck: true, Options: input.Options{SkipBadRows: true}}
	// A space beside a separator sends a row the long way.
	if got, want := read(rows, options, 1, false), read(strings.ReplaceAll(rows, ",", " ,"), options, 1, false); !slices.Equal(got, want) ||
		len(got) < 1000 {
		t.Errorf("the short way gives %d lines and the long way %d, or they differ", len(got), len(want))
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"order_id,sku,qty,date,time,price,country,status\n1,A,\"1,200\",13/10/26,2:05 PM,$5,DE,refunded\nTotal,,3,,,,,\n",
		"type;item;qty;date;total;land;category\nreturn;Mug;1,5;46308;(3);DE;A > B\n",
		"Name,Id,Created at,Lineitem quantity,Lineitem name,Lineitem price,Subtotal,Discount " +
			"Amount\n#1,7,2026-10-13,2,Mug,5,9,1\n,,,1,Tip,1,,\n",
		"Date,Time Zone,Item,Qty,Net Sales,Transaction ID,Event Type\n2026-10-13,London,Tea,1.0,$2.00,T,Refund\n",
		"amazon-order-id\tpurchase-date\tproduct-name\tquantity\titem-price\n1\t2026-10-13\t\"a\t1\t2\n2\t2026-10-13\tb\"\t1\t2\n",
		`{"type":"order","order_id":1,"ts":1791885600,"version":1,"items":[{"sku":"a","qty":1,"category":["x"]}]}`,
		`{"events":[{"specversion":"1","type":"a.flag","time":"2026-10-13","data":{"buyer_id":1}}],"n":1}`,
	} {
		f.Add(seed, true, false)
		f.Add(seed, false, true)
	}
	f.Fuzz(func(t *testing.T, content string, needsAll, isReturns bool) {
		options := Options{NeedsAmounts: needsAll, NeedsCategories: needsAll, Options: input.Options{SkipBadRows: true}}
		file, err := fileOf(content)
		if err != nil {
			return
		}
		sinks := []Sink{{Product: func(*catalog.Row) error { return nil }, Event: func(e *order.Event) error {
			if err := e.Validate(); err != nil {
				t.Errorf("an invalid event got through: %v", err)
			}
			return nil
		}}}
		options.Zone = time.UTC
		if isReturns {
			_, err = ReadReturns(file, options, sinks)
		} else {
			_, err = Read(file, options, sinks)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func BenchmarkRows(b *testing.B) {
	var rows strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&rows, "sale,%d,1,P%07d,U%d,1,%s\n", 10_000_000+i, i, 1_000_000+i,
			time.Unix(1791885600+int64(i/100), 0).UTC().Format(time.RFC3339))
	}
	sinks := []Sink{{Event: func(*order.Event) error { return nil }}}
	// A decimal in the units is enough to send a row the long way.
	for name, text := range map[string]string{"usual": rows.String(), "other": strings.ReplaceAll(rows.String(), ",1,20", ",1.0,20")} {
		file, _ := fileOf("type,order_id,line_id,product_id,buyer_id,units,ts\n" + text)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(file, Options{}, sinks); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
