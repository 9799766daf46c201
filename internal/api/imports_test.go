package api_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
)

const namedHeader = "order_id,product_id,name,units,ts\n"

// importOrders sends rows of namedHeader without their times, and returns the import's id.
func (s *shop) importOrders(query string, rows ...string) string {
	s.t.Helper()
	at := "," + s.now().Format(time.RFC3339) + "\n"
	reply := s.ok("POST /v1/events?"+query, namedHeader+strings.Join(rows, at)+at, "Content-Type", "text/csv")
	return decode[api.Receipt](s.t, reply).ImportID
}

func (s *shop) importProducts(method, rows string) string {
	s.t.Helper()
	reply := s.ok(method+" /v1/catalog/products?import_file=products.csv", "product_id,name\n"+rows)
	return decode[api.CatalogReply](s.t, reply).ImportID
}

func (s *shop) undo(id, options string) api.Undone {
	s.t.Helper()
	return decode[api.Undone](s.t, s.ok("POST /v1/imports/"+id+"/undo", options))
}

// imports returns the list as "files state events, …".
func (s *shop) imports() string {
	s.t.Helper()
	var listed []string
	for _, i := range decode[api.Imports](s.t, s.ok("GET /v1/imports", "")).Imports {
		listed = append(listed, fmt.Sprint(i.Files, " ", i.State, " ", i.Events))
	}
	return strings.Join(listed, ", ")
}

// liveNames returns those of the live list of all products.
func (s *shop) liveNames() string {
	s.t.Helper()
	var names []string
	for _, item := range decode[api.Ranking](s.t, s.ok("GET /v1/rankings/all", "")).Items {
		names = append(names, item.Name)
	}
	return strings.Join(names, ", ")
}

func TestAnUndoneImportStaysOutThroughRestartsAuditsAndRebuilds(t *testing.T) {
	s := newShop(t, plainDay)
	s.importOrders("import_file=good.csv", "1,a,Amp,3", "2,b,Bag,2")
	s.advance(time.Minute)
	// Half of the wrong file reaches the archive. It repeats a good order, and renames a product.
	s.importOrders("import=wrongfile&import_file=wrong.csv", "1,a,Wrong,3", "3,x,Stock,900")
	s.archive()
	s.importOrders("import=wrongfile&import_file=wrong.csv", "4,y,Stock,800")
	s.sell(0, "b 2")
	same(t, s.top(), "x 900, y 800, b 4, a 3")
	same(t, s.imports(), "[wrong.csv] stored 3, [good.csv] stored 2")

	undone := s.undo("latest", "")
	same(t, []any{undone.Import.ID, undone.AlreadyUndone, undone.Run.Live}, []any{"wrongfile", false, true})
	check := func() {
		t.Helper()
		same(t, s.list("rankings/all"), "b 4, a 3")
		same(t, s.liveNames(), "Bag, Amp")
		same(t, s.audit("live").Differing, 0)
		same(t, s.imports(), "[wrong.csv] undone 3, [good.csv] stored 2")
	}
	check()
	same(t, strings.Contains(s.hourly(), "900"), false)
	s.start(plainDay)
	s.run()
	check()
	s.ok("POST /v1/rebuild", "")
	check()

	// A repeat must not take the good file too.
	same(t, s.undo("latest", "").AlreadyUndone, true)
	check()
	s.call("admin", "POST /v1/events?import=wrongfile", csvHeader, "Content-Type", "text/csv").refused(t, http.StatusConflict, "import_undone")
	s.call("admin", "POST /v1/imports/unheardof/undo", "").refused(t, http.StatusNotFound, "unknown_import")
	s.importOrders("import_file=wrong.csv", "3,x,Stock,900")
	same(t, s.top(), "x 900, b 4, a 3")
}

func TestUndoingTakesBackReturnsAndFlagsAndPassesTheShiftCheck(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, many("p", 20, 100))
	want, now := s.top(), s.now().Format(time.RFC3339)
	wrong := "flag,,,,b1,," + now + "\nreturn,o2,p2,50,,," + now + "\n"
	for i := range 20 {
		wrong += fmt.Sprintf("sale,w%d,w%[1]d,900,w%[1]d,,%s\n", i, now)
	}
	s.ok("POST /v1/events?import_file=wrong.csv", csvHeader+wrong, "Content-Type", "text/csv")
	s.ok("POST /v1/runs", `{"force": true}`)
	contains(t, s.list("rankings/all"), "w0 900")
	s.undo("latest", "")
	same(t, s.list("rankings/all"), want)
}

func TestARefusedFileIsNotListed(t *testing.T) {
	s := newShop(t, plainDay)
	s.call("admin", "POST /v1/events?import_file=bad.csv", namedHeader+"1,a,Amp,many,never\n", "Content-Type", "text/csv").
		refused(t, http.StatusUnprocessableEntity, "invalid_events")
	s.call("admin", "PUT /v1/catalog/products?import_file=bad.csv", "product_id\n").refused(t, http.StatusUnprocessableEntity, "invalid_catalog")
	s.call("admin", "POST /v1/events?import=latest", csvHeader, "Content-Type", "text/csv").refused(t, http.StatusBadRequest, "invalid_parameter")
	same(t, s.imports(), "")
	s.call("admin", "POST /v1/imports/latest/undo", "").refused(t, http.StatusNotFound, "unknown_import")
}

