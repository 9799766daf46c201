package admin_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/testenv"
)

const (
	cappedDay   = "boards: {default: {window: 24h, buyer_cap: 5}}"
	eraseRoute  = "POST /v1/buyers/erase"
	eraseOakley = `{"buyers": ["oakley-7", "flagged-oakley"]}`
	// oakleysList has the cap on a, and nothing of the flagged buyer's c.
	oakleysList = "a 5, b 2"
)

// oakleysShop has oakley-7 in two files of the archive and in the log, and one file without them.
// The first file is past the horizon, and has a flag that never expires.
func oakleysShop(t *testing.T) *apitest.Shop {
	s := apitest.NewShop(t, cappedDay)
	row := func(fields string) { s.SendRows(fields + ",," + s.Now().Format(time.RFC3339) + "\n") }
	row("flag,,,,flagged-oakley")
	row("sale,1,old,1,oakley-7")
	s.Archive()
	s.Advance(5 * apitest.Day)
	row("sale,2,b,2,other")
	s.Archive()
	s.Advance(time.Hour)
	row("sale,3,a,4,oakley-7")
	row("sale,4,c,9,flagged-oakley")
	s.Archive()
	s.Advance(time.Hour)
	row("sale,5,a,4,oakley-7")
	testenv.Same(t, s.Top(), oakleysList)
	return s
}

func filesWithOakley(s *apitest.Shop) []string {
	s.T.Helper()
	return testenv.FilesMentioning(s.T, s.Data(""), "oakley")
}

func TestErasingLeavesNoByteOfABuyerAndTheSameCounts(t *testing.T) {
	s := oakleysShop(t)
	testenv.Contains(t, fmt.Sprint(filesWithOakley(s)), "archive/", "lasting/", "brisk.db")
	files, layers, hourly := s.Tables("archive"), s.Files("state/*"), hourlyTable(s)

	erased := testenv.Decode[types.Erased](t, s.OK(eraseRoute, eraseOakley))
	testenv.Same(t, []int64{erased.Events, erased.ArchiveFiles}, []int64{5, 3})
	testenv.Same(t, filesWithOakley(s), nil)
	testenv.Same(t, strings.Contains(s.Logs.String(), "oakley"), false)
	testenv.Same(t, s.List("rankings/all"), oakleysList)
	testenv.Same(t, hourlyTable(s), hourly+", 10-15.14 a 4 1 1")
	isKept := func(path string) bool { _, err := os.Stat(path); return err == nil }
	testenv.Same(t, []bool{isKept(files[0]), isKept(files[1]), isKept(files[2])}, []bool{false, true, false})
	testenv.Same(t, slices.ContainsFunc(layers, isKept), false)
	testenv.Same(t, s.Audit("live").Differing, 0)
	testenv.Same(t, testenv.Decode[types.Erased](t, s.OK(eraseRoute, eraseOakley)).Events, 0)

	// The checkpoint no longer has the id's hash, so a flag on the id finds nothing, also after a restart.
	now := s.Now().Format(time.RFC3339)
	s.SendRows("flag,,,,oakley-7,," + now + "\n")
	s.Start(cappedDay)
	testenv.Same(t, s.Top(), oakleysList)
}

func TestAnErasedOrderTakesReturnsAndCountsOnceIfSentAgain(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	now := s.Now().Format(time.RFC3339)
	send := func() {
		s.SendRows("sale,1,a,4,oakley-7,," + now + "\n")
		const order = `{"order_id": 2, "buyer_id": "oakley-7", "ts": %q, "updated_at": %[1]q, "items": [{"product_id": "b", "units": 2}]}`
		s.OK("POST /v1/events", fmt.Sprintf(order, now), "Content-Type", "application/json")
	}
	send()
	s.OK(eraseRoute, eraseOakley)
	s.SendRows("return,1,a,1,,," + now + "\n")
	testenv.Same(t, s.Top(), "a 3, b 2")
	send()
	testenv.Same(t, s.Top(), "a 3, b 2")
}

