package count_test

import (
	"testing"

	"github.com/brisk/brisk/internal/order"
)

func state(version int64, payment order.Payment, product string, units order.Units) order.Event {
	e := row(version, product, units)
	e.IsRow = false
	e.Payment = payment
	return e
}

// A shop's versions step by seconds, and an order is often paid within the second in which it is placed.
func TestPaymentChoosesBetweenStatesOfOneVersion(t *testing.T) {
	paidOnly := map[string]string{"paid_only": "true"}
	for _, c := range []struct {
		name          string
		rules         map[string]string
		first, second order.Payment
		want          string
	}{
		{"paid wins over unpaid", nil, order.Unpaid, order.Paid, "mug 2 for 2"},
		{"paid wins over due", paidOnly, order.Due, order.Paid, "mug 2 for 2"},
		{"unpaid wins over due", nil, order.Due, order.Unpaid, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Each version gives other hashes, on which the choice must not depend.
			for version := range int64(10) {
				events := []order.Event{state(version, c.first, "mug", 2), state(version, c.second, "mug", 2)}
				if got := listOf(t, c.rules, 1, events); got != c.want {
					t.Fatalf("at version %d the list is %q, want %q", version, got, c.want)
				}
			}
		})
	}
}
