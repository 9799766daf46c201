// Package mail lays out a mail in the shop's look, and sends it through an SMTP server.
package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/brisk/brisk/internal/config"
)

const (
	// timeout bounds each of: connecting, signing in, and sending one mail.
	timeout = 30 * time.Second
	// idleLife is how long an unused connection is kept. Servers drop them after a minute or so.
	idleLife = 20 * time.Second
)

// socketTime is the real time, which sockets go by whatever clock the sale has.
func socketTime() time.Time { return time.Now() } //nolint:forbidigo // no rule of a sale depends on it

// ErrRejected marks the failure of a mail that the server will never take.
var ErrRejected = errors.New("the mail server refuses it for good")

// Transport takes mail. Its errors never have a recipient's address.
type Transport interface {
	Send(ctx context.Context, settings *config.Mail, message *Message) error
}

// Pool is a Transport that keeps its SMTP connections for the next mail. It opens one whenever none is free, so its
// callers bound their number, and none waits for another. The zero value is ready.
type Pool struct {
	mutex sync.Mutex
	idle  []*connection
}

type connection struct {
	server  config.SMTP
	socket  net.Conn
	client  *gomail.Client
	session *smtp.Client
	usedAt  time.Time
}

// Send implements Transport.
func (p *Pool) Send(ctx context.Context, settings *config.Mail, message *Message) error {
	encoded, err := message.encode(settings.From)
	if err != nil {
		return err
	}
	c := p.take(settings.Server)
	if c != nil {
		err = c.send(ctx, encoded)
	}
	// The server may have dropped a connection that was idle.
	if c == nil || errors.Is(err, &gomail.SendError{Reason: gomail.ErrConnCheck}) {
		c, err = connect(ctx, settings)
		if err != nil {
			return err
		}
		err = c.send(ctx, encoded)
	}
	if err == nil {
		p.put(c)
	}
	if encoded.IsDelivered() {
		return nil
	}
	return explain(err)
}

// take returns nil if no connection to the server is free.
func (p *Pool) take(server config.SMTP) *connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		c := p.idle[last]
		p.idle = p.idle[:last]
		if c.server == server && socketTime().Sub(c.usedAt) < idleLife {
			return c
		}
		c.close()
	}
	return nil
}

func (p *Pool) put(c *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	c.usedAt = socketTime()
	p.idle = append(p.idle, c)
}

// Close ends the connections that are not in use.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
}

// Check signs in to the server and names the sender, and sends nothing.
func Check(ctx context.Context, settings *config.Mail) error {
	c, err := connect(ctx, settings)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.session.Mail("<" + settings.From.Address + ">"); err != nil {
		return fmt.Errorf("the mail server does not take mail.from: %w", err)
	}
	return c.session.Quit()
}

func connect(ctx context.Context, settings *config.Mail) (_ *connection, err error) {
	c := &connection{server: settings.Server}
	stopWatching := func() bool { return false }
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = socket
		stopWatching = context.AfterFunc(ctx, c.close)
		if c.server.Encryption == config.ImplicitTLS {
			return tls.Client(socket, &tls.Config{ServerName: c.server.Host, MinVersion: tls.VersionTLS12}), nil
		}
		return socket, nil
	}
	c.client, err = gomail.NewClient(c.server.Host, append(optionsFor(settings), gomail.WithDialContextFunc(dial))...)
	if err == nil {
		c.session, err = c.client.DialToSMTPClientWithContext(ctx)
	}
	stopWatching()
	if err != nil {
		c.close()
		return nil, fmt.Errorf("the mail server cannot be used; check mail.url: %s", c.withoutPassword(err.Error()))
	}
	return c, nil
}

func optionsFor(settings *config.Mail) []gomail.Option {
	server := &settings.Server
	policy := gomail.NoTLS
	if server.Encryption == config.StartTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithPort(server.Port), gomail.WithTLSPolicy(policy), gomail.WithTimeout(timeout), gomail.WithoutRset(),
		gomail.WithHELO(domainOf(settings.From.Address)),
	}
	if server.User == "" {
		return options
	}
	return append(options, gomail.WithUsername(server.User), gomail.WithPassword(server.Password),
		gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
}

func (c *connection) withoutPassword(text string) string {
	if c.server.Password == "" {
		return text
	}
	return strings.ReplaceAll(text, c.server.Password, "…")
}

// send closes the connection after a failure, since its state is then unknown.
func (c *connection) send(ctx context.Context, message *gomail.Msg) error {
	stopWatching := context.AfterFunc(ctx, c.close)
	defer stopWatching()
	// The deadline of the last mail may have passed. If the socket is closed, sending says so.
	_ = c.socket.SetDeadline(socketTime().Add(timeout))
	err := c.client.SendWithSMTPClient(c.session, message)
	if err != nil {
		c.close()
	}
	return err
}

func (c *connection) close() {
	if c.socket != nil {
		_ = c.socket.Close() // nothing is under way that could be lost
	}
}

// explain leaves out the server's own words once it has been told the recipient, since they often quote the address.
func explain(err error) error {
	failure, is := errors.AsType[*gomail.SendError](err)
	if !is {
		return errors.New("the mail was not sent")
	}
	if failure.Reason == gomail.ErrSMTPMailFrom {
		return fmt.Errorf("the mail server does not take mail from mail.from: %w", failure)
	}
	if failure.ErrorCode() == 0 {
		return fmt.Errorf("the connection to the mail server was lost while %v", failure.Reason)
	}
	reply := strings.TrimSpace(fmt.Sprint(failure.ErrorCode(), " ", failure.EnhancedStatusCode()))
	if isFinal(failure.ErrorCode(), failure.EnhancedStatusCode()) {
		return fmt.Errorf("%w, with %s while %v", ErrRejected, reply, failure.Reason)
	}
	return fmt.Errorf("the mail server answers %s while %v", reply, failure.Reason)
}

// isFinal is false for a refusal that is about the shop's account or quota, which the operator can put right.
func isFinal(code int, enhanced string) bool {
	isAboutAccount := code == 530 || code == 535 || strings.HasPrefix(enhanced, "5.7.") || enhanced == "5.4.5"
	return code >= 500 && !isAboutAccount
}
