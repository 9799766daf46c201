//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
)

// story is one sale of a boot, in which things happen to a shopper named ann.
type story struct {
	*process
	id     string
	passes map[string]string
}

func (p *process) newStory(id string, stock int, rules string) *story {
	p.cli(append([]string{
		"sale", "create", id, "--name", "Boot", "--item", fmt.Sprintf("a:%d:50.00", stock), "--opens-at", "now",
		"--challenge", "none", "--ip-limit", "0", "--claim", "0s",
	}, strings.Fields(rules)...)...)
	return &story{process: p, id: id, passes: map[string]string{}}
}

func (s *story) link(user string) string {
	return s.url + "/sales/" + s.id + "#token=" + s.invitation(s.id, user)
}

func (s *story) enters(user string, quantity int) {
	_, reply := s.tryAs(s.invitation(s.id, user), "POST /v1/sales/"+s.id+"/passes", `{"device": "`+user+`"}`)
	s.passes[user] = decode[admission.Pass](s.t, reply).Pass
	status, _ := s.tryAs(s.passes[user], "POST /v1/sales/"+s.id+"/entries", fmt.Sprintf(`{"device": %q, "quantity": %d}`, user, quantity))
	testenv.Same(s.t, status, http.StatusOK)
}

// hold waits for a shopper to be in a state, and returns the path of their hold.
func (s *story) hold(user string, state entry.Standing) string {
	return "/v1/holds/" + s.awaitState(s.id, s.passes[user], state).Hold.ID
}

func (s *story) holds(user string) string {
	s.enters(user, 1)
	return s.hold(user, entry.Holding)
}

func (s *story) pays(hold string) { s.try("POST "+hold+"/confirm", `{"payment_id": "for `+hold+`"}`) }

// letsLapse has the hold of a shopper end, without their ever asking for it.
func (s *story) letsLapse() {
	eventually(s.t, "a hold has expired", func() bool {
		return strings.Contains(s.ok("GET /v1/sales/"+s.id+"/holds?state=expired", ""), "ann")
	})
}

func (s *story) operator(command string) { s.cli("sale", command, s.id) }

// roomCase is what has happened before ann opens the room, and what it must and must not say then.
type roomCase struct {
	name, rules string
	stock       int
	before      func(*story)
	isSignedOut bool
	says, never []string
	// then goes on in the room.
	then func(*story, *tab)
}

