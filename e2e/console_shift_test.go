package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAnOperatorNamesAnEncodingAndAcceptsAShift(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s, gate: {min_units: 1}, boards: {default: {window: 7d}}}")
	folder := t.TempDir()
	upload := func(name, rows string) {
		b.do(chromedp.SetUploadFiles(chromedp.CSS("#orders"), []string{write(t, folder+"/"+name, rows)}))
	}
	b.open(server.url + "/admin#token=" + adminToken)
	b.sees("Nothing is ranked yet")
	upload("usual.csv", sixtyProducts())
	b.sees("The lists are up to date")

	// Sixty other products sell far more, and their ids begin with a Cyrillic letter in Windows-1251.
	shifted := strings.NewReplacer(",p", ",\xd7", ",2026", "00,2026").Replace(strings.SplitN(sixtyProducts(), "\n", 2)[1])
	shifted = "order_id,product_id,name,category,units,ts\n" + shifted
	upload("unnamed.csv", shifted)
	b.sees("is not UTF-8", "“Encoding”")
	b.value("document.querySelector('[name=encoding]').value = 'windows-1251'")
	upload("shifted.csv", shifted)
	b.sees("The new lists are held back")

	b.click("Runs")
	b.click("Accept the shift")
	b.sees("The new run is live.")
	contains(t, server.ok("GET /v1/rankings/all?limit=1", ""), `"product_id":"Ч1"`)
}
