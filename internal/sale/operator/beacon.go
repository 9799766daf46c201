package operator

import (
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/beacon"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// announce names the round that a sale with some rules draws by. It is still to come, even if the opening has passed.
func announce(sales *live.Sales, rules *rule.Rules) ledger.Beacon {
	if rules.Beacon == "" {
		return ledger.Beacon{}
	}
	closesListAt := rules.OpensAt
	if now := sales.Now(); now.After(closesListAt) {
		closesListAt = now
	}
	drand := sales.Policy().Drand
	return ledger.NewBeacon(beacon.Chain(drand.Chain), closesListAt.Add(drand.Delay))
}

// checkClosing refuses rules by which a sale would close before its draw.
func checkClosing(rules *rule.Rules, announced ledger.Beacon) error {
	if rules.Beacon == "" || !rules.HasClosed(announced.DueAt()) {
		return nil
	}
	return refusal.New(refusal.InvalidRules, "closes_at must be after %s, when the round of drand for the draw is due",
		announced.DueAt().Format(time.RFC3339))
}
