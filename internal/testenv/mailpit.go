package testenv

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Mailpit is a real SMTP server that keeps what it gets.
type Mailpit struct {
	// URL is for mail.url, and Address is its host and port.
	URL, Address string

	t   testing.TB
	api string
}

// Mail is one that Mailpit has got.
type Mail struct {
	ID, Subject, Text, HTML string
	To                      []struct{ Address string }
	Inline                  []struct{ ContentID, ContentType string }
}

// StartMailpit starts one for the test alone, with any more flags.
func StartMailpit(t testing.TB, flags ...string) *Mailpit {
	t.Helper()
	program := installed(t, "mailpit", "mailpit-*/bin/mailpit")
	for range startAttempts {
		address, web := unusedAddress(t), unusedAddress(t)
		command := exec.CommandContext(t.Context(), program, append([]string{
			"--smtp", address, "--listen", web, "--database", filepath.Join(t.TempDir(), "mail.db"), "--max", "0",
			"--quiet", "--disable-version-check", "--smtp-disable-rdns",
		}, flags...)...)
		if startListening(t, command, address, web) {
			return &Mailpit{URL: "smtp://" + address, Address: address, t: t, api: "http://" + web + "/api/v1/"}
		}
	}
	t.Fatal("Mailpit does not start")
	return nil
}

// Call sends a request to Mailpit's API, which must succeed.
func (m *Mailpit) Call(method, path, body string) string {
	m.t.Helper()
	request, err := http.NewRequest(method, m.api+path, strings.NewReader(body))
	Must(m.t, err)
	response, err := http.DefaultClient.Do(request)
	Must(m.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(m.t, err)
	if response.StatusCode != http.StatusOK {
		m.t.Fatalf("Mailpit answers %s with %d: %s", path, response.StatusCode, text)
	}
	return string(text)
}

// Count returns how many mails there are.
func (m *Mailpit) Count() int {
	m.t.Helper()
	return Decode[struct{ Total int }](m.t, m.Call(http.MethodGet, "messages?limit=1", "")).Total
}

// Take returns the mails to an address, the oldest first, and deletes them. Only those with a text in their subject count.
func (m *Mailpit) Take(to, inSubject string) (mails []Mail) {
	m.t.Helper()
	list := Decode[struct{ Messages []Mail }](m.t, m.Call(http.MethodGet, "messages?limit=10000", ""))
	for _, listed := range slices.Backward(list.Messages) {
		if len(listed.To) == 1 && listed.To[0].Address == to && strings.Contains(listed.Subject, inSubject) {
			mails = append(mails, Decode[Mail](m.t, m.Call(http.MethodGet, "message/"+listed.ID, "")))
			m.Call(http.MethodDelete, "messages", `{"IDs": ["`+listed.ID+`"]}`)
		}
	}
	return mails
}

// Await waits until Take finds a mail, and returns the newest.
func (m *Mailpit) Await(to, inSubject string) Mail {
	m.t.Helper()
	var mails []Mail
	Eventually(m.t, to+" has a mail about "+inSubject, func() bool {
		mails = m.Take(to, inSubject)
		return len(mails) > 0
	})
	return mails[len(mails)-1]
}

var mailedLink = regexp.MustCompile(`\S+#sign_in=([\w-]+)`)

// Link returns the mail's link to the waiting room.
func (m Mail) Link() string { return mailedLink.FindString(m.Text) }

// Code returns what that link has after #sign_in=.
func (m Mail) Code() string { return mailedLink.ReplaceAllString(m.Link(), "$1") }
