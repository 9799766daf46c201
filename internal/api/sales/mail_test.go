package sales_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/signin"
	"github.com/brisk/brisk/internal/testenv"
)

const byEmail = `"sign_in": "email"`

// subjects takes an address's mails, and returns their subjects without the sale's name.
func subjects(server *testenv.Mailpit, address string) string {
	var all []string
	for _, got := range server.Take(address, "") {
		all = append(all, strings.TrimSuffix(got.Subject, ": drop"))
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
	first := server.Await(ann, "Sign in to drop")
	testenv.Contains(t, first.Link(), "https://drop.example/sales/drop#sign_in=link1_")
	testenv.Contains(t, first.HTML, `href="`+first.Link()+`"`, "until 11 October 2026, 14:00 CEST")
	d.AdmitByLink(ann, first.Code()).Want(t)
	d.Redeem(first.Code(), "of "+ann).Want(t)
	d.Redeem(first.Code(), "another").Refused(t, http.StatusUnauthorized, "link_used")
	d.Redeem(first.Code()[:40], "another").Refused(t, http.StatusUnauthorized, "invalid_token")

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
	// A claim takes none of the promised time away.
	testenv.Same(t, d.Hold("annlee@gmail.com").ExpiresAt, s.Now().Add(30*time.Minute))
	d.Pay("annlee@gmail.com", "p1").Want(t)
	s.SendMail()
	s.SendMail()
	testenv.Same(t, subjects(server, ann), "It is yours")
	testenv.Same(t, strings.Contains(strings.ToLower(s.Logs.String()), "gmail"), false)
}

func mailInvitations(d *apitest.Drop, more string, addresses ...string) apitest.Answer {
	body := `{"user_ids": ["` + strings.Join(addresses, `", "`) + `"], "send": true` + more + `}`
	return d.Call("admin", "POST "+d.Path+"/invitations", body)
}

func mailStatus(s *apitest.Shop) notify.MailStatus {
	return testenv.Decode[notify.MailStatus](s.T, s.OK("GET /v1/mail", ""))
}

// lineUpByMail signs each NAME@example.com in, and enters them in turn.
func lineUpByMail(d *apitest.Drop, server *testenv.Mailpit, fields, names string) {
	for name := range strings.FieldsSeq(names) {
		d.SignIn(server, name+"@example.com").Want(d.T)
		d.Enter(name+"@example.com", fields)
	}
	d.Wait(time.Second)
}

func TestEachShopperIsToldEachOutcomeOnce(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d := s.Sale("drop", 1, byEmail+`, "mail_claim": "10s", "waiting_list": true`)
	expect := func(want ...string) {
		t.Helper()
		s.SendMail()
		s.Start(apitest.PlainDay, apitest.ShopSecret, apitest.MailSettings(server.URL))
		s.SendMail()
		var got []string
		for _, name := range []string{"ann", "bo", "cy", "di"} {
			got = append(got, subjects(server, name+"@example.com"))
		}
		testenv.Same(t, got, want)
	}
	lineUpByMail(d, server, "", "ann bo cy di")
	expect("It is your turn", "You are in line", "You are in line", "You are in line")
	s.Wait(11 * time.Second)
	expect("You missed your turn", "It is your turn", "", "")
	d.Expect("bo@example.com holding")
	s.Wait(21 * time.Second)
	expect("", "Your time to pay ran out", "It is your turn", "")
	d.Pay("cy@example.com", "p1").Want(t)
	d.Pay("bo@example.com", "late").Refused(t, http.StatusConflict, "hold_expired")
	expect("", "Your payment will be returned", "It is yours", "You are on the waiting list")
	d.Pay("cy@example.com", "p2").Refused(t, http.StatusConflict, "already_paid")
	s.OK("POST "+d.Path+"/close", "")
	expect("", "", "An extra payment will be returned", "Not this time")
}

func TestNewsThatIsNoLongerTrueIsDroppedAndAPartyHearsThatTooFewWereLeft(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t, "pages: {language: en, strings: {mail_sold_out_subject: 'Alas: {sale}'}}")
	d := s.Sale("drop", 3, byEmail+`, "per_buyer": 2, "all_or_nothing": true`)
	lineUpByMail(d, server, `"quantity": 2`, "ann bo")
	lineUpByMail(d, server, "", "cy di")
	testenv.Must(t, s.Sales.Mail.Sweep(t.Context()))
	d.Pay("ann@example.com", "p1").Want(t)
	s.Wait(time.Second)
	d.Pay("cy@example.com", "p2").Want(t)
	s.SendMail()
	for name, want := range map[string]string{"ann": "It is yours", "bo": "Too few were left", "cy": "It is yours", "di": "Alas"} {
		testenv.Same(t, subjects(server, name+"@example.com"), want)
	}
	testenv.Same(t, strings.Contains(s.Call("", "GET /sales/drop", "").Want(t), "Alas"), false)
}

