package sales

import (
	"maps"
	"reflect"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/sale/rule"
)

// maxRuleChanges has room for each rule, and for one change of each item.
const maxRuleChanges = 250

// ruleChange is one rule that differs. From is null for one that is new, and To for one that is gone.
type ruleChange struct {
	Rule string `json:"rule"`
	// SKU is set for an item. Its Rule is then one of the item's fields, or "item" for all of it.
	SKU  string `json:"sku,omitempty"`
	From any    `json:"from"`
	To   any    `json:"to"`
}

// ruleChanges takes nil for the old rules of a new sale.
func ruleChanges(old, next *rule.Rules) []ruleChange {
	if old == nil {
		old = &rule.Rules{}
	}
	changes := fieldChanges("", fieldsOfRules(old), fieldsOfRules(next))
	// The invited are buyers, so only their number is told, even where it stays the same.
	if !slices.Equal(old.Invited, next.Invited) {
		changes = append(changes, ruleChange{Rule: "invited", From: len(old.Invited), To: len(next.Invited)})
	}
	oldItems := itemsBySKU(old)
	for _, item := range next.Items {
		if before := oldItems[item.SKU]; before == nil {
			changes = append(changes, ruleChange{Rule: "item", SKU: item.SKU, To: fieldsOf(item)})
		} else {
			changes = append(changes, fieldChanges(item.SKU, before, fieldsOf(item))...)
		}
		delete(oldItems, item.SKU)
	}
	for _, sku := range slices.Sorted(maps.Keys(oldItems)) {
		changes = append(changes, ruleChange{Rule: "item", SKU: sku, From: oldItems[sku]})
	}
	if len(changes) == 0 && !slices.Equal(old.SKUs(), next.SKUs()) {
		changes = append(changes, ruleChange{Rule: "order_of_items", From: old.SKUs(), To: next.SKUs()})
	}
	return changes
}

func itemsBySKU(rules *rule.Rules) map[string]map[string]any {
	items := map[string]map[string]any{}
	for _, item := range rules.Items {
		items[item.SKU] = fieldsOf(item)
	}
	return items
}

func fieldsOfRules(rules *rule.Rules) map[string]any {
	others := *rules
	others.Items = nil
	others.Invited = nil
	return fieldsOf(&others)
}

// fieldsOf returns a value's fields as the interface spells them.
func fieldsOf(value any) (fields map[string]any) {
	text, _ := json.Marshal(value) // rules are stored as JSON
	_ = json.Unmarshal(text, &fields)
	return fields
}

func fieldChanges(sku string, old, next map[string]any) (changes []ruleChange) {
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if !reflect.DeepEqual(old[name], next[name]) {
			changes = append(changes, ruleChange{Rule: name, SKU: sku, From: old[name], To: next[name]})
		}
	}
	return changes
}

func detailsOfChanges(changes []ruleChange, isNew bool) action.Details {
	kept := changes[:min(len(changes), maxRuleChanges)]
	if isNew {
		for i := range kept {
			kept[i].From = nil
		}
	}
	return action.Details{"new": isNew, "changes": kept, "more_changes": len(changes) - len(kept)}
}

// stillChanged returns those of the changes that were asked for which the stored rules have too. The sale passes over
// a stock that a restock has led to, and the stored rules may have another admin's changes.
func stillChanged(asked, stored []ruleChange) []ruleChange {
	return slices.DeleteFunc(slices.Clone(asked), func(one ruleChange) bool {
		return !slices.ContainsFunc(stored, func(other ruleChange) bool {
			return other.Rule == one.Rule && other.SKU == one.SKU
		})
	})
}
