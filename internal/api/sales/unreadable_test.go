package sales_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// isOnDisk reports whether one of the databases, or one of their logs, has a text.
func isOnDisk(s *apitest.Shop, text string) bool {
	paths, err := filepath.Glob(s.Data("*.db*"))
	testenv.Must(s.T, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		testenv.Must(s.T, err)
		if bytes.Contains(content, []byte(text)) {
			return true
		}
	}
	return false
}

func TestAnUnreadableSaleAffectsNoOtherAndCanBeDeleted(t *testing.T) {
	for name, damage := range map[string]string{
		"state":         "UPDATE sales SET state = '{' WHERE id = 'bad'",
		"rules":         "UPDATE rules SET document = x'00' WHERE sale = 'bad'",
		"missing rules": "DELETE FROM rules WHERE sale = 'bad'",
		"missing items": "DELETE FROM items WHERE sale = 'bad'",
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.SaleShop(t)
			bad := s.Sale("bad", 1, "")
			good := s.Sale("good", 2, `"exclude_winners_of": ["bad"]`)
			bad.LineUp("private-ann")
			good.LineUp("bo")
			hold := bad.Hold("private-ann").ID
			testenv.Must(t, s.Webhooks.Flush(t.Context()))
			s.Stop()
			tamper(s, damage)
			s.Start(apitest.PlainDay, apitest.ShopSecret)

			for _, refused := range []apitest.Answer{
				s.Call("", "GET "+bad.Path, ""), bad.Me("private-ann"), bad.Put(""), s.Call("admin", "GET "+bad.Path+"/audit", ""),
				s.Call("checkout", "POST /v1/holds/"+hold+"/confirm", `{"payment_id": "p"}`),
			} {
				testenv.Contains(t, refused.Refused(t, 503, "unavailable").Detail, "sale bad cannot be read")
			}
			testenv.Contains(t, s.Logs.String(), "a sale cannot be read", "sale=bad", "is damaged")
			testenv.Contains(t, s.OK("GET /v1/sales", ""), `"unreadable":true`)
			testenv.Same(t, [2]float64{s.Metric(`sale_unreadable{sale="bad"}`), s.Metric(`sale_unreadable{sale="good"}`)}, [2]float64{1, 0})
			good.LineUp("cy")

			testenv.Contains(t, s.Call("admin", "DELETE "+bad.Path, "").Refused(t, 409, "sale_in_use").Detail, "force")
			s.OK("DELETE "+bad.Path+"?force=true", "")
			s.Call("", "GET "+bad.Path, "").Refused(t, 404, "unknown_sale")
			testenv.Same(t, isOnDisk(s, "private-ann"), false)
			s.Start(apitest.PlainDay, apitest.ShopSecret)
			good.Expect("bo holding, cy holding")
		})
	}
}

func TestARepairedSaleComesBackWithoutARestart(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann")
	s.Stop()
	tamper(s, "UPDATE sales SET state = 'x' || state")
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	d.Me("ann").Refused(t, 503, "unavailable")
	tamper(s, "UPDATE sales SET state = substr(state, 2)")
	d.Wait(5 * time.Second)
	d.Expect("ann holding")
}

func TestASaleWithADamagedLineAndOpenHoldsCanBeDeleted(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann")
	testenv.Must(t, s.Webhooks.Flush(t.Context()))
	s.Stop()
	tamper(s, "UPDATE journal SET batch = x'00'")
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	s.OK("DELETE "+d.Path+"?force=true", "")
	s.Call("", "GET "+d.Path, "").Refused(t, 404, "unknown_sale")
}
