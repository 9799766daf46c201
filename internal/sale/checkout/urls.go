package checkout

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
)

func withQuery(address string, query url.Values) string {
	address, fragment, hasFragment := strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		address += "&" + query.Encode()
	} else {
		address += "?" + query.Encode()
	}
	if hasFragment {
		return address + "#" + fragment
	}
	return address
}

func checkoutPath(holdID, step string) string { return "/v1/holds/" + holdID + "/" + step }

func roomURL(r *live.Sale, server string) string {
	return cmp.Or(r.Rules().RoomURL, server+"/sales/"+url.PathEscape(r.ID))
}

// URLFor returns where the shopper of an open hold pays, or "" if there is no such place. That of a hosted checkout is
// only a path, since the HTTP interface knows the server's address.
func URLFor(hold *ledger.Reservation, sale *live.Sale, policy *live.Policy) (string, error) {
	rules := sale.Rules()
	isHosted := rules.Payment != ""
	// The shopper of a restored sale may have paid already.
	if sale.State().IsRestored() || rules.CheckoutURL == "" && (!isHosted || !hold.IsPayable()) {
		return "", nil
	}
	token, err := policy.Shop.CheckoutToken(sale.ID, hold.ID, hold.UserID)
	if isHosted {
		return withQuery(checkoutPath(hold.ID, "checkout"), url.Values{"token": {token}}), err
	}
	return withQuery(rules.CheckoutURL, url.Values{"hold": {hold.ID}, "token": {token}}), err
}
