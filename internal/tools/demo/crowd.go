package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	json "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

const (
	dropProduct, dropName = "AIR", "Air Example First Edition"
	crowdSize, crowdName  = 300, "crowd-"
	// A drop opens dropLead after it is announced, and takes visitors until lastCall before that.
	dropLead, lastCall = 30 * time.Second, 12 * time.Second
	// A visitor who signs in by e-mail needs this much longer.
	mailLead = 45 * time.Second
	dropLife = 15 * time.Minute
	maxDrops = 100
)

var sizes = []string{"us-8", "us-9", "us-10", "us-11"}

type drop struct {
	id, root  string
	opens     time.Time
	arrived   int
	isByEmail bool
}

// nextDrop returns one that a visitor still has time to enter. root is the shop's URL as they see it.
func (s *Shop) nextDrop(ctx context.Context, root string, isByEmail bool) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var extra time.Duration
	if isByEmail {
		extra = mailLead
	}
	for _, d := range slices.Backward(s.drops) {
		if d.isByEmail == isByEmail && (time.Until(d.opens) > lastCall+extra && d.root == root || len(s.drops) > maxDrops) {
			return d.id, nil
		}
	}
	s.made++
	d := &drop{id: fmt.Sprint("air-", s.made), root: root, isByEmail: isByEmail}
	d.opens = time.Now().Add(dropLead + extra).Truncate(time.Second)
	var items []any
	for _, size := range sizes {
		items = append(items, map[string]any{
			"sku":        size,
			"name":       strings.ToUpper(strings.Replace(size, "-", " ", 1)),
			"product_id": dropProduct,
			"stock":      15,
			"price":      "180.00",
		})
	}
	fields := map[string]any{
		"name": dropName, "items": items, "opens_at": d.opens, "closes_at": d.opens.Add(dropLife), "hold": "2m", "rate": 20,
		"checkout_url": root + "/demo/checkout", "feed_rankings": true,
	}
	if isByEmail {
		fields["sign_in"] = rule.ByEmail
		fields["room_url"] = root + "/sales/" + d.id
	} else {
		fields["login_url"] = root + "/demo/login"
	}
	text, _ := json.Marshal(fields) // it has only text, numbers and times
	rules, err := rule.Parse(text)
	if err == nil {
		err = s.Sales.Operator.Put(ctx, d.id, rules)
	}
	if err == nil {
		s.drops = append(s.drops, d)
	}
	return d.id, err
}

// lastDrawn returns the drop whose draw was made last.
func (s *Shop) lastDrawn() (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var last *drop
	for _, d := range s.drops {
		if time.Now().After(d.opens) && (last == nil || d.opens.After(last.opens)) {
			last = d
		}
	}
	if last == nil {
		return "", errors.New("no draw has been made yet; join a drop, and come back once it has opened")
	}
	return last.id, nil
}

func (s *Shop) shopperToken(user string, age time.Duration) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{ // a secret of bytes always signs
		"sub":                user,
		"aud":                "brisk",
		"account_created_at": time.Now().Add(-age).Unix(),
		"exp":                time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte(s.Secret))
	return token
}

// moveCrowds passes over refusals, which are part of the show.
func (s *Shop) moveCrowds(ctx context.Context, now time.Time) (err error) {
	s.mutex.Lock()
	s.drops = slices.DeleteFunc(s.drops, func(d *drop) bool { return now.Sub(d.opens) > dropLife })
	drops := slices.Clone(s.drops)
	s.mutex.Unlock()
	keep := func(failure error) {
		if refusal.CodeOf(failure) == "" {
			err = errors.Join(err, failure)
		}
	}
	for _, d := range drops {
		for due := min(d.arrived+4, crowdSize); d.arrived < due; d.arrived++ {
			keep(s.arrive(ctx, d.id, d.arrived))
		}
		holds, failure := s.Sales.Holds.List(ctx, d.id, ledger.HoldFilter{State: ledger.Held})
		keep(failure)
		for _, hold := range holds {
			keep(s.decide(ctx, hold))
		}
	}
	return err
}

// arrive takes one of the crowd through the checks that a visitor meets. One in twelve has an account that is too new.
func (s *Shop) arrive(ctx context.Context, id string, number int) error {
	user := fmt.Sprint(crowdName, number)
	age := 400 * day
	if number%12 == 0 {
		age = time.Hour
	}
	caller := &admission.Caller{
		Token:   s.shopperToken(user, age),
		Address: netip.AddrFrom4([4]byte{10, 0, byte(number >> 8), byte(number)}),
	}
	challenge, err := s.Sales.Admission.Challenge(ctx, id, caller)
	if err != nil || challenge.Parameters == nil {
		return err
	}
	work := altcha.Challenge{Parameters: *challenge.Parameters, Signature: challenge.Signature}
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{
		Challenge: work,
		DeriveKey: altcha.DeriveKeyPBKDF2(),
	})
	if solution == nil {
		return err
	}
	payload, _ := json.Marshal(altcha.Payload{Challenge: work, Solution: *solution}) // it has only text and numbers
	given, err := s.Sales.Admission.Admit(ctx, id, caller, &admission.PassRequest{
		Device:    user,
		Challenge: admission.Solution(payload),
	})
	if err == nil {
		_, err = s.Sales.Entries.Enter(ctx, id, given.Pass, &entry.EntryRequest{
			Device: user,
			SKU:    sizes[rand.IntN(len(sizes))],
		})
	}
	return err
}

// decide takes about three seconds for a hold. Five in six walk away, so that most visitors get a turn.
func (s *Shop) decide(ctx context.Context, hold *ledger.Reservation) (err error) {
	switch roll := rand.IntN(72); {
	case !strings.HasPrefix(hold.UserID, crowdName):
	case roll == 0:
		_, err = s.Sales.Holds.Confirm(ctx, hold.ID, &checkout.Confirming{PaymentID: hold.ID})
	case roll < 6:
		_, err = s.Sales.Holds.Release(ctx, hold.ID)
	}
	return err
}
