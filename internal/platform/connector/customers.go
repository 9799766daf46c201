package connector

import (
	"context"
	"strings"
	"time"
)

// IsConnected reports whether a shop was connected when this server last looked, which it does every second.
// A nil Connector has none.
func (c *Connector) IsConnected() bool { return c != nil && c.LastStatus().ID != "" }

// AccountCreatedAt finds the shop's customer who has exactly this e-mail address, in either case of letters.
func (c *Connector) AccountCreatedAt(ctx context.Context, address string) (created time.Time, isKnown bool, err error) {
	address = strings.ToLower(strings.TrimSpace(address))
	shop, err := c.sharedClient(ctx)
	if err != nil || address == "" {
		return time.Time{}, false, err
	}
	at, err := shop.AccountCreatedAt(ctx, address)
	if err != nil || at == 0 {
		return time.Time{}, false, err
	}
	return at.UTC(), true, nil
}
