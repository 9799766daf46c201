//go:build unix

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/signin"
	"github.com/brisk/brisk/internal/testenv"
)

func configToMail(url string) string {
	return fmt.Sprintf("public_url: http://drop.example\nmail: {url: %q, from: drops@shop.example}\n", url)
}

func TestInvitationsAreMailedFromAFileAndFromTheConsole(t *testing.T) {
	t.Parallel()
	inbox, folder := testenv.StartMailpit(t, "--enable-chaos"), t.TempDir()
	server := serveIn(t, folder, configToMail(inbox.URL))
	server.cli("sale", "create", "drop", "--item", "a:9", "--opens-at", "+1h")
	list := write(t, filepath.Join(folder, "list.csv"), "Name;E-Mail\nAnn;Ann@example.com\nAnn;ann+2@example.com\nBo;bo@example.com\n")
	contains(t, server.cli("sale", "invite", "drop", "--file", list, "--send"), "Queued 2 invitations")
	contains(t, server.cli("sale", "invite", "drop", "--file", list, "--send"), "Queued 0 invitations", "Passed over 2")
	contains(t, inbox.Await("Ann@example.com", "You are invited").Link(), "http://drop.example/sales/drop#sign_in=")
	inbox.Await("bo@example.com", "You are invited")
	contains(t, server.doctor(), "exit 0", "takes mail from drops@shop.example")
	withoutToken := outputOn(t, configToMail(inbox.URL), "doctor", "--data", t.TempDir())
	contains(t, withoutToken, "ok       mail      no running server is asked")

	inbox.Call(http.MethodPut, "chaos", `{"Recipient": {"ErrorCode": 550, "Probability": 100}}`)
	b := newBrowser(t)
	b.openConsole(server, "#/sales/drop")
	b.sees("No mail is waiting")
	b.fill("inviting", "people", "Cy <private@example.com>\nBO@example.com")
	b.click("Mail the invitations")
	b.click("Yes, mail them")
	b.sees("1 mail could not be sent", "550")
	b.inspect("console-mail")
	inbox.Call(http.MethodPut, "chaos", `{"Sender": {"ErrorCode": 553, "Probability": 100}}`)
	contains(t, server.doctor(), "exit 1", "does not take mail.from", "1 mail not sent")
	testenv.Same(t, strings.Contains(server.stderr.String(), "private"), false)
}

func TestMailGoesOverBothKindsOfTLSWithAPassword(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	// Only the certificate of this server is used, which is valid for 127.0.0.1.
	site := httptest.NewTLSServer(nil)
	site.Close()
	keyBytes, err := x509.MarshalPKCS8PrivateKey(site.TLS.Certificates[0].PrivateKey)
	must(t, err)
	writePEM := func(name, kind string, content []byte) string {
		return write(t, filepath.Join(folder, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	certificate := writePEM("cert.pem", "CERTIFICATE", site.Certificate().Raw)
	key := writePEM("key.pem", "PRIVATE KEY", keyBytes)
	passwords := write(t, filepath.Join(folder, "passwords"), "drops:hush/1")
	for flag, url := range map[string]string{
		"--smtp-require-starttls": "smtp://drops:hush%2F1@HOST?tls=on", "--smtp-require-tls": "smtps://drops:hush%2F1@HOST",
	} {
		inbox := testenv.StartMailpit(t, flag, "--smtp-tls-cert", certificate, "--smtp-tls-key", key, "--smtp-auth-file", passwords)
		server := serveIn(t, t.TempDir(), configToMail(strings.Replace(url, "HOST", inbox.Address, 1)), "env", "SSL_CERT_FILE="+certificate)
		server.cli("sale", "create", "drop", "--item", "a:9", "--opens-at", "+1h")
		server.cli("sale", "invite", "drop", "ann@example.com", "--send")
		inbox.Await("ann@example.com", "You are invited")
		server.stop()
	}
}

func TestMailGoesOnInAClusterWhenItsAllocatorDies(t *testing.T) {
	d := newDeployment(t)
	inbox := testenv.StartMailpit(t)
	d.config = d.on("postgres", "valkey") + "\n" + configToMail(inbox.URL)
	all := []*process{d.serve("all"), d.serve("all")}
	all[0].ok("PUT /v1/sales/drop", `{"items": [{"sku": "a", "stock": 1}], "opens_at": "2020-01-01T00:00:00Z", "order": "fifo",
		"challenge": "none", "sign_in": "email"}`)
	redeem := func(p *process, code, device string) (int, string) {
		return p.tryAs("", "POST /v1/sales/drop/sign-in/redeem", fmt.Sprintf(`{"code": %q, "device": %q}`, code, device))
	}
	var passes []string
	for i, news := range []string{"It is your turn", "You are in line"} {
		address := fmt.Sprintf("user%d@example.com", i)
		all[i].ok("POST /v1/sales/drop/sign-in", `{"email": "`+address+`"}`)
		code := inbox.Await(address, "Sign in").Code()
		_, reply := redeem(all[1-i], code, address)
		passes = append(passes, all[i].enter("drop", decode[signin.SignedIn](t, reply).Token, address, "a"))
		status, _ := redeem(all[i], code, "another")
		testenv.Same(t, status, http.StatusUnauthorized)
		inbox.Await(address, news)
	}
	dead := allocator(t, all)
	all[dead].kill()
	survivor := slices.Delete(all, dead, dead+1)[0]
	survivor.ok("POST /v1/holds/"+survivor.awaitState("drop", passes[0], entry.Holding).Hold.ID+"/confirm", `{"payment_id": "p"}`)
	inbox.Await("user0@example.com", "It is yours")
	inbox.Await("user1@example.com", "Not this time")
}
