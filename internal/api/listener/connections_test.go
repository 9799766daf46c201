package listener_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func dial(s *apitest.Shop, request string) net.Conn {
	s.T.Helper()
	connection, err := net.Dial("tcp", s.Web.Listener.Addr().String())
	testenv.Must(s.T, err)
	s.T.Cleanup(func() { _ = connection.Close() })
	_, err = io.WriteString(connection, request)
	testenv.Must(s.T, err)
	return connection
}

func TestSlowStrangersCannotKeepOthersOutOrCutThemOff(t *testing.T) {
	const limit = 20
	s := apitest.NewShop(t, apitest.PlainDay, fmt.Sprint("max_connections: ", limit), "timeouts: {stall: 1h}")
	s.Sale("drop", 1, "")
	stream := bufio.NewReader(dial(s, "GET /v1/sales/drop/stream HTTP/1.1\r\nHost: shop\r\n\r\n"))
	testenv.Eventually(t, "the stream is open", func() bool { return s.Metric("sale_streams") == 1 })
	const body = apitest.CSVHeader + "sale,1,mug,1,,,2026-10-10T12:00:00Z\n"
	upload := dial(s, fmt.Sprintf("POST /v1/events HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer ingest\r\nContent-Type: "+
		"text/csv\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)))
	replies := bufio.NewReader(upload)
	status := func() int {
		reply, err := http.ReadResponse(replies, nil)
		testenv.Must(t, err)
		return reply.StatusCode
	}
	testenv.Same(t, status(), http.StatusContinue)

	// A shopper's connection is older than every dawdler's, and is kept since it is in use.
	shopper, first := dial(s, ""), dial(s, "")
	pages := bufio.NewReader(shopper)
	read := func(from *bufio.Reader) {
		reply, err := http.ReadResponse(from, nil)
		testenv.Must(t, err)
		_, err = io.Copy(io.Discard, reply.Body)
		testenv.Must(t, err)
		testenv.Same(t, reply.StatusCode, http.StatusOK)
	}
	const request = "GET /v1/rankings/all HTTP/1.1\r\nHost: shop\r\n\r\n"
	for i := range 10 * limit {
		dial(s, []string{
			"", "GET /v1/rankings/all HTT", "POST /v1/sales/drop/passes HTTP/1.1\r\nHost: shop\r\nContent-Length: 99\r\n\r\n{",
		}[i%3])
		read(bufio.NewReader(dial(s, request)))
		_, err := io.WriteString(shopper, request)
		testenv.Must(t, err)
		read(pages)
	}
	testenv.Must(t, first.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := first.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
		t.Errorf("the first dawdler is not cut off: %v", err)
	}
	_, err := io.WriteString(upload, body)
	testenv.Must(t, err)
	testenv.Same(t, status(), http.StatusOK)
	apitest.RawClient.CloseIdleConnections()
	testenv.Same(t, s.Metric("connections") <= limit && s.Metric("connections_closed_total") >= 9*limit, true)
	s.OK("POST /v1/sales/drop/close", "")
	for line := ""; !strings.Contains(line, `"closed"`); {
		line, err = stream.ReadString('\n')
		testenv.Must(t, err)
	}
}