var roomCases = []roomCase{
	{
		name: "an invitation is opened early", rules: "--opens-at +2h",
		says: []string{"You are in the draw", "until the draw"},
		then: func(s *story, b *tab) {
			contains(b.T, s.ok("GET /v1/sales/"+s.id+"/audit", ""), `"entries":1`)
			contains(b.T, b.value("document.querySelector('footer').innerText"), "Signed in as ann.", "Back to the shop")
		},
	},
	{
		name: "an invitation is opened before a sale by order of arrival", rules: "--opens-at +2h --order fifo",
		says: []string{"You are not entered yet", "If you close it"},
	},
	{
		name: "a quantity is changed", rules: "--opens-at +2h --per-buyer 3",
		before: func(s *story) { s.enters("ann", 1) },
		says:   []string{"You have entered for 1 × Boot"}, never: []string{"not saved"},
		then: func(_ *story, b *tab) {
			b.choose("Quantity", "2")
			b.sees("This change is not saved yet", "1 × Boot")
			b.inspect("room-unsaved")
			b.click("Change my choice")
			b.sees("You have entered for 2 × Boot")
			testenv.Same(b, b.value("unsaved.hidden"), "true")
		},
	},
	{
		name: "she comes after the draw", before: func(s *story) { s.holds("bo") },
		says: []string{"You are on standby", "This entry was not in the draw"},
	},
	{
		name: "she has yet to choose after the draw", rules: "--per-buyer 2",
		says: []string{"Make your choice", "You were not in the draw"},
	},
	{
		name: "she was drawn while away", rules: "--opens-at +6s --claim 1s",
		before: func(s *story) {
			s.enters("ann", 1)
			s.letsLapse()
		},
		says: []string{"You were drawn, but missed your turn", "We held 1 × Boot for you on"}, never: []string{"next in line"},
		then: func(s *story, b *tab) {
			b.inspect("room-missed")
			// The pause keeps her from missing this short turn too.
			s.operator("pause")
			b.click("Join the line again")
			b.sees("You are in line", "Ahead of you: at most 0")
		},
	},
	{
		name: "her late payment is accepted", rules: "--hold 4s",
		before: func(s *story) {
			s.holds("ann")
			s.letsLapse()
		},
		says: []string{"Your time has run out"}, never: []string{"too late", "missed"},
		then: func(s *story, b *tab) {
			s.pays(s.hold("ann", entry.Expired))
			b.sees("It is yours")
		},
	},
	{
		name: "her late payment is refused",
		before: func(s *story) {
			hold := s.holds("ann")
			s.ok("POST "+hold+"/release", "")
			s.pays(s.holds("bo"))
			s.pays(hold)
		},
		says: []string{"Your payment came too late", "will give your payment back"},
	},
	{
		name: "she is refunded",
		before: func(s *story) {
			hold := s.holds("ann")
			s.pays(hold)
			s.ok("POST "+hold+"/refund", "{}")
		},
		says: []string{"Your order is refunded"}, never: []string{"hold"},
	},
	{
		name: "she has bought and is signed out", before: func(s *story) { s.pays(s.holds("ann")) }, isSignedOut: true,
		says: []string{"Sold out", "Open your link to see your result"}, never: []string{"sorry"},
		then: func(s *story, b *tab) {
			b.open(s.link("ann"))
			b.sees("It is yours")
		},
	},
	{
		name: "a buyer is erased", stock: 2, before: func(s *story) { s.pays(s.holds("erin")) }, isSignedOut: true,
		then: func(s *story, b *tab) {
			b.open(s.link("erin"))
			b.sees("It is yours")
			s.cli("erase", "erin")
			b.open(s.url + "/sales/" + s.id)
			b.sees("This sale is by invitation")
			contains(b.T, s.ok("GET /v1/sales/"+s.id+"/audit", ""), `"entries":1`)
		},
	},
	{
		name: "she comes when it is sold out", before: func(s *story) { s.pays(s.holds("bo")) },
		says: []string{"Sold out", "You had not entered"},
	},
	{
		name: "it closes before her turn",
		before: func(s *story) {
			s.holds("bo")
			s.enters("ann", 1)
			s.operator("close")
		},
		says: []string{"It closed before your turn came"},
	},
	{
		name: "her link is broken", isSignedOut: true,
		then: func(s *story, b *tab) {
			link := s.link("ann")
			b.open(link[:len(link)-5])
			b.sees("That link does not work")
		},
	},
	{
		name: "she has no place during a pause", rules: "--per-buyer 2", before: func(s *story) { s.operator("pause") },
		says: []string{"The sale is paused"}, never: []string{"Your place is safe"},
	},
	{
		name: "she holds during a pause",
		before: func(s *story) {
			s.holds("ann")
			s.operator("pause")
		},
		says: []string{"Your time stands still", "–:––"},
	},
	{
		name: "she gets fewer than she asked for", rules: "--per-buyer 4", before: func(s *story) { s.enters("ann", 4) },
		says: []string{"We are holding 1 × Boot", "You asked for 4"},
	},
	{
		name: "her party is passed over", rules: "--per-buyer 4 --all-or-nothing true", stock: 3,
		before: func(s *story) { s.enters("ann", 4) },
		says:   []string{"Too few were left", "You asked for 4 × Boot"},
		then: func(_ *story, b *tab) {
			b.choose("Quantity", "3")
			b.click("Join the line again")
			b.sees("We are holding 3 × Boot", "Price: $150.00")
		},
	},
	{
		name: "there is a waiting list", rules: "--waiting-list true", before: func(s *story) { s.pays(s.holds("bo")) },
		says: []string{"Sold out", "There is a waiting list"},
		then: func(s *story, b *tab) {
			b.click("Join the waiting list")
			b.sees("You are on the waiting list")
			b.inspect("room-waiting-list")
			s.ok("POST /v1/sales/"+s.id+"/restock", `{"quantity": 1}`)
			b.sees("It is your turn")
		},
	},
	{
		name: "she opens the link of somebody else",
		before: func(s *story) {
			s.holds("ann")
			s.enters("bo", 1)
		},
		says: []string{"It is your turn"},
		then: func(s *story, b *tab) {
			b.open(s.link("bo"))
			b.until("offer.innerText", "That link is for bo, and this device is signed in as ann")
			b.inspect("room-other-link")
			b.click("Stay as ann")
			b.sees("It is your turn")
			b.open(s.link("bo"))
			b.click("Switch to bo")
			b.sees("You are on standby")
		},
	},
	{
		name: "her turn comes while she is asked whether to leave",
		before: func(s *story) {
			s.holds("bo")
			s.enters("ann", 1)
		},
		says: []string{"You are on standby"},
		then: func(s *story, b *tab) {
			// Like a real dialog, this one stops the page. The unit comes free meanwhile.
			b.value(fmt.Sprintf(`window.confirm = () => {
				const request = new XMLHttpRequest();
				request.open('POST', %q, false);
				request.setRequestHeader('Authorization', %q);
				request.send();
				return true;
			}`, s.hold("bo", entry.Holding)+"/release", "Bearer "+adminToken))
			b.click("Leave the line")
			b.sees("you have given nothing up", "It is your turn")
		},
	},
}

func TestTheRoomSaysWhatHasHappenedToTheShopper(t *testing.T) {
	t.Parallel()
	server, browser := roomServer(t, "pages: {shop_url: 'https://shop.example'}")
	for i, c := range roomCases {
		t.Run(c.name, func(t *testing.T) {
			b := &tab{T: t, ctx: browser.ctx}
			server.t = t
			s := server.newStory(fmt.Sprint("drop-", i), max(c.stock, 1), c.rules)
			if c.before != nil {
				c.before(s)
			}
			if c.isSignedOut {
				b.open(s.url + "/sales/" + s.id)
			} else {
				b.open(s.link("ann"))
			}
			b.sees(c.says...)
			shown := b.value("card.innerText + banner.innerText")
			for _, untruth := range c.never {
				if strings.Contains(shown, untruth) {
					t.Errorf("the room says %q: %s", untruth, shown)
				}
			}
			if c.then != nil {
				c.then(s, b)
			}
			testenv.Same(t, b.value("faults"), "")
		})
	}
}

func TestTheRoomShowsAnOutageAndStopsTheClock(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	early := newBrowser(t)
	holder := early.newTab()
	server := serveIn(t, folder, easyChallenges)
	early.open(server.newStory("later", 1, "--opens-at +2h").link("ann"))
	early.sees("You are in the draw")
	holder.open(server.newStory("now", 1, "--hold 10m").link("ann"))
	holder.sees("It is your turn", "9:")

	server.kill()
	early.sees("cannot be reached just now. Your entry is safe")
	holder.sees("While it is down, your time stands still", "–:––")
	serveIn(t, folder, easyChallenges+"listen: "+strings.TrimPrefix(server.url, "http://"))
	holder.sees("9:")
}
