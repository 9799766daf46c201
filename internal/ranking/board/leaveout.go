package board

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// LeaveOut says which sales a board does not count.
type LeaveOut struct {
	// Channels and Tags are sorted, and each is an order.Keyword.
	Channels, Tags []string
	Renewals       bool
	// FreeLines are those whose amount is 0.
	FreeLines bool
}

// Traits returns those for which an order is left out.
func (l *LeaveOut) Traits() (traits []string) {
	for _, channel := range l.Channels {
		traits = append(traits, order.ChannelTrait(channel))
	}
	for _, tag := range l.Tags {
		traits = append(traits, order.TagTrait(tag))
	}
	if l.Renewals {
		traits = append(traits, order.RenewalTrait)
	}
	return traits
}

// addRules leaves out those that are off, so that a board without them has the rules that it has always had.
func (l *LeaveOut) addRules(rules map[string]string) {
	if len(l.Channels) > 0 {
		rules["leave_out.channels"] = strings.Join(l.Channels, ",")
	}
	if len(l.Tags) > 0 {
		rules["leave_out.tags"] = strings.Join(l.Tags, ",")
	}
	if l.Renewals {
		rules["leave_out.renewals"] = "true"
	}
	if l.FreeLines {
		rules["leave_out.free_lines"] = "true"
	}
}

func parseKeywords(list string) (keywords []string) {
	for text := range strings.SplitSeq(list, ",") {
		if keyword := order.Keyword(text); keyword != "" {
			keywords = append(keywords, keyword)
		}
	}
	slices.Sort(keywords)
	return slices.Compact(keywords)
}
