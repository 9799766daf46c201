package connector

import (
	"context"

	"github.com/brisk/brisk/internal/config"
)

// sharedClient is the client for the calls that shoppers cause. It is kept so that they share one access token.
type sharedClient struct {
	client
	platform, address string
	keys              config.WooKeys
}

// sharedClient reads the connection, so that it never uses keys that another server has replaced.
func (c *Connector) sharedClient(ctx context.Context) (*sharedClient, error) {
	stored, _, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	shared := c.shared.Load()
	if shared == nil || shared.platform != stored.Platform || shared.keys != stored.wooKeys() {
		shared = &sharedClient{
			client: c.clientOf(stored), platform: stored.Platform, address: stored.Address, keys: stored.wooKeys(),
		}
		c.shared.Store(shared)
	}
	return shared, nil
}
