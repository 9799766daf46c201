package api_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

const ann = "anns-token"

func listActions(s *apitest.Shop, query string) types.Actions {
	s.T.Helper()
	return testenv.Decode[types.Actions](s.T, s.OK("GET /v1/actions?"+query, ""))
}

// lastAction returns the newest as one line.
func lastAction(s *apitest.Shop) string {
	s.T.Helper()
	a := listActions(s, "limit=1").Actions[0]
	details, err := json.Marshal(a.Details)
	testenv.Must(s.T, err)
	return strings.Join(strings.Fields(strings.Join([]string{a.Action, a.Subject, string(a.Outcome), a.Code, string(details)}, " ")), " ")
}

func TestEveryAdminRouteThatCanChangeAnythingIsRecordedAndWorded(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	exempt := []string{"previewFile", "previewSort", "previewBadges"}
	words := projectFile(t, "internal/web/assets/console/activity-words.js")
	manual := projectFile(t, "docs/operations/actions.md")
	recorded := 0
	for _, r := range s.API.Routes() {
		if r.Scope != config.ScopeAdmin {
			continue
		}
		answer := s.Call(ann, r.Method+" "+strings.ReplaceAll(r.Path, "{id}", "x"), "")
		rows := listActions(s, "actor=Ann&action="+r.Name).Actions
		if r.Method == http.MethodGet || slices.Contains(exempt, r.Name) {
			testenv.Same(t, len(rows), 0)
			continue
		}
		if len(rows) != 1 {
			t.Fatalf("%s has %d rows", r.Name, len(rows))
		}
		recorded++
		testenv.Same(t, rows[0].RequestID, answer.Header.Get(types.RequestIDHeader))
		testenv.Same(t, rows[0].Outcome == action.Done, answer.Status == http.StatusOK)
		testenv.Same(t, rows[0].Outcome == action.Started, false)
		testenv.Contains(t, words, "  "+r.Name+": ")
		testenv.Contains(t, manual, "`"+r.Name+"`")
	}
	testenv.Same(t, recorded > 30, true)
}

func TestARestockIsRecordedWithWhoWhereWhenAndHowMany(t *testing.T) {
	s := apitest.SaleShop(t, "trusted_proxies: [127.0.0.1]")
	s.Sale("drop", 3, "")
	s.Call(ann, "POST /v1/sales/drop/restock", `{"quantity": 5}`,
		"X-Forwarded-For", "10.9.9.9, 203.0.113.7", "X-Request-Id", "r-1").Want(t)
	s.Start(apitest.PlainDay)
	testenv.Same(t, listActions(s, "subject=drop&limit=1").Actions, []types.Action{{
		At: "2026-10-10T12:00:00Z", Actor: "Ann", Address: "203.0.113.7", Server: "test:80", RequestID: "r-1",
		Action: "restockSale", Subject: "drop", Outcome: action.Done,
		Details: map[string]any{"sku": "a", "quantity": 5.0, "stock_before": 3.0},
	}})
	testenv.Contains(t, s.Logs.String(), `msg="admin action" action=restockSale subject=drop outcome=done address=203.0.113.7`,
		"request_id=r-1 actor=Ann")

	s.Call("admin", "POST /v1/sales/drop/pause", "", "X-Forwarded-For", "203.0.113.7").Want(t)
	page := listActions(s, "")
	testenv.Same(t, page.Actions[0].Address, "127.0.0.1")
	testenv.Same(t, page.Actions[0].Actor, page.You)
	testenv.Same(t, len(page.You), len("admin-12345678"))
}

func TestChangedRulesAreRecordedAndNoBuyerOrSecretIs(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 3, `"invited": ["ann@buyer.example"]`)
	testenv.Contains(t, lastAction(s), `"new":true`, `{"from":null,"rule":"invited","to":1}`, `"stock":3`)
	s.OK("POST /v1/sales/drop/restock", `{"total": 8}`)
	d.Put(`"rate": 50, "invited": ["bo@buyer.example"], "items": [{"sku": "a", "stock": 8, "price": "12.00"}]`).Want(t)
	testenv.Same(t, lastAction(s), `putSale drop done {"changes":[{"from":200,"rule":"rate","to":50},`+
		`{"from":1,"rule":"invited","to":1},{"from":"9.90","rule":"price","sku":"a","to":"12.00"}],"more_changes":0,"new":false}`)

	s.OK("POST /v1/sales/drop/invitations", `{"user_ids": ["bo@buyer.example"]}`)
	testenv.Same(t, lastAction(s), `invite drop done {"again":false,"invitations":1,"queued":0,"send":false}`)
	s.OK("POST /v1/buyers/erase", `{"buyers": ["cy@buyer.example"]}`)
	testenv.Contains(t, lastAction(s), `eraseBuyers done {"buyers":1,`)
	s.OK("POST /v1/events", `{"type": "flag", "buyer_id": "cy@buyer.example", "ts": "2026-10-10T11:00:00Z"}`,
		"Content-Type", "application/json")
	testenv.Contains(t, lastAction(s), `sendEvents done`, `"flags":1`)
	s.Call(ann, "PUT /v1/shop", `{"platform": "SECRET", "shop": "SECRET", "key": "SECRET", "secret": "SECRET"}`)
	s.Call(ann, "PUT /v1/replay/buyer-key", `{"key": "SECRET"}`)
	everything := s.OK("GET /v1/actions", "") + s.Logs.String()
	testenv.Same(t, testenv.Mentions(t, []byte(everything), "buyer.example", "secret", ann), false)
}