func TestOrdersThatAreSentAgainKeepTheFlagOfTheirErasedBuyer(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	now := s.Now().Format(time.RFC3339)
	var buyers []string
	var rows, states, export string
	for i := range 12 {
		buyers = append(buyers, fmt.Sprintf(`"bot%d@example.com"`, i))
		rows += fmt.Sprintf("flag,,,,bot%d@example.com,,%s\nsale,r%[1]d,row,1,bot%[1]d@example.com,,%[2]s\n", i, now)
		states += fmt.Sprintf(`{"type": "order", "version": 1, "order_id": "s%d", "buyer_id": %s, "ts": %q, "items": [{"product_id": "state", "units": 1}]}`+"\n",
			i, buyers[i], now)
		export += fmt.Sprintf("e%d,export,1,bot%[1]d@example.com,%s,%[2]s\n", i, now)
	}
	send := func() {
		s.SendRows(rows)
		s.OK("POST /v1/events", states, "Content-Type", "application/x-ndjson")
		s.OK("POST /v1/events", "order_id,product_id,units,buyer_id,ts,updated_at\n"+export, "Content-Type", "text/csv")
	}
	send()
	s.Sell(0, "a 1")
	erased := testenv.Decode[types.Erased](t, s.OK(eraseRoute, `{"buyers": ["nobody", `+strings.Join(buyers, ",")+`]}`))
	testenv.Same(t, erased.NotInOrders, []int{0})
	// The flags are not sent again, so only the pseudonyms have them.
	rows = regexp.MustCompile(`flag,.*\n`).ReplaceAllString(rows, "")
	send()
	testenv.Same(t, s.Top(), "a 1")
	testenv.Same(t, s.Audit("live").Differing, 0)
}

func TestErasingFindsTheSpellingsOfABuyer(t *testing.T) {
	for name, c := range map[string]struct {
		given  string
		stored []string
	}{
		"an id": {"Oakley-7", []string{"Oakley-7"}},
		"an address": {"jo.oakLey@example.com", []string{
			"jo.oakLey@example.com", "jo.oakley@example.com", "Jo.Oakley@Example.com", "JO.OAKLEY@EXAMPLE.COM",
		}},
		"a number":       {"4711", []string{"4711", "4711.0"}},
		"a name":         {"jo oakley", []string{"Jo Oakley", "Jo Oakley@etsy"}},
		"an eBay member": {"oakley_7", []string{"oakley_7@ebay"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, cappedDay)
			for i, buyer := range append(c.stored, "somebody@example.com", "Oakley-70", "oakley-7") {
				s.SendRows(fmt.Sprintf("sale,%d,a,9,%s,,%s\n", i, buyer, s.Now().Format(time.RFC3339)))
			}
			// Each spelling has counted as a buyer of its own, and still does.
			want := s.Top()
			testenv.Same(t, testenv.Decode[types.Erased](t, s.OK(eraseRoute, `{"buyers": ["`+c.given+`"]}`)).Events, int64(len(c.stored)))
			testenv.Same(t, s.Top(), want)
		})
	}
}

// freezingRecords has a step before each write and one after it. When no step is left,
// the service's workers stand still until it is stopped, as if it had been killed there.
type freezingRecords struct {
	storage.Records
	// steps is how many there are from when the request is stored.
	steps     int64
	stepsLeft *atomic.Int64
}

func (r freezingRecords) step(ctx context.Context) error {
	if ctx.Done() == nil || r.stepsLeft.Add(-1) >= 0 {
		return nil
	}
	<-ctx.Done()
	return ctx.Err()
}

func (r freezingRecords) Put(ctx context.Context, name string, data []byte) error {
	if err := r.step(ctx); err != nil {
		return err
	}
	if err := r.Records.Put(ctx, name, data); err != nil {
		return err
	}
	if name == "rewrites" && r.stepsLeft.Load() > math.MaxInt32 {
		r.stepsLeft.Store(r.steps)
	}
	return r.step(ctx)
}