func TestAUnitThatComesBackAndSellsAgainDoesNotMailTheLineAgain(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d := s.Sale("drop", 1, byEmail+`, "waiting_list": true`)
	lineUpByMail(d, server, "", "ann bo cy di")
	s.SendMail()
	d.Pay("ann@example.com", "ann").Want(t)
	// The first news of selling out is overtaken by a restock before it is sent.
	testenv.Must(t, s.Sales.Mail.Sweep(t.Context()))
	for _, next := range []string{"bo", "cy"} {
		s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
		s.Wait(time.Second)
		s.SendMail()
		d.Pay(next+"@example.com", next).Want(t)
		s.SendMail()
	}
	testenv.Same(t, subjects(server, "di@example.com"), "You are in line, You are on the waiting list")
}

func TestAMailedInvitationWorksOnAnyDeviceAndIsSentOnceToAMailbox(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t, "pages: {language: de}")
	d := s.Sale("drop", 1, `"invited": ["somebody"], "order": "lottery", "opens_at": "`+s.In(time.Hour)+`"`)
	mailInvitations(d, "", "Ann@example.com", "bo").Refused(t, http.StatusUnprocessableEntity, "invalid_email")
	for _, want := range []int{1, 0} {
		reply := mailInvitations(d, `, "expires_at": "`+s.In(time.Minute)+`"`, "Ann@example.com", "ann+2@example.com").Want(t)
		made := testenv.Decode[operator.Invitations](t, reply)
		testenv.Same(t, made.Queued, want)
		testenv.Same(t, made.Invitations[0].Token, made.Invitations[1].Token)
	}
	s.SendMail()
	testenv.Same(t, server.Count(), 1)
	invitation := server.Await("Ann@example.com", "Ihre Einladung")
	testenv.Contains(t, invitation.Text, "10. Oktober 2026, 13:00 UTC")
	d.AdmitByLink("phone", invitation.Code()).Want(t)
	d.AdmitByLink("laptop", invitation.Code()).Want(t)
	testenv.Same(t, d.Audit().Passes, 1)
	testenv.Contains(t, mailInvitations(d, `, "again": true`, "ann@example.com").Want(t), `"queued":1`)
	s.Advance(time.Minute)
	d.Redeem(invitation.Code(), "").Refused(t, http.StatusUnauthorized, "link_expired")
}

func TestAClaimAtTheEndOfAMailsTimeLeavesTheWholeTimeToPay(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d := s.Sale("drop", 1, byEmail+`, "mail_claim": "10s"`)
	lineUpByMail(d, server, "", "ann")
	s.SendMail()
	s.Wait(9 * time.Second)
	testenv.Same(t, d.Place("ann@example.com").Hold.ExpiresAt, s.Now().Add(20*time.Second))
}

func TestInvitationsThatWouldMissTheDrawAreRefused(t *testing.T) {
	t.Parallel()
	s := apitest.SaleShop(t, "public_url: https://drop.example", "mail: {url: 'smtp://127.0.0.1:1', from: drops@shop.example}")
	d := s.Sale("drop", 1, `"order": "lottery", "opens_at": "`+s.In(time.Minute)+`"`)
	refusal := mailInvitations(d, `, "following": 5000`, "ann@example.com").Refused(t, http.StatusUnprocessableEntity, "over_limit")
	testenv.Contains(t, refusal.Detail, "in 100 s, and the draw is in 60 s")
	testenv.Same(t, mailStatus(s).Pending, 0)
	mailInvitations(d, `, "following": 2000`, "ann@example.com").Want(t)
	mailInvitations(d, `, "following": 5000, "allow_late": true`, "bo@example.com").Want(t)
}

