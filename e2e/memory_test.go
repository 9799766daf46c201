//go:build linux && !race

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/rawparquet"
)

// peakMiB returns the most memory that the server has had at once.
func (p *process) peakMiB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	must(p.t, err)
	return decode[int](p.t, string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])) >> 10
}

// serveCapped starts a server whose peak does not depend on the machine's number of cores.
func serveCapped(t *testing.T) *process {
	return serveIn(t, t.TempDir(), "ranking: {every: 0s}", slices.Concat([]string{"env", "GOMAXPROCS=2"}, capped)...)
}

func (p *process) sendCSV(request, body string) {
	p.t.Helper()
	if reply := p.send(request, "text/csv", strings.NewReader(body)); !strings.HasPrefix(reply, "200 ") {
		p.t.Fatalf("%s answers %.500s", request, reply)
	}
}

func (p *process) checkPeak(after string, mostMiB int) {
	p.t.Helper()
	peak := p.peakMiB()
	p.t.Logf("after %s the peak is %d MiB", after, peak)
	if peak > mostMiB {
		p.t.Fatalf("that is more than %d MiB", mostMiB)
	}
}

// readPublicly reads a path without a token, and keeps nothing of it.
func (p *process) readPublicly(path string) {
	response, err := p.web.Get(p.url + path)
	if err != nil {
		p.t.Error(err)
		return
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		p.t.Errorf("%s answers %d, %v", path, response.StatusCode, err)
	}
}

// stallOn asks for a path without a token, and takes only the reply's status.
func (p *process) stallOn(path string) (status string) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
	must(p.t, err)
	p.t.Cleanup(func() { _ = connection.Close() })
	_, err = fmt.Fprintf(connection, "GET %s HTTP/1.1\r\nHost: shop\r\n\r\n", path)
	must(p.t, err)
	line, err := bufio.NewReader(connection).ReadString('\n')
	must(p.t, err)
	return strings.Fields(line)[1]
}

const manyRegions = 60

// shopWithManyCategories has 6,000 lines, spread over the regions and over two days.
func shopWithManyCategories(t *testing.T, categories int) *process {
	server := serveCapped(t)
	var products, orders strings.Builder
	for i := range categories {
		fmt.Fprintf(&products, "p%d,Department %d > A category with the number %d\n", i, i%100, i)
	}
	for i := range 6000 {
		fmt.Fprintf(&orders, "o%d,p%d,%d,b%d,r%d,2026-10-%dT12:00:00Z\n", i, i*7, 10+i%9, i, i%manyRegions, 10+i/manyRegions%2)
	}
	server.sendCSV("PUT /v1/catalog/products", "id,category\n"+products.String())
	server.sendCSV("POST /v1/events", "order_id,product_id,units,buyer_id,region,ts\n"+orders.String())
	server.ok("POST /v1/runs", `{"force": true}`)
	return server
}

func checkPublicReads(t *testing.T, categories, mostMiB int) {
	server := shopWithManyCategories(t, categories)
	afterRun := server.peakMiB()
	for region := range manyRegions {
		for _, list := range []string{"rankings", "movers", "new-releases"} {
			server.readPublicly(fmt.Sprintf("/v1/%s/all?region=r%d", list, region))
		}
	}
	server.checkPeak("the lists of each region", afterRun*3/2)

	var readers sync.WaitGroup
	for i := range 150 {
		readers.Go(func() { server.readPublicly(fmt.Sprintf("/v1/categories?region=nowhere%d&cb=%d", i, i)) })
	}
	readers.Wait()
	server.checkPeak("the tree for unknown regions", mostMiB)

	statuses := map[string]int{}
	for region := range manyRegions / 2 {
		statuses[server.stallOn(fmt.Sprint("/v1/categories?region=r", region))]++
	}
	server.checkPeak("readers of the tree who stall", 2*mostMiB)
	if statuses["200"] == 0 || statuses["200"]+statuses["503"] != manyRegions/2 {
		t.Errorf("those readers get %v", statuses)
	}
	contains(t, server.ok("GET /v1/categories?region=r59", ""), "A category with the number 7")
}

func TestPublicReadsOfManyCategoriesAndRegionsTakeLittleMemory(t *testing.T) {
	checkPublicReads(t, 50_000, 350)
}

