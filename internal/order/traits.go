package order

import (
	"iter"
	"slices"
	"strings"
)

// An order's traits are what a board can leave it out by: its sales channel, each of its tags, and whether it renews
// a subscription. Event.Traits has them sorted, each followed by a line break.

// RenewalTrait marks an order that a subscription has placed by itself.
const RenewalTrait = "renewal"

// MaxTraitsBytes has room for the 250 tags of 255 characters that Shopify allows.
const MaxTraitsBytes = 256 << 10

// ChannelTrait returns the trait of a sales channel.
func ChannelTrait(channel string) string { return "channel:" + Keyword(channel) }

// TagTrait returns the trait of an order's tag.
func TagTrait(tag string) string { return "tag:" + Keyword(tag) }

// Keyword returns the form in which channels and tags are compared: in lower case, and with single spaces.
func Keyword(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// Traits returns those of an order. The tags have commas between them.
func Traits(channel, tags string, isRenewal bool) string {
	var traits []string
	channel = Keyword(channel)
	if channel != "" {
		traits = append(traits, ChannelTrait(channel))
	}
	for tag := range strings.SplitSeq(tags, ",") {
		if tag = Keyword(tag); tag != "" {
			traits = append(traits, TagTrait(tag))
			isRenewal = isRenewal || isRenewalTag(tag)
		}
	}
	if isRenewal || isRenewalChannel(channel) {
		traits = append(traits, RenewalTrait)
	}
	if len(traits) == 0 {
		return ""
	}
	slices.Sort(traits)
	return strings.Join(slices.Compact(traits), "\n") + "\n"
}

// isRenewalChannel knows the channels of WooCommerce Subscriptions and of Shopify's subscription contracts.
// A subscription's first order comes through the checkout, and so has neither.
func isRenewalChannel(channel string) bool {
	return channel == "subscription" || strings.HasPrefix(channel, "subscription_contract")
}

// isRenewalTag knows tags such as "Subscription Recurring Order", which subscription apps set.
func isRenewalTag(tag string) bool {
	return strings.HasSuffix(strings.ReplaceAll(tag, "_", " "), "recurring order")
}

// EachTrait yields the event's traits.
func (e *Event) EachTrait() iter.Seq[string] {
	return strings.FieldsFuncSeq(e.Traits, func(r rune) bool { return r == '\n' })
}
