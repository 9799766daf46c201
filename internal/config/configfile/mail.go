package configfile

import (
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail/mailbox"
)

const maxMailConnections = 64

var mailSettings = []setting{
	{
		"mail.url", "", "smtp://user:a-secret@smtp.example:587",
		"The server for a sale's mail: smtp:// with STARTTLS, or smtps:// with TLS from the start.",
		into(smtpServer, func(s *loader) *config.SMTP { return &s.Sales.Mail.Server }),
	},
	{
		"mail.from", "", "Example Shop <drops@shop.example>", "The sender of that mail.",
		into(sender, func(s *loader) **mail.Address { return &s.Sales.Mail.From }),
	},
	{
		"mail.connections", "4", "", "How many go to that server for each of: winners' mail, sign-in links, and the rest.",
		into(mailConnections, func(s *loader) *int { return &s.Sales.Mail.Connections }),
	},
	{
		"mail.bulk_rate", "50", "",
		"Invitations and news a second. Keep it below your provider's limit, to leave room for winners' mail.",
		into(positive, func(s *loader) *int { return &s.Sales.Mail.BulkRate }),
	},
	{
		"mail.max_sign_ins", "6000", "", "Sign-in links a minute, over all sales. Past this, shoppers are asked to wait.",
		into(positive, func(s *loader) *int { return &s.Sales.Mail.MaxSignIns }),
	},
}

// smtpServer never quotes its text, which may hold a password.
func smtpServer(text string) (config.SMTP, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Scheme != "smtp" && parsed.Scheme != "smtps" || parsed.Hostname() == "" ||
		len(parsed.Path) > 1 || parsed.Fragment != "" {
		return config.SMTP{}, errors.New("takes a URL such as smtp://user:password@smtp.example:587; " +
			"in the password, write % as %25, / as %2F, ? as %3F, # as %23 and a space as %20")
	}
	server := config.SMTP{Host: parsed.Hostname(), Port: 587, User: parsed.User.Username()}
	server.Password, _ = parsed.User.Password()
	if (server.User == "") != (server.Password == "") {
		return config.SMTP{}, errors.New("takes a user together with a password, as in smtp://user:password@smtp.example")
	}
	if parsed.Scheme == "smtps" {
		server.Port = 465
	}
	if parsed.Port() != "" {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return config.SMTP{}, errors.New("takes a port from 1 to 65535")
		}
		server.Port = int(port)
	}
	server.Encryption, err = encryptionOf(parsed, &server)
	return server, err
}

// encryptionOf asks for TLS wherever the mail leaves the machine, since its links sign people in.
func encryptionOf(parsed *url.URL, server *config.SMTP) (config.Encryption, error) {
	isLoopback := server.IsLoopback()
	switch option := parsed.RawQuery; {
	case option != "" && (parsed.Scheme == "smtps" || option != "tls=on" && option != "tls=off"):
		return "", errors.New("has an unknown option; smtp:// takes ?tls=on or ?tls=off, and smtps:// takes none")
	// Nothing but TLS is spoken on port 465.
	case parsed.Scheme == "smtps", server.Port == 465 && option != "tls=off":
		return config.ImplicitTLS, nil
	case option == "tls=off" && server.User != "" && !isLoopback:
		return "", errors.New("would send its password to another machine unencrypted; remove ?tls=off")
	case option == "tls=off", option == "" && isLoopback:
		return config.Unencrypted, nil
	}
	return config.StartTLS, nil
}

func sender(text string) (*mail.Address, error) {
	from, err := mail.ParseAddress(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a sender such as Example Shop <drops@shop.example>; "+
			"put a name with a comma in double quotes", text)
	}
	parsed, err := mailbox.Parse(from.Address)
	if err != nil {
		return nil, fmt.Errorf("%q %w", from.Address, err)
	}
	from.Address = parsed.Address
	return from, nil
}

func mailConnections(text string) (int, error) {
	count, err := positive(text)
	if count > maxMailConnections {
		return 0, fmt.Errorf("is past the limit of %d", maxMailConnections)
	}
	return count, err
}

func (s *loader) settleMail() error {
	settings := &s.Sales.Mail
	if (settings.Server.Host != "") != settings.IsSet() {
		return errors.New("mail.url and mail.from go together; set both, or neither")
	}
	settings.PublicURL = s.API.PublicURL
	settings.Pages = s.API.Pages
	settings.Zone = s.API.Zone
	return nil
}
