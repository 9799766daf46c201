package events_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/rawparquet"
)

// startUpload sends a request's head and the start of its body, and reads no reply.
func startUpload(s *apitest.Shop, request, mediaType string, length int, body []byte) net.Conn {
	connection, err := net.Dial("tcp", s.Web.Listener.Addr().String())
	testenv.Must(s.T, err)
	s.T.Cleanup(func() { _ = connection.Close() })
	const head = "%s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer ingest\r\n"
	_, err = fmt.Fprintf(connection, head+"Content-Type: %s\r\nContent-Length: %d\r\n\r\n%s", request, mediaType, length, body)
	testenv.Must(s.T, err)
	return connection
}

// goroutinesIn counts the calls of a function that are under way.
func goroutinesIn(function string) int {
	stacks := make([]byte, 4<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), function+"(")
}

// endlessGzip returns a head and then 16 GiB of a filling.
func endlessGzip(t *testing.T, head, filling string) []byte {
	pack := func(text string) []byte {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write([]byte(text))
		testenv.Must(t, err)
		testenv.Must(t, packer.Close())
		return packed.Bytes()
	}
	return append(pack(head), bytes.Repeat(pack(strings.Repeat(filling, 1<<20/len(filling))), 16<<10)...)
}

// endlessParquet returns a file of 10^10 empty rows.
func endlessParquet(names ...string) []byte {
	const pages, rows = 10_000, 1_000_000
	nulls := slices.Repeat([]rawparquet.Page{rawparquet.DataPage(rows, format.Plain, rawparquet.Levels(rawparquet.Run(rows, 0)))}, pages)
	var columns []rawparquet.Column
	for _, name := range names {
		columns = append(columns, rawparquet.Column{Name: name, Type: format.ByteArray, Repetition: format.Optional, Pages: nulls})
	}
	return rawparquet.File(pages*rows, columns...)
}

// Each of these bodies would take many minutes to read.
func TestAnUploadStopsWhenItsSenderHangsUp(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	emptyRows := endlessGzip(t, "id,name\na,Tea\n", ",\n")
	for _, c := range []struct {
		name, request string
		body          []byte
	}{
		{"products as CSV", "PUT /v1/catalog/products", emptyRows},
		{"products as JSON", "PUT /v1/catalog/products", endlessGzip(t, "", `{"id":"a"}`+"\n")},
		{"products as Parquet", "PUT /v1/catalog/products", endlessParquet("id", "name")},
		{"a patch of products", "PATCH /v1/catalog/products", emptyRows},
		{"categories", "PUT /v1/catalog/categories", emptyRows},
		{"a patch of categories", "PATCH /v1/catalog/categories", emptyRows},
		{"orders as Parquet", "POST /v1/events", endlessParquet("order_id", "product_id", "units", "ts")},
	} {
		t.Run(c.name, func(t *testing.T) {
			connection := startUpload(s, c.request, "application/octet-stream", len(c.body), c.body)
			testenv.Eventually(t, "the rows are being read", func() bool {
				return goroutinesIn("source.(*Blocks).Each")+goroutinesIn("table.(*typedBlock).fill") > 0
			})
			testenv.Must(t, connection.Close())
			testenv.Eventually(t, "the upload has stopped", func() bool {
				return goroutinesIn("route.(*Call).run")+goroutinesIn("table.(*typedBlock).fill") == 0
			})
			testenv.Contains(t, s.OK("PATCH /v1/catalog/products", "id,name\nkept,Kept\n"), `"products":1,"categories":0`)
		})
	}
	testenv.Same(t, s.Metric(`http_refusals_total{code="interrupted"}`), 7)
}

func TestStalledSendersDoNotHoldUpAPatch(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const stalled = 40
	for i := range stalled {
		startUpload(s, [...]string{"PUT", "PATCH"}[i%2]+" /v1/catalog/products", "text/csv", 1000, []byte("id,name\n"))
	}
	testenv.Eventually(t, "all are being received", func() bool { return goroutinesIn("route.(*Call).CopyCatalog") == stalled })
	testenv.Contains(t, s.OK("PATCH /v1/catalog/products", "id,name\na,Tea\n"), `"products":1`)
}