func TestAnErasureResumesFromEveryStep(t *testing.T) {
	before := oakleysShop(t)
	before.Stop()
	steps := int64(0)
	for isFinished := false; !isFinished; steps++ {
		s := &apitest.Shop{T: t, Folder: t.TempDir()}
		s.Elapsed.Store(before.Elapsed.Load())
		testenv.Must(t, os.CopyFS(s.Folder, os.DirFS(before.Folder)))
		var stepsLeft atomic.Int64
		stepsLeft.Store(math.MaxInt64)
		s.Wrap = func(stores *storage.Stores) { stores.Records = freezingRecords{stores.Records, steps, &stepsLeft} }
		s.Start(cappedDay)
		s.SendRows("sale,6,a,4,oakley-7,," + s.Now().Format(time.RFC3339) + "\n")

		ended := make(chan error, 1)
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			_, err := s.Service.Rewriter.EraseBuyers(ctx, []string{"oakley-7", "flagged-oakley"})
			ended <- err
		}()
		testenv.Eventually(t, "the job ends or stands still", func() bool { return stepsLeft.Load() < 0 || len(ended) > 0 })
		leave()
		isFinished = <-ended == nil

		s.Wrap = nil
		s.Start(cappedDay)
		testenv.Eventually(t, fmt.Sprint("the job goes on after step ", steps), func() bool { return len(filesWithOakley(s)) == 0 })
		// A second job runs only once the first has ended.
		testenv.Same(t, testenv.Decode[types.Erased](t, s.OK(eraseRoute, eraseOakley)).Events, 0)
		testenv.Same(t, s.List("rankings/all"), oakleysList)
		s.Stop()
	}
	if steps < 20 {
		t.Errorf("the job has had only %d steps", steps)
	}
}

func TestAnErasureWaitsForADamagedFileAndForABackup(t *testing.T) {
	s := oakleysShop(t)
	path := s.Tables("archive")[1]
	sound, err := os.ReadFile(path)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(path, sound[:len(sound)/2], 0o600))
	problem := s.Call("admin", eraseRoute, eraseOakley).Refused(t, http.StatusConflict, "archive_damaged")
	testenv.Contains(t, problem.Detail, filepath.Base(path), "rebuild --force", "The request is stored")
	s.Sell(0, "d 1")
	testenv.Same(t, s.Top(), oakleysList+", d 1")

	// A backup keeps every file while it runs, so the erasure must not say that it is done.
	testenv.Must(t, os.WriteFile(path, sound, 0o600))
	testenv.Must(t, blob.NewFolder(s.Data(""), nil).Keep(func() error {
		s.Start(cappedDay)
		testenv.Eventually(t, "the files are rewritten", func() bool { return strings.Contains(s.Logs.String(), "the live state is rebuilt") })
		time.Sleep(200 * time.Millisecond)
		testenv.Same(t, strings.Contains(s.Logs.String(), "stored events are rewritten"), false)
		return nil
	}))
	testenv.Eventually(t, "the job ends", func() bool { return strings.Contains(s.Logs.String(), "stored events are rewritten") })
	testenv.Same(t, filesWithOakley(s), nil)
	testenv.Same(t, s.Top(), oakleysList+", d 1")
}

func TestABadRequestToEraseIsRefusedAndNamesNobody(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for body, want := range map[string]string{
		``:                           "name a buyer",
		`{"buyer": "oakley"}`:        "unknown field",
		`{"buyers": ["oakley", ""]}`: "buyer 2 is empty",
		`{"buyers": ["` + strings.Repeat("oakley", 50) + `"]}`:       "past the limit of 256 bytes",
		`{"buyers": [` + strings.Repeat(`"oakley",`, 1000) + `"a"]}`: "limit of 1000 buyers",
	} {
		detail := s.Call("admin", eraseRoute, body).Refused(t, http.StatusBadRequest, "invalid_body").Detail
		testenv.Contains(t, detail, want)
		testenv.Same(t, strings.Contains(detail, "oakley"), false)
	}
}

func TestAPurgeRemovesNamesFromTheStoredEvents(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	sell := func(product, name string) {
		const sale = `{"order_id": %[1]q, "product_id": %[1]q, "name": %q, "category": "Toys", "units": 1, "ts": %q}`
		s.OK("POST /v1/events", fmt.Sprintf(sale, product, name, s.Now().Format(time.RFC3339)), "Content-Type", "application/json")
	}
	sell("a", "Jo Oakley")
	s.Archive()
	sell("b", "Al Oakley")
	s.OK("POST /v1/names/purge", "")
	// The catalogs of kept runs are all that may still have them.
	testenv.Same(t, len(slices.DeleteFunc(filesWithOakley(s), func(path string) bool { return strings.HasPrefix(path, "catalog/") })), 0)
	testenv.Same(t, s.List("rankings/Toys"), "a 1, b 1")
}
