package cli

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
)

// syncGrace is how much older than sync.every the last good sync may be, as in the alert.
const syncGrace = time.Hour

// checkShop says nothing where no shop is connected, or where checkSales has said that the server cannot be asked.
func (e *Examination) checkShop(ctx context.Context, server *client.Client) {
	var shop types.Shop
	if ask(ctx, server, "/v1/shop", &shop) != nil || !shop.Connected {
		return
	}
	lastGood, err := time.Parse(time.RFC3339, shop.LastGood)
	age := time.Since(lastGood).Round(time.Second)
	every := e.settings.Sync.Every
	switch {
	case err != nil:
		e.say(risky, "%s has had no good sync yet; brisk sync shows its progress", shop.Address)
	case every > 0 && age > every+syncGrace:
		e.say(broken, "the last good sync with %s was %v ago, at %s", shop.Address, age, shortTime(shop.LastGood))
	default:
		e.say(fine, "the last good sync with %s was %v ago, at %s", shop.Address, age, shortTime(shop.LastGood))
	}
	if shop.Error != "" {
		e.say(broken, "the last sync has failed: %s", shop.Error)
	}
	for _, fault := range pushFaults(&shop) {
		e.say(broken, "%s", fault)
	}
	for _, warning := range shop.Warnings {
		e.say(risky, "%s", warning)
	}
}
