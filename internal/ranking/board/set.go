package board

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

// MaxMinBuyers bounds the buyer hashes that a shard hands over for a product.
const MaxMinBuyers = 1000

// DefaultBelowUnits is where a fallback starts when it is switched on without a number.
const DefaultBelowUnits = 50 * order.Unit

// Rules passes BadgeMinBuyers and CountsBought on under these names. Set refuses them, since they are set for a whole
// server.
const (
	BadgeRule  = "badge.min_buyers"
	BoughtRule = "badge.counts_bought"
)

// ErrUnknownRule is Set's error for a name that is no rule's.
var ErrUnknownRule = errors.New("there is no such rule; a board takes window, bucket, decay, buyer_cap, " +
	"min_buyers, metric, rates, in_stock_only, paid_only, leave_out (channels, tags, renewals, free_lines), " +
	"fallback (window, below_units, below_top_units), region_fallback and movers_min_units")

// Set changes the rule with the given name in the config file. Flags and the
// config both come through here, so they take the same values.
func (b *Board) Set(rule, value string) (err error) {
	value = strings.TrimSpace(value)
	switch rule {
	case "window":
		b.Window, err = ParseWindow(value)
	case "bucket":
		b.Bucket, err = parseBucket(value)
	case "decay":
		b.Decay, err = parseDecay(value)
	case "buyer_cap":
		b.BuyerCap, err = ParseUnits(value)
	case "min_buyers":
		b.MinBuyers, err = ParseMinBuyers(value)
	case "metric":
		b.Metric, err = parseMetric(value)
	case "in_stock_only":
		b.InStockOnly, err = ParseSwitch(value)
	case "paid_only":
		b.PaidOnly, err = ParseSwitch(value)
	case "leave_out.channels":
		b.LeaveOut.Channels = parseKeywords(value)
	case "leave_out.tags":
		b.LeaveOut.Tags = parseKeywords(value)
	case "leave_out.renewals":
		b.LeaveOut.Renewals, err = ParseSwitch(value)
	case "leave_out.free_lines":
		b.LeaveOut.FreeLines, err = ParseSwitch(value)
	case "movers_min_units":
		b.MoversMinUnits, err = ParseUnits(value)
	case "fallback.window":
		b.Fallback.Windows, err = ParseWindows(value)
		b.Fallback.switchOn()
	case "fallback.below_top_units":
		b.Fallback.BelowTopUnits, err = ParseUnits(value)
		if b.Fallback.BelowTopUnits > 0 {
			b.Fallback.switchOn()
		}
	case "fallback.below_units":
		b.Fallback.BelowUnits, err = ParseUnits(value)
	case "region_fallback", "region_fallback.below_units":
		b.RegionFallbackBelow, err = parseRegionFallback(value)
	default:
		if currency, isRate := strings.CutPrefix(rule, "rates."); isRate {
			return b.setRate(currency, value)
		}
		return ErrUnknownRule
	}
	return err
}

// Rules returns every rule as FromRules takes it.
func (b *Board) Rules() map[string]string {
	rules := map[string]string{
		"window": b.Window.String(),
		"bucket": Window(
			b.Bucket).String(),
		"decay":            b.Decay.String(),
		"buyer_cap":        b.BuyerCap.String(),
		"min_buyers":       strconv.Itoa(b.MinBuyers),
		"metric":           b.Metric.String(),
		"in_stock_only":    strconv.FormatBool(b.InStockOnly),
		"movers_min_units": b.MoversMinUnits.String(),
		"region_fallback":  b.RegionFallbackBelow.String(),
	}
	if b.Fallback.BelowUnits > 0 {
		rules["fallback.window"] = b.Fallback.Windows.String()
		rules["fallback.below_units"] = b.Fallback.BelowUnits.String()
		if b.Fallback.BelowTopUnits > 0 {
			rules["fallback.below_top_units"] = b.Fallback.BelowTopUnits.String()
		}
	}
	if b.PaidOnly {
		rules["paid_only"] = "true"
	}
	if b.BadgeMinBuyers > 0 {
		rules[BadgeRule] = strconv.Itoa(b.BadgeMinBuyers)
	}
	if b.CountsBought {
		rules[BoughtRule] = "true"
	}
	b.LeaveOut.addRules(rules)
	for currency, rate := range b.Rates {
		rules["rates."+currency] = decimal.Format(int64(rate), RatePlaces)
	}
	return rules
}

// FromRules is the reverse of Rules.
func FromRules(rules map[string]string) (*Board, error) {
	b := Default()
	for rule, value := range rules {
		var err error
		switch rule {
		case BadgeRule:
			b.BadgeMinBuyers, err = ParseMinBuyers(value)
		case BoughtRule:
			b.CountsBought = true
		default:
			err = b.Set(rule, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", rule, err)
		}
	}
	return &b, nil
}

func (b *Board) setRate(currency, value string) error {
	rate, err := decimal.Parse(value, RatePlaces)
	if err != nil || rate <= 0 || Rate(rate) > 1_000_000*Par {
		return fmt.Errorf("%q is not a rate; write a number above 0 and up to 1000000, such as 1.08", value)
	}
	// Copies of a board share the map.
	rates := map[string]Rate{}
	maps.Copy(rates, b.Rates)
	rates[strings.ToUpper(strings.TrimSpace(currency))] = Rate(rate)
	b.Rates = rates
	return nil
}

func parseBucket(text string) (time.Duration, error) {
	window, err := ParseWindow(text)
	sizes := []time.Duration{5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour}
	if err != nil || !slices.Contains(sizes, time.Duration(window)) {
		return 0, fmt.Errorf("%q is not a bucket size; write 5m, 15m, 30m or 1h", text)
	}
	return time.Duration(window), nil
}

func parseDecay(text string) (Decay, error) {
	const finer = 9
	decay, err := decimal.Parse(text, WeightPlaces+finer)
	scale := decimal.Pow10[finer]
	if err != nil || decay <= 0 || decay%scale != 0 || Decay(decay/scale) > NoDecay {
		return 0, fmt.Errorf("%q is not a decay; write a number above 0 and up to 1, "+
			"with at most six decimals, such as 0.9", text)
	}
	return Decay(decay / scale), nil
}

// ParseUnits reads a setting's number of units.
func ParseUnits(text string) (order.Units, error) {
	units, err := decimal.Parse(text, order.UnitsPlaces)
	if err != nil || units < 0 {
		return 0, fmt.Errorf("%q is not a number of units; write 0 or more, such as 5", text)
	}
	return order.Units(units), nil
}

// ParseMinBuyers reads a setting's number of buyers. 0 means the same as 1.
func ParseMinBuyers(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > MaxMinBuyers {
		return 0, fmt.Errorf("%q is not a number of buyers; write a whole number up to %d", text, MaxMinBuyers)
	}
	return max(count, 1), nil
}

func parseMetric(text string) (Metric, error) {
	index := slices.Index(metricNames, strings.ToLower(text))
	if index < 0 {
		return 0, fmt.Errorf("%q is not a metric; write units, revenue or orders", text)
	}
	return Metric(index), nil
}

// ParseSwitch reads a setting that is on or off.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseRegionFallback(text string) (order.Units, error) {
	switch on, err := ParseSwitch(text); {
	case err != nil:
		return ParseUnits(text)
	case on:
		return DefaultBelowUnits, nil
	}
	return 0, nil
}
