package sales_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// unsentMail is for a test that queues mail, and sends none.
var unsentMail = apitest.MailSettings("smtp://mail.example")

func TestAMailboxCannotBeFloodedOrLockedOut(t *testing.T) {
	t.Parallel()
	s := apitest.SaleShop(t, unsentMail)
	d, other := s.Sale("drop", 1, byEmail), s.Sale("other", 1, byEmail)
	refuse := func(a apitest.Answer, wantWait string) {
		t.Helper()
		a.Refused(t, http.StatusTooManyRequests, "too_many_mails")
		testenv.Same(t, a.Header.Get("Retry-After"), wantWait)
	}
	for i := range 5 {
		d.AskForLink(fmt.Sprintf("ann+%d@gmail.com", i)).Want(t)
		other.AskForLink("A.nn@googlemail.com").Want(t)
		s.Advance(time.Minute)
	}
	refuse(other.AskForLink("ann@gmail.com"), "86100")
	// So far, this sale's links have all gone to tags.
	d.AskForLink("ann@gmail.com").Want(t)
	s.Start(apitest.PlainDay, unsentMail)
	refuse(d.AskForLink("ann@gmail.com"), "86100")
	testenv.Same(t, mailStatus(s).Pending, 11)
	s.Advance(apitest.Day)
	d.AskForLink("ann@gmail.com").Want(t)
	d.AskForLink("ann@gmail").Refused(t, http.StatusUnprocessableEntity, "invalid_email")
}

func TestTaggedAddressesDoNotUseUpThePlainOnesMinute(t *testing.T) {
	t.Parallel()
	d := apitest.SaleShop(t, unsentMail).Sale("drop", 1, byEmail)
	for _, spellings := range [][]string{{"ann+1", "ann+2", "ann+3"}, {"ann", "Ann", "ANN"}} {
		d.AskForLink(spellings[0] + "@example.com").Want(t)
		d.AskForLink(spellings[1] + "@example.com").Want(t)
		d.AskForLink(spellings[2]+"@example.com").Refused(t, http.StatusTooManyRequests, "too_many_mails")
	}
}

func TestSignInsAreLimitedByNetworkAndInAll(t *testing.T) {
	t.Parallel()
	s := apitest.SaleShop(t, "trusted_proxies: 127.0.0.1", "public_url: https://drop.example",
		"mail: {url: 'smtp://mail.example', from: drops@shop.example, max_sign_ins: 2}")
	d := s.Sale("drop", 1, byEmail+`, "ip_limit": 1`)
	d.AskForLink("a@example.com", "X-Forwarded-For", "192.0.2.1").Want(t)
	d.AskForLink("b@example.com", "X-Forwarded-For", "192.0.2.1").Refused(t, http.StatusTooManyRequests, "too_many_accounts")
	d.AskForLink("b@example.com", "X-Forwarded-For", "192.0.2.2").Want(t)
	d.AskForLink("c@example.com", "X-Forwarded-For", "192.0.2.3").Refused(t, http.StatusTooManyRequests, "too_many_mails")
}

func TestALinkTakesItsOwnMailboxsChallenge(t *testing.T) {
	t.Parallel()
	s := apitest.ChallengeShop(t, apitest.EasyWork, unsentMail)
	d := s.Sale("drop", 1, byEmail+`, "challenge": "altcha", "ip_limit": 2`)
	solve := func(address string) string {
		text := s.Call("", "POST "+d.Path+"/sign-in/challenge", `{"email": "`+address+`"}`).Want(t)
		work := testenv.Decode[altcha.Challenge](t, text)
		solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: work, DeriveKey: altcha.DeriveKeyPBKDF2()})
		testenv.Must(t, err)
		payload, err := json.Marshal(altcha.Payload{Challenge: work, Solution: *solution})
		testenv.Must(t, err)
		return string(payload)
	}
	ask := func(address, solved string) apitest.Answer {
		return s.Call("", "POST "+d.Path+"/sign-in", `{"email": "`+address+`", "challenge": `+solved+`}`)
	}
	solved := solve("ann@example.com")
	d.AskForLink("ann@example.com").Refused(t, http.StatusForbidden, "challenge_failed")
	ask("bo@example.com", solved).Refused(t, http.StatusForbidden, "challenge_failed")
	testenv.Same(t, mailStatus(s).Pending, 0)
	ask("ann@example.com", solved).Want(t)

	// The third mailbox from one network works harder, and even that has an end.
	testenv.Contains(t, solve("cy@example.com"), `"harder":true`)
	for i := range 39 {
		address := fmt.Sprintf("guest%d@example.com", i)
		ask(address, solve(address)).Want(t)
	}
	ask("cy@example.com", solve("cy@example.com")).Refused(t, http.StatusTooManyRequests, "too_many_mails")
}

func TestASignInLinkIsForOneSaleAndOneDay(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	d, other := s.Sale("drop", 1, byEmail), s.Sale("other", 1, byEmail)
	d.AskForLink("private@example.com").Want(t)
	s.SendMail()
	code := server.Await("private@example.com", "Sign in").Code()
	other.Redeem(code, "").Refused(t, http.StatusUnauthorized, "invalid_token")
	s.Call(code, "GET "+d.Path+"/challenge", "").Refused(t, http.StatusUnauthorized, "invalid_token")
	s.Advance(apitest.Day + time.Second)
	d.Redeem(code, "").Refused(t, http.StatusUnauthorized, "link_expired")
	s.SendMail()
	s.Start(apitest.PlainDay)
	testenv.Same(t, isOnDisk(s, "private"), false)
}

func TestSpellingsOfAMailboxAreOnePerson(t *testing.T) {
	t.Parallel()
	s, server := apitest.MailShop(t)
	earlier := s.Sale("earlier", 1, "")
	earlier.LineUp("Bo+shop@example.com")
	d := s.Sale("drop", 5, byEmail+`, "invited": ["Ann.Lee@gmail.com", "BO@example.com"], "exclude_winners_of": ["earlier"]`)
	for _, spelling := range []string{"annlee@gmail.com", "ANNLEE+2@googlemail.com"} {
		d.SignIn(server, spelling).Want(t)
		d.Enter(spelling, "")
	}
	d.Wait(time.Second)
	testenv.Same(t, d.Stock(), "open 4/1/0")
	d.SignIn(server, "cy@example.com").Refused(t, http.StatusForbidden, "not_invited")
	earlier.Pay("Bo+shop@example.com", "p").Want(t)
	d.SignIn(server, "bo@example.com").Refused(t, http.StatusForbidden, "earlier_winner")
}
