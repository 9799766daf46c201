package apitest

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/signin"
	"github.com/brisk/brisk/internal/testenv"
)

// MailSettings are those of a server that sends its mail to a URL.
func MailSettings(url string) string {
	return fmt.Sprintf("public_url: https://drop.example\n"+
		"mail: {url: %q, from: Drops <drops@shop.example>, bulk_rate: 100000}", url)
}

// MailShop is a SaleShop with a mail server of its own.
func MailShop(t *testing.T, others ...string) (*Shop, *testenv.Mailpit) {
	server := testenv.StartMailpit(t)
	return SaleShop(t, append(others, MailSettings(server.URL))...), server
}

// SendMail looks for news, and tries all the mail that is due.
func (s *Shop) SendMail() {
	s.T.Helper()
	testenv.Must(s.T, s.Sales.Mail.Sweep(s.T.Context()))
	for _, queue := range outbox.MailQueues {
		testenv.Must(s.T, s.Sales.Mail.Relay(queue).Flush(s.T.Context()))
	}
}

// AskForLink asks a sale without a challenge for a sign-in link.
func (d *Drop) AskForLink(address string, headers ...string) Answer {
	d.T.Helper()
	return d.Call("", "POST "+d.Path+"/sign-in", fmt.Sprintf(`{"email": %q}`, address), headers...)
}

func (d *Drop) Redeem(code, device string) Answer {
	d.T.Helper()
	return d.Call("", "POST "+d.Path+"/sign-in/redeem", fmt.Sprintf(`{"code": %q, "device": %q}`, code, device))
}

// AdmitByLink redeems a code on a user's device, asks for a pass, and keeps that.
func (d *Drop) AdmitByLink(user, code string) Answer {
	d.T.Helper()
	token := testenv.Decode[signin.SignedIn](d.T, d.Redeem(code, "of "+user).Want(d.T)).Token
	a := d.Call(token, "POST "+d.Path+"/passes", ShopperBody(user, ""))
	if pass := testenv.Decode[admission.Pass](d.T, a.Body).Pass; pass != "" {
		d.Passes[user] = pass
	}
	return a
}

// SignIn takes an address from asking for a link to asking for a pass.
func (d *Drop) SignIn(server *testenv.Mailpit, address string) Answer {
	d.T.Helper()
	d.AskForLink(address).Want(d.T)
	testenv.Must(d.T, d.Sales.Mail.Relay(outbox.SignInMail).Flush(d.T.Context()))
	return d.AdmitByLink(address, server.Await(address, "Sign in").Code())
}
