package config

import (
	"net"
	"net/mail"
	"time"
)

// Mail says how a sale's mail is sent, and how it looks.
type Mail struct {
	Server SMTP
	// From is nil on a server that sends no mail.
	From *mail.Address
	// Connections is how many mails of each queue may be under way.
	Connections int
	// BulkRate is how many mails a second are sent of those that can wait.
	BulkRate int
	// MaxSignIns is how many sign-in links may be asked for in a minute.
	MaxSignIns int

	// These are copies of the settings of the same names in API.
	PublicURL string
	Pages     Pages
	Zone      *time.Location
}

// IsSet reports whether the server sends mail.
func (m *Mail) IsSet() bool { return m.From != nil }

// SMTP is a mail server.
type SMTP struct {
	Host           string
	Port           int
	User, Password string
	Encryption     Encryption
}

// IsLoopback reports whether the server is on this machine.
func (s *SMTP) IsLoopback() bool { return s.Host == "localhost" || net.ParseIP(s.Host).IsLoopback() }

// Encryption says how the connection to a mail server is protected.
type Encryption string

// The kinds of Encryption.
const (
	Unencrypted Encryption = "no encryption"
	StartTLS    Encryption = "STARTTLS"
	ImplicitTLS Encryption = "TLS"
)
