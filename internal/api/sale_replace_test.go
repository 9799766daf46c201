package api_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/guard"
)

func TestCreatingASaleDoesNotReplaceOne(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, `"checkout_url": "https://shop.example/pay", "feed_rankings": false`)
	create := func(rules string) answer {
		text, err := json.Marshal(d.with(rules))
		must(t, err)
		return s.call("admin", "PUT "+d.path, string(text))
	}
	create("").want(t)
	contains(t, create(`"checkout_url": null, "rate": 5`).refused(t, 409, "sale_exists").Detail, "checkout_url, rate")
	contains(t, s.ok("GET "+d.path+"/rules", ""), "shop.example/pay")
	d.put(`"checkout_url": null`).want(t)
	same(t, strings.Contains(s.ok("GET "+d.path+"/rules", ""), "shop.example/pay"), false)
	s.call("admin", "PUT "+d.path+"?replace=no", "{}").refused(t, 400, "invalid_parameter")
}

func TestNothingOfADeletedSaleOpensANewOneOfItsID(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	invite := func() string {
		return decode[sale.Invitations](t, s.ok("POST "+d.path+"/invitations", `{"user_ids": ["ann"]}`)).Invitations[0].Token
	}
	admit := func(token string) answer { return s.call(token, "POST "+d.path+"/passes", body("ann", "")) }
	invitation := invite()
	// New rules void the passes, but not the invitations.
	d.put(`"min_account_age": "1d"`).want(t)
	admit(invitation).want(t)
	receipt := d.enter("ann", "").Receipt
	d.wait(time.Second)
	d.pay("ann", "p").want(t)
	must(t, s.webhooks.Flush(t.Context()))
	s.ok("DELETE "+d.path, "")

	again := s.sale("drop", 1, "")
	admit(invitation).refused(t, 401, "invalid_token")
	d.tryEnter("ann", "").refused(t, 401, "pass_expired")
	again.tryEnter("ann", `"receipt": "`+receipt+`"`).refused(t, 400, "invalid_body")
	admit(invite()).want(t)

	// A sale without a nonce, as earlier releases made them, takes the invitations that were signed for its id.
	earlier := guard.NewKeys([]string{"key"}).Invitation("drop", "ann", order.TimeOf(s.now().Add(time.Hour)))
	admit(earlier).refused(t, 401, "invalid_token")
	s.stop()
	s.tamper("UPDATE sales SET state = json_remove(state, '$.nonce')")
	s.start(plainDay, shopSecret)
	admit(earlier).want(t)
}