func TestAnErasedAddressGetsNoPassWithItsOldToken(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d := s.Sale("drop", 1, byEmail)
	d.AskForLink("ann@example.com").Want(t)
	s.SendMail()
	redeemed := d.Redeem(server.Await("ann@example.com", "Sign in").Code(), "phone").Want(t)
	eraseFromSales(s, "ann@example.com")
	token := testenv.Decode[signin.SignedIn](t, redeemed).Token
	s.Call(token, "POST "+d.Path+"/passes", `{"device": "phone"}`).Refused(t, http.StatusUnauthorized, "token_expired")
}

func TestMailIsRefusedWhereItCannotBeSent(t *testing.T) {
	t.Parallel()
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	testenv.Contains(t, d.Put(byEmail).Refused(t, http.StatusUnprocessableEntity, "invalid_rules").Detail, "mail.url")
	mailInvitations(d, "", "ann@example.com").Refused(t, http.StatusConflict, "no_mail")
	s.Start(apitest.PlainDay, "mail: {url: 'smtp://mail.example', from: drops@shop.example}")
	testenv.Contains(t, d.Put(byEmail).Refused(t, http.StatusUnprocessableEntity, "invalid_rules").Detail, "public_url")
	d.Put(`"room_url": "https://shop.example/drop"`).Want(t)
	d.AskForLink("ann@example.com").Refused(t, http.StatusConflict, "no_mail")
	practice := s.Sale("practice", 1, byEmail+`, "practice": true, "room_url": "https://shop.example/drop"`)
	practice.AskForLink("ann@example.com").Refused(t, http.StatusConflict, "no_mail")
	mailInvitations(practice, "", "ann@example.com").Refused(t, http.StatusConflict, "no_mail")
	testenv.Same(t, mailStatus(s).Pending, 0)
}

func TestAFailureIsShownAndAWinnersTimeStartsOnlyWhenTheMailIsSentOrGivenUp(t *testing.T) {
	t.Parallel()
	server := testenv.StartMailpit(t, "--enable-chaos")
	s := apitest.SaleShop(t, apitest.MailSettings(server.URL))
	d := s.Sale("drop", 1, byEmail+`, "mail_claim": "10s"`)
	lineUpByMail(d, server, "", "private")
	refuseWith := func(code int) {
		server.Call(http.MethodPut, "chaos", fmt.Sprintf(`{"Recipient": {"ErrorCode": %d, "Probability": 100}}`, code))
		s.SendMail()
	}
	refuseWith(451)
	testenv.Contains(t, mailStatus(s).Delayed, "451")
	s.Wait(20 * time.Second)
	testenv.Same(t, d.Stock(), "all_held 0/1/0")
	refuseWith(550)
	testenv.Same(t, d.Hold("private@example.com").ExpiresAt, s.Now().Add(10*time.Second))
	testenv.Contains(t, mailStatus(s).GivenUp, "550")
	testenv.Same(t, s.Metric(`outbox_messages{queue="hold_mail",state="failed"}`), 1)
	testenv.Same(t, s.Metric("mail_failures_total"), 2)
	testenv.Same(t, strings.Contains(s.Logs.String()+s.OK("GET /v1/mail", ""), "private"), false)
}

// stuckBulk is a transport that never finishes an invitation.
type stuckBulk struct {
	mail.Pool
	isStuck chan struct{}
}

func (s *stuckBulk) Send(ctx context.Context, settings *config.Mail, message *mail.Message) error {
	if !strings.Contains(message.Subject, "invited") {
		return s.Pool.Send(ctx, settings, message)
	}
	s.isStuck <- struct{}{}
	<-ctx.Done()
	return ctx.Err()
}

