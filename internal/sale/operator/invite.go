package operator

import (
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/mail/mailbox"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/rule"
)

// MaxInvitations bounds those of one request.
const MaxInvitations = 10_000

// mailedAtOnce keeps a transaction short, so that the sale never waits long.
const mailedAtOnce = 200

// Inviting asks for invitations.
type Inviting struct {
	UserIDs    []string   `json:"user_ids" nullable:"false" doc:"Whatever the shop knows each person by. One id, or one mailbox however it is spelt, is one chance."`
	ExpiresAt  *time.Time `json:"expires_at,omitempty" doc:"Without it, 30 days after the sale opens, or after now if that is later."`
	Send       bool       `json:"send,omitempty" doc:"Mail each their invitation, and later their turn and their result. The ids must be addresses."`
	Again      bool       `json:"again,omitempty" doc:"With send: also mail those who have been sent one. Without it, the request is safe to repeat."`
	Following  int        `json:"following,omitempty" minimum:"0" doc:"With send: how many more invitations further requests will send."`
	AllowsLate bool       `json:"allow_late,omitempty" doc:"With send: go on although the last mail would be sent after the draw."`
}

// Invitations stand in for shopper tokens.
type Invitations struct {
	Invitations []Invitation `json:"invitations"`
	ExpiresAt   time.Time    `json:"expires_at"`
	Queued      int          `json:"queued" doc:"How many mails this request has queued."`
}

// Invitation is one person's.
type Invitation struct {
	UserID  string `json:"user_id" doc:"As it was given."`
	Account string `json:"account" doc:"The user_id of their hold. It differs for an address that is not in its plainest spelling."`
	Token   string `json:"token"`
}

// Invite signs invitations. Nothing is stored, unless they are to be mailed.
func (s *Service) Invite(ctx context.Context, id string, request *Inviting) (*Invitations, error) {
	r, err := s.Sales.FindFresh(id)
	if err != nil {
		return nil, err
	}
	rules := r.Rules()
	scope := r.InvitationScope()
	if len(request.UserIDs) == 0 || len(request.UserIDs) > MaxInvitations {
		return nil, refusal.New(refusal.InvalidBody, "user_ids takes 1 to %d ids at a time", MaxInvitations)
	}
	expires := max(order.TimeOf(rules.OpensAt),
		order.TimeOf(s.Sales.Now())) + order.Time((30 * duration.Day).Milliseconds())
	if request.ExpiresAt != nil {
		expires = order.TimeOf(*request.ExpiresAt)
	}
	if expires <= order.TimeOf(s.Sales.Now()) {
		return nil, refusal.New(refusal.InvalidBody, "expires_at has passed already")
	}
	made := &Invitations{ExpiresAt: expires.UTC()}
	keys := s.Sales.Policy().Signer
	for i, user := range request.UserIDs {
		if !guard.IsID(user) {
			return nil, refusal.New(refusal.InvalidBody, "user_ids[%d] is not one line of 1 to 256 bytes", i)
		}
		account := mailbox.Fold(user)
		made.Invitations = append(made.Invitations, Invitation{user, account, keys.Invitation(scope, account, expires)})
	}
	if request.Send {
		made.Queued, err = s.mailInvitations(ctx, r, request, expires)
	}
	return made, err
}

// mailInvitations queues one for each mailbox, at the first of its spellings. It queues none unless all are addresses.
func (s *Service) mailInvitations(
	ctx context.Context, r *live.Sale, request *Inviting, expires order.Time,
) (queued int, _ error) {
	if err := notify.CheckSetting(&s.Sales.Policy().Mail, r.Rules()); err != nil {
		return 0, err
	}
	if r.State().IsClosed {
		return 0, refusal.New(refusal.SaleClosed, "the sale is closed, so an invitation would be of no use")
	}
	var contacts []ledger.Contact
	isListed := map[string]bool{}
	for i, user := range request.UserIDs {
		to, err := mailbox.Parse(user)
		if err != nil {
			return 0, refusal.New(refusal.InvalidEmail, "user_ids[%d], %.80q, %v; no mail was sent", i, user, err)
		}
		if !isListed[to.ID] {
			isListed[to.ID] = true
			contacts = append(contacts, ledger.Contact{Account: to.ID, Address: to.Address, InvitedUntil: expires})
		}
	}
	if !request.AllowsLate {
		if err := s.checkInTime(ctx, r, len(contacts)+request.Following); err != nil {
			return 0, err
		}
	}
	for some := range slices.Chunk(contacts, mailedAtOnce) {
		count, err := s.Sales.Ledger.Invite(ctx, r.ID, some, request.Again)
		if err != nil {
			return queued, err
		}
		queued += count
	}
	return queued, nil
}

// checkInTime refuses invitations whose readers would miss a draw that is still to come.
func (s *Service) checkInTime(ctx context.Context, r *live.Sale, count int) error {
	rules := r.Rules()
	left := rules.OpensAt.Sub(s.Sales.Now())
	if rules.Order != rule.Lottery || left <= 0 {
		return nil
	}
	pending, err := s.Outbox.CountMessages(ctx, outbox.BulkMail, outbox.Pending)
	if err != nil {
		return err
	}
	rate := s.Sales.Policy().Mail.BulkRate
	if seconds := (pending + count) / rate; float64(seconds) > left.Seconds() {
		return refusal.New(refusal.OverLimit, "at mail.bulk_rate, which is %d a second, the last invitation would be sent "+
			"in %d s, and the draw is in %.0f s; put the opening off, raise that rate, or send them with allow_late",
			rate, seconds, left.Seconds())
	}
	return nil
}
