package operator

import (
	"time"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
)

// MaxInvitations bounds those of one request.
const MaxInvitations = 10_000

// Inviting asks for invitations.
type Inviting struct {
	UserIDs   []string   `json:"user_ids" nullable:"false" doc:"Whatever the shop knows each person by. One id is one chance."`
	ExpiresAt *time.Time `json:"expires_at,omitempty" doc:"Without it, 30 days after the sale opens, or after now if that is later."`
}

// Invitations stand in for shopper tokens.
type Invitations struct {
	Invitations []Invitation `json:"invitations"`
	ExpiresAt   time.Time    `json:"expires_at"`
}

// Invitation is one person's.
type Invitation struct {
	UserID string `json:"user_id"`
	Token  string `json:"token"`
}

// Invite signs invitations. Nothing is stored.
func (s *Service) Invite(id string, request *Inviting) (*Invitations, error) {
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
		made.Invitations = append(made.Invitations, Invitation{user, keys.Invitation(scope, user, expires)})
	}
	return made, nil
}
