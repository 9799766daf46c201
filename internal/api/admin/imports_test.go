package admin_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/testenv"
)

func importProducts(s *apitest.Shop, method, rows string) string {
	s.T.Helper()
	reply := s.OK(method+" /v1/catalog/products?import_file=products.csv", "product_id,name\n"+rows)
	return testenv.Decode[types.CatalogReply](s.T, reply).ImportID
}

func undo(s *apitest.Shop, id, options string) types.Undone {
	s.T.Helper()
	return testenv.Decode[types.Undone](s.T, s.OK("POST /v1/imports/"+id+"/undo", options))
}

// listImports returns the list as "files state events, …".
func listImports(s *apitest.Shop) string {
	s.T.Helper()
	var listed []string
	for _, i := range testenv.Decode[types.Imports](s.T, s.OK("GET /v1/imports", "")).Imports {
		listed = append(listed, fmt.Sprint(i.Files, " ", i.State, " ", i.Events))
	}
	return strings.Join(listed, ", ")
}

// liveNames returns those of the live list of all products.
func liveNames(s *apitest.Shop) string {
	s.T.Helper()
	var names []string
	for _, item := range testenv.Decode[types.Ranking](s.T, s.OK("GET /v1/rankings/all", "")).Items {
		names = append(names, item.Name)
	}
	return strings.Join(names, ", ")
}

func TestAnUndoneImportStaysOutThroughRestartsAuditsAndRebuilds(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.ImportOrders("import_file=good.csv", "1,a,Amp,3", "2,b,Bag,2")
	s.Advance(time.Minute)
	// Half of the wrong file reaches the archive. It repeats a good order, and renames a product.
	s.ImportOrders("import=wrongfile&import_file=wrong.csv", "1,a,Wrong,3", "3,x,Stock,900")
	s.Archive()
	s.ImportOrders("import=wrongfile&import_file=wrong.csv", "4,y,Stock,800")
	s.Sell(0, "b 2")
	testenv.Same(t, s.Top(), "x 900, y 800, b 4, a 3")
	testenv.Same(t, listImports(s), "[wrong.csv] stored 3, [good.csv] stored 2")

	undone := undo(s, "latest", "")
	testenv.Same(t, []any{undone.Import.ID, undone.AlreadyUndone, undone.Run.Live}, []any{"wrongfile", false, true})
	check := func() {
		t.Helper()
		testenv.Same(t, s.List("rankings/all"), "b 4, a 3")
		testenv.Same(t, liveNames(s), "Bag, Amp")
		testenv.Same(t, s.Audit("live").Differing, 0)
		testenv.Same(t, listImports(s), "[wrong.csv] undone 3, [good.csv] stored 2")
	}
	check()
	testenv.Same(t, strings.Contains(hourlyTable(s), "900"), false)
	s.Start(apitest.PlainDay)
	s.Run()
	check()
	s.OK("POST /v1/rebuild", "")
	check()

	// A repeat must not take the good file too.
	testenv.Same(t, undo(s, "latest", "").AlreadyUndone, true)
	check()
	s.Call("admin", "POST /v1/events?import=wrongfile", apitest.CSVHeader, "Content-Type", "text/csv").Refused(t, http.StatusConflict,
		"import_undone")
	s.Call("admin", "POST /v1/imports/unheardof/undo", "").Refused(t, http.StatusNotFound, "unknown_import")
	s.ImportOrders("import_file=wrong.csv", "3,x,Stock,900")
	testenv.Same(t, s.Top(), "x 900, b 4, a 3")
}

