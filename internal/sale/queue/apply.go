package queue

import (
	"encoding/hex"
	"time"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/draw"
)

// Limits of one sale. A replay applies them too, so a change needs a new format version.
const (
	MaxShoppers = 5_000_000
	maxEntries  = 2 * MaxShoppers
	// MaxChanges bounds how often an account may enter or change its entry.
	MaxChanges = 50
)

// ErrDeviceUsed is the refusal of a second account on one device.
var ErrDeviceUsed = refusal.New(refusal.DeviceUsed, "another account has entered from this device; sign in to that account, or use a device of your own")

// ErrRulesChanged is the refusal of what comes for a line that its sale has given up.
var ErrRulesChanged = refusal.After(time.Second, refusal.Unavailable, "the sale's rules have just changed; try again")

// Check returns the shopper as they stand, and whether an act would change anything, or else its refusal.
func (b *Book) Check(act *Act) (_ Shopper, changes bool, _ error) {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	number := b.number(act.Account)
	changes, err := b.decide(act, number)
	return b.describe(number), changes, err
}

func (b *Book) decide(act *Act, number int) (changes bool, _ error) {
	switch {
	case act.Kind == Seal:
		return !b.isSealed && len(b.entries) == 0, nil
	case b.isSealed:
		return false, ErrRulesChanged
	case act.Kind == Draw:
		return b.drawn == nil, nil
	case act.Kind == Join && number >= 0 && b.shoppers[number].entry > 0:
		return false, nil
	}
	standing := b.standing(number)
	switch {
	case act.Kind == Leave:
		return standing != nil, nil
	case act.Kind == Admit && number >= 0:
		return false, nil
	case standing != nil && (b.drawn != nil || standing.item == act.Item && standing.quantity == act.Quantity):
		return false, nil
	case number < 0 && len(b.shoppers) >= MaxShoppers, standing == nil && len(b.entries) >= maxEntries:
		return false, refusal.New(refusal.OverLimit, "the sale is full: it has reached the limit of %d shoppers or %d entries", MaxShoppers, maxEntries)
	case number >= 0 && b.shoppers[number].changes >= MaxChanges:
		return false, refusal.New(refusal.TooManyChanges, "the account has entered or changed its entry %d times, which is the limit", MaxChanges)
	}
	if _, isUsed := b.devices[act.Device]; isUsed && act.Kind != Admit && standing == nil {
		return false, ErrDeviceUsed
	}
	return true, nil
}

func (b *Book) standing(number int) *entry {
	if number < 0 || b.shoppers[number].entry == 0 || b.entries[b.shoppers[number].entry-1].hasLeft {
		return nil
	}
	return &b.entries[b.shoppers[number].entry-1]
}

// Apply carries out an act that is in the journal, and returns the shopper as they then stand.
func (b *Book) Apply(act *Act) (Shopper, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	number := b.number(act.Account)
	changes, err := b.decide(act, number)
	if changes && number < 0 && act.Kind != Draw && act.Kind != Seal {
		number = len(b.shoppers)
		b.accounts.Add(act.Account, intern.HashOf(act.Account))
		b.shoppers = append(b.shoppers, shopper{score: act.Score})
	}
	switch {
	case !changes:
	case act.Kind == Seal:
		b.isSealed = true
	case act.Kind == Enter, act.Kind == Join:
		b.enter(act, number)
	case act.Kind == Leave:
		b.leave(b.standing(number))
	case act.Kind == Draw:
		b.draw(act)
	}
	return b.describe(number), err
}

func (b *Book) enter(act *Act, number int) {
	b.shoppers[number].changes++
	if standing := b.standing(number); standing != nil {
		standing.item, standing.quantity = act.Item, act.Quantity
		return
	}
	b.entries = append(b.entries, entry{id: act.ID, device: act.Device, shopper: uint32(number), item: act.Item, quantity: act.Quantity, tier: act.Tier})
	b.shoppers[number].entry, b.devices[act.Device] = uint32(len(b.entries)), struct{}{}
	if b.drawn != nil {
		b.lineUp(uint32(len(b.entries) - 1))
	}
}

func (b *Book) lineUp(index uint32) {
	e := &b.entries[index]
	for len(b.queues) <= int(e.item) {
		b.queues = append(b.queues, queue{})
	}
	e.position = b.queues[e.item].push(index, e.quantity)
}

func (b *Book) leave(e *entry) {
	e.hasLeft = true
	delete(b.devices, e.device)
	if e.position > 0 {
		b.queues[e.item].withdraw(e.position, e.quantity)
	}
}

func (b *Book) draw(act *Act) {
	// The list has a copy of its own, so that the record is read without the lock.
	type listed struct {
		id    EntryID
		index uint32
		item  uint16
		tier  uint8
	}
	all, skus := make([]listed, 0, len(b.devices)), act.SKUs
	for i := range b.entries {
		if e := &b.entries[i]; !e.hasLeft {
			all = append(all, listed{e.id, uint32(i), e.item, e.tier})
		}
	}
	list := draw.List{Len: len(all), At: func(i int) draw.Entry {
		return draw.Entry{ID: all[i].id.String(), SKU: skus[all[i].item], Tier: int(all[i].tier)}
	}}
	summary := draw.Summary{Seed: hex.EncodeToString(act.Seed), SeedSHA256: draw.SeedSHA256(act.Seed), ListSHA256: list.SHA256()}
	order := list.Order(act.Seed, summary.ListSHA256)
	for _, i := range order {
		b.lineUp(all[i].index)
	}
	summary.OrderSHA256 = list.Sorted(order).SHA256()
	b.drawn = &Drawn{summary, list}
}
