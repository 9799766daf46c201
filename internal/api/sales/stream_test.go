package sales_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
)

// listen returns a function that reads a stream's next event.
func listen(t *testing.T, client *http.Client, url string) (next func() string, _ *http.Response) {
	response, err := client.Get(url + "/stream")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (event string) {
		for lines.Scan() && lines.Text() != "" {
			event += lines.Text() + "\n"
		}
		return event
	}, response
}

func TestTheStatusIsTheSameForEverybodyAndStreamsOnEachChange(t *testing.T) {
	s := apitest.SaleShop(t)
	second := httptest.NewUnstartedServer(s.Web.Config.Handler)
	second.EnableHTTP2 = true
	second.StartTLS()
	t.Cleanup(second.Close)
	for version, server := range map[int]*httptest.Server{1: s.Web, 2: second} {
		d := s.Sale("http"+string(rune('0'+version)), 1, "")
		plain, withPass := s.Call("", "GET "+d.Path, ""), s.Call("any pass", "GET "+d.Path, "")
		testenv.Same(t, [3]string{withPass.Body, plain.Header.Get("Cache-Control"), plain.Header.Get("Vary")},
			[3]string{plain.Body, "public, max-age=1", ""})

		next, response := listen(t, server.Client(), server.URL+d.Path)
		testenv.Same(t, [3]any{response.ProtoMajor, response.Header.Get("Content-Type"), response.Header.Get("X-Accel-Buffering")},
			[3]any{version, "text/event-stream", "no"})
		testenv.Contains(t, next(), "retry: ", "data: "+plain.Body)
		state := func() live.State { return testenv.Decode[live.Status](t, strings.TrimPrefix(next(), "data: ")).State }
		d.LineUp("ann bo")
		testenv.Same(t, state(), live.AllHeld)
		s.OK("POST "+d.Path+"/pause", "")
		testenv.Same(t, state(), live.Paused)
		s.OK("POST "+d.Path+"/resume", "")
		testenv.Same(t, state(), live.AllHeld)
		d.Pay("ann", "p").Want(t)
		testenv.Same(t, state(), live.SoldOut)
		testenv.Must(t, s.Webhooks.Flush(t.Context()))
		s.OK("DELETE "+d.Path, "")
		testenv.Same(t, next(), "")
		s.Call("", "GET "+d.Path+"/stream", "").Refused(t, 404, "unknown_sale")
	}
}

func TestStreamsHaveHeartbeatsAndALimitAndEndWithTheServer(t *testing.T) {
	s := apitest.SaleShop(t, "sales: {heartbeat: 5ms, max_streams: 2}")
	d := s.Sale("drop", 1, "")
	next, _ := listen(t, apitest.RawClient, s.Web.URL+d.Path)
	_, other := listen(t, apitest.RawClient, s.Web.URL+d.Path)
	next()
	testenv.Contains(t, next(), ": heartbeat\ndata: {")
	refused := s.Call("", "GET "+d.Path+"/stream", "")
	refused.Refused(t, 503, "overloaded")
	testenv.Same(t, refused.Header.Get("Retry-After"), "30")
	testenv.Same(t, d.Status().State, live.Open)
	testenv.Must(t, other.Body.Close())
	testenv.Eventually(t, "the closed stream is noticed", func() bool { return s.Metric("sale_streams") == 1 })
	s.Stop()
	testenv.Eventually(t, "the stream ends", func() bool { return next() == "" })
}

func TestAReaderThatStopsIsDropped(t *testing.T) {
	s := apitest.SaleShop(t, "sales: {heartbeat: 1ms}", "timeouts: {stall: 1s}")
	d := s.Sale("drop", 1, `"login_url": "https://shop.example/`+strings.Repeat("x", 2000)+`"`)
	connection, err := net.Dial("tcp", s.Web.Listener.Addr().String())
	testenv.Must(t, err)
	defer connection.Close() //nolint:errcheck // the server has
	_, err = io.WriteString(connection, "GET "+d.Path+"/stream HTTP/1.1\r\nHost: shop\r\n\r\n")
	testenv.Must(t, err)
	testenv.Eventually(t, "the reader is dropped", func() bool {
		time.Sleep(50 * time.Millisecond)
		return s.Metric("sale_streams_dropped_total") == 1 && s.Metric("sale_streams") == 0
	})
}

func TestStrangersWhoNeverFinishARequestTakeNoSlot(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"order": "lottery"`)
	for range 520 {
		connection, err := net.Dial("tcp", s.Web.Listener.Addr().String())
		testenv.Must(t, err)
		defer connection.Close() //nolint:errcheck // nothing was to be sent
		_, err = io.WriteString(connection, "GET "+d.Path+"/draw HTTP/1.1\r\nHost: shop\r\nContent-Length: 9\r\n\r\n{")
		testenv.Must(t, err)
	}
	s.Call("", "GET "+d.Path+"/draw", "").Want(t)
	testenv.Same(t, s.Metric(`http_requests_total{route="GET /v1/sales/{id}/draw",status="200"}`) <= 1, true)
}