func TestUndoingTakesBackReturnsAndFlagsAndPassesTheShiftCheck(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, apitest.Many("p", 20, 100))
	want, now := s.Top(), s.Now().Format(time.RFC3339)
	wrong := "flag,,,,b1,," + now + "\nreturn,o2,p2,50,,," + now + "\n"
	for i := range 20 {
		wrong += fmt.Sprintf("sale,w%d,w%[1]d,900,w%[1]d,,%s\n", i, now)
	}
	s.OK("POST /v1/events?import_file=wrong.csv", apitest.CSVHeader+wrong, "Content-Type", "text/csv")
	s.OK("POST /v1/runs", `{"force": true}`)
	testenv.Contains(t, s.List("rankings/all"), "w0 900")
	undo(s, "latest", "")
	testenv.Same(t, s.List("rankings/all"), want)
}

func TestARefusedFileIsNotListed(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Call("admin", "POST /v1/events?import_file=bad.csv", apitest.NamedHeader+"1,a,Amp,many,never\n", "Content-Type", "text/csv").
		Refused(t, http.StatusUnprocessableEntity, "invalid_events")
	s.Call("admin", "PUT /v1/catalog/products?import_file=bad.csv", "product_id\n").Refused(t, http.StatusUnprocessableEntity,
		"invalid_catalog")
	s.Call("admin", "POST /v1/events?import=latest", apitest.CSVHeader, "Content-Type", "text/csv").Refused(t, http.StatusBadRequest,
		"invalid_parameter")
	testenv.Same(t, listImports(s), "")
	s.Call("admin", "POST /v1/imports/latest/undo", "").Refused(t, http.StatusNotFound, "unknown_import")
}

func TestUndoingPutsACatalogBack(t *testing.T) {
	start := func(t *testing.T) *apitest.Shop {
		s := apitest.NewShop(t, apitest.PlainDay)
		s.Sell(0, "a 3, b 2")
		importProducts(s, "PUT", "a,Amp\nb,Bag\n")
		return s
	}
	t.Run("after a restart, though no run has it", func(t *testing.T) {
		s := start(t)
		wrong := importProducts(s, "PUT", "a,Wrong\n")
		s.Start(apitest.PlainDay)
		s.Run()
		testenv.Same(t, undo(s, wrong, "").CatalogRestored, true)
		testenv.Same(t, liveNames(s), "Amp, Bag")
	})
	t.Run("patches in turn", func(t *testing.T) {
		s := start(t)
		first, second := importProducts(s, "PATCH", "a,One\n"), importProducts(s, "PATCH", "b,Two\n")
		s.Call("admin", "POST /v1/imports/"+first+"/undo", "").Refused(t, http.StatusConflict, "catalog_patched")
		testenv.Contains(t, listImports(s), "stored 0, [products.csv] stored 0, [products.csv] stored 0")
		undo(s, second, "")
		testenv.Same(t, liveNames(s), "One, Bag")
		undo(s, first, "")
		testenv.Same(t, liveNames(s), "Amp, Bag")
	})
	t.Run("past a later patch, which then cannot bring it back", func(t *testing.T) {
		s := start(t)
		first, second := importProducts(s, "PATCH", "a,One\n"), importProducts(s, "PATCH", "b,Two\n")
		undo(s, first, `{"force": true}`)
		testenv.Same(t, liveNames(s), "Amp, Bag")
		testenv.Same(t, undo(s, second, `{"force": true}`).CatalogRestored, false)
		testenv.Same(t, liveNames(s), "Amp, Bag")
	})
	t.Run("not over a later catalog, which then goes back past it", func(t *testing.T) {
		s := start(t)
		wrong, later := importProducts(s, "PUT", "a,Wrong\n"), importProducts(s, "PUT", "a,New amp\nb,New bag\n")
		testenv.Same(t, undo(s, wrong, "").CatalogRestored, false)
		testenv.Same(t, liveNames(s), "New amp, New bag")
		undo(s, later, "")
		testenv.Same(t, liveNames(s), "Amp, Bag")
	})
	t.Run("unless it is to be kept", func(t *testing.T) {
		s := start(t)
		s.OK("PUT /v1/catalog/products?import=bothfiles", "product_id,name\na,New amp\nb,New bag\n")
		s.ImportOrders("import=bothfiles", "9,x,Stock,900")
		undo(s, "latest", `{"keep_catalog": true}`)
		testenv.Same(t, liveNames(s), "New amp, New bag")
		undo(s, "latest", "")
		testenv.Same(t, liveNames(s), "Amp, Bag")
	})
	t.Run("with the names that sales have given meanwhile", func(t *testing.T) {
		s := apitest.NewShop(t, apitest.PlainDay)
		wrong := importProducts(s, "PUT", "a,Wrong\n")
		s.ImportOrders("", "1,a,Amp,3")
		s.Run()
		testenv.Same(t, liveNames(s), "Wrong")
		undo(s, wrong, "")
		testenv.Same(t, liveNames(s), "Amp")
	})
	t.Run("of categories", func(t *testing.T) {
		s := start(t)
		s.OK("PUT /v1/catalog/categories", "category_id,name\nc1,Garden\n")
		s.OK("PUT /v1/catalog/categories?import_file=tree.csv", "category_id,name\nc2,Wrong\n")
		undo(s, "latest", "")
		categories := s.OK("GET /v1/categories", "")
		testenv.Same(t, []bool{strings.Contains(categories, "Garden"), strings.Contains(categories, "Wrong")}, []bool{true, false})
	})
}