func TestUndoingPutsACatalogBack(t *testing.T) {
	start := func(t *testing.T) *shop {
		s := newShop(t, plainDay)
		s.sell(0, "a 3, b 2")
		s.importProducts("PUT", "a,Amp\nb,Bag\n")
		return s
	}
	t.Run("after a restart, though no run has it", func(t *testing.T) {
		s := start(t)
		wrong := s.importProducts("PUT", "a,Wrong\n")
		s.start(plainDay)
		s.run()
		same(t, s.undo(wrong, "").CatalogRestored, true)
		same(t, s.liveNames(), "Amp, Bag")
	})
	t.Run("patches in turn", func(t *testing.T) {
		s := start(t)
		first, second := s.importProducts("PATCH", "a,One\n"), s.importProducts("PATCH", "b,Two\n")
		s.call("admin", "POST /v1/imports/"+first+"/undo", "").refused(t, http.StatusConflict, "catalog_patched")
		contains(t, s.imports(), "stored 0, [products.csv] stored 0, [products.csv] stored 0")
		s.undo(second, "")
		same(t, s.liveNames(), "One, Bag")
		s.undo(first, "")
		same(t, s.liveNames(), "Amp, Bag")
	})
	t.Run("past a later patch, which then cannot bring it back", func(t *testing.T) {
		s := start(t)
		first, second := s.importProducts("PATCH", "a,One\n"), s.importProducts("PATCH", "b,Two\n")
		s.undo(first, `{"force": true}`)
		same(t, s.liveNames(), "Amp, Bag")
		same(t, s.undo(second, `{"force": true}`).CatalogRestored, false)
		same(t, s.liveNames(), "Amp, Bag")
	})
	t.Run("not over a later catalog, which then goes back past it", func(t *testing.T) {
		s := start(t)
		wrong, later := s.importProducts("PUT", "a,Wrong\n"), s.importProducts("PUT", "a,New amp\nb,New bag\n")
		same(t, s.undo(wrong, "").CatalogRestored, false)
		same(t, s.liveNames(), "New amp, New bag")
		s.undo(later, "")
		same(t, s.liveNames(), "Amp, Bag")
	})
	t.Run("unless it is to be kept", func(t *testing.T) {
		s := start(t)
		s.ok("PUT /v1/catalog/products?import=bothfiles", "product_id,name\na,New amp\nb,New bag\n")
		s.importOrders("import=bothfiles", "9,x,Stock,900")
		s.undo("latest", `{"keep_catalog": true}`)
		same(t, s.liveNames(), "New amp, New bag")
		s.undo("latest", "")
		same(t, s.liveNames(), "Amp, Bag")
	})
	t.Run("with the names that sales have given meanwhile", func(t *testing.T) {
		s := newShop(t, plainDay)
		wrong := s.importProducts("PUT", "a,Wrong\n")
		s.importOrders("", "1,a,Amp,3")
		s.run()
		same(t, s.liveNames(), "Wrong")
		s.undo(wrong, "")
		same(t, s.liveNames(), "Amp")
	})
	t.Run("of categories", func(t *testing.T) {
		s := start(t)
		s.ok("PUT /v1/catalog/categories", "category_id,name\nc1,Garden\n")
		s.ok("PUT /v1/catalog/categories?import_file=tree.csv", "category_id,name\nc2,Wrong\n")
		s.undo("latest", "")
		categories := s.ok("GET /v1/categories", "")
		same(t, []bool{strings.Contains(categories, "Garden"), strings.Contains(categories, "Wrong")}, []bool{true, false})
	})
}

func TestOnlySoManyReplacedCatalogsAreKept(t *testing.T) {
	s := newShop(t, plainDay)
	for i := range 15 {
		s.importProducts("PUT", fmt.Sprintf("a,Name %d\n", i))
	}
	same(t, len(s.files("catalog/products*")), 11)
}

func TestAReplayLeavesOutWhatAnUnfinishedUndoWasToDrop(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, "a 1")
	s.importOrders("import=wrongfile", "8,x,Stock,900")
	s.archive()
	// A damaged file holds the undo up.
	file := s.tables("archive")[0]
	sound, err := os.ReadFile(file)
	must(t, err)
	must(t, os.Remove(file))
	s.call("admin", "POST /v1/imports/latest/undo", "").refused(t, http.StatusConflict, "archive_damaged")
	same(t, s.imports(), "[] undoing 1")
	s.stop()
	must(t, os.WriteFile(file, sound, 0o600))

	source, err := datadir.OpenSource(t.Context(), s.data(""))
	must(t, err)
	defer func() { must(t, source.Close()) }()
	var products []string
	_, err = source.EachBatch(t.Context(), func(batch *storage.Batch) error {
		return order.ReadBatch(batch.Data, func(event *order.Event) error {
			products = append(products, strings.Clone(event.ProductID))
			return nil
		}, func(*order.Description) error { return nil })
	})
	must(t, err)
	same(t, products, []string{"a"})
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
	s, before := newShop(t, plainDay), make(chan func(), 1)
	s.wrap = func(stores *ranking.Stores) { stores.Log = overtakenLog{stores.Log, before} }
	s.start(plainDay)
	s.sell(0, "a 1")
	s.importOrders("import=wrongfile", "8,x,Stock,900")

	before <- func() { s.undo("wrongfile", "") }
	late := namedHeader + "9,y,Stock,800," + s.now().Format(time.RFC3339) + "\n"
	s.call("admin", "POST /v1/events?import=wrongfile", late, "Content-Type", "text/csv").refused(t, http.StatusConflict, "import_undone")
	// Rewrites run in order, so this one ends after the one that the request has left.
	s.ok(eraseRoute, eraseOakley)
	same(t, s.top(), "a 1")
}
