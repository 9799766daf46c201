package listener

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

// echoServer answers with who has served a request, its target and its body. Paths that begin with /hot are hot.
type echoServer struct {
	*http.Server
	t       *testing.T
	address string
	tls     *tls.Config
	all     *Connections
	// A request for /hot/wait says on waiting that it has come, and is answered once release is closed.
	waiting, release chan struct{}
}

func newEchoServer(t *testing.T, stall time.Duration, usesTLS bool) *echoServer {
	s := &echoServer{t: t, waiting: make(chan struct{}), release: make(chan struct{})}
	s.all = New(func() *config.API { return &config.API{StallTimeout: stall, MaxConnections: 10} })
	handlers := &Handlers{Handle: s.echo, IsHot: func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/hot") }}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { Serve(w, r, handlers) })
	s.Server = s.all.Server(handler, slog.New(slog.DiscardHandler))
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testenv.Must(t, err)
	s.address = tcp.Addr().String()
	t.Cleanup(func() { _ = s.Close() })
	if !usesTLS {
		go s.Serve(s.all.Limit(tcp)) //nolint:errcheck // it ends with the test
		return s
	}
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	s.tls = lender.Client().Transport.(*http.Transport).TLSClientConfig
	go s.all.ServeTLS(s.Server, tcp, lender.TLS) //nolint:errcheck // it ends with the test
	return s
}

func (s *echoServer) echo(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/hot/wait":
		close(s.waiting)
		<-s.release
	case "/hot/abort":
		panic(http.ErrAbortHandler)
	}
	body, _ := io.ReadAll(r.Body)
	_, isFast := w.(*simpleReply)
	padding, _ := strconv.Atoi(r.URL.Query().Get("pad"))
	reply := fmt.Sprintf("fast=%t %s %s", isFast, r.RequestURI, body) + strings.Repeat(".", padding)
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.Header().Set("Echo", r.URL.Query().Get("echo"))
	_, _ = io.WriteString(w, reply)
}

type echoClient struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func (s *echoServer) dial() *echoClient {
	conn, err := net.Dial("tcp", s.address)
	testenv.Must(s.t, err)
	if s.tls != nil {
		config := s.tls.Clone()
		config.ServerName = "127.0.0.1"
		conn = tls.Client(conn, config)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	testenv.Must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &echoClient{Conn: conn, t: s.t, replies: bufio.NewReader(conn)}
}

func get(target string) string { return "GET " + target + " HTTP/1.1\r\nHost: shop\r\n\r\n" }

func (c *echoClient) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	testenv.Must(c.t, err)
}

func (c *echoClient) read() (string, http.Header) {
	c.t.Helper()
	reply, err := http.ReadResponse(c.replies, nil)
	testenv.Must(c.t, err)
	body, err := io.ReadAll(reply.Body)
	testenv.Must(c.t, err)
	return string(body), reply.Header
}

func (c *echoClient) ask(request string) string {
	c.t.Helper()
	c.send(request)
	body, _ := c.read()
	return body
}

// dialFast returns a connection that a fastLoop has.
func (s *echoServer) dialFast() *echoClient {
	c := s.dial()
	for range hotStreak {
		testenv.Same(s.t, c.ask(get("/hot")), "fast=false /hot ")
	}
	testenv.Same(s.t, c.ask(get("/hot")), "fast=true /hot ")
	return c
}

func (c *echoClient) wantClosed() {
	c.t.Helper()
	if _, err := c.replies.ReadByte(); err == nil || os.IsTimeout(err) {
		c.t.Fatalf("the connection is not closed: %v", err)
	}
}

