package apitest

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/testenv"
)

// Tables returns the Parquet files in a folder's partitions.
func (s *Shop) Tables(folder string) []string {
	s.T.Helper()
	paths, err := filepath.Glob(s.Data(map[string]string{
		"archive":      "archive/*/*/*.parquet",
		"sales_hourly": "sales_hourly/*/*.parquet",
	}[folder]))
	testenv.Must(s.T, err)
	return paths
}

func (s *Shop) Archive() types.Archive {
	s.T.Helper()
	return testenv.Decode[types.Archive](s.T, s.OK("POST /v1/archive", ""))
}

func (s *Shop) Partitions() (folders string) {
	for _, path := range s.Tables("archive") {
		folders += " " + strings.TrimPrefix(filepath.Dir(path), s.Data("archive/accepted_date="))
	}
	return folders
}

func (s *Shop) Audit(id string) types.RunAudit {
	s.T.Helper()
	return testenv.Decode[types.RunAudit](s.T, s.OK("POST /v1/runs/"+id+"/audit", ""))
}

// JobOutput is what a batch job would write for the board default, given "product units" in rank order.
func JobOutput(runID string, sales ...string) string {
	var totals, lists string
	for i, sale := range sales {
		product, units, _ := strings.Cut(sale, " ")
		shared := fmt.Sprintf(`{"board": "default", "product_id": %q, "units": %q, "score": %s, `, product, units, units)
		totals, lists = totals+shared+`"buyers": 1, "view": "main"}`+"\n", lists+shared+
			fmt.Sprintf(`"list": "best", "category_id": "all", "rank": %d}`+"\n", i+1)
	}
	return fmt.Sprintf(`{"version": 1, "run_id": %q, "totals": %d, "lists": %[2]d}`+"\n", runID,
		len(sales)) + totals + lists
}

const Year = 365 * Day

// JumpyShop is a shop whose system clock can be set wrong.
type JumpyShop struct {
	*Shop
	Wrong atomic.Int64
}

func NewJumpyShop(t *testing.T) *JumpyShop {
	s := &JumpyShop{Shop: &Shop{T: t, Folder: t.TempDir()}}
	s.clock = clock.New(s.readClocks)
	s.Start(PlainDay+", audit: {at: off}", ShopSecret)
	return s
}

func (s *JumpyShop) readClocks() (time.Time, time.Duration) {
	elapsed := time.Duration(s.Elapsed.Load())
	return Noon.Add(elapsed + time.Duration(s.Wrong.Load())), elapsed
}

// RestartWrong starts the server again with a system clock that is off by so much.
func (s *JumpyShop) RestartWrong(by time.Duration) {
	s.Stop()
	dir, err := datadir.Open(s.Data(""), time.Now)
	testenv.Must(s.T, err)
	testenv.Must(s.T, s.clock.Save(s.T.Context(), dir.Stores.Records))
	s.Wrong.Store(int64(by))
	s.clock = clock.New(s.readClocks)
	testenv.Must(s.T, s.clock.Load(s.T.Context(), dir.Stores.Records))
	testenv.Must(s.T, dir.Close())
	s.Start(PlainDay+", audit: {at: off}", ShopSecret)
}

// Work lets some time pass, and has the server do all that is then due.
func (s *JumpyShop) Work(span time.Duration) {
	s.Now()
	s.Advance(span)
	s.Sales.Step(s.T.Context())
	testenv.Must(s.T, s.Webhooks.Flush(s.T.Context()))
	s.Sales.Step(s.T.Context())
	s.Archive()
}

// A rush changes the top of the board "hour", and not that of the default one.
const HourAndWeek = "boards: {default: {window: 7d}, hour: {window: 1h}}"

// PublicTop returns a board's number one as a caller without a token sees it, and whether the reply says it is held.
func (s *Shop) PublicTop(query string) string {
	s.T.Helper()
	list := testenv.Decode[types.Ranking](s.T, s.Call("", "GET /v1/rankings/all?"+query, "").Body)
	if len(list.Items) == 0 {
		return "nothing"
	}
	if list.Held {
		return list.Items[0].ProductID + " held"
	}
	return list.Items[0].ProductID
}

// ShopWithHeldBoard returns the last run in which the board "hour" passed, and the first in which it did not.
func ShopWithHeldBoard(t *testing.T) (s *Shop, good, first types.Run) {
	s = NewShop(t, HourAndWeek)
	s.Sell(2*Day, Many("week", 25, 5000))
	s.Sell(0, Many("usual", 25, 100))
	good = s.Run()
	s.Advance(time.Second)
	s.Sell(0, Many("rush", 15, 900))
	s.Sell(2*Day, "week2 1000")
	return s, good, s.Run()
}

// Shown returns a public list as "1 a, 2 b of 2".
func (s *Shop) Shown(query string) string {
	s.T.Helper()
	list := testenv.Decode[types.Ranking](s.T, s.Call("", "GET /v1/rankings/all?"+query, "").Body)
	var items []string
	for _, item := range list.Items {
		items = append(items, fmt.Sprint(item.Rank, " ", item.ProductID))
	}
	return fmt.Sprint(strings.Join(items, ", "), " of ", list.Total)
}

const HookSecrets = "shopify: {secret: [new, old]}\nwoocommerce: {secret: old}"

