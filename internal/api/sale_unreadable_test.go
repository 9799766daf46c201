package api_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// isOnDisk reports whether one of the databases, or one of their logs, has a text.
func (s *shop) isOnDisk(text string) bool {
	paths, err := filepath.Glob(s.data("*.db*"))
	must(s.t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(s.t, err)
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
			s := saleShop(t)
			bad := s.sale("bad", 1, "")
			good := s.sale("good", 2, `"exclude_winners_of": ["bad"]`)
			bad.lineUp("private-ann")
			good.lineUp("bo")
			hold := bad.hold("private-ann").ID
			must(t, s.webhooks.Flush(t.Context()))
			s.stop()
			s.tamper(damage)
			s.start(plainDay, shopSecret)

			for _, refused := range []answer{
				s.call("", "GET "+bad.path, ""), bad.me("private-ann"), bad.put(""), s.call("admin", "GET "+bad.path+"/audit", ""),
				s.call("checkout", "POST /v1/holds/"+hold+"/confirm", `{"payment_id": "p"}`),
			} {
				contains(t, refused.refused(t, 503, "unavailable").Detail, "sale bad cannot be read")
			}
			contains(t, s.logs.String(), "a sale cannot be read", "sale=bad", "is damaged")
			contains(t, s.ok("GET /v1/sales", ""), `"unreadable":true`)
			same(t, [2]float64{s.metric(`sale_unreadable{sale="bad"}`), s.metric(`sale_unreadable{sale="good"}`)}, [2]float64{1, 0})
			good.lineUp("cy")

			contains(t, s.call("admin", "DELETE "+bad.path, "").refused(t, 409, "sale_in_use").Detail, "force")
			s.ok("DELETE "+bad.path+"?force=true", "")
			s.call("", "GET "+bad.path, "").refused(t, 404, "unknown_sale")
			same(t, s.isOnDisk("private-ann"), false)
			s.start(plainDay, shopSecret)
			good.expect("bo holding, cy holding")
		})
	}
}

func TestARepairedSaleComesBackWithoutARestart(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	d.lineUp("ann")
	s.stop()
	s.tamper("UPDATE sales SET state = 'x' || state")
	s.start(plainDay, shopSecret)
	d.me("ann").refused(t, 503, "unavailable")
	s.tamper("UPDATE sales SET state = substr(state, 2)")
	d.wait(5 * time.Second)
	d.expect("ann holding")
}

func TestASaleWithADamagedLineAndOpenHoldsCanBeDeleted(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	d.lineUp("ann")
	must(t, s.webhooks.Flush(t.Context()))
	s.stop()
	s.tamper("UPDATE journal SET batch = x'00'")
	s.start(plainDay, shopSecret)
	s.ok("DELETE "+d.path+"?force=true", "")
	s.call("", "GET "+d.path, "").refused(t, 404, "unknown_sale")
}
