//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brisk/brisk/internal/testenv"
)

// exampleOutput is what both programs in examples/clients print.
const exampleOutput = `catalog: 3 products
orders: 5 accepted
file: 1 accepted
run: published
list: #1 Mug
list: #2 Kettle
list: #3 Bowl
badge: mug #1 in All products
badge: bowl has none
export: bowl kettle mug
report: a workbook
sale: open
hold: ann owes 9.90
first payment: sold
second payment: refused with 409 already_paid
holds: 2 lines of CSV
`

// clientExample is a copy of one of examples/clients, with a server of its own.
type clientExample struct {
	*process
	// tools has the generators, and folder the copy.
	tools, folder string
	document      *openapi3.T
}

// make test-clients installs the generators, and names their folder in BRISK_TEST_CLIENTS.
func newClientExample(t *testing.T, language string) *clientExample {
	e := &clientExample{tools: os.Getenv("BRISK_TEST_CLIENTS"), folder: t.TempDir()}
	if e.tools == "" {
		t.Skip("make test-clients runs it")
	}
	t.Parallel()
	must(t, os.CopyFS(e.folder, os.DirFS(filepath.Join(testenv.Root(), "examples/clients", language))))
	e.process = serveIn(t, t.TempDir(), "")
	var err error
	e.document, err = openapi3.NewLoader().LoadFromData([]byte(e.ok("GET /openapi.json", "")))
	must(t, err)
	return e
}

// run runs a line of the shell in the copy, and returns what it prints.
func (e *clientExample) run(line string) string {
	e.t.Helper()
	command := exec.CommandContext(e.t.Context(), "sh", "-c", line)
	command.Dir = e.folder
	path := []string{
		e.tools + "/python/bin", e.tools + "/node_modules/.bin", testenv.Root() + "/.cache/python/bin", os.Getenv("PATH"),
	}
	command.Env = append(os.Environ(), "BRISK_SERVER="+e.url, "BRISK_TOKEN="+adminToken, "PATH="+strings.Join(path, ":"))
	output, err := command.CombinedOutput()
	if err != nil {
		e.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (e *clientExample) operationIDs() (ids []string) {
	for _, item := range e.document.Paths.Map() {
		for _, operation := range item.Operations() {
			ids = append(ids, operation.OperationID)
		}
	}
	return ids
}

func TestAGeneratedClientWorksInPython(t *testing.T) {
	e := newClientExample(t, "python")
	e.run(`openapi-python-client generate --url "$BRISK_SERVER/openapi.json" --meta none --output-path brisk_client ` +
		`--overwrite --fail-on-warning`)
	modules := strings.ReplaceAll(e.run("ls brisk_client/api/*/*.py"), "_", "")
	for _, id := range e.operationIDs() {
		contains(t, modules, "/"+strings.ToLower(id)+".py\n")
	}
	e.run(`ruff check && ruff format --check && mypy --python-executable "$(command -v python)" main.py`)
	sameText(t, "the output", e.run("python main.py"), exampleOutput)
}

func TestAGeneratedClientWorksInTypeScript(t *testing.T) {
	e := newClientExample(t, "typescript")
	e.run(`rm -rf node_modules && ln -s "$BRISK_TEST_CLIENTS/node_modules"`)
	e.run(`openapi-typescript "$BRISK_SERVER/openapi.json" --output brisk.ts`)
	generated := e.run("cat brisk.ts")
	for _, id := range e.operationIDs() {
		contains(t, generated, "\n    "+id+": {")
	}
	for kind := range e.document.Webhooks {
		contains(t, generated, `type: "`+kind+`";`)
	}
	e.run("tsc && eslint main.ts")
	sameText(t, "the output", e.run("node main.js"), exampleOutput)
}