func TestRequestsGetTheirOwnRepliesHoweverTheyAreCutAndMixed(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newEchoServer(t, time.Minute, seed%2 == 1).dialFast()
		var requests strings.Builder
		var want []string
		for i := range 60 {
			target := fmt.Sprint([]string{"/hot/", "/hot/", "/hot/", "/hot/", "/cold/"}[random.IntN(5)], i)
			// A body that looks like a request must never be taken for one.
			body := strings.Repeat(get("/hot/smuggled"), []int{1, 1, 1, 100, 300}[random.IntN(5)])
			switch random.IntN(8) {
			case 0:
				fmt.Fprintf(&requests, "POST %s HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
					target, len(body), body)
			case 1, 2:
				fmt.Fprintf(&requests, "POST %s HTTP/1.1\r\nHost: shop\r\nContent-Length: %d\r\n\r\n%s", target, len(body), body)
			default:
				body = ""
				requests.WriteString(get(target))
			}
			want = append(want, target+" "+body)
		}
		go func() {
			for rest := requests.String(); rest != ""; {
				size := min(len(rest), 1+random.IntN([]int{10, 200, 20_000}[random.IntN(3)]))
				_, _ = io.WriteString(c, rest[:size]) // a missing reply fails the test
				rest = rest[size:]
			}
		}()
		fast := 0
		for _, text := range want {
			body, _ := c.read()
			server, got, _ := strings.Cut(body, " ")
			testenv.Same(t, got, text)
			if server == "fast=true" {
				fast++
				testenv.Same(t, strings.HasPrefix(got, "/hot"), true)
			}
		}
		if fast < 5 {
			t.Errorf("seed %d: a fastLoop has served only %d requests", seed, fast)
		}
	}
}

func TestAFastReplyIsWholeAndKeepsTextOutOfItsHead(t *testing.T) {
	c := newEchoServer(t, time.Minute, false).dialFast()
	testenv.Same(t, c.ask(get("/hot?pad=1000000")), "fast=true /hot?pad=1000000 "+strings.Repeat(".", 1_000_000))
	c.send(get("/hot?echo=a%0D%0ASet-Cookie:b"))
	_, header := c.read()
	testenv.Same(t, header.Get("Echo"), "a  Set-Cookie:b")
	_, err := http.ParseTime(header.Get("Date"))
	testenv.Must(t, err)
}

func TestAFastConnectionEndsWhenItStallsOrItsHandlerAborts(t *testing.T) {
	s := newEchoServer(t, time.Second, false)
	for _, request := range []string{
		"GET /hot HTT", "POST /hot HTTP/1.1\r\nHost: shop\r\nContent-Length: 9\r\n\r\n{", get("/hot/abort"),
	} {
		c := s.dialFast()
		c.send(request)
		c.wantClosed()
	}
	testenv.Eventually(t, "no connection is counted", func() bool { return s.all.Stats().Open == 0 })
}

func TestAnIdleFastConnectionMakesRoomForOthers(t *testing.T) {
	s := newEchoServer(t, time.Minute, false)
	first := s.dialFast()
	for range 20 {
		s.dialFast()
	}
	first.wantClosed()
}

func TestAStopAnswersTheFastRequestThatIsUnderWay(t *testing.T) {
	s := newEchoServer(t, time.Minute, false)
	idle := s.dialFast()
	busy := s.dialFast()
	busy.send(get("/hot/wait"))
	<-s.waiting
	stopped := make(chan error)
	go func() { stopped <- s.Shutdown(context.Background()) }()
	idle.wantClosed()
	select {
	case <-stopped:
		t.Fatal("the server has stopped before its reply")
	default:
	}
	close(s.release)
	body, _ := busy.read()
	testenv.Same(t, body, "fast=true /hot/wait ")
	busy.wantClosed()
	testenv.Must(t, <-stopped)
}

func TestALineEndAfterABodyIsPassedOver(t *testing.T) {
	const post = "POST /hot HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{}"
	c := newEchoServer(t, time.Minute, false).dialFast()
	testenv.Same(t, c.ask(post+"\r\n"), "fast=true /hot {}")
	testenv.Same(t, c.ask(post), "fast=true /hot {}")
	testenv.Same(t, c.ask("\r\n"+get("/cold")), "fast=false /cold ")
}
