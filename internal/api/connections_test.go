package api_test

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
)

func (s *shop) dial(request string) net.Conn {
	s.t.Helper()
	connection, err := net.Dial("tcp", s.web.Listener.Addr().String())
	must(s.t, err)
	s.t.Cleanup(func() { _ = connection.Close() })
	_, err = io.WriteString(connection, request)
	must(s.t, err)
	return connection
}

func TestSlowStrangersCannotKeepOthersOutOrCutThemOff(t *testing.T) {
	const limit = 20
	s := newShop(t, plainDay, fmt.Sprint("max_connections: ", limit), "timeouts: {stall: 1h}")
	s.sale("drop", 1, "")
	stream := bufio.NewReader(s.dial("GET /v1/sales/drop/stream HTTP/1.1\r\nHost: shop\r\n\r\n"))
	eventually(t, "the stream is open", func() bool { return s.metric("sale_streams") == 1 })
	const body = csvHeader + "sale,1,mug,1,,,2026-10-10T12:00:00Z\n"
	upload := s.dial(fmt.Sprintf("POST /v1/events HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer ingest\r\nContent-Type: text/csv\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)))
	replies := bufio.NewReader(upload)
	status := func() int {
		reply, err := http.ReadResponse(replies, nil)
		must(t, err)
		return reply.StatusCode
	}
	same(t, status(), http.StatusContinue)

	// A shopper's connection is older than every dawdler's, and is kept since it is in use.
	shopper, first := s.dial(""), s.dial("")
	pages := bufio.NewReader(shopper)
	read := func(from *bufio.Reader) {
		reply, err := http.ReadResponse(from, nil)
		must(t, err)
		_, err = io.Copy(io.Discard, reply.Body)
		must(t, err)
		same(t, reply.StatusCode, http.StatusOK)
	}
	const request = "GET /v1/rankings/all HTTP/1.1\r\nHost: shop\r\n\r\n"
	for i := range 10 * limit {
		s.dial([]string{"", "GET /v1/rankings/all HTT", "POST /v1/sales/drop/passes HTTP/1.1\r\nHost: shop\r\nContent-Length: 99\r\n\r\n{"}[i%3])
		read(bufio.NewReader(s.dial(request)))
		_, err := io.WriteString(shopper, request)
		must(t, err)
		read(pages)
	}
	must(t, first.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := first.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
		t.Errorf("the first dawdler is not cut off: %v", err)
	}
	_, err := io.WriteString(upload, body)
	must(t, err)
	same(t, status(), http.StatusOK)
	rawClient.CloseIdleConnections()
	same(t, s.metric("connections") <= limit && s.metric("connections_closed_total") >= 9*limit, true)
	s.ok("POST /v1/sales/drop/close", "")
	for line := ""; !strings.Contains(line, `"closed"`); {
		line, err = stream.ReadString('\n')
		must(t, err)
	}
}
