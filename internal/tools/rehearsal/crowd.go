package rehearsal

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/rule"
)

const botPrefix = "bot-"

// part is what a shopper does with their turn.
type part uint8

const (
	pays part = iota
	isDeclined
	saysGoodbye
	vanishes
)

type shopper struct {
	id   string
	part part
	// token is the invitation, and then the pass.
	token string
	// position is 0 until the shopper knows it.
	position int
}

// castOf gives equal plans the same crowd.
func castOf(plan *Plan) []shopper {
	random := rand.New(rand.NewPCG(1, 2))
	crowd := make([]shopper, plan.Bots+plan.People)
	for i := range crowd {
		if i < plan.Bots {
			crowd[i].id = botPrefix + strconv.Itoa(i)
			continue
		}
		crowd[i].id = "person-" + strconv.Itoa(i)
		switch {
		case random.Float64() < plan.Leavers:
			crowd[i].part = saysGoodbye + part(i%2)
		case random.Float64()*(1-plan.Leavers) < plan.Decliners:
			crowd[i].part = isDeclined
		}
	}
	return crowd
}

func (s *stage) invite(ctx context.Context) error {
	for some := range slices.Chunk(s.crowd, operator.MaxInvitations) {
		var request operator.Inviting
		var made operator.Invitations
		for i := range some {
			request.UserIDs = append(request.UserIDs, some[i].id)
		}
		if err := s.operate(ctx, http.MethodPost, "/invitations", request, &made); err != nil {
			return err
		}
		for i, invitation := range made.Invitations[:min(len(some), len(made.Invitations))] {
			some[i].token = invitation.Token
		}
	}
	return nil
}

func perSecond(count int, since time.Time) int {
	return int(float64(count) / time.Since(since).Seconds())
}

func (s *stage) admitAndEnter(ctx context.Context) error {
	start := time.Now()
	if err := s.each(ctx, s.crowd, s.admit); err != nil {
		return err
	}
	s.report.PassesPerSec = perSecond(len(s.crowd), start)
	// A lottery's crowd gets three times as long to enter as passes without a challenge take.
	lead := 2 * time.Second
	if s.Order == rule.Lottery {
		lead += min(3*time.Since(start), time.Duration(len(s.crowd))*5*time.Millisecond)
		// Winners must learn their position within the claim time, and this one machine asks for everybody's.
		s.Hold = max(s.Hold, min(3*time.Since(start), time.Duration(len(s.crowd))*time.Millisecond).Truncate(time.Second))
	}
	var status live.Status
	err := s.operate(ctx, http.MethodGet, "", nil, &status)
	if err == nil {
		s.opensAt = status.ServerTime.Add(time.Second + lead.Truncate(time.Second))
		err = s.put(ctx, s.opensAt, retryTimeout)
	}
	if err == nil && s.Order == rule.FIFO {
		err = s.awaitOpening(ctx)
	}
	if err != nil {
		return err
	}
	s.watch(ctx)
	start = time.Now()
	for _, wave := range [][]shopper{s.crowd[:s.Bots], s.crowd[s.Bots:]} {
		if err := s.each(ctx, wave, s.enter); err != nil {
			return err
		}
	}
	s.report.EntriesPerSec = perSecond(len(s.crowd), start)
	return nil
}

func (s *stage) admit(ctx context.Context, who *shopper) error {
	request := map[string]any{"device": who.id}
	if s.Challenge == rule.ALTCHA {
		var payload altcha.Payload
		if err := s.call(ctx, who.token, http.MethodGet, s.path+"/challenge", nil, &payload.Challenge); err != nil {
			return err
		}
		solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{
			Challenge: payload.Challenge,
			DeriveKey: altcha.DeriveKeyPBKDF2(),
			StopChan:  ctx.Done(),
			Timeout:   -1,
		})
		if solution == nil {
			return errors.Join(err, ctx.Err())
		}
		payload.Solution = *solution
		request["challenge"] = payload
	}
	var given admission.Pass
	err := s.call(ctx, who.token, http.MethodPost, s.path+"/passes", request, &given)
	who.token = given.Pass
	return err
}

func (s *stage) enter(ctx context.Context, who *shopper) error {
	var me entry.Me
	err := s.call(ctx, who.token, http.MethodPost, s.path+"/entries", entry.EntryRequest{Device: who.id}, &me)
	if codeOf(err) == string(refusal.SoldOut) {
		return nil
	}
	if err == nil && me.Position != nil {
		s.takePlace(who, *me.Position)
		s.late.Add(1)
	}
	return err
}
