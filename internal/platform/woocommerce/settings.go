package woocommerce

import (
	"context"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/platform"
)

// settings are the shop's general ones, by their names.
type settings map[string]jsontext.Value

func (s settings) text(name string) string { return platform.Bare(s["woocommerce_"+name]) }

func (s settings) lists(name, country string) bool {
	var codes []string
	_ = platform.Decode(s["woocommerce_"+name], &codes) // a list that was never set is an empty text
	return slices.Contains(codes, country)
}

func (s settings) deliversTo(country string) bool {
	if s.text("ship_to_countries") == "specific" && !s.lists("specific_ship_to_countries", country) {
		return false
	}
	switch s.text("allowed_countries") {
	case "specific":
		return s.lists("specific_allowed_countries", country)
	case "all_except":
		return !s.lists("all_except_countries", country)
	}
	return true
}

func (c *Client) settings(ctx context.Context) (settings, error) {
	var list []struct {
		ID    string         `json:"id"`
		Value jsontext.Value `json:"value"`
	}
	err := c.read(ctx, "settings/general", url.Values{"_fields": {"id,value"}}, &list)
	all := settings{}
	for _, setting := range list {
		all[setting.ID] = setting.Value
	}
	return all, err
}

// CheckCheckout returns whether the key may make orders.
func (c *Client) CheckCheckout(ctx context.Context) (platform.CheckoutAccess, error) {
	all, err := c.settings(ctx)
	if err != nil {
		return platform.CheckoutAccess{}, err
	}
	access := platform.CheckoutAccess{Currency: all.text("currency")}
	// An empty batch changes nothing.
	err = c.send(ctx, "orders", batch{})
	if isDenial(err) {
		access.Denied = "the key may not make orders; make one with Read/Write, and connect again"
		return access, nil
	}
	return access, err
}

// countries returns those that the shop sells and ships to.
func (c *Client) countries(ctx context.Context, all settings) (countries []platform.Country, _ error) {
	var list []struct {
		Code   string `json:"code"`
		Name   string `json:"name"`
		States []struct {
			// Code is a number in some countries.
			Code jsontext.Value `json:"code"`
			Name string         `json:"name"`
		} `json:"states"`
	}
	err := c.read(ctx, "data/countries", nil, &list)
	for _, each := range list {
		if !all.deliversTo(each.Code) {
			continue
		}
		country := platform.Country{Code: each.Code, Name: Text(each.Name), States: map[string]string{}}
		for _, state := range each.States {
			country.States[platform.Bare(state.Code)] = Text(state.Name)
		}
		countries = append(countries, country)
	}
	return countries, err
}
