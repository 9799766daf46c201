package catalogs

import (
	"context"
	"fmt"
	"sync"

	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const shopPrefix = "shop/"

type shopRecord struct {
	Address string `json:"address"`
}

// FirstShops knows each platform's first shop. A server takes no other, since their order ids would collide.
type FirstShops struct {
	records storage.SharedRecords

	mutex sync.Mutex
	// byPlatform has the addresses that this server has read. They never change.
	byPlatform map[string]string
}

// Claim returns the address of the first shop of a platform. If there is none, the given one becomes it, durably.
func (f *FirstShops) Claim(ctx context.Context, platform, address string) (string, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if first := f.byPlatform[platform]; first != "" {
		return first, nil
	}
	var shop shopRecord
	name := shopPrefix + platform
	err := f.records.Exclusive(ctx, name, func(records storage.Records) error {
		if err := record.Get(ctx, records, name, &shop); err != nil || shop.Address != "" {
			return err
		}
		shop.Address = address
		return record.Put(ctx, records, name, shop)
	})
	if err != nil {
		return "", err
	}
	if f.byPlatform == nil {
		f.byPlatform = map[string]string{}
	}
	f.byPlatform[platform] = shop.Address
	return shop.Address, nil
}

// RepairShops empties the damaged records of first shops, and returns a fault for each.
func RepairShops(ctx context.Context, records storage.Records) (found []error, _ error) {
	names, err := record.Damaged(ctx, records, shopPrefix)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := record.Put(ctx, records, name, shopRecord{}); err != nil {
			return nil, err
		}
		const fault = "the record %q is damaged; the next shop that sends a webhook counts as the first"
		found = append(found, fmt.Errorf(fault, name))
	}
	return found, nil
}
