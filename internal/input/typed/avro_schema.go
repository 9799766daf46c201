package typed

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/brisk/brisk/internal/input/registry"
)

// avroType is a node of a schema, with its references to named types resolved.
type avroType struct {
	// kind is a primitive's name, or record, enum, fixed, array, map or union.
	kind string
	// name lacks the namespace. logical is Avro's logical type, or else Kafka Connect's name for the type.
	name, logical string
	size          int
	scale         int64
	// labels has a record's field names or an enum's symbols.
	labels []string
	// parts has the types of a record's fields, a union's branches, or the one type in an array or a map.
	parts []*avroType
}

// compileAvro leaves parsing to the library, but not decoding. The library's values have lost the names of a union's
// branches and of Debezium's types, and it cannot bound their size.
func compileAvro(schema *registry.Schema) (codec, error) {
	var known avro.SchemaCache
	// Kafka Connect and older producers write names that the specification forbids.
	anyName := avro.WithLaxNames(func(string) error { return nil })
	for _, imported := range schema.Imports {
		if _, err := known.Parse(imported.Text, anyName); err != nil {
			return nil, fmt.Errorf("in %s, %w", imported.Name, err)
		}
	}
	parsed, err := known.Parse(schema.Text, anyName)
	if err != nil {
		return nil, err
	}
	names := avroNames{}
	root := names.resolve(parsed.Root(), "")
	for name, t := range names {
		if t.kind == "" {
			return nil, errors.New("it does not define " + name)
		}
	}
	// Confluent's serializer writes bare bytes without their length.
	if root.kind == "bytes" {
		return copyJSON, nil
	}
	return root.decode, nil
}

// avroNames has a schema's named types by their full names.
type avroNames map[string]*avroType

// named returns the same type for a name's uses and its definition, in whichever order they come.
func (n avroNames) named(name, namespace string) *avroType {
	if namespace != "" && !strings.Contains(name, ".") {
		name = namespace + "." + name
	}
	name = strings.TrimPrefix(name, ".")
	if n[name] == nil {
		n[name] = &avroType{name: name[strings.LastIndexByte(name, '.')+1:]}
	}
	return n[name]
}

func (n avroNames) resolve(node *avro.SchemaNode, namespace string) *avroType {
	t := &avroType{}
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "string", "bytes":
	case "array":
		t.parts = []*avroType{n.resolve(node.Items, namespace)}
	case "map":
		t.parts = []*avroType{n.resolve(node.Values, namespace)}
	case "union":
		for i := range node.Branches {
			t.parts = append(t.parts, n.resolve(&node.Branches[i], namespace))
		}
	case "enum", "fixed":
		t = n.named(node.Name, node.Namespace)
		t.labels, t.size = node.Symbols, node.Size
	case "record", "error":
		t = n.named(node.Name, node.Namespace)
		t.labels, t.parts = nil, nil
		namespace = node.Namespace
		if dot := strings.LastIndexByte(node.Name, '.'); dot >= 0 {
			namespace = node.Name[:dot]
		}
		for i := range node.Fields {
			t.labels = append(t.labels, node.Fields[i].Name)
			t.parts = append(t.parts, n.resolve(&node.Fields[i].Type, namespace))
		}
	default:
		// A name without a namespace is that of the enclosing one, unless only the null namespace has it.
		if outer := n[node.Type]; outer != nil && n[namespace+"."+node.Type] == nil {
			return outer
		}
		return n.named(node.Type, namespace)
	}
	t.kind = strings.Replace(node.Type, "error", "record", 1)
	t.logical, t.scale = logicalTypeOf(node)
	return t
}

func logicalTypeOf(node *avro.SchemaNode) (name string, scale int64) {
	connectName, _ := node.Props["connect.name"].(string)
	if node.LogicalType == "" && connectName == "org.apache.kafka.connect.data.Decimal" {
		parameters, _ := node.Props["connect.parameters"].(map[string]any)
		scale, _ = strconv.ParseInt(fmt.Sprint(parameters["scale"]), 10, 64) // without one, it is 0
		return "decimal", scale
	}
	return cmp.Or(node.LogicalType, connectName), int64(node.Scale)
}
