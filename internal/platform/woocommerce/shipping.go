package woocommerce

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// Delivery reads the countries that the shop serves, and its shipping zones.
func (c *Client) Delivery(ctx context.Context) (*platform.Delivery, error) {
	all, err := c.settings(ctx)
	if err != nil {
		return nil, err
	}
	delivery := &platform.Delivery{}
	delivery.Countries, err = c.countries(ctx, all)
	if err != nil || all.text("ship_to_countries") == "disabled" {
		return delivery, err
	}
	delivery.Zones, err = c.zones(ctx)
	if !slices.ContainsFunc(delivery.Zones, func(z platform.Zone) bool { return len(z.Rates) > 0 || z.HasOtherMethods }) {
		delivery.Zones = nil
	}
	return delivery, err
}

func (c *Client) zones(ctx context.Context) (zones []platform.Zone, _ error) {
	var list []struct {
		ID   int    `json:"id"`
		Name string `json:"name"`
	}
	if err := c.read(ctx, "shipping/zones", nil, &list); err != nil {
		return nil, err
	}
	// The list is in the zones' order, but begins with zone 0, which has all places that no other has.
	if len(list) > 0 && list[0].ID == 0 {
		list = append(list[1:], list[0])
	}
	for _, each := range list {
		zone := platform.Zone{Name: Text(each.Name)}
		path := fmt.Sprint("shipping/zones/", each.ID)
		if err := c.readLocations(ctx, path, &zone); err != nil {
			return nil, err
		}
		var methods []shippingMethod
		if err := c.read(ctx, path+"/methods", nil, &methods); err != nil {
			return nil, err
		}
		for _, method := range methods {
			method.addTo(&zone)
		}
		zones = append(zones, zone)
	}
	return zones, nil
}

func (c *Client) readLocations(ctx context.Context, zonePath string, zone *platform.Zone) error {
	type location struct {
		Code string `json:"code"`
		Type string `json:"type"`
	}
	var locations []location
	if err := c.read(ctx, zonePath+"/locations", nil, &locations); err != nil {
		return err
	}
	for _, l := range locations {
		switch l.Type {
		case "postcode":
			zone.Postcodes = append(zone.Postcodes, l.Code)
		case "continent":
			var continent struct {
				Countries []location `json:"countries"`
			}
			if err := c.read(ctx, "data/continents/"+url.PathEscape(l.Code), nil, &continent); err != nil {
				return err
			}
			for _, country := range continent.Countries {
				zone.Regions = append(zone.Regions, country.Code)
			}
		default:
			zone.Regions = append(zone.Regions, l.Code)
		}
	}
	return nil
}

type shippingMethod struct {
	InstanceID int            `json:"instance_id"`
	MethodID   string         `json:"method_id"`
	Title      string         `json:"title"`
	IsEnabled  bool           `json:"enabled"`
	Settings   jsontext.Value `json:"settings"`
}

func (m *shippingMethod) addTo(zone *platform.Zone) {
	if !m.IsEnabled || m.MethodID == "local_pickup" {
		return
	}
	var settings map[string]struct {
		Value jsontext.Value `json:"value"`
	}
	_ = platform.Decode(m.Settings, &settings) // a method without any has an empty list
	setting := func(name string) string { return platform.Bare(settings[name].Value) }
	rate := platform.Rate{
		MethodID: m.MethodID, InstanceID: strconv.Itoa(m.InstanceID), Title: Text(m.Title),
		ByClass: map[string]platform.Cost{},
	}
	isPriced := false
	switch requires := setting("requires"); {
	case m.MethodID == "flat_rate":
		rate.Cost, isPriced = parseCost(setting("cost"))
		for name := range settings {
			class, isOfClass := strings.CutPrefix(name, "class_cost_")
			if name == "no_class_cost" {
				class = ""
			} else if !isOfClass {
				continue
			}
			cost, isPlain := parseCost(setting(name))
			rate.ByClass[class] = cost
			isPriced = isPriced && isPlain
		}
	case m.MethodID != "free_shipping":
	case requires == "coupon" || requires == "both":
		return // a winner has no coupon
	case requires == "":
		isPriced = true
	default:
		rate.MinSubtotal, isPriced = parseAmount(cmp.Or(setting("min_amount"), "0"))
	}
	if isPriced {
		zone.Rates = append(zone.Rates, rate)
	} else {
		zone.HasOtherMethods = true
	}
}

// parseCost reads sums such as "5" and "4.50 + (2 * [qty])". It reports false for any other formula.
func parseCost(formula string) (cost platform.Cost, isPlain bool) {
	formula = strings.ReplaceAll(formula, " ", "")
	for term := range strings.SplitSeq(cmp.Or(formula, "0"), "+") {
		if strings.HasPrefix(term, "(") && strings.HasSuffix(term, ")") {
			term = term[1 : len(term)-1]
		}
		number := strings.TrimSuffix(term, "*[qty]")
		if number == term {
			number = strings.TrimPrefix(term, "[qty]*")
		}
		amount, isAmount := parseAmount(number)
		switch {
		case !isAmount:
			return platform.Cost{}, false
		case number == term:
			cost.PerOrder += amount
		default:
			cost.PerUnit += amount
		}
	}
	return cost, true
}

// parseAmount takes a decimal comma too. It refuses one that could be a separator of thousands.
func parseAmount(text string) (order.Money, bool) {
	if whole, cents, hasComma := strings.Cut(text, ","); hasComma && len(cents) <= 2 {
		text = whole + "." + cents
	}
	amount, err := decimal.Parse(text, order.MoneyPlaces)
	return order.Money(amount), err == nil && amount >= 0 && order.Money(amount) <= order.MaxAmount/1000
}