func TestWinnersAndSignInsDoNotWaitBehindBulkMail(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d := s.Sale("drop", 1, byEmail)
	var crowd []string
	for i := range 3000 {
		crowd = append(crowd, fmt.Sprintf("guest%d@example.com", i))
	}
	mailInvitations(d, "", crowd...).Want(t)
	transport := &stuckBulk{isStuck: make(chan struct{}, len(crowd))}
	defer transport.Close()
	s.Sales.Mail.Transport = transport
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { s.Sales.Mail.Run(ctx) })
	for range s.Sales.Live.Policy().Mail.Connections {
		<-transport.isStuck
	}
	d.AskForLink("ann@example.com").Want(t)
	d.AdmitByLink("ann", server.Await("ann@example.com", "Sign in").Code()).Want(t)
	d.LineUp("ann")
	server.Await("ann@example.com", "It is your turn")
	pending, err := s.Webhooks.Store.CountMessages(ctx, outbox.BulkMail, outbox.Pending)
	testenv.Must(t, err)
	testenv.Same(t, pending >= len(crowd), true)
}

func TestTheSweepQueuesEveryLoserOnceAndOnlyAsFastAsMailIsSent(t *testing.T) {
	t.Parallel()
	s := apitest.SaleShop(t, unsentMail)
	d := s.Sale("drop", 1, `"order": "lottery", "opens_at": "`+s.In(time.Hour)+`"`)
	inbox := &countingInbox{subjects: map[string]int{}}
	s.Sales.Mail.Transport = inbox
	var crowd []string
	for i := range 2500 {
		crowd = append(crowd, fmt.Sprintf("guest%d@example.com", i))
	}
	mailInvitations(d, "", crowd...).Want(t)
	s.SendMail()
	var entering errgroup.Group
	for i, account := range crowd {
		entering.Go(func() error {
			record := &queue.Record{Kind: queue.Enter, ID: queue.EntryID(i + 1), Account: account, Quantity: 1}
			copy(record.Device[:], account)
			_, err := s.Sales.Live.Stores.Intake.Submit(t.Context(), s.Sales.Live.Known("drop").State().QueueKey, record)
			return err
		})
	}
	testenv.Must(t, entering.Wait())
	s.OK("POST "+d.Path+"/close", "")
	testenv.Must(t, s.Sales.Mail.Sweep(t.Context()))
	testenv.Same(t, mailStatus(s).Pending, 2000)
	for range 3 {
		s.SendMail()
	}
	testenv.Same(t, inbox.subjects, map[string]int{"You are invited: drop": 2500, "Not this time: drop": 2500})
}

// countingInbox is a transport that counts mails by their subjects.
type countingInbox struct {
	mutex    sync.Mutex
	subjects map[string]int
}

func (c *countingInbox) Send(_ context.Context, _ *config.Mail, message *mail.Message) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.subjects[message.Subject]++
	return nil
}

func TestAddressesAreErasedWithTheirPendingMail(t *testing.T) {
	t.Parallel()
	for name, erase := range map[string]func(*apitest.Drop){
		"on request": func(d *apitest.Drop) {
			report := eraseFromSales(d.Shop, "PRIVATE1+x@example.com", "private2@example.com", "private3@example.com")
			testenv.Same(d.T, report.Sales, []string{"drop"})
		},
		"with the sale": func(d *apitest.Drop) {
			d.OK("POST "+d.Path+"/close", "")
			d.OK("DELETE "+d.Path, "")
		},
		"after sales.keep": func(d *apitest.Drop) {
			d.Advance(2 * time.Hour)
			d.Wait(3 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, server := apitest.MailShop(t, "sales: {keep: 1h}")
			d := s.Sale("drop", 1, byEmail)
			mailInvitations(d, "", "private1@example.com").Want(t)
			s.SendMail()
			code := server.Await("private1@example.com", "invited").Code()
			mailInvitations(d, "", "private2@example.com").Want(t)
			d.AskForLink("private3+tag@example.com").Want(t)
			testenv.Same(t, isOnDisk(s, "private"), true)
			erase(d)
			s.SendMail()
			testenv.Same(t, isOnDisk(s, "private"), false)
			testenv.Same(t, server.Count()+mailStatus(s).Pending, 0)
			testenv.Same(t, d.Redeem(code, "").Status == http.StatusOK, false)
		})
	}
}
