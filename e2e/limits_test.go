//go:build linux && !race

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server"
	"github.com/brisk/brisk/internal/testenv"
)

// capped goes before a command that is to crash if it maps 2.5 GiB. The packed inputs here come to more than that.
var capped = []string{"sh", "-c", `ulimit -d 2621440 && GOMEMLIMIT=600MiB exec "$@"`, "sh"}

// pastLimit is an input, and what its refusal says.
type pastLimit struct {
	name string
	body []byte
	want string
}

// numbered returns so many copies of a text, each with its number in place of "#".
func numbered(text string, count int) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// tablesPastLimits have the columns of orders and of a catalog.
func tablesPastLimits(t *testing.T) []pastLimit {
	const header, row = "order_id,product_id,units,ts,category\n", `<row><c t="inlineStr"><is><t>`
	return []pastLimit{
		{"a row without an end, in gzip", gzipped(t, swollen{header, "x", 4096}), "limit of 1 MiB"},
		{"a quote without an end, in zstd", zstdPacked(t, swollen{header + `1,"`, "x\n", 4096}, 8<<20), "1 MiB"},
		{"a JSON text without an end", gzipped(t, swollen{`[{"product_id": "`, "x", 4096}), "limit of 1 MiB"},
		{"too many cells", []byte(header + "1,a,1,2026-10-10,c" + strings.Repeat(",x", 16_384) + "\n"), "16,384 cells"},
		{"a long id", []byte(header + "1," + strings.Repeat("a", 257) + ",1,2026-10-10,c\n"), "limit of 256"},
		{"a workbook of 5 GiB", workbookWith(t, "xl/worksheets/sheet1.xml", swollen{"<worksheet>", " ", 5120}), "limit of 4 GiB"},
		{"a cell of 3 GiB", workbookWith(t, "xl/worksheets/sheet1.xml", swollen{"<worksheet><sheetData>" + row, "x", 3072}), "limit of 16 MiB"},
		{
			"a row of 3 GiB of cells",
			workbookWith(t, "xl/worksheets/sheet1.xml", swollen{"<x:worksheet><x:sheetData><x:row>", "<x:c></x:c>", 3072}), "limit of 16 MiB",
		},
		{"a shared text of 3 GiB", workbookWith(t, "xl/sharedStrings.xml", swollen{"<sst><si><t>", "x", 3072}), "limit of 16 MiB"},
		{"3 GiB of empty texts", workbookWith(t, "xl/sharedStrings.xml", swollen{"<sst>", "<si/>", 3072}), "32 times its own size"},
		{
			"3 GiB of merged cells", workbookWith(t, "xl/worksheets/sheet1.xml", swollen{"<worksheet>", `<mergeCell ref="A1:A2"/>`, 3072}),
			"32 times its own size",
		},
		{"3 GiB of styles", workbookWith(t, "xl/styles.xml", swollen{"<styleSheet><cellXfs>", "<xf/>", 3072}), "32 times its own size"},
		{
			"a long Parquet value", parquetWith(t, []string{strings.Repeat("x", 2<<20)}),
			`column "product_id" has values past the limit of 1 MiB`,
		},
		{"many huge Parquet values", parquetWith(t, slices.Repeat([]string{strings.Repeat("x", 10<<20)}, 16)), "limit of 128 MiB"},
		{
			"a Parquet list that repeats a value", parquetWith(t, []string{"a"}, slices.Repeat([]string{strings.Repeat("x", 50<<10)}, 1000)...),
			`column "tags" has values past the limit of 1 MiB`,
		},
	}
}

func TestFilesPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	for _, file := range tablesPastLimits(t) {
		t.Run(file.name, func(t *testing.T) {
			args := slices.Concat(capped, []string{"brisk", "rank", write(t, filepath.Join(t.TempDir(), "orders"), string(file.body))})
			command := exec.Command(args[0], args[1:]...)
			output, _ := command.CombinedOutput()
			contains(t, string(output[:min(len(output), 1000)]), file.want)
			if command.ProcessState.ExitCode() != 1 {
				t.Errorf("it ends with %v", command.ProcessState)
			}
		})
	}
}

