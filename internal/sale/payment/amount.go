package payment

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

var (
	withoutDecimals   = strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")
	withThreeDecimals = strings.Fields("BHD JOD KWD OMR TND")
)

// Amount returns a price in the smallest unit that Stripe has of its currency. It never rounds.
func Amount(price, currency string) (int64, error) {
	// Stripe writes amounts with so many places, and charges by the step.
	places, step := 2, "0.01"
	switch {
	case currency == "UGX":
		return 0, errors.New("cannot be in UGX, which Stripe's lists give both with and without decimals; " +
			"use a checkout_url")
	case currency == "ISK":
		step = "1"
	case slices.Contains(withoutDecimals, currency):
		places, step = 0, "1"
	case slices.Contains(withThreeDecimals, currency):
		places = 3
	}
	exact, _ := decimal.Parse(price, order.MoneyPlaces) // 0 for none
	least, _ := decimal.Parse(step, order.MoneyPlaces)
	if exact <= 0 || exact%least != 0 {
		return 0, fmt.Errorf("must be above 0, and in steps of %s %s, for Stripe", step, currency)
	}
	return exact / decimal.Pow10[order.MoneyPlaces-places], nil
}