func TestOnlySoManyReplacedCatalogsAreKept(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for i := range 15 {
		importProducts(s, "PUT", fmt.Sprintf("a,Name %d\n", i))
	}
	testenv.Same(t, len(s.Files("catalog/products*")), 11)
}

func TestAReplayLeavesOutWhatAnUnfinishedUndoWasToDrop(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 1")
	s.ImportOrders("import=wrongfile", "8,x,Stock,900")
	s.Archive()
	// A damaged file holds the undo up.
	file := s.Tables("archive")[0]
	sound, err := os.ReadFile(file)
	testenv.Must(t, err)
	testenv.Must(t, os.Remove(file))
	s.Call("admin", "POST /v1/imports/latest/undo", "").Refused(t, http.StatusConflict, "archive_damaged")
	testenv.Same(t, listImports(s), "[] undoing 1")
	s.Stop()
	testenv.Must(t, os.WriteFile(file, sound, 0o600))

	source, err := datadir.OpenSource(t.Context(), s.Data(""))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, source.Close()) }()
	var products []string
	_, err = source.EachBatch(t.Context(), func(batch *storage.Batch) error {
		return order.ReadBatch(batch.Data, func(event *order.Event) error {
			products = append(products, strings.Clone(event.ProductID))
			return nil
		}, func(*order.Description) error { return nil })
	})
	testenv.Must(t, err)
	testenv.Same(t, products, []string{"a"})
}

// overtakenLog has something happen just before its next batch is stored.
type overtakenLog struct {
	storage.Log
	before chan func()
}

func (l overtakenLog) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	select {
	case happen := <-l.before:
		happen()
	default:
	}
	return l.Log.Append(ctx, batch)
}

func TestARequestThatAnUndoOvertakesIsTakenBackToo(t *testing.T) {
	s, before := apitest.NewShop(t, apitest.PlainDay), make(chan func(), 1)
	s.Wrap = func(stores *storage.Stores) { stores.Log = overtakenLog{stores.Log, before} }
	s.Start(apitest.PlainDay)
	s.Sell(0, "a 1")
	s.ImportOrders("import=wrongfile", "8,x,Stock,900")

	before <- func() { undo(s, "wrongfile", "") }
	late := apitest.NamedHeader + "9,y,Stock,800," + s.Now().Format(time.RFC3339) + "\n"
	s.Call("admin", "POST /v1/events?import=wrongfile", late, "Content-Type", "text/csv").Refused(t, http.StatusConflict, "import_undone")
	// Rewrites run in order, so this one ends after the one that the request has left.
	s.OK(eraseRoute, eraseOakley)
	testenv.Same(t, s.Top(), "a 1")
}
