package api_test

import (
	"archive/tar"
	"net/http"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/base/stored"
)

// tarOf takes names and contents in turn.
func tarOf(t *testing.T, entries ...string) string {
	var out strings.Builder
	archive := tar.NewWriter(&out)
	for i := 0; i < len(entries); i += 2 {
		must(t, archive.WriteHeader(&tar.Header{Name: entries[i], Size: int64(len(entries[i+1]))}))
		_, err := archive.Write([]byte(entries[i+1]))
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

func TestAReplayedCatalogThatIsMalformedChangesNothing(t *testing.T) {
	s := newShop(t, plainDay)
	record := func(text string) string {
		return string(stored.Wrap(stored.Format{Kind: "json", Version: 1}, []byte(text)))
	}
	for name, body := range map[string]string{
		"no tar file":            "product_id,name\nmug,Mug\n",
		"a cut tar file":         tarOf(t, "catalog", record("{}"), "products", strings.Repeat("x", 4000))[:2000],
		"another record":         tarOf(t, "runs", record("{}")),
		"a damaged listing":      tarOf(t, "listing/shopify/1", "junk"),
		"a misnamed listing":     tarOf(t, "listing/shopify/1", record("{}")),
		"a damaged file":         tarOf(t, "catalog", record("{}"), "products", "junk"),
		"a file of another kind": tarOf(t, "catalog", record("{}"), "products", record("{}")),
		"another file":           tarOf(t, "catalog", record("{}"), "runs", record("{}")),
	} {
		t.Run(name, func(t *testing.T) {
			reply := s.call("admin", "POST "+api.ReplayCatalogPath, body, "Content-Type", api.CatalogExportType)
			reply.refused(t, http.StatusUnprocessableEntity, "invalid_catalog")
		})
	}
	s.call("admin", "PUT "+api.BuyerKeyPath, `{"key": " "}`).refused(t, http.StatusBadRequest, "invalid_body")
	s.sell(0, "mug 1")
	same(t, s.top(), "mug 1")
}
