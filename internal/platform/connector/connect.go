package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

// Keys name a shop, and let Brisk in.
type Keys struct{ Platform, Shop, Key, Secret string }

func shopRefuses(cause error) error { return refusal.New(refusal.ShopRefuses, "%v", cause) }

// Connect checks some keys with the shop, stores them, and asks for a full pass that loads so much history.
// For the shop that is connected already, it replaces the keys and keeps all else.
func (c *Connector) Connect(ctx context.Context, keys Keys, history time.Duration) (*Status, error) {
	// A server without rankings refuses here, before the shop is troubled.
	if _, _, err := c.read(ctx); err != nil {
		return nil, err
	}
	next, err := c.reach(ctx, keys)
	if err != nil {
		return nil, shopRefuses(err)
	}
	return c.change(ctx, func(s *storedConnection) error {
		if s.ID != "" && (s.Platform != next.Platform || s.Address != next.Address) {
			return refusal.New(refusal.OtherShop, "%s is connected, and a server takes one shop; run brisk disconnect first",
				s.Address)
		}
		next.HookSecret = next.Secret
		if next.Platform == platform.WooCommerce {
			next.HookSecret = cmp.Or(s.HookSecret, rand.Text())
		}
		if s.ID != "" {
			next.Connection = s.Connection
		}
		next.HistoryFrom = min(cmp.Or(next.HistoryFrom, order.MaxTime), max(c.now()-order.Millis(history), 1))
		next.Requested++
		next.FullRequested = next.Requested
		*s = *next
		return nil
	})
}

// reach returns a new connection, once the shop has taken its keys and is known to be this server's.
func (c *Connector) reach(ctx context.Context, keys Keys) (s *storedConnection, err error) {
	s = &storedConnection{Key: strings.TrimSpace(keys.Key), Secret: strings.TrimSpace(keys.Secret)}
	s.Connection = Connection{ID: rand.Text(), Platform: keys.Platform, ConnectedAt: c.now()}
	if strings.ContainsFunc(s.Key+s.Secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a key or a secret has no spaces and only ASCII signs; copy it again")
	}
	switch keys.Platform {
	case platform.Shopify:
		err = s.settleShopify(keys.Shop)
	case platform.WooCommerce:
		err = s.settleWooCommerce(ctx, keys.Shop, c.options.Caller)
	default:
		err = errors.New("the platform is shopify or woocommerce")
	}
	if err != nil {
		return nil, err
	}
	access, err := c.clientOf(s).Check(ctx)
	if err != nil {
		return nil, err
	}
	s.Address = access.Address
	err = c.options.Hooks.CheckShop(ctx, s.Platform, s.Address)
	if other, is := errors.AsType[*hooks.OtherShopError](err); is {
		return nil, errors.New("the key works, but " + other.Error())
	}
	return s, err
}

func (s *storedConnection) settleShopify(shop string) (err error) {
	if s.Key == "" || s.Secret == "" && !shopify.IsToken(s.Key) {
		return errors.New("Shopify needs an app's client id and secret, or an older app's access token")
	}
	s.URL, err = shopify.ShopURL(shop)
	return err
}

func (s *storedConnection) settleWooCommerce(ctx context.Context, shop string, caller platform.Caller) error {
	if s.Key == "" || s.Secret == "" {
		return errors.New("WooCommerce needs a consumer key and its secret")
	}
	shop = strings.TrimSpace(shop)
	if !strings.Contains(shop, "://") {
		shop = "https://" + shop
	}
	// People copy the address from the page where they have made the key.
	shop, _, _ = strings.Cut(shop, "/wp-admin")
	s.URL = strings.TrimRight(platform.APIPath.ReplaceAllString(shop, ""), "/")
	if link, err := url.Parse(s.URL); err != nil || link.Host == "" || link.User != nil || !platform.IsPrivateChannel(link) {
		return errors.New("give the shop's address with https://, since WooCommerce takes its keys in no other way")
	}
	keys, err := woocommerce.Probe(ctx, s.wooKeys(), caller)
	s.HasPlainLinks = keys.HasPlainLinks
	s.NeedsKeysInQuery = keys.NeedsKeysInQuery
	return err
}

// Disconnect forgets the keys, and takes Brisk's webhooks out of the shop. All that has been read stays.
// With force it goes ahead although the shop's order or badges are not put back, a sale is still paid there, or the
// shop cannot be reached.
func (c *Connector) Disconnect(ctx context.Context, force bool) (*Status, error) {
	stored, progress, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkSales(force); err != nil {
		return nil, err
	}
	if (len(stored.Sorts) > 0 || stored.Badges != nil) && !force {
		return nil, refusal.New(refusal.StillPushing, "the shop still has Brisk's order or badges; "+
			"put its own back with brisk sort --undo and brisk badges --undo, or leave them with --force")
	}
	if progress.HookURL != "" {
		if err := c.clientOf(stored).RemoveWebhooks(ctx, progress.HookURL); err != nil && !force {
			return nil, refusal.New(refusal.ShopRefuses, "the webhooks cannot be removed: %v. To go ahead, add --force", err)
		}
	}
	return c.change(ctx, func(s *storedConnection) error {
		*s = storedConnection{}
		return nil
	})
}
