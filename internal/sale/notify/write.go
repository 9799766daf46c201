package notify

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/web"
)

// writer words one mail, by how its sale stands now. It returns outbox.ErrUnwanted for one that is not to be sent.
type writer struct {
	sales  *live.Sales
	sale   *live.Sale
	rules  *rule.Rules
	state  *ledger.Sale
	policy *live.Policy
	now    time.Time
}

// draft is a mail before it is put into words.
type draft struct {
	to   string
	link guard.Link
	// name gives the strings mail_NAME_subject and mail_NAME. button and more are the names of other strings.
	name, button string
	more         []string
	// values are the strings' placeholders and their text, in turn.
	values []string
}

func draftTo(contact *ledger.Contact) *draft {
	return &draft{to: contact.Address, link: guard.Link{Kind: guard.ContactLink, ID: contact.ID}, button: "open"}
}

func (w *writer) write(ctx context.Context, message *outbox.Message) (_ *mail.Message, err error) {
	var d *draft
	switch id := string(message.Body); {
	case message.Queue == outbox.SignInMail:
		d, err = w.signIn(ctx, id)
	case message.Queue == outbox.HoldMail:
		d, err = w.aboutHold(ctx, message.Type, id)
	case message.Type == ledger.InvitationMail:
		d, err = w.invitation(ctx, id)
	default:
		d, err = w.aboutEntry(ctx, message.Type, id)
	}
	if err != nil {
		return nil, err
	}
	filler := strings.NewReplacer(append(d.values, "{sale}", cmp.Or(w.rules.Name, w.sale.ID))...)
	say := func(name string) string { return filler.Replace(w.text(name)) }
	content := mail.Content{
		Subject:    say(d.name + "_subject"),
		Paragraphs: []string{say(d.name)},
		Button:     say(d.button + "_button"),
		Link:       w.roomURL() + "#sign_in=" + w.policy.Signer.SealLink(w.sale.InvitationScope(), d.link),
		Footer:     say("footer"),
	}
	for _, name := range d.more {
		content.Paragraphs = append(content.Paragraphs, say(name))
	}
	pages := w.policy.Mail.Pages
	pages.Name = cmp.Or(pages.Name, w.policy.Mail.From.Name)
	return &mail.Message{ID: message.ID, To: d.to, Content: content, Pages: &pages}, nil
}

func (w *writer) text(name string) string { return web.String(&w.policy.Mail.Pages, "mail_"+name) }

// roomURL comes from the settings alone. A request's Host header would let a stranger have links lead to their site.
func (w *writer) roomURL() string {
	own := strings.TrimSuffix(w.policy.Mail.PublicURL, "/") + "/sales/" + url.PathEscape(w.sale.ID)
	room, _, _ := strings.Cut(cmp.Or(w.rules.RoomURL, own), "#")
	return room
}

// when words a time in the shop's zone. It drops the seconds, so a deadline is never later than the real one.
func (w *writer) when(at time.Time) string {
	at = at.In(cmp.Or(w.policy.Mail.Zone, time.UTC))
	month := strconv.Itoa(int(at.Month()))
	if names := strings.Split(w.text("months"), ","); len(names) == 12 {
		month = strings.TrimSpace(names[at.Month()-1])
	}
	return strings.NewReplacer("{day}", strconv.Itoa(at.Day()), "{month}", month, "{year}", strconv.Itoa(at.Year()),
		"{time}", at.Format("15:04"), "{zone}", at.Format("MST")).Replace(w.text("time"))
}

// units words a quantity of an item.
func (w *writer) units(quantity int, sku string) string {
	name := sku
	if index, err := w.rules.Item(sku); err == nil {
		name = cmp.Or(w.rules.Items[index].Name, sku)
	}
	if len(w.rules.Items) == 1 && name == sku {
		name = cmp.Or(w.rules.Name, sku)
	}
	return strconv.Itoa(quantity) + " × " + name
}

// only returns what a message is about. That is gone once its address has been deleted.
func only[T any](found []T, err error) (first T, _ error) {
	if len(found) == 0 {
		return first, cmp.Or(err, outbox.ErrUnwanted)
	}
	return found[0], nil
}

func (w *writer) contact(ctx context.Context, filter ledger.ContactFilter) (*ledger.Contact, error) {
	contact, err := only(w.sales.Ledger.Contacts(ctx, w.sale.ID, filter))
	return &contact, err
}

func (w *writer) signIn(ctx context.Context, id string) (*draft, error) {
	signIn, err := only(w.sales.Ledger.SignIns(ctx, w.sale.ID, ledger.SignInFilter{ID: id}))
	if err != nil || signIn.ExpiresAt() <= order.TimeOf(w.now) {
		return nil, cmp.Or(err, outbox.ErrUnwanted)
	}
	return &draft{
		to:   signIn.Address,
		link: guard.Link{Kind: guard.SignInLink, ID: id, Expires: signIn.ExpiresAt()},
		name: "sign_in", button: "sign_in", more: []string{"sign_in_unasked"},
		values: []string{"{time}", w.when(signIn.ExpiresAt().UTC())},
	}, nil
}

