package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/testenv"
)

var writesReference = flag.Bool("write-reference", false, "write the generated pages of the manual")

func TestTheReferenceIsCurrent(t *testing.T) {
	pages := map[string]func(*testing.T, io.Writer){
		"commands.md": writeCommands,
		"settings.md": writeSettings,
		"routes.md":   writeRoutes,
	}
	for name, write := range pages {
		t.Run(name, func(t *testing.T) {
			var page strings.Builder
			page.WriteString("<!-- make docs writes this page from the code. -->\n\n")
			write(t, &page)
			path := "docs/reference/" + name
			if *writesReference {
				testenv.Must(t, os.WriteFile(filepath.Join(testenv.Root(), path), []byte(page.String()), 0o600))
			}
			if doc(t, path) != page.String() {
				t.Errorf("%s differs from the code; run make docs", path)
			}
		})
	}
}

// prose keeps Markdown from reading a text as markup.
var prose = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ").Replace

// code returns a cell of a table that shows a text as code.
func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) + "`"
}

func writeCommands(_ *testing.T, out io.Writer) {
	fmt.Fprint(out, `# Commands

Each command prints the same with `+"`--help`. `brisk --version` prints the version, and `brisk completion SHELL`"+` a script that completes commands.
[Output formats](output.md) describes what they print, and their exit statuses.
`)
	var write func(*cobra.Command)
	write = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			if command.IsAvailableCommand() {
				writeCommand(out, command)
				write(command)
			}
		}
	}
	write(cli.NewRoot())
}

func writeCommand(out io.Writer, command *cobra.Command) {
	level := strings.Repeat("#", len(strings.Fields(command.CommandPath())))
	fmt.Fprintf(out, "\n%s %s\n\n%s.", level, command.CommandPath(), prose(command.Short))
	if command.Long != "" {
		fmt.Fprintf(out, "\n\n%s", prose(command.Long))
	}
	fmt.Fprintln(out)
	if !command.HasSubCommands() {
		fmt.Fprintf(out, "\n    %s\n", command.UseLine())
	}
	if command.Example != "" {
		fmt.Fprintf(out, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(command.Example), "\n  ", "\n"))
	}
	flags := command.LocalFlags()
	if !flags.HasAvailableFlags() {
		return
	}
	if command.HasSubCommands() {
		fmt.Fprint(out, "\nAll of its subcommands take these flags.\n")
	}
	fmt.Fprint(out, "\n| Flag | Default | Meaning |\n| --- | --- | --- |\n")
	flags.VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		if f.NoOptDefVal != "" {
			value = ""
		}
		preset := f.DefValue
		if slices.Contains([]string{"false", "[]", "0", "0s"}, preset) {
			preset = ""
		}
		if !f.Hidden {
			fmt.Fprintf(out, "| %s | %s | %s |\n", code(strings.TrimSpace("--"+f.Name+" "+value)), code(preset), prose(meaning))
		}
	})
}

func writeSettings(_ *testing.T, out io.Writer) {
	fmt.Fprint(out, `# Settings

[Configuration](configuration.md) says where to put these, and explains boards and tokens.

| Setting | Default | Meaning |
| --- | --- | --- |
`)
	for _, setting := range configfile.Settings() {
		preset := code(setting.Default)
		if setting.Name == "ranking.boards" {
			preset = "[Two boards](configuration.md#boards)"
		}
		about := prose(setting.About)
		if setting.Example != "" {
			about += " An example is " + code(setting.Example) + "."
		}
		fmt.Fprintf(out, "| %s | %s | %s |\n", code(setting.Name), preset, about)
	}
}

func writeRoutes(t *testing.T, out io.Writer) {
	served := apitest.NewShop(t, apitest.PlainDay).OK("GET /openapi.json", "")
	document, err := openapi3.NewLoader().LoadFromData([]byte(served))
	testenv.Must(t, err)
	fmt.Fprint(out, `# Routes

A server gives the same at `+"`/openapi.json`"+`. The pages on [best sellers](api.md) and [flash sales](sales-api.md) explain how to use the routes, and list the refusals.

| Route | Purpose | Query | Request | Reply |
| --- | --- | --- | --- | --- |
`)
	paths := document.Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		operations := paths[path].Operations()
		for _, method := range slices.Sorted(maps.Keys(operations)) {
			writeRoute(out, method+" "+path, operations[method])
		}
	}
	fmt.Fprint(out, "\n## Objects\n")
	schemas := document.Components.Schemas
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		fmt.Fprintf(out, "\n### %s\n\n| Field | Type | Notes |\n| --- | --- | --- |\n", name)
		fields := schemas[name].Value.Properties
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			fmt.Fprintf(out, "| %s | %s | %s |\n", code(field), typeOf(fields[field]), prose(fields[field].Value.Description))
		}
	}
}

func writeRoute(out io.Writer, route string, operation *openapi3.Operation) {
	var query []string
	for _, parameter := range operation.Parameters {
		if parameter.Value.In == "query" {
			query = append(query, code(parameter.Value.Name))
		}
	}
	var request, reply openapi3.Content
	var accepted []any
	if operation.RequestBody != nil {
		request = operation.RequestBody.Value.Content
		accepted, _ = operation.RequestBody.Value.Extensions["x-media-types"].([]any)
	}
	if success := operation.Responses.Value("200"); success != nil {
		reply = success.Value.Content
	}
	purpose := prose(strings.TrimSpace(operation.Summary + ". " + operation.Description))
	fmt.Fprintf(out, "| %s | %s | %s | %s | %s |\n", code(route), purpose, strings.Join(query, ", "),
		bodyOf(request, accepted), bodyOf(reply, nil))
}

// bodyOf names a body's types. others are further media types, which have no schema.
func bodyOf(content openapi3.Content, others []any) string {
	forms := map[string]string{}
	for _, mediaType := range others {
		forms[fmt.Sprint(mediaType)] = code(fmt.Sprint(mediaType))
	}
	for mediaType, body := range content {
		if body.Schema.Ref != "" || body.Schema.Value.AnyOf != nil {
			forms[mediaType] = typeOf(body.Schema)
		} else {
			forms[mediaType] = code(mediaType)
		}
	}
	var cells []string
	for _, mediaType := range slices.Sorted(maps.Keys(forms)) {
		cells = append(cells, forms[mediaType])
	}
	return strings.Join(cells, ", ")
}

func typeOf(schema *openapi3.SchemaRef) string {
	var choices []string
	switch value := schema.Value; {
	case schema.Ref != "":
		name := filepath.Base(schema.Ref)
		return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
	case value.Items != nil && value.Type.Includes("null"):
		return "list of " + typeOf(value.Items) + ", or null"
	case value.Items != nil:
		return "list of " + typeOf(value.Items)
	case len(value.Enum) > 0:
		for _, choice := range value.Enum {
			choices = append(choices, code(fmt.Sprint(choice)))
		}
	case len(value.AnyOf) > 0:
		for _, choice := range value.AnyOf {
			choices = append(choices, typeOf(choice))
		}
	default:
		choices = value.Type.Slice()
	}
	return cmp.Or(strings.Join(choices, " or "), "any")
}
