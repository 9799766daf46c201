package mail

import (
	"bytes"
	_ "embed" // for the layout
	"fmt"
	"html/template"
	netmail "net/mail"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/web"
)

// maxLogoBytes bounds what is sent along with every mail.
const maxLogoBytes = 100 << 10

var (
	//go:embed layout.html
	layoutText string
	layout     = template.Must(template.New("mail").Parse(layoutText))
)

// Content is what a mail says, as plain text.
type Content struct {
	Subject    string
	Paragraphs []string
	// Button is the label of Link.
	Button, Link string
	Footer       string
}

// Message is a mail that is ready to send.
type Message struct {
	// ID is the same in each attempt, so that a mailbox can drop a copy.
	ID, To string
	Content
	// Pages gives it its look.
	Pages *config.Pages
}

// Text returns the plain part.
func (m *Message) Text() string {
	parts := slices.Concat(m.Paragraphs, []string{m.Button + ":\n" + m.Link, m.Footer, m.Pages.Name})
	return strings.TrimSpace(strings.Join(parts, "\n\n")) + "\n"
}

// HTML returns the other part.
func (m *Message) HTML() (string, error) {
	var page strings.Builder
	err := layout.Execute(&page, map[string]any{
		"Mail": m.Content, "Shop": m.Pages.Name, "Logo": m.logoName(), "Language": m.Pages.Language,
		"Direction": web.DirectionOf(m.Pages.Language), "Accent": web.AccentOnLight(m.Pages),
	})
	return page.String(), err
}

// logoName returns "" unless the shop has a small logo of a kind that mail programs show.
func (m *Message) logoName() string {
	logo := &m.Pages.Logo
	if len(logo.Content) > maxLogoBytes || !slices.Contains([]string{".png", ".jpg", ".jpeg"}, logo.Extension) {
		return ""
	}
	return "logo" + logo.Extension
}

func (m *Message) encode(from *netmail.Address) (*gomail.Msg, error) {
	page, err := m.HTML()
	if err != nil {
		return nil, err
	}
	encoded := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	encoded.FromMailAddress(from)
	if encoded.To(m.To) != nil {
		return nil, fmt.Errorf("%w, since its address cannot be written", ErrRejected)
	}
	encoded.Subject(strings.Join(strings.Fields(m.Subject), " "))
	encoded.SetMessageIDWithValue(m.ID + "@" + domainOf(from.Address))
	encoded.SetGenHeader("Auto-Submitted", "auto-generated")
	encoded.SetBodyString(gomail.TypeTextPlain, m.Text())
	encoded.AddAlternativeString(gomail.TypeTextHTML, page)
	if name := m.logoName(); name != "" {
		err = encoded.EmbedReader(name, bytes.NewReader(m.Pages.Logo.Content))
	}
	return encoded, err
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }
