//go:build linux && !race

package e2e

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/server"
	"github.com/brisk/brisk/internal/testenv"
)

// transport is how a test's connections reach the server: "http", or the name of a protocol over TLS.
type transport string

const plainHTTP, http1OverTLS, http2OverTLS transport = "http", "http/1.1", "h2"

// cappedServer is a server under the memory cap, and the way to reach it.
type cappedServer struct {
	*process
	// tls is nil for plain HTTP.
	tls *tls.Config
}

func serveCappedOver(t *testing.T, over transport) *cappedServer {
	folder, config := t.TempDir(), "shopify: {secret: s}\ntimeouts: {stall: 10m}\n"
	if over == plainHTTP {
		return &cappedServer{process: serveIn(t, folder, config, capped...)}
	}
	// This kind of key makes for quick handshakes.
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	write(t, folder+"/cert.pem", string(chain))
	write(t, folder+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s := &cappedServer{
		serveIn(t, folder, config+"tls: {cert: cert.pem, key: key.pem}", capped...),
		&tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{string(over)}, CurvePreferences: []tls.CurveID{tls.X25519}},
	}
	s.tls.RootCAs.AppendCertsFromPEM(chain)
	s.web.Transport = &http.Transport{TLSClientConfig: s.tls.Clone(), ForceAttemptHTTP2: over == http2OverTLS}
	return s
}

func (s *cappedServer) dial() (net.Conn, error) {
	_, address, _ := strings.Cut(s.url, "://")
	if s.tls == nil {
		return net.Dial("tcp", address)
	}
	return tls.Dial("tcp", address, s.tls)
}

// peakMegabytes returns the most memory that the process has had.
func (s *cappedServer) peakMegabytes() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.command.Process.Pid))
	must(s.t, err)
	found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if found == nil {
		s.t.Fatal("the server has died")
	}
	return decode[int](s.t, string(found[1])) >> 10
}

// hasReadAll reports whether the server's sockets have nothing left to read.
func (s *cappedServer) hasReadAll() bool {
	sockets, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", s.command.Process.Pid))
	must(s.t, err)
	port := fmt.Sprintf(":%04X", decode[int](s.t, s.url[strings.LastIndex(s.url, ":")+1:]))
	const established = "01"
	for line := range strings.Lines(string(sockets)) {
		fields := strings.Fields(line)
		if strings.HasSuffix(fields[1], port) && fields[3] == established && !strings.HasSuffix(fields[4], ":00000000") {
			return false
		}
	}
	return true
}

func http2Frame(kind, flags byte, stream int, payload []byte) []byte {
	size := len(payload)
	head := []byte{byte(size >> 16), byte(size >> 8), byte(size), kind, flags, 0, 0, byte(stream >> 8), byte(stream)}
	return append(head, payload...)
}

// The parts of HTTP/2 that the tests send.
const (
	headersFrame, settingsFrame = 1, 4
	endHeaders                  = 4
	// A byte stands for each of POST and https, and the path follows as text.
	postPasses = "\x83\x87\x04\x12/v1/sales/s/passes\x01\x04shop"
	// This byte stands for a whole header of the static table.
	shortestHeader = "\x8f"
)

func http2Start(frames ...[]byte) []byte {
	return slices.Concat([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), http2Frame(settingsFrame, 0, 0, nil), slices.Concat(frames...))
}

// unfinished is what each connection of a crowd sends before it falls silent.
type unfinished struct {
	name  string
	over  transport
	start []byte
}

func unfinishedRequests() []unfinished {
	const get = "GET /v1/rankings/all HTTP/1.1\r\nHost: shop\r\n"
	shortHeaders := []byte(get + numbered("h#:\r\n", 14_000))
	const hook = "POST /v1/hooks/shopify HTTP/1.1\r\nHost: shop\r\nContent-Length: 8000000\r\n\r\n"
	compressed := http2Frame(headersFrame, 0, 1, []byte(postPasses+strings.Repeat(shortestHeader, 2700)))
	return []unfinished{
		{"short headers", plainHTTP, shortHeaders},
		{"short headers over TLS", http1OverTLS, shortHeaders},
		{"long headers", plainHTTP, []byte(get + numbered("h#: "+strings.Repeat("x", 300)+"\r\n", 400))},
		{"headers sent ahead", plainHTTP, []byte(get + "\r\n" + get + numbered("#:\n", 800))},
		{"slow bodies", plainHTTP, []byte(hook + strings.Repeat(" ", 400_000))},
		{"compressed headers of HTTP2", http2OverTLS, http2Start(compressed)},
	}
}

// slowStreams begins many requests on each connection, and sends none of their bodies.
func slowStreams() unfinished {
	headers := []byte(postPasses + strings.Repeat(shortestHeader, 400))
	var frames [][]byte
	for i := range 50 {
		frames = append(frames, http2Frame(headersFrame, endHeaders, 2*i+1, headers))
	}
	return unfinished{"slow streams of HTTP2", http2OverTLS, http2Start(frames...)}
}

