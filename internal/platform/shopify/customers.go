package shopify

import (
	"context"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// AccountCreatedAt returns 0 if no customer has the address. It asks by identifier, which has no search syntax.
func (c *Client) AccountCreatedAt(ctx context.Context, address string) (order.Time, error) {
	var data struct {
		Customer struct {
			CreatedAt platform.Moment `json:"createdAt"`
		} `json:"customerByIdentifier"`
	}
	err := c.ask(ctx, "customer", variables{"address": address}, &data)
	return order.Time(data.Customer.CreatedAt), err
}
