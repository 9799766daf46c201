package woocommerce

import (
	"slices"
	"strings"
)

// wooStage is how far an order has come. Of two states of one second, the later stage wins.
type wooStage int

const (
	wooDraft wooStage = iota
	wooPending
	wooFailed
	wooOnHold
	// wooCustom is a plug-in's status of an order that stands, such as shipped.
	wooCustom
	wooProcessing
	wooCompleted
	wooCancelled
	wooRefunded
	wooTrashed
	// The last two are for webhooks that say so, and are no status.
	wooDeleted
	wooRestored
)

var wooStages = map[string]wooStage{
	"pending": wooPending, "failed": wooFailed, "on-hold": wooOnHold, "processing": wooProcessing,
	"completed": wooCompleted, "cancelled": wooCancelled, "refunded": wooRefunded, "trash": wooTrashed,
	// These are plug-ins' statuses that their words alone do not explain.
	"return": wooRefunded, "refund": wooRefunded, "cancel": wooCancelled,
	"return-approved": wooRefunded, "return-completed": wooRefunded, "return-received": wooRefunded,
	"return-to-sender": wooRefunded, "refund-approved": wooRefunded, "refund-completed": wooRefunded,
	"pending-payment": wooPending, "awaiting-payment": wooPending, "scheduled-payment": wooPending,
	"pending-deposit": wooPending, "payment-failed": wooFailed, "payment-error": wooFailed,
}

var (
	// With one of these words, a return or a cancel is partial, only asked for, or itself called off.
	wooDoubtWords  = strings.Fields("partial partially part partly not request requested req return refund exchange")
	wooStageByWord = map[string]wooStage{
		"draft": wooDraft, "cart": wooDraft, "abandoned": wooDraft, "quote": wooDraft, "ywraq": wooDraft,
		"unpaid": wooPending, "fraud": wooFailed, "spam": wooFailed,
		"cancelled": wooCancelled, "canceled": wooCancelled, "void": wooCancelled, "voided": wooCancelled,
		"returned": wooRefunded, "refunded": wooRefunded, "chargeback": wooRefunded, "rto": wooRefunded,
	}
)

// wooStageOf also reads the statuses that plug-ins add.
// One that it does not know stands, as it does in WooCommerce's Analytics.
func wooStageOf(status string) wooStage {
	status = strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(status), "_", "-"), "wc-")
	if stage, isKnown := wooStages[status]; isKnown {
		return stage
	}
	words := strings.Split(status, "-")
	if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wooDoubtWords, word) }) {
		return wooCustom
	}
	for _, word := range words {
		if stage, isKnown := wooStageByWord[word]; isKnown {
			return stage
		}
	}
	return wooCustom
}
