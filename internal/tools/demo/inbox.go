package demo

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
)

// maxMails is how many the inbox keeps.
const maxMails = 100

// Inbox takes the demo's mail in place of a mail server, so none leaves the process. The zero value is ready.
type Inbox struct {
	mutex sync.Mutex
	// mails has the newest first.
	mails []*mail.Message
}

// Send implements mail.Transport.
func (i *Inbox) Send(_ context.Context, _ *config.Mail, message *mail.Message) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.mails = append([]*mail.Message{message}, i.mails[:min(len(i.mails), maxMails-1)]...)
	return nil
}

func (i *Inbox) all() []*mail.Message {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.mails
}

func (i *Inbox) showList(w http.ResponseWriter, _ *http.Request) { render(w, "inbox", i.all()) }

func (i *Inbox) showMail(w http.ResponseWriter, r *http.Request) {
	mails := i.all()
	at := slices.IndexFunc(mails, func(m *mail.Message) bool { return m.ID == r.PathValue("id") })
	if at < 0 {
		render(w, "sorry", "the inbox no longer has that mail")
		return
	}
	page, err := mails[at].HTML()
	if err != nil {
		render(w, "sorry", err.Error())
		return
	}
	// A mail has its styles in its elements.
	setPageHeaders(w, "default-src 'self'; style-src 'unsafe-inline'")
	_, _ = io.WriteString(w, page) // only the connection can fail
}
