package ranking

import (
	"context"
	"sync"

	"github.com/brisk/brisk/internal/storage"
)

const shopRecords = "shop/"

// firstShops has the address of each platform's first shop, as far as this server has read them. They never change.
type firstShops struct {
	mutex      sync.Mutex
	byPlatform map[string]string
}

type shopRecord struct {
	Address string `json:"address"`
}

// FirstShop returns the address of the first shop of a platform that has sent anything. If there is none, the given one becomes it, durably.
func (s *Service) FirstShop(ctx context.Context, platform, address string) (string, error) {
	if s.off != nil {
		return "", s.off
	}
	known := &s.listings.shops
	known.mutex.Lock()
	defer known.mutex.Unlock()
	if first := known.byPlatform[platform]; first != "" {
		return first, nil
	}
	var record shopRecord
	name := shopRecords + platform
	err := exclusively(ctx, s.files.Records, name, func(records storage.Records) error {
		if err := getRecord(ctx, records, name, &record); err != nil || record.Address != "" {
			return err
		}
		record.Address = address
		return putRecord(ctx, records, name, record)
	})
	if err != nil {
		return "", err
	}
	if known.byPlatform == nil {
		known.byPlatform = map[string]string{}
	}
	known.byPlatform[platform] = record.Address
	return record.Address, nil
}
