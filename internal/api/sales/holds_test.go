package sales_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/testenv"
)

func TestParallelCheckoutsNeverTakeStockBelowZeroAndEachPaymentCountsOnce(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 3, "")
	d.LineUp("a b c d e f")
	d.Wait(20 * time.Second)
	// a, b and c have expired, d, e and f hold, and all pay at once: by webhook and browser return, and with a second
	// card.
	var paid sync.Map
	var shoppers sync.WaitGroup
	for user := range strings.FieldsSeq("a b c d e f") {
		for _, payment := range []string{user + "1", user + "1", user + "2"} {
			path := "POST /v1/holds/" + d.Hold(user).ID + "/confirm"
			shoppers.Go(func() {
				a := s.Call("checkout", path, `{"payment_id": "`+payment+`"}`, "X-Request-Id", payment)
				if earlier, isRepeat := paid.LoadOrStore(payment, a.Body); isRepeat && earlier != a.Body {
					t.Errorf("%s gets %s and %s", payment, earlier, a.Body)
				}
			})
		}
	}
	shoppers.Wait()
	testenv.Same(t, d.Stock(), "sold_out 0/0/3")
	testenv.Same(t, [2]int{len(s.Queued("type=order.confirmed")), len(s.Queued("type=payment.refund_required"))}, [2]int{3, 9})
	testenv.Same(t, len(testenv.Decode[types.RefusedPayments](t, s.OK("GET "+d.Path+"/refused-payments", "")).Payments), 9)
}

func TestAPaymentAfterTheHoldGetsAUnitOrARefund(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, `"per_buyer": 2`)
	d.Enter("ann", `"quantity": 2`)
	d.LineUp("bo")
	// Confirm looks at the deadline itself. One unit is then for bo, so ann's two are not free.
	d.Wait(19 * time.Second)
	s.Advance(time.Second)
	refused := d.Pay("ann", "late")
	refused.Refused(t, 409, "hold_expired")
	d.Expect("ann expired, bo holding")
	testenv.Contains(t, string(s.Queued("type=payment.refund_required")[0].Payload), `"payment_id":"late"`, `"remedy":"refund"`,
		`"user_id":"ann"`)

	d.Checkout("bo", "release", "").Want(t)
	testenv.Same(t, d.Pay("ann", "late").Body, refused.Body)
	d.Pay("bo", "late").Refused(t, 409, "payment_used")
	testenv.Same(t, len(s.Queued("type=payment.refund_required")), 1)
	sold := d.Pay("ann", "again").Want(t)
	testenv.Contains(t, sold, `"state":"sold"`, `"amount":"19.80"`, `"payment_id":"again"`)
	testenv.Same(t, d.Pay("ann", "again").Want(t), sold)
	testenv.Same(t, d.Stock(), "sold_out 0/0/2")
	d.Pay("ann", "third").Refused(t, 409, "already_paid")
	d.Pay("bo", "").Refused(t, 400, "invalid_body")
	d.Checkout("ann", "release", "").Refused(t, 409, "already_paid")
	d.Leave("ann").Refused(t, 409, "already_paid")
}

func TestRefundsRestockOnlyWhenAsked(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, "")
	d.LineUp("ann bo cy")
	d.Checkout("ann", "refund", "").Refused(t, 409, "not_sold")
	d.Pay("ann", "a").Want(t)
	d.Pay("bo", "b").Want(t)
	d.Checkout("ann", "refund", `{"restok": true}`).Refused(t, 400, "invalid_body")
	testenv.Contains(t, d.Checkout("ann", "refund", "").Want(t), `"state":"refunded"`)
	testenv.Same(t, d.Stock(), "sold_out 0/0/2")
	for range 2 {
		d.Checkout("bo", "refund", `{"restock": true}`).Want(t)
		testenv.Same(t, d.Stock(), "all_held 0/1/1")
	}
	d.Expect("cy holding")
	d.Pay("bo", "b2").Refused(t, 409, "already_paid")
}

func TestAuthoriseConfirmCapture(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann bo cy")
	authorise := func(user, payment string) apitest.Answer {
		return d.Checkout(user, "confirm", `{"authorised": true, "payment_id": "`+payment+`"}`)
	}
	d.Checkout("ann", "capture", `{"payment_id": "a"}`).Refused(t, 404, "unknown_payment")
	authorise("ann", "a").Want(t)
	authorise("ann", "a2").Refused(t, 409, "already_paid")
	testenv.Contains(t, string(s.Queued("type=payment.refund_required")[0].Payload), `"remedy":"void"`)
	d.Wait(30 * time.Second)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	d.Expect("ann holding, bo standby")
	for range 2 {
		testenv.Contains(t, d.Checkout("ann", "capture", `{"payment_id": "a", "failed": true}`).Want(t), `"state":"released"`)
	}
	d.Expect("ann released, bo holding")
	authorise("ann", "a").Refused(t, 409, "capture_failed")
	// The money turns out to be taken after all.
	d.Checkout("ann", "capture", `{"payment_id": "a"}`).Refused(t, 409, "hold_expired")
	testenv.Same(t, len(s.Queued("type=payment.refund_required")), 2)

	authorise("bo", "b").Want(t)
	testenv.Same(t, len(s.Queued("type=order.confirmed")), 0)
	d.Checkout("bo", "capture", `{"payment_id": "b"}`).Want(t)
	testenv.Contains(t, d.Checkout("bo", "capture", `{"payment_id": "b", "failed": true}`).Want(t), `"state":"sold"`)
	d.Expect("bo purchased, cy sold_out")
}

