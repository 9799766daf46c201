package fakeshop

import (
	"fmt"
	"os"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/gzip"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

// typeRef, member and definition are the parts of GraphQL's introspection.
type typeRef struct {
	Kind, Name string
	OfType     *typeRef
}

func (t typeRef) String() string {
	switch t.Kind {
	case "NON_NULL":
		return t.OfType.String() + "!"
	case "LIST":
		return "[" + t.OfType.String() + "]"
	}
	return t.Name
}

type member struct {
	Name         string
	Type         typeRef
	Args         []member
	DefaultValue string
	IsDeprecated bool
}

type definition struct {
	Kind, Name                      string
	Fields, InputFields, EnumValues []member
}

// declare leaves out what is deprecated, so that no document can use it.
func declare(members []member) string {
	var lines []string
	for _, m := range slices.DeleteFunc(members, func(m member) bool { return m.IsDeprecated }) {
		line := m.Name
		if arguments := declare(m.Args); arguments != "" {
			line += "(" + arguments + ")"
		}
		if m.Type.Kind != "" {
			line += ": " + m.Type.String()
		}
		if m.DefaultValue != "" {
			line += " = " + m.DefaultValue
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// LoadSchema reads the introspection that Shopify publishes. Interfaces and unions become plain types, since Brisk's
// documents have no fragments.
func LoadSchema(path string) (*ast.Schema, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	var introspection struct {
		Data struct {
			Schema struct{ Types []definition } `json:"__schema"`
		}
	}
	if err := json.NewDecoder(text).Decode(&introspection); err != nil {
		return nil, err
	}
	var source strings.Builder
	source.WriteString("schema { query: QueryRoot mutation: Mutation }\n")
	for _, d := range introspection.Data.Schema.Types {
		members := declare(slices.Concat(d.Fields, d.InputFields, d.EnumValues))
		keyword := map[string]string{"OBJECT": "type", "INTERFACE": "type", "INPUT_OBJECT": "input", "ENUM": "enum"}[d.Kind]
		switch {
		case strings.HasPrefix(d.Name, "__") || slices.Contains([]string{"ID", "String", "Int", "Float", "Boolean"}, d.Name):
		case members == "":
			fmt.Fprintf(&source, "scalar %s\n", d.Name)
		default:
			fmt.Fprintf(&source, "%s %s {\n%s\n}\n", keyword, d.Name, members)
		}
	}
	return gqlparser.LoadSchema(&ast.Source{Name: path, Input: source.String()})
}
