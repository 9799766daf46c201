package rankings_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

// summerOrders are long past the horizon of a day's board.
const summerOrders = `type,order_id,buyer_id,product_id,name,category,units,amount,ts
sale,1,ann,pan,Pan,Kitchen,9,270,2026-06-30T22:30:00Z
sale,2,ann,mug,=Mug,Kitchen,8,80,2026-07-01T00:00:00Z
sale,3,bob,tent,Tent,Outdoors,1,200,2026-07-31T23:59:59Z
sale,4,bob,wok,Wok,Kitchen,2,50,2026-08-01T00:00:00Z
return,2,,mug,,,1,,2026-09-15T00:00:00Z
`

const july = "from=2026-07-01&to=2026-07-31"

func summerShop(t *testing.T, settings string, others ...string) *apitest.Shop {
	s := apitest.NewShop(t, settings, others...)
	s.OK("POST /v1/events", summerOrders, "Content-Type", "text/csv")
	s.Run()
	return s
}

// reported returns each product's name, score and score before.
func reported(s *apitest.Shop, path string) string {
	var rows []string
	for _, item := range testenv.Decode[types.Report](s.T, s.OK("GET /v1/reports/"+path, "")).Items {
		row := fmt.Sprint(item.Name, " ", item.Score)
		if item.Before != nil {
			row += fmt.Sprint("/", item.Before.Score)
		}
		rows = append(rows, row)
	}
	return strings.Join(rows, ", ")
}

func TestAReportRanksAnyPeriodBesideTheOneBefore(t *testing.T) {
	s := summerShop(t, "boards: {default: {window: 24h}, capped: {window: 24h, buyer_cap: 5, min_buyers: 9}}")
	for _, isArchived := range []bool{false, true} {
		if isArchived {
			s.Archive()
			s.Sell(0, "other 1")
		}
		for path, want := range map[string]string{
			"all?" + july:                               "=Mug 7/0, Tent 1/0",
			"all?q=TEN&" + july:                         "Tent 1/0",
			"all?offset=1&" + july:                      "Tent 1/0",
			"all?metric=revenue&" + july:                "Tent 200/0, =Mug 70/0",
			"all?board=capped&" + july:                  "=Mug 5/0, Tent 1/0",
			"all?timezone=Europe/Berlin&" + july:        "Pan 9/0, =Mug 7/0",
			"all?timezone=Asia/Kolkata&" + july:         "Pan 9/0, =Mug 7/0",
			"Kitchen?list=unsold&" + july:               "Pan 0/9, Wok 0/0",
			"Kitchen?from=2026-08-01&to=2026-08-31":     "Wok 2/0",
			"all?from=2026-07-02&to=2026-08-01&limit=1": "Wok 2/0",
		} {
			if got := reported(s, path); got != want {
				t.Errorf("%s gives %s, want %s", path, got, want)
			}
		}
	}
	testenv.Contains(t, s.OK("GET /v1/reports/all?"+july, ""),
		`"products":2,"units":8,"score":8,"before":{"from":"2026-06-01","to":"2026-06-30","products":1,"units":9,`)
	testenv.Contains(t, s.OK("GET /v1/reports/all", ""), `"from":"2026-09-11","to":"2026-10-10"`)
	for query, code := range map[string]string{
		"from=2026-08-01&to=2026-07-01": "invalid_parameter", "from=July": "invalid_parameter", "from=1969-01-01": "invalid_parameter",
		"metric=profit": "invalid_parameter", "timezone=Mars": "invalid_parameter",
	} {
		s.Call("read", "GET /v1/reports/all?"+query, "").Refused(t, 400, code)
	}
	s.Call("read", "GET /v1/reports/Garden", "").Refused(t, 404, "unknown_category")
}

