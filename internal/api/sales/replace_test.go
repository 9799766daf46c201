package sales_test

import (
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

func TestCreatingASaleDoesNotReplaceOne(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"checkout_url": "https://shop.example/pay", "feed_rankings": false`)
	create := func(rules string) apitest.Answer {
		text, err := json.Marshal(d.With(rules))
		testenv.Must(t, err)
		return s.Call("admin", "PUT "+d.Path, string(text))
	}
	create("").Want(t)
	testenv.Contains(t, create(`"checkout_url": null, "rate": 5`).Refused(t, 409, "sale_exists").Detail, "checkout_url, rate")
	testenv.Contains(t, s.OK("GET "+d.Path+"/rules", ""), "shop.example/pay")
	d.Put(`"checkout_url": null`).Want(t)
	testenv.Same(t, strings.Contains(s.OK("GET "+d.Path+"/rules", ""), "shop.example/pay"), false)
	s.Call("admin", "PUT "+d.Path+"?replace=no", "{}").Refused(t, 400, "invalid_parameter")
}

func TestNothingOfADeletedSaleOpensANewOneOfItsID(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	invite := func() string {
		return testenv.Decode[operator.Invitations](t, s.OK("POST "+d.Path+"/invitations", `{"user_ids": ["ann"]}`)).Invitations[0].Token
	}
	admit := func(token string) apitest.Answer {
		return s.Call(token, "POST "+d.Path+"/passes", apitest.ShopperBody("ann", ""))
	}
	invitation := invite()
	// New rules void the passes, but not the invitations.
	d.Put(`"min_account_age": "1d"`).Want(t)
	admit(invitation).Want(t)
	receipt := d.Enter("ann", "").Receipt
	d.Wait(time.Second)
	d.Pay("ann", "p").Want(t)
	testenv.Must(t, s.Webhooks.Flush(t.Context()))
	s.OK("DELETE "+d.Path, "")

	again := s.Sale("drop", 1, "")
	admit(invitation).Refused(t, 401, "invalid_token")
	d.TryEnter("ann", "").Refused(t, 401, "pass_expired")
	again.TryEnter("ann", `"receipt": "`+receipt+`"`).Refused(t, 400, "invalid_body")
	admit(invite()).Want(t)

	// A sale without a nonce, as earlier releases made them, takes the invitations that were signed for its id.
	earlier := guard.NewKeys([]string{"key"}).Invitation("drop", "ann", order.TimeOf(s.Now().Add(time.Hour)))
	admit(earlier).Refused(t, 401, "invalid_token")
	s.Stop()
	tamper(s, "UPDATE sales SET state = json_remove(state, '$.nonce')")
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	admit(earlier).Want(t)
}