// checkCrowd opens so many connections, and checks that the server's memory stays bounded and others are still served.
func (u unfinished) checkCrowd(t *testing.T, connections, mostMegabytes int) {
	server := serveCappedOver(t, u.over)
	const dialers = 4
	var crowd sync.WaitGroup
	for range dialers {
		crowd.Go(func() {
			for range connections / dialers {
				connection, err := server.dial()
				if err != nil {
					t.Error(err)
					return
				}
				t.Cleanup(func() { _ = connection.Close() })
				_, _ = connection.Write(u.start) // the server may cut it off
			}
		})
	}
	crowd.Wait()
	eventually(t, "the server has read what was sent", server.hasReadAll)

	cookies := numbered("c#="+strings.Repeat("x", 4000)+"; ", 25)
	contains(t, server.send("GET /healthz", "", nil, "Cookie", cookies), "200 ")
	contains(t, server.send("POST /v1/hooks/shopify", "application/json", bytes.NewReader(make([]byte, 1<<20))), "invalid_signature")
	peak := server.peakMegabytes()
	t.Logf("%d connections have taken the server to %d MB", connections, peak)
	if peak > mostMegabytes {
		t.Errorf("that is past %d MB", mostMegabytes)
	}
}

func TestUnfinishedRequestsTakeBoundedMemory(t *testing.T) {
	for _, request := range unfinishedRequests() {
		t.Run(request.name, func(t *testing.T) { request.checkCrowd(t, 1000, 500) })
	}
}

func TestChaosTenThousandUnfinishedRequestsTakeBoundedMemory(t *testing.T) {
	if os.Getenv("BRISK_TEST_CHAOS") == "" {
		t.Skip("make chaos runs this")
	}
	const connections = 10_000
	if server.MaxOpenFiles() < connections*5/4 {
		t.Skipf("the limit on open files is only %d", server.MaxOpenFiles())
	}
	for _, request := range append(unfinishedRequests(), slowStreams()) {
		t.Run(request.name, func(t *testing.T) { request.checkCrowd(t, connections, 1000) })
	}
}

func TestTooManyHeaderLinesGet431(t *testing.T) {
	headers := func(count int) (pairs []string) {
		for i := range count {
			pairs = append(pairs, fmt.Sprint("H", i), "x")
		}
		return pairs
	}
	for _, over := range []transport{plainHTTP, http1OverTLS, http2OverTLS} {
		t.Run(string(over), func(t *testing.T) {
			server := serveCappedOver(t, over)
			// The lines of a body are no headers, though they come in the same packet.
			contains(t, server.send("POST /v1/hooks/shopify", "", strings.NewReader(strings.Repeat("a:\n", 5000))), "invalid_signature")
			contains(t, server.send("GET /healthz", "", nil, headers(490)...), "200 ")
			contains(t, server.send("GET /healthz", "", nil, headers(501)...), "431 ", "500 header lines")
			if over == http2OverTLS {
				return
			}
			connection, err := server.dial()
			must(t, err)
			defer connection.Close() //nolint:errcheck // it is only read
			_, err = io.WriteString(connection, "GET / HTTP/1.1\r\n"+numbered("h#:\r\n", 2000))
			must(t, err)
			must(t, connection.SetReadDeadline(time.Now().Add(time.Minute)))
			reply, err := http.ReadResponse(bufio.NewReader(connection), nil)
			must(t, err)
			testenv.Same(t, reply.StatusCode, http.StatusRequestHeaderFieldsTooLarge)
		})
	}
}

func TestStreamsAndStoppingWorkOverTLS(t *testing.T) {
	for over, version := range map[transport]int{http1OverTLS: 1, http2OverTLS: 2} {
		t.Run(string(over), func(t *testing.T) {
			server := serveCappedOver(t, over)
			server.ok("PUT /v1/sales/s", `{"items": [{"sku": "a", "stock": 1}], "opens_at": "2100-01-01T00:00:00Z"}`)
			stream, err := server.web.Get(server.url + "/v1/sales/s/stream")
			must(t, err)
			defer stream.Body.Close()
			testenv.Same(t, stream.ProtoMajor, version)
			server.ok("POST /v1/sales/s/close", "")
			events := bufio.NewReader(stream.Body)
			for line := ""; !strings.Contains(line, `"closed"`); {
				line, err = events.ReadString('\n')
				must(t, err)
			}

			mistaken, err := http.Get(strings.Replace(server.url, "https:", "http:", 1))
			must(t, err)
			defer mistaken.Body.Close()
			testenv.Same(t, mistaken.StatusCode, http.StatusBadRequest)
			server.stop()
		})
	}
}
