package events_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

const saleEvent = `{"order_id":"1","product_id":"a","units":2,"ts":"2026-10-10T11:00:00Z"}`

func TestEveryFormOfAnEventCountsOnce(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const data = `{"orderId":1,"items":[{"productId":"a","quantity":2}]}`
	envelope := `{"specversion":"1.0","id":"e1","source":"shop","type":"com.shop.order.placed","time":"2026-10-10T11:00:00Z","data":` +
		data + `}`
	forms := [][]string{
		{"application/json", saleEvent}, {"application/json; charset=UTF-8", "[\n" + saleEvent + "\n]"},
		{"application/json", `{"events":[` + saleEvent + `]}`},
		{"application/x-ndjson", saleEvent + "\r\n"}, {"application/x-ndjson", apitest.Packed(t, saleEvent), "Content-Encoding", "gzip"},
		{"application/json", apitest.Packed(t, saleEvent)},
		{"text/csv", "Order;SKU;Qty;Date\n1;a;2;2026-10-10 11:00\n"}, {"application/cloudevents+json", envelope},
		{"application/cloudevents-batch+json", "[" + envelope + "]"},
		{"application/json", data, "Ce-Specversion", "1.0", "Ce-Id", "e1", "Ce-Type", "OrderPlaced", "Ce-Time", "2026-10-10T11:00:00Z"},
	}
	for _, form := range forms {
		testenv.Contains(t, s.Post(form[0], form[1], form[2:]...).Body, `{"accepted":1,"late":0,`)
	}
	testenv.Contains(t, s.Post("application/json", "[]").Body, `{"accepted":0,`)
	testenv.Same(t, s.Top(), "a 2")
	testenv.Same(t, s.Metric(`lines_ignored{reason="repeat"}`), float64(len(forms)-1))
}

func TestABadEventStoresNoneAndEachIsNamed(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	future := strings.Replace(saleEvent, "11:00:00", "12:10:01", 1)
	problem := s.Post("application/json",
		"["+saleEvent+`,{"order_id":"2","units":1,"buyer_id":"ann@example.com","ts":1791630000},`+future+"]").Refused(t, 422, "invalid_events")
	testenv.Same(t, fmt.Sprint(len(problem.Errors), *problem.Errors[0].Index, problem.Errors[0].Field, *problem.Errors[1].Index),
		"2 1product_id2")
	testenv.Contains(t, problem.Errors[1].Message, "10 minutes ahead")

	problem = s.Post("text/csv",
		apitest.CSVHeader+"sale,1,a,1,,,2026-10-10\nsale,2,a,many,,,2026-10-10\nsale,3,a,1000001,,,2026-10-10\nsale,4,a,1,,,2026-10-11\n").Refused(t, 422, "invalid_events")
	testenv.Same(t, fmt.Sprint(problem.Errors[0].Line, problem.Errors[1].Line, problem.Errors[2].Line), "3 4 5")
	s.Post("application/x-ndjson", saleEvent+"\n{broken\n").Refused(t, 422, "invalid_events")
	s.Post("application/json", "["+saleEvent).Refused(t, 422, "invalid_events")
	s.Post("application/json", "").Refused(t, 422, "invalid_events")
	s.Post("application/xml", saleEvent).Refused(t, 415, "unsupported_type")
	s.Post("application/json", saleEvent, "Content-Encoding", "br").Refused(t, 415, "unsupported_encoding")
	s.Post("application/json", saleEvent, "Content-Encoding", "gzip").Refused(t, 400, "invalid_body")
	s.Post("application/json", apitest.Packed(t, saleEvent)[:30]).Refused(t, 400, "invalid_body")
	s.Post("application/json", apitest.Packed(t, apitest.Packed(t, saleEvent))).Refused(t, 400, "invalid_body")
	var batch order.Batch
	batch.Add(&order.Event{OrderID: "1", Item: order.Item{Units: order.Unit, HasUnits: true}})
	s.Post(types.BatchType, string(batch.Bytes())).Refused(t, 422, "invalid_events")

	testenv.Same(t, s.Top(), "")
	testenv.Same(t, s.Metric(`events_dropped_total{reason="future"}`), 2)
	testenv.Same(t, strings.Contains(s.Logs.String(), "ann@"), false)
	// Ten minutes ahead is accepted, and counts within its bucket.
	testenv.Contains(t, s.Post("application/json", strings.Replace(saleEvent, "11:00:00", "12:10:00", 1)).Body, `"accepted":1`)
	testenv.Same(t, s.Top(), "a 2")
}

func TestAdviceNamesParametersThatWork(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const body = "Thing,Qty,Date\na,2,10/09/2026 20:00\n"
	testenv.Contains(t, s.Post("text/csv", body).Body, "?map=product_id=COLUMN")
	testenv.Contains(t, s.Call("ingest", "POST /v1/events?map=product_id=Thing", body, "Content-Type", "text/csv").Body, "?date_order=mdy")
	s.Call("ingest", "POST /v1/events?dateorder=mdy", body, "Content-Type", "text/csv").Refused(t, 400, "invalid_parameter")
	s.OK("POST /v1/events?map=product_id=Thing&date_order=mdy&timezone=America/New_York", body, "Content-Type", "text/csv")
	testenv.Same(t, s.Top(), "a 2")
}

func TestLimitsOfARequest(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Post("application/x-ndjson", apitest.Packed(t, strings.Repeat("\n", 64<<20)+saleEvent)).Refused(t, 413, "too_large")
}