func TestNothingThatABuyerDoesExtendsAHoldAndAnUnfetchedOneLapses(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 3, `"claim": "5s"`)
	d.LineUp("ann bo away di")
	deadline := d.Hold("ann").ExpiresAt
	d.Expect("ann holding")
	s.Call("checkout", "GET /v1/holds/"+d.Hold("bo").ID, "").Want(t)
	d.Wait(4750 * time.Millisecond)
	testenv.Same(t, d.Hold("away").State, ledger.Held)
	d.Wait(250 * time.Millisecond)
	testenv.Same(t, [3]ledger.State{d.Hold("away").State, d.Hold("bo").State, d.Hold("di").State},
		[3]ledger.State{ledger.Expired, ledger.Held, ledger.Held})
	for range 14 {
		d.Admit("ann", "").Want(t)
		testenv.Same(t, d.Enter("ann", "").Hold.ExpiresAt, deadline)
		d.Wait(time.Second)
	}
	s.Advance(time.Second)
	d.Expect("ann expired")
	testenv.Same(t, d.Checkout("ann", "release", "").Want(t), d.Checkout("ann", "release", "").Want(t))
}

func TestPausesDowntimeAndClockJumpsAreAddedToOpenHolds(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, `"claim": "10s"`)
	d.LineUp("ann bo cy")
	left := func() time.Duration { return d.Hold("ann").ExpiresAt.Sub(s.Now()) }
	d.Wait(2 * time.Second)
	s.OK("POST "+d.Path+"/pause", "")
	d.Checkout("bo", "release", "").Want(t)
	testenv.Same(t, *d.Enter("di", "").Position, 4)
	d.Wait(time.Minute)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, [2]any{d.Stock(), left()}, [2]any{"paused 1/1/0", 18 * time.Second})
	s.OK("POST "+d.Path+"/resume", "")
	d.Expect("cy holding")

	s.Stop()
	s.Advance(time.Hour)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, left(), 18*time.Second)
	for _, jump := range []time.Duration{-time.Hour, 3 * time.Hour} {
		s.Advance(jump)
		d.Wait(time.Millisecond)
		testenv.Same(t, left(), 18*time.Second)
	}
	d.Expect("ann holding")
	s.Stop()
	s.Advance(4 * time.Second)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, left(), 14*time.Second)
	d.Wait(14 * time.Second)
	d.Expect("ann expired")
}

func TestTheCheckoutURLNamesTheHoldAndTheShopper(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, `"checkout_url": "https://shop.example/pay?lang=de#top"`)
	d.LineUp("ann bo")
	hold := d.Place("ann").Hold
	link, err := url.Parse(hold.CheckoutURL)
	testenv.Must(t, err)
	token, claims := link.Query().Get("token"), jwt.MapClaims{}
	testenv.Same(t, [3]string{link.Query().Get("lang"), link.Query().Get("hold"), link.Fragment}, [3]string{"de", hold.ID, "top"})
	_, err = jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return []byte("the-shops-secret"), nil })
	testenv.Must(t, err)
	testenv.Same(t, [3]any{claims["sub"], claims["hold"], claims["exp"]}, [3]any{"ann", hold.ID, nil})
	s.Call("checkout", "GET /v1/holds/"+hold.ID+"?token="+token, "").Want(t)
	s.Call("checkout", "GET /v1/holds/"+hold.ID+"?token=", "").Refused(t, 403, "wrong_checkout_token")
	s.Call("checkout", "GET /v1/holds/"+d.Hold("bo").ID+"?token="+token, "").Refused(t, 403, "wrong_checkout_token")
	s.Call(token, "POST "+d.Path+"/passes", `{"device": "x"}`).Refused(t, 401, "invalid_token")
	s.Call("checkout", "GET /v1/holds/none", "").Refused(t, 404, "unknown_hold")
}

func TestHoldsComeInPagesAndAsCSV(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1001, `"rate": 100000`)
	d.Enter("=1+1,x", "")
	var crowd sync.WaitGroup
	for worker := range 20 {
		crowd.Go(func() {
			own := &apitest.Drop{Shop: s, Path: d.Path, Passes: map[string]string{}}
			for i := range 50 {
				own.Enter(fmt.Sprint(worker, "-", i), "")
			}
		})
	}
	crowd.Wait()
	d.Wait(2 * time.Second)
	d.Pay("=1+1,x", "p").Want(t)
	first := testenv.Decode[types.Holds](t, s.OK("GET "+d.Path+"/holds", ""))
	second := testenv.Decode[types.Holds](t, s.OK("GET "+d.Path+"/holds?after="+*first.Next, ""))
	testenv.Same(t, [3]any{len(first.Holds), len(second.Holds), second.Next == nil}, [3]any{1000, 1, true})
	testenv.Same(t, testenv.Decode[types.Holds](t, s.OK("GET "+d.Path+"/holds?state=held", "")).Next, nil)
	testenv.Same(t, s.OK("GET "+d.Path+"/holds?state=refunded", ""), `{"holds":[],"next":null}`+"\n")
	table := s.OK("GET "+d.Path+"/holds?format=csv", "")
	testenv.Same(t, strings.Count(table, "\n"), 1002)
	testenv.Contains(t, table, "id,user_id,sku,quantity,state,expires_at,payment_id\n", `,"'=1+1,x",a,1,sold,`)
	testenv.Same(t, s.OK("GET "+d.Path+"/holds", "", "Accept", "text/csv"), table)
	s.Call("read", "GET "+d.Path+"/holds?state=paid", "").Refused(t, 400, "invalid_parameter")
}
