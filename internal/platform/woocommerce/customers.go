package woocommerce

import (
	"context"
	"net/url"
	"strings"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// AccountCreatedAt returns 0 if no account has the address.
func (c *Client) AccountCreatedAt(ctx context.Context, address string) (order.Time, error) {
	query := url.Values{"email": {address}, "role": {"all"}, "_fields": {"email,date_created_gmt"}}
	var customers []struct {
		Email     string          `json:"email"`
		CreatedAt platform.Moment `json:"date_created_gmt"`
	}
	err := c.read(ctx, "customers", query, &customers)
	if codeOf(err) == "rest_invalid_param" {
		return 0, nil // WordPress lets no account have such an address
	}
	if err != nil {
		return 0, err
	}
	// WordPress takes a star at either end for a wildcard.
	for _, customer := range customers {
		if strings.EqualFold(customer.Email, address) {
			return order.Time(customer.CreatedAt), nil
		}
	}
	return 0, nil
}