func Sign(body, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = mac.Write([]byte(body))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Deliver takes a topic and a body, with a space between.
func (s *Shop) Deliver(webhook string) Answer {
	topic, body, _ := strings.Cut(webhook, " ")
	if strings.Contains(topic, "/") {
		return s.Call("", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", topic, "X-Shopify-Hmac-SHA256",
			Sign(body, "old"))
	}
	return s.Call("", "POST /v1/hooks/woocommerce", body, "X-WC-Webhook-Topic", topic, "X-WC-Webhook-Signature",
		Sign(body, "old"), "X-WC-Webhook-Delivery-ID", "the same")
}

func (s *Shop) DeliverAll(webhooks ...string) {
	s.T.Helper()
	for _, webhook := range webhooks {
		s.Deliver(webhook).Want(s.T)
	}
}

func (s *Shop) Ranked(id string) string {
	ranks := testenv.Decode[types.Ranks](s.T, s.OK("GET /v1/products/"+id+"/ranks", ""))
	return fmt.Sprint(ranks.ProductID, ranks.Ranks)
}

const NamedHeader = "order_id,product_id,name,units,ts\n"

// ImportOrders sends rows of NamedHeader without their times, and returns the import's id.
func (s *Shop) ImportOrders(query string, rows ...string) string {
	s.T.Helper()
	at := "," + s.Now().Format(time.RFC3339) + "\n"
	reply := s.OK("POST /v1/events?"+query, NamedHeader+strings.Join(rows, at)+at, "Content-Type", "text/csv")
	return testenv.Decode[types.Receipt](s.T, reply).ImportID
}

func Packed(t *testing.T, text string) string {
	var out bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := io.WriteString(packer, text)
	testenv.Must(t, err)
	testenv.Must(t, packer.Close())
	return out.String()
}

// slowLog lets a test stop the counting, but not the accepting.
type slowLog struct {
	storage.Log
	isStuck *atomic.Bool
}

func (l slowLog) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	batches, err := l.Log.Read(ctx, after, maxBytes)
	for l.isStuck.Load() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return batches, err
}

func SlowShop(t *testing.T, settings string) (*Shop, *atomic.Bool) {
	isStuck := &atomic.Bool{}
	s := &Shop{
		T:      t,
		Folder: t.TempDir(),
		Wrap:   func(stores *storage.Stores) { stores.Log = slowLog{stores.Log, isStuck} },
	}
	s.Start(settings)
	return s, isStuck
}

const AudioCatalog = `product_id,name,category,parent_id,released,url
over,Over-ear,Audio > Head/phones,,2026-10-01,https://shop.example/over
over-red,,,over,,
buds,=Buds,Audio > Head/phones|Gifts,,,
clip,Clip,Audio > Head/phones,,2026-10-05,
amp,Amp,Audio > Amps,,,
"a,b",Comma,Gifts,,,
idle,Idle,Garden,,,
`

func AudioShop(t *testing.T, settings string) *Shop {
	s := NewShop(t, settings)
	s.OK("PUT /v1/catalog/products", AudioCatalog)
	s.Sell(time.Hour, "amp 20 DE, over 3 DE, over-red 4 US, buds 5 US, clip 1 US, stray 2")
	s.Run()
	return s
}

func (s *Shop) RegionsFor(token string) []string {
	return testenv.Decode[types.Categories](s.T, s.Call(token, "GET /v1/categories", "").Body).Regions
}

func Outcome(r types.Run) string {
	text := string(r.State)
	for _, check := range run.Failed(r.Checks) {
		text += " " + check.Name
	}
	return text
}

const Streams = "trending: {streams: {search: {window: 1h}, views: {window: 24h, public: true}}}"

// BackUp returns a function that serves the backup in the place of the data folder.
func (s *Shop) BackUp(settings ...string) (serveBackup func()) {
	backup := filepath.Join(s.T.TempDir(), "backup")
	_, err := datadir.Backup(s.T.Context(), s.Data(""), backup, datadir.CopyOptions{Now: order.TimeOf(s.Now())})
	testenv.Must(s.T, err)
	return func() {
		s.Stop()
		testenv.Must(s.T, os.RemoveAll(s.Data("")))
		testenv.Must(s.T, os.Rename(backup, s.Data("")))
		s.Start(PlainDay, append(settings, ShopSecret)...)
	}
}

// Solve returns a user's challenge, and its solution as ALTCHA's widget gives it.
func (d *Drop) Solve(user string, headers ...string) (admission.Challenge, string) {
	d.T.Helper()
	text := d.Call(d.Shopper(user), "GET "+d.Path+"/challenge", "", headers...).Want(d.T)
	challenge := testenv.Decode[admission.Challenge](d.T, text)
	work := testenv.Decode[altcha.Challenge](d.T, text)
	if challenge.Parameters == nil {
		return challenge, `""`
	}
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{
		Challenge: work,
		DeriveKey: altcha.DeriveKeyPBKDF2(),
	})
	testenv.Must(d.T, err)
	payload, err := json.Marshal(altcha.Payload{Challenge: work, Solution: *solution})
	testenv.Must(d.T, err)
	return challenge, `"` + base64.StdEncoding.EncodeToString(payload) + `"`
}