// rawPost sends a body that is shorter than it says, and returns the status line.
func rawPost(s *apitest.Shop, length int, hangUp bool) string {
	connection, err := net.Dial("tcp", s.Web.Listener.Addr().String())
	testenv.Must(s.T, err)
	defer connection.Close() //nolint:errcheck // a test
	fmt.Fprintf(connection, "POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ingest\r\nContent-Type: "+
		"application/x-ndjson\r\nContent-Length: %d\r\n\r\n%s\n", length, saleEvent)
	if hangUp {
		testenv.Must(s.T, connection.(*net.TCPConn).CloseWrite())
	}
	line, _ := bufio.NewReader(connection).ReadString('\n')
	return line
}

func TestABodyThatIsCutShortOrStallsStoresNothing(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	testenv.Contains(t, rawPost(s, 1000, true), "400")
	testenv.Contains(t, rawPost(s, 64<<20+1, false), "413")
	s.Start(apitest.PlainDay, "timeouts: {stall: 500ms}")
	testenv.Same(t, strings.Contains(rawPost(s, 1000, false), "200"), false)
	testenv.Same(t, s.Service.Status().Appended, 0)
}

func TestLateEventsAreStoredAndCounted(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	testenv.Same(t, s.Sell(3*apitest.Day, "edge 1").Late, 0)
	receipt := s.Sell(3*apitest.Day+time.Second, "old 1, old 2")
	testenv.Same(t, fmt.Sprint(receipt.Accepted, receipt.Late, " ", receipt.Horizon), "2 2 2026-10-07T12:00:00Z")
	testenv.Same(t, s.Metric(`events_dropped_total{reason="late"}`), 2)
	// A row counts once, though it is both a sale and its cancel.
	testenv.Contains(t, s.Post("text/csv", "order_id,sku,qty,date,status\n1,a,1,2020-01-13,cancelled\n").Body, `{"accepted":1,"late":1,`)
}

func TestABacklogRefusesEventsUntilItIsCounted(t *testing.T) {
	s, isStuck := apitest.SlowShop(t, apitest.PlainDay+", max_backlog: 1kB")
	isStuck.Store(true)
	s.Advance(time.Hour)
	s.Sell(0, apitest.Many("p", 100, 1))
	s.Advance(time.Minute)
	refusal := s.Post("application/json", saleEvent)
	refusal.Refused(t, http.StatusServiceUnavailable, "overloaded")
	testenv.Same(t, refusal.Header.Get("Retry-After"), "1")
	testenv.Same(t, s.Metric("lag_seconds"), 60)
	isStuck.Store(false)
	testenv.Eventually(t, "events are taken again", func() bool { return s.Post("application/json", saleEvent).Status == http.StatusOK })
}

func TestBodiesThatCouldBeMisread(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const back = `[{"order_id":"1","product_id":"a","units":1,"ts":"2026-10-10T11:30:00Z"}]`
	testenv.Contains(t, s.Post("text/csv", "order_id,product_id,units,ts,note1,a,2,2026-10-10,x").Refused(t, 422, "invalid_events").Detail,
		"--data-binary")
	s.Post("application/json", back, "Ce-Specversion", "1.0", "Ce-Type", "return").Refused(t, 422, "invalid_events")
	s.Post("application/cloudevents+json", `{"data":`+back+`,"specversion":"1.0","type":"return"}`).Refused(t, 422, "invalid_events")
	testenv.Same(t, len(s.Post("text/csv", "order_id,line_id,product_id,units,ts\n1,,a,1,2026-10-10,more\n").Refused(t, 422,
		"invalid_events").Errors), 1)
	testenv.Contains(t, s.Post("text/csv", "sale,9,a,1,,,2026-10-10\n"+apitest.CSVHeader).Body, "above the header")

	var frame bytes.Buffer
	packer, _ := zstd.NewWriter(&frame, zstd.WithWindowSize(128<<20))
	fmt.Fprintln(packer, saleEvent)
	testenv.Must(t, packer.Flush())
	testenv.Must(t, packer.Close())
	s.Post("application/json", frame.String()).Refused(t, 400, "invalid_body")
	s.Post("application/json", string(zstd.EncodeTo(nil, []byte(saleEvent))), "Content-Encoding", "zstd")
	s.Post("application/json", `{"returns":`+back+`}`)
	s.Post("application/json; charset=ISO-8859-1", strings.Replace(saleEvent, `"a"`, "\"caf\xe9\"", 1))
	testenv.Same(t, s.Top(), "café 2, a 1")
}

func TestReturnsInATableCountOnceHoweverTheyAreGrouped(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	rows := []string{
		"sale,1,a,20,,2026-10-10\n", "return,1,a,1,R1,2026-10-10\n", "return,1,a,2,R2,2026-10-10\n", "return,1,a,4,,2026-10-10\n",
		"return,1,a,8,,2026-10-10\n",
	}
	for _, some := range append(rows, strings.Join(rows, "")) {
		s.OK("POST /v1/events", "type,order_id,product_id,units,event_id,ts\n"+some, "Content-Type", "text/csv")
	}
	testenv.Same(t, s.Top(), "a 5")
}

// The body takes longer than a stall may, but never stalls.
func TestASlowUploadOverHTTP2IsTaken(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, "timeouts: {stall: 2s}")
	secure := httptest.NewUnstartedServer(s.Web.Config.Handler)
	secure.Config.ReadTimeout, secure.Config.WriteTimeout, secure.EnableHTTP2 = s.Web.Config.ReadTimeout, s.Web.Config.WriteTimeout, true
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
	testenv.Must(t, err)
	defer response.Body.Close()
	testenv.Same(t, response.Proto+" "+response.Status, "HTTP/2.0 200 OK")
}
