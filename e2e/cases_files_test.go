package e2e

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/testenv"
)

// scoresOf ranks some files, and returns the score in "all" of each product, by its name or else its id.
func scoresOf(t *testing.T, args ...string) map[string]float64 {
	t.Helper()
	scores := map[string]float64{}
	output := brisk(t, append([]string{"rank", "--format", "csv", "--top", "0"}, args...)...)
	for _, row := range records(t, output)[1:] {
		category, id, name := row[0], row[2], row[3]
		score, err := strconv.ParseFloat(row[5], 64)
		testenv.Must(t, err)
		if category == "all" {
			scores[cmp.Or(name, id)] += score
		}
	}
	return scores
}

func TestFilesAsShopsExportThem(t *testing.T) {
	t.Chdir(filepath.Join(testenv.PublicData(t), "cases", "files"))
	text, err := os.ReadFile("cases.json")
	testenv.Must(t, err)
	var cases []struct {
		File     string
		Args     []string
		Expected map[string]float64
	}
	testenv.Must(t, json.Unmarshal(text, &cases))
	if len(cases) == 0 {
		t.Fatal("cases.json has no cases")
	}
	for _, c := range cases {
		args := append([]string{c.File}, c.Args...)
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			if got := scoresOf(t, args...); !maps.Equal(got, c.Expected) {
				t.Errorf("the scores are %v, want %v", got, c.Expected)
			}
		})
	}
}

func TestWriteOffsNameNoProductOfARealShop(t *testing.T) {
	scores := scoresOf(t, filepath.Join(testenv.PublicData(t), "data", "online-retail.csv.gz"))
	for _, remark := range []string{"missing", "smashed", "check", "found", "damaged", "adjustment", "?"} {
		if _, isName := scores[remark]; isName {
			t.Errorf("a product is called %q", remark)
		}
	}
	if scores["WORLD WAR 2 GLIDERS ASSTD DESIGNS"] == 0 {
		t.Error("the column Description does not name the products")
	}
}
