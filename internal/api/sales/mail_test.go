package sales_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

const byEmail = `"sign_in": "email"`

// subjects takes an address's mails, and returns their subjects without the sale's name.
func subjects(server *testenv.Mailpit, address string) string {
	var all []string
	for _, mail := range server.Take(address, "") {
		all = append(all, strings.TrimSuffix(mail.Subject, ": drop"))
	}
	return strings.Join(all, ", ")
}

func TestFromASignInLinkToAPurchaseOnAnotherDevice(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t, "timezone: Europe/Berlin")
	d := s.Sale("drop", 1, byEmail+`, "order": "lottery", "opens_at": "`+s.In(5*time.Second)+`"`)
	const ann = "Ann.Lee+drop@gmail.com"
	d.AskForLink(ann, "X-Forwarded-Host", "other.example").Want(t)
	s.SendMail()
	mail := server.Await(ann, "Sign in to drop")
	testenv.Contains(t, mail.Link(), "https://drop.example/sales/drop#sign_in=link1_")
	testenv.Contains(t, mail.HTML, `href="`+mail.Link()+`"`, "until 11 October 2026, 14:00 CEST")
	d.AdmitByLink(ann, mail.Code()).Want(t)
	d.Redeem(mail.Code(), "of "+ann).Want(t)
	d.Redeem(mail.Code(), "another").Refused(t, http.StatusUnauthorized, "link_used")
	d.Redeem(mail.Code()[:40], "another").Refused(t, http.StatusUnauthorized, "invalid_token")

	entry := d.Enter(ann, "")
	s.SendMail()
	testenv.Contains(t, server.Await(ann, "You are in the draw").Text, "1 × a", entry.EntryID)

	// The time to claim starts with the mail, however late that is.
	s.Wait(2 * time.Minute)
	s.SendMail()
	turn := server.Await(ann, "It is your turn")
	testenv.Contains(t, turn.Text, "1 × a (9.90 USD)", "Claim it by 10 October 2026, 14:32 CEST")
	testenv.Same(t, d.Hold("annlee@gmail.com").ExpiresAt, s.Now().Add(30*time.Minute))
	d.AdmitByLink("laptop", turn.Code()).Want(t)
	d.AdmitByLink("tablet", turn.Code()).Want(t)
	d.Expect("tablet holding")
	d.Pay("annlee@gmail.com", "p1").Want(t)
	s.SendMail()
	s.SendMail()
	testenv.Same(t, subjects(server, ann), "It is yours")
	testenv.Same(t, strings.Contains(strings.ToLower(s.Logs.String()), "gmail"), false)
}
