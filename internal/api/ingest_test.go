package api_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
)

const saleEvent = `{"order_id":"1","product_id":"a","units":2,"ts":"2026-10-10T11:00:00Z"}`

func packed(t *testing.T, text string) string {
	var out bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := io.WriteString(packer, text)
	must(t, err)
	must(t, packer.Close())
	return out.String()
}

func TestEveryFormOfAnEventCountsOnce(t *testing.T) {
	s := newShop(t, plainDay)
	const data = `{"orderId":1,"items":[{"productId":"a","quantity":2}]}`
	envelope := `{"specversion":"1.0","id":"e1","source":"shop","type":"com.shop.order.placed","time":"2026-10-10T11:00:00Z","data":` + data + `}`
	forms := [][]string{
		{"application/json", saleEvent}, {"application/json; charset=UTF-8", "[\n" + saleEvent + "\n]"}, {"application/json", `{"events":[` + saleEvent + `]}`},
		{"application/x-ndjson", saleEvent + "\r\n"}, {"application/x-ndjson", packed(t, saleEvent), "Content-Encoding", "gzip"}, {"application/json", packed(t, saleEvent)},
		{"text/csv", "Order;SKU;Qty;Date\n1;a;2;2026-10-10 11:00\n"}, {"application/cloudevents+json", envelope}, {"application/cloudevents-batch+json", "[" + envelope + "]"},
		{"application/json", data, "Ce-Specversion", "1.0", "Ce-Id", "e1", "Ce-Type", "OrderPlaced", "Ce-Time", "2026-10-10T11:00:00Z"},
	}
	for _, form := range forms {
		contains(t, s.post(form[0], form[1], form[2:]...).body, `{"accepted":1,"late":0,`)
	}
	contains(t, s.post("application/json", "[]").body, `{"accepted":0,`)
	same(t, s.top(), "a 2")
	same(t, s.metric(`lines_ignored{reason="repeat"}`), float64(len(forms)-1))
}

func TestABadEventStoresNoneAndEachIsNamed(t *testing.T) {
	s := newShop(t, plainDay)
	future := strings.Replace(saleEvent, "11:00:00", "12:10:01", 1)
	problem := s.post("application/json", "["+saleEvent+`,{"order_id":"2","units":1,"buyer_id":"ann@example.com","ts":1791630000},`+future+"]").refused(t, 422, "invalid_events")
	same(t, fmt.Sprint(len(problem.Errors), *problem.Errors[0].Index, problem.Errors[0].Field, *problem.Errors[1].Index), "2 1product_id2")
	contains(t, problem.Errors[1].Message, "10 minutes ahead")

	problem = s.post("text/csv", csvHeader+"sale,1,a,1,,,2026-10-10\nsale,2,a,many,,,2026-10-10\nsale,3,a,1000001,,,2026-10-10\nsale,4,a,1,,,2026-10-11\n").refused(t, 422, "invalid_events")
	same(t, fmt.Sprint(problem.Errors[0].Line, problem.Errors[1].Line, problem.Errors[2].Line), "3 4 5")
	s.post("application/x-ndjson", saleEvent+"\n{broken\n").refused(t, 422, "invalid_events")
	s.post("application/json", "["+saleEvent).refused(t, 422, "invalid_events")
	s.post("application/json", "").refused(t, 422, "invalid_events")
	s.post("application/xml", saleEvent).refused(t, 415, "unsupported_type")
	s.post("application/json", saleEvent, "Content-Encoding", "br").refused(t, 415, "unsupported_encoding")
	s.post("application/json", saleEvent, "Content-Encoding", "gzip").refused(t, 400, "invalid_body")
	s.post("application/json", packed(t, saleEvent)[:30]).refused(t, 400, "invalid_body")
	s.post("application/json", packed(t, packed(t, saleEvent))).refused(t, 400, "invalid_body")
	var batch order.Batch
	batch.Add(&order.Event{OrderID: "1", Item: order.Item{Units: order.Unit, HasUnits: true}})
	s.post(api.BatchType, string(batch.Bytes())).refused(t, 422, "invalid_events")

	same(t, s.top(), "")
	same(t, s.metric(`events_dropped_total{reason="future"}`), 2)
	same(t, strings.Contains(s.logs.String(), "ann@"), false)
	// Ten minutes ahead is accepted, and counts within its bucket.
	contains(t, s.post("application/json", strings.Replace(saleEvent, "11:00:00", "12:10:00", 1)).body, `"accepted":1`)
	same(t, s.top(), "a 2")
}

