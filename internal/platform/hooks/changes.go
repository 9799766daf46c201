package hooks

import (
	"context"

	"github.com/brisk/brisk/internal/platform"
)

// ChangeTaker durably notes that a hold's order has changed. isWebhook is set where a buyer may be waiting for that.
type ChangeTaker func(ctx context.Context, change *platform.OrderChange, isWebhook bool) error

// SetChangeTaker takes effect for the next order.
func (r *Receiver) SetChangeTaker(take ChangeTaker) { r.changeTaker.Store(&take) }

func (r *Receiver) passOnChange(ctx context.Context, news *platform.News, isWebhook bool) error {
	take := r.changeTaker.Load()
	if take == nil || news.Change == nil {
		return nil
	}
	return (*take)(ctx, news.Change, isWebhook)
}
