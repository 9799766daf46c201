package run

import (
	"maps"
	"strconv"

	"github.com/brisk/brisk/internal/ranking/board"
)

// NewBoardManifest describes a board. What a badge needs changes no list, so it is kept apart from the rules.
func NewBoardManifest(name string, rules *board.Board) BoardManifest {
	manifest := BoardManifest{Name: name, Rules: rules.Rules(), BadgeMinBuyers: rules.BadgeMinBuyers}
	manifest.CountsBought = rules.CountsBought
	delete(manifest.Rules, board.BadgeRule)
	delete(manifest.Rules, board.BoughtRule)
	return manifest
}

// CountingRules returns all that the board was counted by, as board.FromRules takes it.
func (b *BoardManifest) CountingRules() map[string]string {
	if b.BadgeMinBuyers == 0 {
		return b.Rules
	}
	rules := maps.Clone(b.Rules)
	rules[board.BadgeRule] = strconv.Itoa(b.BadgeMinBuyers)
	if b.CountsBought {
		rules[board.BoughtRule] = "true"
	}
	return rules
}
