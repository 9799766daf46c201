package e2e

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

// autumnOfOnlineRetail writes the shop's lines of October and November 2011 to a file.
func autumnOfOnlineRetail(t *testing.T) (path string) {
	file, err := os.Open(filepath.Join(testenv.PublicData(t), "data", "online-retail.csv.gz"))
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	var kept strings.Builder
	lines := bufio.NewScanner(unpacked)
	for lines.Scan() {
		if line := lines.Text(); kept.Len() == 0 || strings.Contains(line, ",2011-10-") || strings.Contains(line, ",2011-11-") {
			kept.WriteString(line + "\n")
		}
	}
	must(t, lines.Err())
	return write(t, filepath.Join(t.TempDir(), "orders.csv"), kept.String())
}

// This wholesaler has 115 large orders a day, and is closed on Saturdays.
func TestTheDefaultBoardIsSteadyOnARealShop(t *testing.T) {
	if testing.Short() {
		t.Skip("it ranks a large file 42 times")
	}
	orders := autumnOfOnlineRetail(t)
	changes, previous := 0, ""
	for halfDays := range 42 {
		at := time.Date(2011, 11, 10, 12*halfDays, 0, 0, 0, time.UTC).Format(time.RFC3339)
		rows := records(t, brisk(t, "rank", orders, "--board", "default", "--at", at, "--top", "1", "--format", "csv"))
		if len(rows) < 2 {
			t.Fatalf("the list is empty at %s", at)
		}
		numberOne := rows[1][2]
		if previous != "" && numberOne != previous {
			changes++
		}
		previous = numberOne
	}
	t.Logf("number one has changed in %d of 41 half days", changes)
	if changes > 8 {
		t.Error("that is too often")
	}
}

// Such a run has not counted its regions' buyers.
func TestARunOfAnEarlierReleaseShowsNoRegionWithoutAToken(t *testing.T) {
	folder := t.TempDir()
	must(t, exec.Command("tar", "-xzf", filepath.Join(testenv.Root(), "e2e/testdata/stored/version-2.tar.gz"), "-C", folder).Run())
	config, err := os.ReadFile(filepath.Join(folder, "brisk.yaml"))
	must(t, err)
	server := serveIn(t, folder, string(config))

	region := decode[types.Categories](t, server.ok("GET /v1/categories", "")).Regions[0]
	if decode[types.Ranking](t, server.ok("GET /v1/rankings/all?region="+region, "")).Total == 0 {
		t.Fatalf("a token gets no list for %s", region)
	}
	for path, want := range map[string]string{"/v1/categories": `"regions":[]`, "/v1/rankings/all?region=" + region: `"items":[]`} {
		response, err := server.web.Get(server.url + path)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		contains(t, string(body), want)
	}
}
