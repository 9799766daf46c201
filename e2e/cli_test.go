package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

func TestMain(m *testing.M) {
	// The developer's own settings must not reach the servers that tests start. Those run under another name.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "BRISK_") && !strings.HasPrefix(name, "BRISK_TEST_") &&
			strings.Contains(filepath.Base(os.Args[0]), ".test") {
			_ = os.Unsetenv(name)
		}
	}
	testscript.Main(m, map[string]func(){"brisk": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs the commands in testdata. UPDATE=1 rewrites their expected output.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: os.Getenv("UPDATE") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SHOP", filepath.Join(testenv.Root(), "examples", "shop"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS COMMAND… runs a command that must fail with that status.
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				var exit *exec.ExitError
				if err := script.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
					script.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}
