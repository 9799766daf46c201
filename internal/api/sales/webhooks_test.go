package sales_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// receiver is a shop that takes webhooks signed with its one secret.
type receiver struct {
	mutex  sync.Mutex
	status int
	heard  []string
	ids    map[string]int
}

func newReceiver(t *testing.T, events string) (*receiver, string) {
	r := &receiver{status: http.StatusNoContent, ids: map[string]int{}}
	checker, err := standard.NewWebhook("whsec_b2xk")
	testenv.Must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if err := checker.VerifyIgnoringTimestamp(body, request.Header); err != nil {
			t.Error(err)
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.ids[request.Header.Get("Webhook-Id")]++
		r.heard = append(r.heard, testenv.Decode[struct{ Type string }](t, string(body)).Type)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.status)
	}))
	t.Cleanup(server.Close)
	return r, fmt.Sprintf("webhooks: {url: %q, secret: [bmV3, whsec_b2xk], events: %s}", server.URL+"/hooks?key=hush", events)
}

func (r *receiver) hears(s *apitest.Shop) string {
	testenv.Must(s.T, s.Webhooks.Flush(s.T.Context()))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	heard := slices.Sorted(slices.Values(r.heard))
	r.heard = nil
	return strings.Join(heard, " ")
}

func TestEachKindOfWebhookIsSignedAndSent(t *testing.T) {
	r, setting := newReceiver(t, "all")
	s := apitest.SaleShop(t, setting)
	testenv.Eventually(t, "the first run is announced", func() bool { return r.hears(s) == "run.published" })
	d, practice := s.Sale("drop", 1, ""), s.Sale("practice", 1, `"practice": true`)
	practice.LineUp("ann")
	d.LineUp("ann bo")
	d.Wait(20 * time.Second)
	d.Pay("ann", "late")
	d.Pay("bo", "p").Want(t)
	testenv.Same(t, r.hears(s), "hold.created hold.created hold.expired order.confirmed payment.refund_required sale.sold_out")
	testenv.Same(t, r.hears(s), "")

	s.Sell(0, "mug 1")
	s.OK("POST /v1/runs/"+s.Run().RunID+"/publish", "")
	s.Run()
	testenv.Same(t, r.hears(s), "run.held run.published run.published")
	s.Advance(2 * time.Hour)
	s.Service.RunSoon()
	testenv.Eventually(t, "the stale run is announced", func() bool { return strings.Contains(r.hears(s), "run.stale") })
}

func TestAFailingWebhookIsRetriedShownAndSentAgain(t *testing.T) {
	r, setting := newReceiver(t, "[order.confirmed]")
	s := apitest.SaleShop(t, setting)
	d := s.Sale("drop", 2, "")
	d.LineUp("ann")
	d.Pay("ann", "p").Want(t)
	r.status = http.StatusFound
	testenv.Same(t, r.hears(s), "order.confirmed")
	testenv.Same(t, r.hears(s), "")
	testenv.Same(t, s.Queued("state=skipped")[0].Type, "hold.created")
	s.Start(apitest.PlainDay, apitest.ShopSecret, setting)
	for range 12 {
		s.Advance(apitest.Day)
		r.hears(s)
	}
	failed := s.Queued("state=failed")[0]
	testenv.Same(t, [3]any{failed.Attempts, failed.LastError, r.ids}, [3]any{10, "answered with status 302", map[string]int{failed.ID: 10}})
	testenv.Same(t, s.Metric(`outbox_messages{queue="webhooks",state="failed"}`), 1)
	testenv.Same(t, len(s.Queued("state=skipped")), 0)

	r.status = http.StatusOK
	s.OK("POST /v1/webhooks/"+failed.ID+"/retry", "")
	testenv.Same(t, r.hears(s), "order.confirmed")
	testenv.Same(t, s.Queued("state=delivered")[0].ID, failed.ID)
	s.Call("admin", "POST /v1/webhooks/none/retry", "").Refused(t, 404, "unknown_webhook")
	testenv.Same(t, strings.Contains(s.Logs.String(), "hush"), false)
}
