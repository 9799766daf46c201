package events_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func previewOf(s *apitest.Shop, query, file string) types.FilePreview {
	return testenv.Decode[types.FilePreview](s.T, s.OK("POST /v1/imports/preview?"+query, file))
}

const juneOrders = "Order,SKU,Item,Qty,Total,Date\n1,mug,Mug,2,20,2026-06-01\n1,pan,Pan,1,30,2026-06-01\n"

func TestAPreviewStoresNothingAndKnowsOrdersPastTheHorizon(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	preview := previewOf(s, "", juneOrders)
	testenv.Same(t, fmt.Sprint(preview.Kind, " ", preview.Columns["units"], " ", *preview.Orders, preview.FirstRows[1], *preview.KnownRows),
		"orders Qty {2026-06-01 2026-06-01 1 3 map[:50] 0} {pan Pan  sale 1 2026-06-01T00:00:00Z 1 30} 0")
	testenv.Same(t, s.Metric("events_accepted_total"), 0)

	s.OK("POST /v1/events", juneOrders, "Content-Type", "text/csv")
	more := juneOrders + "2,mug,Mug,1,10,2026-06-30T23:00:00Z\n"
	testenv.Same(t, *previewOf(s, "", more).KnownRows, 2)
	s.Archive()
	preview = previewOf(s, "timezone=Europe/Berlin", more)
	testenv.Same(t, fmt.Sprint(*preview.KnownRows, " of ", preview.Rows, " up to ", preview.Orders.To), "2 of 3 up to 2026-07-01")

	s.OK("PUT /v1/catalog/products", "sku,name\nmug,Mug\n")
	preview = previewOf(s, "", "sku,name,category\nmug,Mug,Cups\ncup,Cup,Cups\n")
	testenv.Same(t, fmt.Sprint(preview.Kind, " ", *preview.KnownRows, " of ", preview.Rows), "products 1 of 2")
}

func TestBadRowsAreSkippedOnlyWhereTheOthersStayRight(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const csv = "text/csv"
	oneBad := juneOrders + "2,mug,Mug,many,10,2026-06-02\n"
	preview := previewOf(s, "", oneBad)
	testenv.Same(t, fmt.Sprint(preview.Rows, preview.BadRows, preview.Faults[0].Line, preview.MaySkip), "2 1 4 true")
	s.Call("admin", "POST /v1/events", oneBad, "Content-Type", csv).Refused(t, 422, "invalid_events")
	testenv.Contains(t, s.OK("POST /v1/events?skip_bad_rows=true", oneBad, "Content-Type", csv), `"accepted":2`, "left out 1 bad row")

	twoReadings := juneOrders + "2,mug,Mug,1,10,01/02/2026\n"
	testenv.Same(t, previewOf(s, "", twoReadings).MaySkip, false)
	s.Call("admin", "POST /v1/events?skip_bad_rows=true", twoReadings, "Content-Type", csv).Refused(t, 422, "invalid_events")
}

func TestAZIPWithProductsAmongItsOrdersIsNotTakenForOrders(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	zipOf := func(files ...string) string {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		for i, content := range files {
			out, err := archive.Create(fmt.Sprint(i, ".csv"))
			testenv.Must(t, err)
			_, err = io.WriteString(out, content)
			testenv.Must(t, err)
		}
		testenv.Must(t, archive.Close())
		return packed.String()
	}
	const products = "sku,name,category\nmug,Mug,Cups\n"
	testenv.Same(t, previewOf(s, "", zipOf(juneOrders, juneOrders)).Rows, 4)
	testenv.Same(t, previewOf(s, "", zipOf(products)).Kind, "products")
	testenv.Contains(t, previewOf(s, "kind=orders", zipOf(juneOrders, products)).Problem, "1.csv lists products")
}