func TestAdviceNamesParametersThatWork(t *testing.T) {
	s := newShop(t, plainDay)
	const body = "Thing,Qty,Date\na,2,10/09/2026 20:00\n"
	contains(t, s.post("text/csv", body).body, "?map=product_id=COLUMN")
	contains(t, s.call("ingest", "POST /v1/events?map=product_id=Thing", body, "Content-Type", "text/csv").body, "?date_order=mdy")
	s.call("ingest", "POST /v1/events?dateorder=mdy", body, "Content-Type", "text/csv").refused(t, 400, "invalid_parameter")
	s.ok("POST /v1/events?map=product_id=Thing&date_order=mdy&timezone=America/New_York", body, "Content-Type", "text/csv")
	same(t, s.top(), "a 2")
}

func TestLimitsOfARequest(t *testing.T) {
	s := newShop(t, plainDay)
	s.post("application/x-ndjson", packed(t, strings.Repeat("\n", 64<<20)+saleEvent)).refused(t, 413, "too_large")
}

// rawPost sends a body that is shorter than it says, and returns the status line.
func (s *shop) rawPost(length int, hangUp bool) string {
	connection, err := net.Dial("tcp", s.web.Listener.Addr().String())
	must(s.t, err)
	defer connection.Close() //nolint:errcheck // a test
	fmt.Fprintf(connection, "POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ingest\r\nContent-Type: application/x-ndjson\r\nContent-Length: %d\r\n\r\n%s\n", length, saleEvent)
	if hangUp {
		must(s.t, connection.(*net.TCPConn).CloseWrite())
	}
	line, _ := bufio.NewReader(connection).ReadString('\n')
	return line
}

func TestABodyThatIsCutShortOrStallsStoresNothing(t *testing.T) {
	s := newShop(t, plainDay)
	contains(t, s.rawPost(1000, true), "400")
	contains(t, s.rawPost(64<<20+1, false), "413")
	s.start(plainDay, "timeouts: {stall: 500ms}")
	same(t, strings.Contains(s.rawPost(1000, false), "200"), false)
	same(t, s.service.Status().Appended, 0)
}

func TestLateEventsAreStoredAndCounted(t *testing.T) {
	s := newShop(t, plainDay)
	same(t, s.sell(3*day, "edge 1").Late, 0)
	receipt := s.sell(3*day+time.Second, "old 1, old 2")
	same(t, fmt.Sprint(receipt.Accepted, receipt.Late, " ", receipt.Horizon), "2 2 2026-10-07T12:00:00Z")
	same(t, s.metric(`events_dropped_total{reason="late"}`), 2)
	// A row counts once, though it is both a sale and its cancel.
	contains(t, s.post("text/csv", "order_id,sku,qty,date,status\n1,a,1,2020-01-13,cancelled\n").body, `{"accepted":1,"late":1,`)
}

// slowLog lets a test stop the counting, but not the accepting.
type slowLog struct {
	storage.Log
	isStuck *atomic.Bool
}

func (l slowLog) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	batches, err := l.Log.Read(ctx, after, maxBytes)
	for l.isStuck.Load() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return batches, err
}

func slowShop(t *testing.T, settings string) (*shop, *atomic.Bool) {
	isStuck := &atomic.Bool{}
	s := &shop{t: t, folder: t.TempDir(), wrap: func(stores *ranking.Stores) { stores.Log = slowLog{stores.Log, isStuck} }}
	s.start(settings)
	return s, isStuck
}

