package mail

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func settingsFor(address string) *config.Mail {
	server := netip.MustParseAddrPort(address)
	return &config.Mail{
		Server: config.SMTP{Host: "127.0.0.1", Port: int(server.Port()), Encryption: config.Unencrypted},
		From:   &mail.Address{Name: "Müller, Drops", Address: "drops@shop.example"},
	}
}

func messageTo(address string) *Message {
	return &Message{ID: testenv.NewName(), To: address, Pages: &config.Pages{Language: "en"}, Content: Content{
		Subject: "Hello", Paragraphs: []string{"Text"}, Button: "Go", Link: "https://drop.example/#sign_in=abc",
	}}
}

// proxy passes connections on to a server, and keeps them.
type proxy struct {
	address  string
	mutex    sync.Mutex
	accepted []net.Conn
}

func startProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{address: listener.Addr().String()}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			p.mutex.Lock()
			p.accepted = append(p.accepted, near)
			p.mutex.Unlock()
			if far, err := net.Dial("tcp", server); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
	return p
}

// drop ends the connections, and returns how many there have been since the last call.
func (p *proxy) drop() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	count := len(p.accepted)
	for _, connection := range p.accepted {
		_ = connection.Close()
	}
	p.accepted = nil
	return count
}

func TestAConnectionIsUsedAgainAndReplacedOnceItIsDropped(t *testing.T) {
	t.Parallel()
	server := testenv.StartMailpit(t)
	between := startProxy(t, server.Address)
	var pool Pool
	defer pool.Close()
	for range 2 {
		for range 3 {
			testenv.Must(t, pool.Send(t.Context(), settingsFor(between.address), messageTo("ann@example.com")))
		}
		testenv.Same(t, between.drop(), 1)
	}
	testenv.Same(t, server.Count(), 6)
}

func TestAMailHasTheShopsLookAndItsTextStaysText(t *testing.T) {
	t.Parallel()
	server := testenv.StartMailpit(t)
	const address = "o'brien+x@example.com"
	message := messageTo(address)
	message.Subject = "Größe <b>\r\nBcc: bo@example.com"
	message.Pages = &config.Pages{
		Name: "Tom & Co", Language: "de", Accent: "#112233", Logo: config.Upload{Content: []byte("\x89PNG"), Extension: ".png"},
	}
	var pool Pool
	defer pool.Close()
	testenv.Must(t, pool.Send(t.Context(), settingsFor(server.Address), message))
	got := server.Await(address, "")
	testenv.Same(t, got.Subject, "Größe <b> Bcc: bo@example.com")
	testenv.Contains(t, got.HTML, `lang="de"`, "Größe &lt;b&gt;", "background:#112233", `alt="Tom &amp; Co"`,
		`src="cid:`+got.Inline[0].ContentID+`"`)
	testenv.Contains(t, got.Text, "Tom & Co", message.Link)
}

func TestOnlyARefusedRecipientIsPermanentAndNoErrorHasTheAddress(t *testing.T) {
	t.Parallel()
	server := testenv.StartMailpit(t, "--enable-chaos")
	for _, c := range []struct {
		step        string
		code        int
		isPermanent bool
	}{{"Recipient", 550, true}, {"Recipient", 451, false}, {"Recipient", 530, false}, {"Sender", 550, false}} {
		server.Call(http.MethodPut, "chaos", fmt.Sprintf(`{%q: {"ErrorCode": %d, "Probability": 100}}`, c.step, c.code))
		err := new(Pool).Send(t.Context(), settingsFor(server.Address), messageTo("private@example.com"))
		testenv.Contains(t, fmt.Sprint(err), fmt.Sprint(c.code))
		if errors.Is(err, ErrRejected) != c.isPermanent || strings.Contains(err.Error(), "private") {
			t.Errorf("%+v gives %v", c, err)
		}
	}
	testenv.Contains(t, fmt.Sprint(Check(t.Context(), settingsFor(server.Address))), "does not take mail.from")
}

func TestAPasswordIsCheckedAndGoesOnlyOverTheTLSThatWasAskedFor(t *testing.T) {
	t.Parallel()
	passwords := filepath.Join(t.TempDir(), "passwords")
	testenv.Must(t, os.WriteFile(passwords, []byte("drops:hush"), 0o600))
	server := testenv.StartMailpit(t, "--smtp-auth-file", passwords, "--smtp-auth-allow-insecure")
	settings := settingsFor(server.Address)
	settings.Server.User = "drops"
	settings.Server.Password = "wrong"
	testenv.Contains(t, fmt.Sprint(Check(t.Context(), settings)), "535")
	settings.Server.Password = "hush"
	testenv.Must(t, Check(t.Context(), settings))
	settings.Server.Encryption = config.StartTLS
	testenv.Contains(t, fmt.Sprint(Check(t.Context(), settings)), "does not support STARTTLS")

	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	untrusted.StartTLS()
	defer untrusted.Close()
	settings = settingsFor(untrusted.Listener.Addr().String())
	settings.Server.Encryption = config.ImplicitTLS
	testenv.Contains(t, fmt.Sprint(Check(t.Context(), settings)), "certificate")
}
