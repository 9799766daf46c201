package checkout

import (
	"context"
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/maypok86/otter/v2"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const maxFieldBytes = 200

// NeedsAddress is the error that has a shopper asked for their address, which WooCommerce's payment page does not do.
type NeedsAddress struct {
	Hold *ledger.Reservation
	// Name is that of the hold's item.
	Name      string
	Countries []platform.Country
	// Field names the one that is wrong. It is empty where no address has been given.
	Field string
	// IsUnserved is set where the shop does not ship to the address.
	IsUnserved bool
}

func (*NeedsAddress) Error() string { return "the order needs an address" }

// deliveryOf takes its own time, since a shop with many zones needs more calls than one shopper waits for.
func (s *Shop) deliveryOf(ctx context.Context, shop *connector.Shop) (*platform.Delivery, error) {
	load := func(ctx context.Context, _ string) (*platform.Delivery, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shopTimeout)
		defer cancel()
		return shop.Delivery(ctx)
	}
	return s.deliveries.Get(ctx, shop.Address, otter.LoaderFunc[string, *platform.Delivery](load))
}

// askForAddress returns a *NeedsAddress, unless the shop cannot be reached.
func (s *Shop) askForAddress(ctx context.Context, shop *connector.Shop, hold *ledger.Reservation, field string) error {
	delivery, err := s.deliveryOf(ctx, shop)
	if err != nil {
		return err
	}
	return &NeedsAddress{Hold: hold, Countries: delivery.Countries, Field: field}
}

// checkRecipient also turns a state's name into its code, which the shop's tax rates and zones go by.
func (s *Shop) checkRecipient(
	ctx context.Context, shop *connector.Shop, hold *ledger.Reservation, to *platform.Recipient,
) error {
	if to == nil {
		return s.askForAddress(ctx, shop, hold, "")
	}
	delivery, err := s.deliveryOf(ctx, shop)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(delivery.Countries, func(c platform.Country) bool { return c.Code == to.Country })
	field := wrongField(to)
	switch {
	case field != "":
	case at < 0:
		field = "country"
	case !settleState(to, &delivery.Countries[at]):
		field = "state"
	case to.Postcode == "" && slices.Contains(taxedByState, to.Country):
		field = "postcode"
	default:
		return nil
	}
	return s.askForAddress(ctx, shop, hold, field)
}

// shippingOf returns nil where Brisk need add none to a hold's order.
func (s *Shop) shippingOf(
	ctx context.Context, shop *connector.Shop, hold *ledger.Reservation, variant *platform.Variant, to *platform.Recipient,
) (*platform.Shipping, error) {
	delivery, err := s.deliveryOf(ctx, shop)
	if err != nil || len(delivery.Zones) == 0 || variant.IsVirtual {
		return nil, err
	}
	subtotal, _ := decimal.Parse(hold.Amount, order.MoneyPlaces) // the ledger has written it
	shipping := delivery.Cheapest(to, variant, hold.Quantity, order.Money(subtotal))
	if shipping == nil {
		return nil, &NeedsAddress{Hold: hold, Countries: delivery.Countries, IsUnserved: true}
	}
	return shipping, nil
}

// wrongField returns the name of the first that is missing or is not one short line.
func wrongField(to *platform.Recipient) string {
	fields := []struct {
		name, value string
		isNeeded    bool
	}{
		{"email", to.Email, true}, {"first_name", to.FirstName, true}, {"last_name", to.LastName, true},
		{"street", to.Street, true}, {"street2", to.Street2, false}, {"city", to.City, true}, {"state", to.State, false},
		{"postcode", to.Postcode, false}, {"phone", to.Phone, false},
	}
	for _, f := range fields {
		isLine := len(f.value) <= maxFieldBytes && utf8.ValidString(f.value) &&
			!strings.ContainsFunc(f.value, unicode.IsControl)
		if !isLine || f.isNeeded && f.value == "" {
			return f.name
		}
	}
	if address, err := mail.ParseAddress(to.Email); err != nil || address.Address != to.Email {
		return "email"
	}
	return ""
}

// taxedByState are the countries whose tax cannot be worked out without the state and the postcode.
var taxedByState = []string{"US", "CA", "IN", "BR"}

// settleState reports whether the state will do. In other countries it may be any text, or none.
func settleState(to *platform.Recipient, country *platform.Country) bool {
	for code, name := range country.States {
		if strings.EqualFold(to.State, code) || strings.EqualFold(to.State, name) {
			to.State = code
			return true
		}
	}
	return !slices.Contains(taxedByState, country.Code)
}
