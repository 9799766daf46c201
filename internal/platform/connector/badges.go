package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/storage/record"
	"github.com/brisk/brisk/internal/web"
)

const (
	writtenBadgesRecord = "sync/badges"
	// badgesAtOnce is how many are noted as written together.
	badgesAtOnce = 100
	// inDoubt stands for a badge that is being written, and so may or may not be in the shop. No digest is 0.
	inDoubt = 0
)

// Badges has each product's badge written to the shop.
type Badges struct {
	// Board may be empty for the default one.
	Board string `json:"board,omitempty"`
	// IsEnding is set while those that are written are yet to be taken away.
	IsEnding bool `json:"ending,omitempty"`
}

// writtenBadges has a digest of each badge that the shop has, by its product's number there.
type writtenBadges struct {
	Address string            `json:"address"`
	Digests map[string]uint32 `json:"digests"`
}

func digestOf(badge platform.Badge) uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, badge)) | 1 }

func (c *Connector) readWritten(ctx context.Context, address string) (*writtenBadges, error) {
	written := &writtenBadges{}
	err := record.GetIfSound(ctx, c.records(), writtenBadgesRecord, written)
	if written.Address != address {
		written = &writtenBadges{Address: address, Digests: map[string]uint32{}}
	}
	return written, err
}

// changesTo returns the badges that the shop lacks, and an empty one for each that it should no longer have.
func (w *writtenBadges) changesTo(wanted []WantedBadge) (changes []platform.ProductBadge) {
	isWanted := map[string]bool{}
	for _, badge := range wanted {
		isWanted[badge.ShopID] = true
		if w.Digests[badge.ShopID] != digestOf(badge.Badge) {
			changes = append(changes, badge.ProductBadge)
		}
	}
	for id := range w.Digests {
		if !isWanted[id] {
			changes = append(changes, platform.ProductBadge{ShopID: id})
		}
	}
	return changes
}

// WantedBadge is a badge that the live run gives a product of the shop.
type WantedBadge struct {
	platform.ProductBadge
	ProductID, Name string
}

// wantedBadges returns them with the best rank first, and the id of their run.
func (c *Connector) wantedBadges(ctx context.Context, of *Connection, board string) ([]WantedBadge, string, error) {
	products, err := c.options.Service.Catalog.ShopProducts(ctx, of.keyPrefix())
	if err != nil {
		return nil, "", err
	}
	var scope refcount.Scope
	defer scope.Release()
	lists, err := c.openLists(board, &scope)
	if err != nil {
		return nil, "", err
	}
	var wanted []WantedBadge
	for _, product := range slices.DeleteFunc(products, func(p catalogs.ShopProduct) bool { return p.ListingKey == "" }) {
		if badge := c.badgeOf(lists, product.ID); badge != (platform.Badge{}) {
			wanted = append(wanted, WantedBadge{
				ProductBadge: platform.ProductBadge{ShopID: strings.TrimPrefix(product.ListingKey, of.keyPrefix()), Badge: badge},
				ProductID:    product.ID,
				Name:         strings.Clone(lists.Run.Name(lists.Run.Find(product.ID))),
			})
		}
	}
	slices.SortFunc(wanted, func(a, b WantedBadge) int {
		// One without a rank has 0, and goes last.
		return cmp.Or(cmp.Compare(uint(a.Rank-1), uint(b.Rank-1)), strings.Compare(a.ProductID, b.ProductID))
	})
	return wanted, lists.Run.ID, nil
}

func (c *Connector) badgeOf(lists *liveLists, productID string) platform.Badge {
	api := &c.settings.Load().API
	badge := platform.Badge{Bought: lists.served.Bought(productID, api.Badge)}
	place, found := lists.Badge(lists.Run.Find(productID), api.Badge)
	if !found {
		return badge
	}
	badge.Rank = place.Rank
	badge.Category = strings.Clone(lists.Run.Tree().Name(place.Category))
	if place.Category == catalog.Root {
		badge.Category = web.String(&api.Pages, "all_categories")
	}
	words := strings.NewReplacer("{rank}", strconv.Itoa(badge.Rank), "{category}", badge.Category)
	badge.Text = words.Replace(web.String(&api.Pages, "badge"))
	return badge
}

// BadgesPreview is what writing the badges would do now.
type BadgesPreview struct {
	RunID   string
	Changes int
	Badges  []WantedBadge
}

// PreviewBadges changes nothing.
func (c *Connector) PreviewBadges(ctx context.Context, board string) (*BadgesPreview, error) {
	stored, err := c.loaded(ctx)
	if err != nil {
		return nil, err
	}
	wanted, runID, err := c.wantedBadges(ctx, &stored.Connection, board)
	if err != nil {
		return nil, err
	}
	written, err := c.readWritten(ctx, stored.Address)
	return &BadgesPreview{RunID: runID, Changes: len(written.changesTo(wanted)), Badges: wanted}, err
}

// StartBadges has them written now and after each full pass.
func (c *Connector) StartBadges(ctx context.Context, board string) (*Status, error) {
	stored, err := c.loaded(ctx)
	if err != nil {
		return nil, err
	}
	var scope refcount.Scope
	defer scope.Release()
	if _, err := c.openLists(board, &scope); err != nil {
		return nil, err
	}
	if err := c.checkWriting(ctx, stored); err != nil {
		return nil, err
	}
	return c.request(ctx, func(connection *Connection) error {
		connection.Badges = &Badges{Board: board}
		return nil
	})
}

// EndBadges has all that were written taken away.
func (c *Connector) EndBadges(ctx context.Context) (*Status, error) {
	return c.request(ctx, func(connection *Connection) error {
		if connection.Badges == nil {
			return refusal.New(refusal.NotPushed, "Brisk writes no badges to the shop")
		}
		connection.Badges.IsEnding = true
		return nil
	})
}

// writeBadges returns how many products it has changed.
func (p *pass) writeBadges(ctx context.Context, badges *Badges) (_ int, err error) {
	var wanted []WantedBadge
	if !badges.IsEnding {
		wanted, _, err = p.wantedBadges(ctx, &p.connection.Connection, badges.Board)
		if err != nil {
			return 0, err
		}
	}
	written, err := p.readWritten(ctx, p.connection.Address)
	if err != nil {
		return 0, err
	}
	changes := written.changesTo(wanted)
	if err := p.sendBadges(ctx, written, changes); err != nil || !badges.IsEnding {
		return len(changes), err
	}
	_, err = p.change(ctx, func(s *storedConnection) error {
		// The owner may have started them again meanwhile.
		if s.Badges != nil && s.Badges.IsEnding {
			s.Badges = nil
		}
		return nil
	})
	return len(changes), err
}

// sendBadges notes the changes as in doubt before it makes them. So after a crash no badge is in the shop unknown.
func (p *pass) sendBadges(ctx context.Context, written *writtenBadges, changes []platform.ProductBadge) (err error) {
	if len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		written.Digests[change.ShopID] = inDoubt
	}
	if err := record.Put(ctx, p.records(), writtenBadgesRecord, written); err != nil {
		return err
	}
	for some := range slices.Chunk(changes, badgesAtOnce) {
		err = p.client.WriteBadges(ctx, some)
		if err != nil {
			break
		}
		for _, change := range some {
			written.Digests[change.ShopID] = digestOf(change.Badge)
			if change.Badge == (platform.Badge{}) {
				delete(written.Digests, change.ShopID)
			}
		}
	}
	return errors.Join(err, record.Put(ctx, p.records(), writtenBadgesRecord, written))
}