func TestImportsAndRollbacksAreActionsAndAnAdminsFeedIsOneAMinute(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	before := s.Run().RunID
	const orders = apitest.CSVHeader + "sale,o1,amp,1,b,,2026-10-10T11:00:00Z\n"
	s.Advance(time.Minute)
	s.OK("POST /v1/events", orders, "Content-Type", "text/csv")
	testenv.Same(t, lastAction(s), `sendEvents done {"events":1,"first_in_minute":true}`)
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "amp", "name": "Amp"}]`)
	testenv.Contains(t, lastAction(s), "changeProducts done", `"first_in_minute":true`)
	known := listActions(s, "").Actions
	s.OK("POST /v1/events", orders, "Content-Type", "text/csv")
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "amp", "name": "Amp"}]`)
	s.Call("ingest", "POST /v1/events?import_file=feed.csv", orders, "Content-Type", "text/csv").Want(t)
	s.Call("ingest", "PUT /v1/catalog/products", apitest.AudioCatalog).Want(t)
	s.Call("wrong", "POST /v1/runs", "").Refused(t, 401, "unknown_token")
	testenv.Same(t, listActions(s, "").Actions, known)

	s.OK("POST /v1/events?import=abcdefgh&import_file=may.csv", orders, "Content-Type", "text/csv")
	testenv.Same(t, lastAction(s), `sendEvents abcdefgh done {"events":1,"file":"may.csv","flags":0,"unflags":0}`)
	s.OK("POST /v1/imports/latest/undo", "")
	testenv.Contains(t, lastAction(s), "undoImport abcdefgh done", `"files":["may.csv"]`)
	s.OK("PUT /v1/catalog/products", apitest.AudioCatalog)
	testenv.Contains(t, lastAction(s), "replaceProducts done", `"rows":`)
	live := s.Run().RunID
	s.OK("POST /v1/runs/"+before+"/publish", "")
	testenv.Contains(t, lastAction(s), "publishRun "+before+" done", `"live_before":"`+live+`","pinned":true`)

	s.Call("read", "POST /v1/runs/resume", "").Refused(t, 403, "wrong_scope")
	testenv.Same(t, lastAction(s), "resumeRuns refused wrong_scope {}")
	testenv.Contains(t, listActions(s, "").Actions[0].Actor, "read-")
}

func TestActionsPageAndAreKeptFor400Days(t *testing.T) {
	s := apitest.SaleShop(t)
	for _, id := range []string{"a", "b", "c%00%FF"} {
		s.Call(ann, "POST /v1/sales/"+id+"/pause", "").Refused(t, 404, "unknown_sale")
		s.Advance(apitest.Day)
	}
	first := listActions(s, "limit=2")
	testenv.Same(t, first.Actions[0].Subject+first.Actions[1].Subject, "c\ufffd\ufffdb")
	last := listActions(s, "limit=2&after="+*first.Next)
	testenv.Same(t, last.Actions[0].Subject, "a")
	testenv.Same(t, last.Next, nil)
	s.Call(ann, "GET /v1/actions?after=x", "").Refused(t, 400, "invalid_parameter")

	s.Advance(397*apitest.Day + time.Hour)
	testenv.Must(t, s.Actions.Trim(t.Context()))
	testenv.Same(t, listActions(s, "").Actions, first.Actions)
}

// fillingStore takes only so many more writes.
type fillingStore struct {
	action.Store
	room atomic.Int64
}

func (f *fillingStore) PutActions(ctx context.Context, actions []action.Action) error {
	if f.room.Add(-1) < 0 {
		return storage.ErrNoSpace
	}
	return f.Store.PutActions(ctx, actions)
}

func fillingShop(t *testing.T) (*apitest.Shop, *fillingStore) {
	store := &fillingStore{}
	store.room.Store(100)
	s := &apitest.Shop{T: t, Folder: t.TempDir(), WrapActions: func(own action.Store) action.Store {
		store.Store = own
		return store
	}}
	s.Start(apitest.PlainDay)
	s.Sale("drop", 3, "")
	return s, store
}

func TestASaleIsPausedThoughTheRecordCannotBeWritten(t *testing.T) {
	s, store := fillingShop(t)
	store.room.Store(0)
	testenv.Contains(t, s.Call(ann, "POST /v1/sales/drop/pause", "").Body, `"state":"paused"`)
	s.OK("POST /v1/sales/drop/close", "")
	testenv.Contains(t, s.Logs.String(), `level=ERROR msg="an admin action cannot be stored yet" action=pauseSale subject=drop outcome=done`)
	testenv.Same(t, listActions(s, "").Unsaved, 2)
	testenv.Same(t, s.Metric("actions_unsaved"), 2)

	store.room.Store(100)
	testenv.Must(t, s.Actions.Flush())
	page := listActions(s, "")
	testenv.Same(t, page.Unsaved, 0)
	testenv.Same(t, page.Actions[0].Action+" "+page.Actions[1].Action+" "+string(page.Actions[1].Outcome), "closeSale pauseSale done")
}

func TestAChangeWhoseOutcomeIsLostStillHasItsRow(t *testing.T) {
	s, store := fillingShop(t)
	// The server keeps only what it has written before the change, as it would after a crash.
	store.room.Store(2)
	s.OK("POST /v1/sales/drop/restock", `{"quantity": 5}`)
	s.Start(apitest.PlainDay)
	testenv.Same(t, lastAction(s), `restockSale drop started {"quantity":5,"sku":"a","stock_before":3}`)
}
