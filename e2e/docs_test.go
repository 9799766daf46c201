package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/cli"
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

func TestEveryFlagIsDocumented(t *testing.T) {
	reference := doc(t, "docs/commands.md")
	for commands := cli.NewRoot().Commands(); len(commands) > 0; {
		command := commands[0]
		commands = append(commands[1:], command.Commands()...)
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(reference, "`--"+flag.Name+"`") && !strings.Contains(reference, "`--"+flag.Name+" ") {
				t.Errorf("docs/commands.md lacks %s --%s", command.Name(), flag.Name)
			}
		})
	}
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
