//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

var addToSurface = flag.Bool("add-to-surface", false, "add what is new to testdata/released/surface.txt")

func commandSurface() (lines []string) {
	for commands := cli.NewRoot().Commands(); len(commands) > 0; {
		command := commands[0]
		commands, lines = append(commands[1:], command.Commands()...), append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s = %s", command.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, command.CommandPath()+" -"+f.Shorthand)
			}
		})
	}
	return lines
}

// settingSurface has each setting of brisk init, with its default.
func settingSurface(template string) (lines []string) {
	var sections []string
	for _, match := range regexp.MustCompile(`(?m)(Such as:\n)?^( *)#?(\w+):(.*)$`).FindAllStringSubmatch(template, -1) {
		sections = append(sections[:len(match[2])/2], match[3])
		if line := "setting " + strings.Join(sections, "."); match[1] != "" {
			lines = append(lines, line)
		} else if match[4] != "" {
			lines = append(lines, line+" ="+match[4])
		}
	}
	return lines
}

// leavesOf returns a line for each value in a JSON document, but for words that are meant for people.
func leavesOf(path string, value any) (lines []string) {
	switch value := value.(type) {
	case object:
		for name, field := range value {
			if _, isText := field.(string); !isText || !slices.Contains([]string{"description", "summary"}, name) {
				lines = append(lines, leavesOf(path+" "+name, field)...)
			}
		}
	case []any:
		for _, element := range value {
			if fields, _ := element.(object); fields["in"] != nil {
				lines = append(lines, leavesOf(fmt.Sprint(path, " ", fields["in"], " ", fields["name"]), fields["schema"])...)
			} else {
				lines = append(lines, leavesOf(path, element)...)
			}
		}
	default:
		return []string{fmt.Sprint(path, " ", value)}
	}
	if len(lines) == 0 {
		return []string{path}
	}
	return lines
}

// A program that was written against any release must keep working, so a line of the file may never go.
func TestTheReleasedSurfaceIsStillThere(t *testing.T) {
	// Some metrics come only with a sale, a stream or an audit.
	// The age of the last audit is a metric only where audits are nightly.
	server := serveIn(t, t.TempDir(), "trending: {streams: {search: {}}}", "env", "-u", "BRISK_RANKING_AUDIT_AT")
	server.cli("sale", "create", "s", "--item", "a:9:9.90", "--opens-at", "now")
	server.ok("POST /v1/events", `{"order_id": 1, "product_id": "a", "units": 2, "ts": "2026-10-10T12:00:00Z"}`)
	server.ok("POST /v1/runs", "")
	server.cli("audit")
	document := decode[object](t, server.ok("GET /openapi.json", ""))
	for _, methods := range document["paths"].(object) {
		for _, operation := range methods.(object) {
			delete(operation.(object)["responses"].(object), "default")
		}
	}
	current := map[string]bool{}
	for _, line := range slices.Concat(commandSurface(), settingSurface(brisk(t, "init", "-")), leavesOf("route", document["paths"]),
		leavesOf("schema", document["components"].(object)["schemas"]),
		regexp.MustCompile(`TYPE brisk_.*`).FindAllString(server.ok("GET /metrics", ""), -1)) {
		current[strings.TrimSpace(line)] = true
	}
	const path = "e2e/testdata/released/surface.txt"
	added := maps.Clone(current)
	for line := range strings.Lines(doc(t, path)) {
		line = strings.TrimSpace(line)
		delete(added, line)
		if !current[line] {
			t.Errorf("released, and gone or changed: %s", line)
		}
	}
	if *addToSurface && !t.Failed() {
		write(t, testenv.Root()+"/"+path, strings.Join(slices.Sorted(maps.Keys(current)), "\n")+"\n")
	} else if len(added) > 0 {
		t.Errorf("if these break no caller, run go test ./e2e -run Surface -add-to-surface:\n%s",
			strings.Join(slices.Sorted(maps.Keys(added)), "\n"))
	}
}
