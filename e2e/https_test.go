//go:build unix

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// greeted returns the address that the greeting gives after a label.
func (p *process) greeted(label string) string {
	p.t.Helper()
	for {
		line, err := p.stdout.ReadString('\n')
		must(p.t, err)
		if _, address, found := strings.Cut(line, label+":"); found {
			return strings.TrimSpace(address)
		}
	}
}

func domainConfig(pebble *testenv.Pebble, names string) string {
	return fmt.Sprintf("domain: %s\nlisten: %s\nlocal_listen: 127.0.0.1:0\nacme: {url: %q, ca: %q, listen: %q}\n",
		names, pebble.TLS, pebble.URL, pebble.CA, pebble.HTTP)
}

// loopbackClient takes every name for this machine, without asking a resolver.
func loopbackClient(secure *tls.Config) *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}
	return &http.Client{
		Transport:     &http.Transport{DialContext: dial, TLSClientConfig: secure, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// at returns a way to call another address of the server.
func (p *process) at(url string) *process { return &process{t: p.t, url: url, web: p.web} }

func TestADomainGetsItsCertificatesAtTheStartAndKeepsThem(t *testing.T) {
	t.Parallel()
	pebble, folder := testenv.StartPebble(t, 90*24*time.Hour), t.TempDir()
	config := domainConfig(pebble, "[brisk.shop.test, www.shop.test]")
	server := serveIn(t, folder, config)
	server.web = loopbackClient(&tls.Config{RootCAs: pebble.Roots})
	local := server.at(server.greeted("Local port"))
	testenv.Same(t, server.greeted("Console"), server.url+"/admin")
	eventually(t, "both certificates have come", func() bool {
		return strings.Count(server.stderr.String(), "there is a new certificate") == 2
	})

	contains(t, server.url, "https://brisk.shop.test:")
	contains(t, server.ok("GET /admin", ""), `"public_url":"https://brisk.shop.test"`)
	server.at(strings.Replace(server.url, "brisk.", "www.", 1)).ok("GET /healthz", "")
	_, refusal := server.at(strings.Replace(server.url, "brisk.", "other.", 1)).try("GET /healthz", "")
	contains(t, refusal, "remote error: tls")
	plain := server.at(strings.Replace("http://"+pebble.HTTP, "127.0.0.1", "www.shop.test", 1))
	status, moved := plain.try("GET /admin", "")
	testenv.Same(t, status, http.StatusMovedPermanently)
	contains(t, moved, "https://www.shop.test/admin")
	contains(t, local.cli("doctor"), "the certificate is good until")

	files := 0
	certificates := filepath.Join(folder, "brisk-data/certificates")
	must(t, filepath.Walk(certificates, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others may use %s", path)
		}
		if !info.IsDir() {
			files++
		}
		return nil
	}))
	testenv.Same(t, files, 3)
	backup := filepath.Join(t.TempDir(), "backup")
	brisk(t, "backup", backup, "--data", filepath.Join(folder, "brisk-data"))
	testenv.Same(t, testenv.FilesMentioning(t, backup, "PRIVATE KEY"), nil)

	server.stop()
	server = serveIn(t, folder, config+"admin_listen: ':0'")
	server.web = loopbackClient(&tls.Config{RootCAs: pebble.Roots})
	server.ok("GET /healthz", "")
	admin := server.at(server.greeted("Admin port"))
	contains(t, admin.url, "https://brisk.shop.test:")
	contains(t, admin.ok("GET /metrics", ""), "brisk_certificate_failing 0")
	server.stop()
	testenv.Same(t, pebble.Orders(), 2)
}

func TestCommandsReachAServerThatHasNoCertificate(t *testing.T) {
	t.Parallel()
	pebble, folder := testenv.StartPebble(t, time.Hour), t.TempDir()
	config := domainConfig(pebble, "missing.test")
	server := serveIn(t, folder, config)
	local := strings.TrimPrefix(server.greeted("Local port"), "http://")
	eventually(t, "the order has failed", func() bool {
		return strings.Contains(server.stderr.String(), "there is no certificate")
	})

	path := write(t, filepath.Join(folder, "cli.yaml"), strings.Replace(config, "127.0.0.1:0", local, 1))
	var out strings.Builder
	status := cli.Run([]string{"doctor", "--config", path, "--token", adminToken}, nil, &out, &out)
	contains(t, out.String(), "failed   https     the server cannot get a certificate")
	testenv.Same(t, status, 1)
}

func TestACertificateOfOnesOwnIsWatchedToo(t *testing.T) {
	t.Parallel()
	folder, expiry := t.TempDir(), time.Now().Add(48*time.Hour)
	must(t, os.WriteFile(filepath.Join(folder, "own.pem"), testenv.SelfSigned(t, "127.0.0.1", time.Now(), expiry), 0o600))
	server := serveIn(t, folder, bothPorts+"tls: {cert: own.pem, key: own.pem}")
	contains(t, server.at(server.greeted("Admin port")).cli("doctor"),
		"warning  https     the certificate ends at "+expiry.UTC().Format("2006-01-02 15:04"))
}
