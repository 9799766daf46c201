package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// Pebble is Let's Encrypt's authority for tests. It really validates names, and looks them up at a resolver of its
// own, by which all under shop.test are 127.0.0.1 and no others exist.
type Pebble struct {
	// URL is for acme.url, and CA for acme.ca.
	URL, CA string
	// HTTP and TLS are the addresses that it takes for ports 80 and 443.
	HTTP, TLS string
	// Roots verify the certificates that it issues.
	Roots *x509.CertPool
	Log   *Buffer
}

const pebbleConfig = `{"pebble": {
	"listenAddress": %q, "managementListenAddress": %q, "httpPort": %s, "tlsPort": %s,
	"certificate": %q, "privateKey": %[5]q, "keyAlgorithm": "ecdsa",
	"profiles": {"default": {"validityPeriod": %.0f}}
}}`

// StartPebble starts one for the test alone, whose certificates last for a lifetime.
func StartPebble(t testing.TB, lifetime time.Duration) *Pebble {
	t.Helper()
	program := installed(t, "pebble", "pebble-*/pebble")
	folder := t.TempDir()
	own := SelfSigned(t, "127.0.0.1", time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
	p := &Pebble{CA: filepath.Join(folder, "own.pem"), HTTP: unusedAddress(t), TLS: unusedAddress(t), Log: &Buffer{}}
	Must(t, os.WriteFile(p.CA, own, 0o600))
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	resolver := startResolver(t)
	for range startAttempts {
		address, management, path := unusedAddress(t), unusedAddress(t), filepath.Join(folder, "pebble.json")
		text := fmt.Appendf(nil, pebbleConfig, address, management, port(p.HTTP), port(p.TLS), p.CA, lifetime.Seconds())
		Must(t, os.WriteFile(path, text, 0o600))
		command := exec.CommandContext(t.Context(), program, "-config", path, "-dnsserver", resolver)
		command.Env = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"}
		command.Stdout = p.Log
		if startListening(t, command, address, management) {
			p.URL = "https://" + address + "/dir"
			p.Roots = fetchRoots(t, "https://"+management+"/roots/0", own)
			return p
		}
	}
	t.Fatalf("Pebble does not start: %s", p.Log)
	return nil
}

// Orders returns how many there have been.
func (p *Pebble) Orders() int { return strings.Count(p.Log.String(), "Added order ") }

func fetchRoots(t testing.TB, url string, trusted []byte) *x509.CertPool {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}, DisableKeepAlives: true}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(trusted)
	response, err := (&http.Client{Transport: transport}).Get(url)
	Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(t, err)
	roots := x509.NewCertPool()
	Same(t, roots.AppendCertsFromPEM(text), true)
	return roots
}

// SelfSigned returns a key and its certificate for a name or an IP address, as PEM.
func SelfSigned(t testing.TB, host string, from, until time.Time) []byte {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{NotBefore: from, NotAfter: until, DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	Must(t, err)
	key, err := x509.MarshalECPrivateKey(private)
	Must(t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
}

// startResolver answers DNS over TCP, as Pebble asks, and returns its address.
func startResolver(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { Must(t, listener.Close()) })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go resolve(connection) //nolint:errcheck // Pebble reports a failure
		}
	}()
	return listener.Addr().String()
}

func resolve(connection net.Conn) error {
	defer connection.Close() //nolint:errcheck // the reply has been written
	var size uint16
	if err := binary.Read(connection, binary.BigEndian, &size); err != nil {
		return err
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(connection, query); err != nil {
		return err
	}
	var message dnsmessage.Message
	if err := message.Unpack(query); err != nil {
		return err
	}
	message.Response = true
	switch question := message.Questions[0]; {
	case !strings.HasSuffix("."+question.Name.String(), ".shop.test.") && question.Type != typeCAA:
		message.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	reply, err := message.Pack()
	if err != nil {
		return err
	}
	_, err = connection.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	return err
}

const typeCAA dnsmessage.Type = 257