func (w *writer) invitation(ctx context.Context, id string) (*draft, error) {
	contact, err := w.contact(ctx, ledger.ContactFilter{ID: id})
	if err != nil || contact.InvitedUntil <= order.TimeOf(w.now) || w.state.IsClosed {
		return nil, cmp.Or(err, outbox.ErrUnwanted)
	}
	d := draftTo(contact)
	d.name = "invitation"
	d.button = "invitation"
	d.link.Expires = contact.InvitedUntil
	d.values = []string{"{time}", w.when(w.rules.OpensAt)}
	switch {
	case !w.now.Before(w.rules.OpensAt):
		d.more = []string{"invitation_open"}
	case w.rules.Order == rule.Lottery:
		d.more = []string{"invitation_draw"}
	default:
		d.more = []string{"invitation_line"}
	}
	return d, nil
}

func (w *writer) aboutEntry(ctx context.Context, kind, id string) (*draft, error) {
	contact, err := w.contact(ctx, ledger.ContactFilter{ID: id})
	if err != nil {
		return nil, err
	}
	entries, err := w.sales.Queue(ctx, w.sale)
	if err != nil {
		return nil, err
	}
	shopper := entries.Find(contact.Account)
	current, err := newsFor(ctx, w.sales.Ledger, w.state, w.rules, &shopper)
	if err == nil && current != "" && stages[current] < stages[kind] {
		err = w.sales.Ledger.Untell(ctx, w.sale.ID, id, newsOf(entered, &shopper))
	}
	// Two types of one stage both say that the shopper has got nothing.
	if err != nil || stages[current] != stages[kind] {
		return nil, cmp.Or(err, outbox.ErrUnwanted)
	}
	item := &w.state.Items[shopper.Entry.Item]
	d := draftTo(contact)
	d.values = []string{
		"{item}", w.units(int(shopper.Entry.Quantity), item.SKU), "{time}", w.when(w.rules.OpensAt),
		"{position}", strconv.Itoa(shopper.Position), "{entry}", shopper.Entry.ID.String(),
	}
	switch {
	case current == passedOver:
		d.name = "passed_over"
	case current == waitlisted:
		d.name = "waiting_list"
	case current == lost && item.IsSoldOut():
		d.name = "sold_out"
	case current == lost:
		d.name = "closed"
	case shopper.Position == 0 && !shopper.IsLate && w.now.Before(w.rules.OpensAt):
		d.name = "in_draw"
		d.more = []string{"will_write", "entry_id"}
	case shopper.Position == 0:
		// The order is still being drawn, and this entry may have come too late for that.
		d.name = "entered"
		d.more = []string{"will_write"}
	default:
		d.name = "in_line"
		d.more = []string{"will_write"}
	}
	return d, nil
}

func (w *writer) aboutHold(ctx context.Context, kind, id string) (*draft, error) {
	hold, err := only(w.sales.Ledger.Holds(ctx, w.sale.ID, ledger.HoldFilter{ID: id, Limit: 1}))
	if err != nil {
		return nil, err
	}
	contact, err := w.contact(ctx, ledger.ContactFilter{Accounts: []string{hold.UserID}})
	if err != nil {
		return nil, err
	}
	d := draftTo(contact)
	deadline := hold.ExpiresAt
	switch {
	case kind == outbox.HoldCreated && hold.IsPayable() && w.now.Before(deadline):
		d.name = "turn_pay"
		d.button = "turn"
		if hold.IsUnclaimed {
			d.name = "turn"
			deadline = w.now.Add(cmp.Or(time.Duration(w.state.Terms.MailClaimMs)*time.Millisecond, ledger.UsualMailClaim))
		}
	case kind == outbox.HoldExpired && hold.State == ledger.Expired:
		d.name = "unpaid"
		if hold.IsUnclaimed {
			d.name = "missed"
		}
		if !w.state.IsClosed && (!w.state.IsOver() || w.rules.WaitingList) {
			d.more = []string{"join_again"}
		}
	case kind == outbox.OrderConfirmed && hold.State == ledger.Sold:
		d.name = "bought"
	case kind == outbox.RefundRequired && hold.PaymentID != nil:
		d.name = "paid_twice"
	case kind == outbox.RefundRequired:
		d.name = "refund"
	default:
		return nil, outbox.ErrUnwanted
	}
	units := w.units(hold.Quantity, hold.SKU)
	if hold.Amount != "" {
		units += " (" + hold.Amount + " " + hold.Currency + ")"
	}
	d.values = []string{"{item}", units, "{time}", w.when(deadline)}
	return d, nil
}
