// Package demo is a made-up shop in front of a server: its orders, its crowd, its sign-in, its mail and its money.
// Only brisk demo uses it.
package demo

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
)

const tickEvery = 250 * time.Millisecond

// Environment returns the settings of the demo's server, as variables.
func Environment() []string {
	return []string{
		"BRISK_SHOP_SECRET=" + rand.Text(), "BRISK_RANKING_EVERY=3s", "BRISK_RANKING_COMPARE=10s", "BRISK_SALES_KEEP=1h",
		// The whole crowd solves its challenges on this machine.
		"BRISK_SALES_CHALLENGE_TRIES=40",
		"BRISK_RANKING_BOARDS={default: {window: 24h, decay: 0.5, buyer_cap: 5}, week: {window: 7d, buyer_cap: 5}}",
		"BRISK_PAGES_NAME=Brisk Demo Shop", "BRISK_PAGES_STRINGS={board_default: Right now, board_week: This week}",
	}
}

// Shop is the demo.
type Shop struct {
	Brisk   http.Handler
	Ranking *ranking.Service
	Sales   *sale.Service
	Inbox   *Inbox
	// Token is the admin's, and Secret signs shopper tokens.
	Token, Secret, URL string
	// Console is the link on the shop's page, if it may have one.
	Console string
	Logger  *slog.Logger

	demand demand
	// mutex is held for drops, of which the last is the newest.
	mutex sync.Mutex
	drops []*drop
	made  int
}

// Run sends orders and moves the crowds until the context ends.
func (s *Shop) Run(ctx context.Context) {
	for ticks := time.Tick(tickEvery); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			for _, err := range []error{s.sell(ctx, now.Add(-tickEvery), now, liveOrders), s.moveCrowds(ctx, now)} {
				if err != nil && ctx.Err() == nil {
					s.Logger.Error("the demo has failed", "error", err)
				}
			}
		}
	}
}