// send returns the status and the reply, as one text.
func (p *process) send(request, mediaType string, body io.Reader, headers ...string) string {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, p.url+path, body)
	r.Header.Set("Authorization", "Bearer "+adminToken)
	r.Header.Set("Content-Type", mediaType)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := p.web.Do(r)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func TestRequestsPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	server := serveIn(t, t.TempDir(), "trending: {streams: {search: {}}}\nshopify: {secret: s}\nwoocommerce: {secret: s}\nstripe: "+
		"{secret_key: sk_test_1, webhook_secret: s}\nranking: {every: 0s}", capped...)
	server.ok("POST /v1/events", `{"order_id": 1, "product_id": "kept", "units": 2, "ts": "2026-10-10T12:00:00Z"}`)
	server.cli("sale", "create", "s", "--item", "a:9:9.90", "--opens-at", "+1h")
	check := func(request, mediaType string, inputs ...pastLimit) {
		for _, input := range inputs {
			t.Run(fmt.Sprintf("%.30s %s", request, input.name), func(t *testing.T) {
				if reply := server.send(request, mediaType, bytes.NewReader(input.body)); reply[0] != '4' ||
					!strings.Contains(strings.ReplaceAll(reply, `\"`, `"`), input.want) {
					t.Errorf("got %.400s, want a refusal with %q", reply, input.want)
				}
			})
		}
	}
	const event = `{"order_id": "#", "ts": "2026-10-10", "product_id": "a", "units": 1`
	blank := swollen{"", "\n", 4096}
	bombs := []pastLimit{
		{"gzip", gzipped(t, blank), "limit of 64 MiB"}, {"zstd", zstdPacked(t, blank, 8<<20), "limit of 64 MiB"},
		{"a wide window", zstdPacked(t, swollen{"", "\n", 64}, 512<<20), "window size exceeded"},
	}
	check("POST /v1/trending/search", "text/plain", bombs...)
	check("POST /v1/events", "application/x-ndjson", bombs...)
	check("POST /v1/events?set=ts=2026-10-10&set=product_id="+strings.Repeat("p", 250), "text/csv",
		pastLimit{"shared fields", []byte("order_id,units\n" + numbered("#,1\n", 600_000)), "limit of 128 MiB"})
	check("POST /v1/events", "application/x-ndjson",
		pastLimit{
			"too many items",
			[]byte(`{"order_id": 1, "ts": "2026-10-10", "items": [` + numbered(`{"product_id": "p#", "units": 1},`,
				10_000) + `{"product_id": "a", "units": 1}]}`), "limit of 10000",
		},
		pastLimit{"deep nesting", []byte(event + `, "more": ` + strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000) + "}\n"), "depth"},
		pastLimit{"too many regions", []byte(numbered(event+`, "region": "r#"}`+"\n", 65_536)), "limit of 50000"})
	check("PUT /v1/catalog/products", "text/csv", append(tablesPastLimits(t),
		pastLimit{
			"long names of fields", []byte(numbered(`{"#`+strings.Repeat("x", 100_000)+`": 1}`+"\n", 20)),
			"names of the fields are past the limit of 1 MiB",
		},
		pastLimit{"a deep category", []byte("id,category\na," + strings.Repeat("c > ", 32) + "c\n"), "limit of 32 levels"},
		pastLimit{"a long link", []byte("id,url\na,https://example.com/" + strings.Repeat("x", 8192) + "\n"), "limit of 8 KiB"})...)
	check("PATCH /v1/catalog/products", "text/csv",
		pastLimit{"too many rows", []byte("id,name\n" + numbered("p#,n\n", 1_000_001)), "limit of 1000000 changes"})
	check("PUT /v1/catalog/categories", "text/csv",
		pastLimit{"too many rows", []byte("id,name\n" + numbered("c#,n#\n", 1_000_001)), "limit of 1000000 categories"})
	check("PUT /v1/sales/wide", "application/json",
		pastLimit{
			"too many items",
			[]byte(`{"opens_at": "2100-01-01T00:00:00Z", "items": [` + numbered(`{"sku": "i#", "stock": 1},`,
				200) + `{"sku": "i", "stock": 1}]}`), "200 ",
		})
	contains(t, server.send("GET /v1/runs", "", nil, "Cookie", strings.Repeat("x", 256<<10)), "431 Request Header Fields Too Large")

	t.Run("bodies of 100 GB", func(t *testing.T) { checkEndlessBodies(t, server) })
	t.Run("many at once", func(t *testing.T) {
		var senders sync.WaitGroup
		for range 64 {
			senders.Go(func() {
				if reply := server.send("POST /v1/events", "application/x-ndjson",
					bytes.NewReader(bombs[0].body[:256<<10])); !regexp.MustCompile(`^413 .*64 MiB|^503 .*512 MiB`).MatchString(reply) {
					t.Error(reply)
				}
			})
		}
		senders.Wait()
	})
	contains(t, server.lists(""), "kept")
}

// checkEndlessBodies announces 100 GB to every route that takes a body, and sends until it is answered.
func checkEndlessBodies(t *testing.T, server *process) {
	type operation struct {
		RequestBody any `json:"requestBody"`
	}
	paths := decode[struct {
		Paths map[string]map[string]operation
	}](t, server.ok("GET /openapi.json", "")).Paths
	tried := 0
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for method, operation := range paths[path] {
			if operation.RequestBody == nil {
				continue
			}
			tried++
			request := strings.ToUpper(method) + " " + strings.NewReplacer("{id}", "s", "{stream}", "search").Replace(path)
			want := http.StatusRequestEntityTooLarge
			if path == "/v1/runs/audit" || path == "/v1/runs/load" {
				want = http.StatusUnprocessableEntity // these have a limit for each line
			}
			if status := statusOfEndless(t, server.url, request); status != want {
				t.Errorf("%s answers %d", request, status)
			}
		}
	}
	if tried < 15 {
		t.Errorf("only %d routes take a body", tried)
	}
}

func TestTheServerFitsItsLimitsToItsMachine(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	var machine syscall.Sysinfo_t
	must(t, syscall.Sysinfo(&machine))
	metric := regexp.MustCompile(`(?m)^go_gc_gomemlimit_bytes (.*)`).FindStringSubmatch(serveIn(t, t.TempDir(), "").ok("GET /metrics", ""))
	if limit := decode[float64](t, metric[1]); limit > 0.61*float64(machine.Totalram)*float64(machine.Unit) {
		t.Errorf("the heap may have %.0f bytes", limit)
	}
	limits := config.API{MaxConnections: 50_000, MaxStreams: 20_000}
	server.FitConnections(&limits, 1000)
	testenv.Same(t, [2]int{limits.MaxConnections, limits.MaxStreams}, [2]int{900, 800})
}