func TestAReportGoesByTheShopsZoneItsCatalogAndItsNewestEvents(t *testing.T) {
	s := summerShop(t, apitest.PlainDay, "timezone: Europe/Berlin")
	s.OK("PUT /v1/catalog/products", "product_id,name,parent_id,hidden,released\n"+
		"ware,Ware,,,\nmug,,ware,,\npan,Old pan,,yes,\nbowl,Bowl,,,\nlid,Lid,,yes,\nsled,Sled,,,2026-10-01\n")
	s.Run()
	testenv.Same(t, reported(s, "all?"+july), "Old pan 9/0, Ware 7/0")
	testenv.Same(t, reported(s, "all?list=unsold&"+july), "Bowl 0/0")
	s.SendRows("cancel,1,,,,,2026-10-10T00:00:00Z\n")
	testenv.Same(t, reported(s, "all?"+july), "Ware 7/0")
}

func TestAReportShowsNoPurgedNameAndAddsNoTwoCurrencies(t *testing.T) {
	s := summerShop(t, apitest.PlainDay)
	testenv.Same(t, reported(s, "all?"+july), "=Mug 7/0, Tent 1/0")
	s.Advance(time.Second)
	s.OK("POST /v1/names/purge", "")
	testenv.Same(t, reported(s, "all?"+july), " 7/0,  1/0")
	s.OK("POST /v1/events", "order_id,product_id,units,amount,currency,ts\n5,mug,1,5,EUR,2026-07-05\n6,mug,1,5,JPY,2026-07-05\n",
		"Content-Type", "text/csv")
	s.Call("read", "GET /v1/reports/all?metric=revenue&"+july, "").Refused(t, 409, "no_rates")
}

func TestAReportRefusesAPeriodThatHasLeftTheArchive(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", archive: {keep: 5d}")
	s.Sell(0, "mug 1")
	s.Archive()
	for range 12 {
		s.Advance(apitest.Day)
		s.Sell(0, "mug 2")
		s.Run()
		s.Archive()
	}
	s.Call("read", "GET /v1/reports/all?from=2026-10-10", "").Refused(t, 409, "period_expired")
	testenv.Same(t, reported(s, "all?from=2026-10-19"), " 8")
}

func TestAReportsFilesKeepTextAsText(t *testing.T) {
	s := summerShop(t, apitest.PlainDay)
	testenv.Same(t, s.OK("GET /v1/reports/all?format=csv&limit=1&"+july, ""),
		"\ufeffProduct id,Name,Rank,Units,Rank before,Units before\nmug,'=Mug,1,7,,0\ntent,Tent,2,1,,0\n")
	book, err := excelize.OpenReader(strings.NewReader(s.OK("GET /v1/reports/all?format=xlsx&metric=revenue&"+july, "")))
	testenv.Must(t, err)
	rows, err := book.GetRows("Sales")
	testenv.Must(t, err)
	testenv.Same(t, fmt.Sprint(rows[1:]), "[[tent Tent 1 1 200  0 0] [mug =Mug 2 7 70  0 0]]")
	formula, err := book.GetCellFormula("Sales", "B3")
	testenv.Must(t, err)
	testenv.Same(t, formula, "")
}

func TestProductsAreFoundByWordsAndCategoriesByName(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,name,category,hidden,parent_id\n"+
		"a,Crème pot,Home > Pots,,\nb,Pot of CREME,Garden > Shed > Pots,,\nc,Old creme pot,Home,yes,\nd,Чайник,Home,,\na-red,,,,a\n")
	s.Sell(0, "b 5, a 1")
	s.Run()
	for text, want := range map[string]string{"pot+creme": "b a c", "чай": "d", "a-red": "a", "!": "", "teapot": ""} {
		var ids []string
		for _, item := range testenv.Decode[types.FoundProducts](t, s.OK("GET /v1/products?q="+text, "")).Items {
			ids = append(ids, item.ProductID)
		}
		testenv.Same(t, strings.Join(ids, " "), want)
	}
	testenv.Same(t, s.List("rankings/pots")+"; "+s.List("rankings/garden>shed>pots"), "a 1; b 5")
}