func TestABacklogRefusesEventsUntilItIsCounted(t *testing.T) {
	s, isStuck := slowShop(t, plainDay+", max_backlog: 1kB")
	isStuck.Store(true)
	s.advance(time.Hour)
	s.sell(0, many("p", 100, 1))
	s.advance(time.Minute)
	refusal := s.post("application/json", saleEvent)
	refusal.refused(t, http.StatusServiceUnavailable, "overloaded")
	same(t, refusal.header.Get("Retry-After"), "1")
	same(t, s.metric("lag_seconds"), 60)
	isStuck.Store(false)
	eventually(t, "events are taken again", func() bool { return s.post("application/json", saleEvent).status == http.StatusOK })
}

func TestBodiesThatCouldBeMisread(t *testing.T) {
	s := newShop(t, plainDay)
	const back = `[{"order_id":"1","product_id":"a","units":1,"ts":"2026-10-10T11:30:00Z"}]`
	contains(t, s.post("text/csv", "order_id,product_id,units,ts,note1,a,2,2026-10-10,x").refused(t, 422, "invalid_events").Detail, "--data-binary")
	s.post("application/json", back, "Ce-Specversion", "1.0", "Ce-Type", "return").refused(t, 422, "invalid_events")
	s.post("application/cloudevents+json", `{"data":`+back+`,"specversion":"1.0","type":"return"}`).refused(t, 422, "invalid_events")
	same(t, len(s.post("text/csv", "order_id,line_id,product_id,units,ts\n1,,a,1,2026-10-10,more\n").refused(t, 422, "invalid_events").Errors), 1)
	contains(t, s.post("text/csv", "sale,9,a,1,,,2026-10-10\n"+csvHeader).body, "above the header")

	var frame bytes.Buffer
	packer, _ := zstd.NewWriter(&frame, zstd.WithWindowSize(128<<20))
	fmt.Fprintln(packer, saleEvent)
	must(t, packer.Flush())
	must(t, packer.Close())
	s.post("application/json", frame.String()).refused(t, 400, "invalid_body")
	s.post("application/json", string(zstd.EncodeTo(nil, []byte(saleEvent))), "Content-Encoding", "zstd")
	s.post("application/json", `{"returns":`+back+`}`)
	s.post("application/json; charset=ISO-8859-1", strings.Replace(saleEvent, `"a"`, "\"caf\xe9\"", 1))
	same(t, s.top(), "café 2, a 1")
}

func TestReturnsInATableCountOnceHoweverTheyAreGrouped(t *testing.T) {
	s := newShop(t, plainDay)
	rows := []string{"sale,1,a,20,,2026-10-10\n", "return,1,a,1,R1,2026-10-10\n", "return,1,a,2,R2,2026-10-10\n", "return,1,a,4,,2026-10-10\n", "return,1,a,8,,2026-10-10\n"}
	for _, some := range append(rows, strings.Join(rows, "")) {
		s.ok("POST /v1/events", "type,order_id,product_id,units,event_id,ts\n"+some, "Content-Type", "text/csv")
	}
	same(t, s.top(), "a 5")
}

// The body takes longer than a stall may, but never stalls.
func TestASlowUploadOverHTTP2IsTaken(t *testing.T) {
	s := newShop(t, plainDay, "timeouts: {stall: 2s}")
	secure := httptest.NewUnstartedServer(s.web.Config.Handler)
	secure.Config.ReadTimeout, secure.Config.WriteTimeout, secure.EnableHTTP2 = s.web.Config.ReadTimeout, s.web.Config.WriteTimeout, true
	secure.StartTLS()
	defer secure.Close()
	body, sender := io.Pipe()
	go func() {
		for range 50 {
			fmt.Fprintln(sender, "product_id")
			time.Sleep(50 * time.Millisecond)
		}
		fmt.Fprintln(sender, "a")
		sender.CloseWithError(io.EOF)
	}()
	request, _ := http.NewRequest(http.MethodPut, secure.URL+"/v1/catalog/products", body)
	request.Header.Set("Authorization", "Bearer ingest")
	response, err := secure.Client().Do(request)
	must(t, err)
	defer response.Body.Close()
	same(t, response.Proto+" "+response.Status, "HTTP/2.0 200 OK")
}
