package ingest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

const (
	// From fewIDs on, regions that are all the ids of their own orders or buyers are no chance.
	fewIDs = 10
	// maxCurrencyBytes has room for a name such as "Australian Dollar".
	maxCurrencyBytes = 32
)

// LabelCheck finds a region or a currency that was read from the wrong column. The zero value has seen nothing.
type LabelCheck struct {
	// regions says of each whether it was first seen as the id of its own order or buyer.
	regions    map[string]bool
	currencies map[string]bool
}

// Add takes an event, and keeps none of its strings.
func (c *LabelCheck) Add(event *order.Event) {
	isSale := event.Type == order.Sale || event.Type == order.State
	if isSale || event.IsTakeBack() && event.Amount != 0 {
		c.addCurrency(event.Currency)
	}
	for i := range event.Items {
		c.addCurrency(event.Items[i].Currency)
	}
	if isSale && event.Region != "" {
		c.addRegion(event.Region, event.Region == event.OrderID || event.Region == event.BuyerID)
	}
}

func (c *LabelCheck) addCurrency(name string) {
	if name == "" || c.currencies[name] || len(c.currencies) > count.MaxCurrencies {
		return
	}
	if c.currencies == nil {
		c.currencies = map[string]bool{}
	}
	c.currencies[strings.Clone(name)] = true
}

func (c *LabelCheck) addRegion(name string, isOwnID bool) {
	if _, isKnown := c.regions[name]; isKnown || len(c.regions) > count.MaxOrdinaryRegions {
		return
	}
	if c.regions == nil {
		c.regions = map[string]bool{}
	}
	c.regions[strings.Clone(name)] = isOwnID
}

// Merge adds what another check has seen of the same files.
func (c *LabelCheck) Merge(other *LabelCheck) {
	for name := range other.currencies {
		c.addCurrency(name)
	}
	for name, isOwnID := range other.regions {
		c.addRegion(name, isOwnID)
	}
}

// Err returns an error that names the likely cause, or nil if all is plausible.
func (c *LabelCheck) Err() error {
	if err := c.currencyErr(); err != nil {
		return err
	}
	return c.regionErr()
}

func (c *LabelCheck) currencyErr() error {
	var custom []string
	for _, name := range slices.Sorted(maps.Keys(c.currencies)) {
		if _, isWellKnown := cell.Currency(name); isWellKnown {
			continue
		}
		if !mayBeCurrency(name) {
			return misread("currency", "holds %q, which is no currency", name)
		}
		custom = append(custom, name)
	}
	if len(custom) > count.MaxCustomCurrencies {
		const fault = "holds more than the limit of %d values that are no ISO 4217 code, such as %q"
		return misread("currency", fault, count.MaxCustomCurrencies, custom[0])
	}
	if len(c.currencies) >= count.MaxCurrencies {
		return misread("currency", "holds more than the limit of %d different values", count.MaxCurrencies-1)
	}
	return nil
}

// mayBeCurrency allows for a shop's own, such as POINTS, and for a number such as 978. It rules out amounts, dates,
// long ids and e-mail addresses.
func mayBeCurrency(name string) bool {
	digits, hasLetter := 0, false
	for _, r := range name {
		if unicode.IsDigit(r) {
			digits++
		}
		hasLetter = hasLetter || unicode.IsLetter(r)
	}
	if len(name) > maxCurrencyBytes || strings.Contains(name, "@") {
		return false
	}
	return digits == 0 || digits <= 2 && hasLetter || digits <= 3 && digits == len(name)
}

// regionErr quotes no value, since those that it refuses are often personal.
func (c *LabelCheck) regionErr() error {
	ownIDs := 0
	for name, isOwnID := range c.regions {
		if _, domain, _ := strings.Cut(name, "@"); strings.Contains(domain, ".") && !strings.Contains(name, " ") {
			return misread("region", "holds e-mail addresses")
		}
		if isOwnID {
			ownIDs++
		}
	}
	switch regions := len(c.regions); {
	case regions >= fewIDs && ownIDs == regions:
		return misread("region", "holds the ids of the orders or of their buyers")
	case regions > count.MaxOrdinaryRegions:
		return misread("region", "holds more than the limit of %d different values", count.MaxOrdinaryRegions)
	}
	return nil
}

func misread(field, fault string, args ...any) error {
	const format = "the field %s %s, so it is probably read from the wrong column. " +
		"Name the right one with %v, or leave it out with %v"
	return input.Errorf(format, field, fmt.Sprintf(fault, args...), input.NameColumn(field), input.LeaveOut(field))
}