func TestChaosPublicReadsOfTenTimesTheCategories(t *testing.T) {
	inChaos(t)
	checkPublicReads(t, 500_000, 1000)
}

// Each run here has a catalog of its own, and so a tree of its own.
func TestChaosReadingEveryKeptRunTakesBoundedMemory(t *testing.T) {
	inChaos(t)
	server := shopWithManyCategories(t, 500_000)
	for i := range 20 {
		server.sendCSV("PATCH /v1/catalog/products", fmt.Sprintf("id,name\np0,Name %d\n", i))
		server.ok("POST /v1/runs", `{"force": true}`)
	}
	var readers sync.WaitGroup
	runs := decode[types.Runs](t, server.ok("GET /v1/runs", "")).Runs
	for _, run := range runs {
		readers.Go(func() { server.readPublicly("/v1/rankings/all?run=" + run.RunID) })
	}
	readers.Wait()
	server.checkPeak(fmt.Sprint("reading ", len(runs), " runs"), 1500)
}

func checkPatchBesidePut(t *testing.T, rows int) {
	body := "id,name,category\n" + numbered("product-#,The name of product #,Audio > Headphones\n", rows)
	peaks := map[string]int{}
	for _, method := range []string{"PUT", "PATCH"} {
		server := serveCapped(t)
		server.sendCSV(method+" /v1/catalog/products", body)
		peaks[method] = server.peakMiB()
		server.kill()
	}
	t.Logf("the peaks are %v MiB", peaks)
	if peaks["PATCH"] > 2*peaks["PUT"] {
		t.Error("a PATCH takes over twice the memory of a PUT")
	}
}

// A million rows are the most that a patch may have.
func TestAPatchTakesAboutTheMemoryOfAPut(t *testing.T) { checkPatchBesidePut(t, 1_000_000) }

// The column note unpacks to 20 GB.
func TestAParquetColumnThatSwellsMattersOnlyIfItIsUsed(t *testing.T) {
	const rows = 40_000
	content := rawparquet.File(rows, rawparquet.Constant("product_id", "tea", rows), rawparquet.Constant("units", "1", rows),
		rawparquet.Constant("order_id", "1", rows),
		rawparquet.Constant("ts", "2026-10-10", rows), rawparquet.Prefixed("note", 500_000, rows))
	path := write(t, filepath.Join(t.TempDir(), "orders.parquet"), string(content))
	const refusal = `"note" has pages or lists that unpack past the limit of 128 MiB`

	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"orders":                {[]string{"rank", path}, "40,000"},
		"orders that use it":    {[]string{"rank", path, "--map", "buyer_id=note"}, refusal},
		"a catalog":             {[]string{"rank", path, "--catalog", path}, "40,000"},
		"keys":                  {[]string{"trending", path, "--column", "product_id"}, "40,000"},
		"keys that are from it": {[]string{"trending", path, "--column", "note"}, refusal},
	} {
		t.Run(name, func(t *testing.T) {
			args := slices.Concat(capped, []string{"brisk"}, c.args)
			output, _ := exec.Command(args[0], args[1:]...).CombinedOutput()
			contains(t, string(output[:min(len(output), 2000)]), c.want)
		})
	}

	server := serveCapped(t)
	for request, want := range map[string]string{
		"POST /v1/events":                          `200 {"accepted":40000`,
		"PUT /v1/catalog/products":                 `200 {"rows":40000`,
		"POST /v1/events?map=buyer_id=note":        refusal,
		"PUT /v1/catalog/products?map=name=note":   refusal,
		"PATCH /v1/catalog/products?map=name=note": refusal,
	} {
		reply := server.send(request, "application/octet-stream", bytes.NewReader(content))
		contains(t, strings.ReplaceAll(reply, `\"`, `"`), want)
	}
	server.checkPeak("those uploads", 200)
}

func TestTheSharedParquetFileThatSwellsIsRankedUnderAMemoryCap(t *testing.T) {
	args := slices.Concat(capped, []string{"brisk", "rank", filepath.Join(testenv.PublicData(t), "cases", "files", "swells.parquet")})
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %.2000s", err, output)
	}
}
