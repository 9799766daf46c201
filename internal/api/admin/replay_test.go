package admin_test

import (
	"archive/tar"
	"net/http"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/testenv"
)

// tarOf takes names and contents in turn.
func tarOf(t *testing.T, entries ...string) string {
	var out strings.Builder
	archive := tar.NewWriter(&out)
	for i := 0; i < len(entries); i += 2 {
		testenv.Must(t, archive.WriteHeader(&tar.Header{Name: entries[i], Size: int64(len(entries[i+1]))}))
		_, err := archive.Write([]byte(entries[i+1]))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return out.String()
}

func TestAReplayedCatalogThatIsMalformedChangesNothing(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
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
			reply := s.Call("admin", "POST "+types.ReplayCatalogPath, body, "Content-Type", types.CatalogExportType)
			reply.Refused(t, http.StatusUnprocessableEntity, "invalid_catalog")
		})
	}
	s.Call("admin", "PUT "+types.BuyerKeyPath, `{"key": " "}`).Refused(t, http.StatusBadRequest, "invalid_body")
	s.Sell(0, "mug 1")
	testenv.Same(t, s.Top(), "mug 1")
}
