package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func doc(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReadmeShowsWhatItsCommandPrints(t *testing.T) {
	readme := doc(t, "README.md")
	_, call, _ := strings.Cut(readme, "go run ./cmd/brisk rank ")
	call, _, _ = strings.Cut(call, "\n")
	t.Chdir(testenv.Root())
	printed := strings.SplitAfterN(brisk(t, strings.Fields("rank "+call)...), "\n", 9)
	if start := strings.Join(printed[:8], ""); !strings.Contains(readme, start) {
		t.Errorf("the README should show:\n%s", start)
	}
}

var (
	link      = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\w\- ]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	t.Chdir(testenv.Root())
	pages, err := filepath.Glob("docs/*/*.md")
	testenv.Must(t, err)
	for _, page := range pages {
		testenv.Contains(t, doc(t, "docs/README.md"), "("+strings.TrimPrefix(page, "docs/")+")")
	}
	for _, page := range append(pages, "docs/README.md", "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(doc(t, page), -1) {
			path, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(path, filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			} else if anchor != "" && !slices.Contains(anchorsOf(doc(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, match[1])
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}
