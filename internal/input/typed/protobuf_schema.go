package typed

import (
	"context"
	"encoding/base64"
	"io/fs"
	"regexp"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/brisk/brisk/internal/input/registry"
)

// protoSchema is a compiled file, with what has been worked out about the types that its messages can hold.
type protoSchema struct {
	file protoreflect.FileDescriptor
	// logical has Kafka Connect's name for the type of each field that has one.
	logical map[protoreflect.FullName]string
	// symbols has the names of each enum's values, as they are written. One that means "not set" is "".
	symbols map[protoreflect.FullName]map[protoreflect.EnumNumber]string
}

func compileProtobuf(ctx context.Context, schema *registry.Schema) (codec, error) {
	const rootName = "(the schema)"
	texts := map[string]string{rootName: schema.Text}
	for _, imported := range schema.Imports {
		texts[imported.Name] = imported.Text
	}
	find := func(name string) (protocompile.SearchResult, error) {
		text, isFound := texts[name]
		// The compiler has Google's own files, and its options must be of those.
		if strings.HasPrefix(name, "google/protobuf/") {
			return protocompile.SearchResult{}, fs.ErrNotExist
		}
		if !isFound {
			text, isFound = builtInFile(name)
		}
		if !isFound {
			return protocompile.SearchResult{}, &fs.PathError{Op: "import", Path: name, Err: fs.ErrNotExist}
		}
		return sourceOf(name, text), nil
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(find))}
	files, err := compiler.Compile(ctx, rootName)
	if err != nil {
		return nil, err
	}
	s := &protoSchema{
		file:    files[0],
		logical: map[protoreflect.FullName]string{},
		symbols: map[protoreflect.FullName]map[protoreflect.EnumNumber]string{},
	}
	s.studyAll(s.file.Messages(), map[protoreflect.FullName]bool{})
	return s.decode, nil
}

// mapEntryOption is in the text that Confluent's registry makes of a descriptor with a map. Compilers refuse it.
var mapEntryOption = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

// sourceOf takes a .proto file's text, or its descriptor in base64. Registries give either.
func sourceOf(name, text string) protocompile.SearchResult {
	descriptor := &descriptorpb.FileDescriptorProto{}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || proto.Unmarshal(data, descriptor) != nil {
		return protocompile.SearchResult{Source: strings.NewReader(mapEntryOption.ReplaceAllString(text, ""))}
	}
	descriptor.Name = &name
	return protocompile.SearchResult{Proto: descriptor}
}

func (s *protoSchema) studyAll(messages protoreflect.MessageDescriptors, seen map[protoreflect.FullName]bool) {
	for i := range messages.Len() {
		s.study(messages.Get(i), seen)
		s.studyAll(messages.Get(i).Messages(), seen)
	}
}

func (s *protoSchema) study(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) {
	if seen[message.FullName()] {
		return
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if name := connectNameOf(field); name != "" {
			s.logical[field.FullName()] = name
		}
		if enum := field.Enum(); enum != nil && s.symbols[enum.FullName()] == nil {
			s.symbols[enum.FullName()] = symbolsOf(enum)
		}
		if field.Message() != nil {
			s.study(field.Message(), seen)
		}
	}
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// symbolsOf takes the enum's name off its values, where Protobuf's style puts it. ORDER_STATUS_FAILED is no status
// that Brisk knows, and FAILED is.
func symbolsOf(enum protoreflect.EnumDescriptor) map[protoreflect.EnumNumber]string {
	prefix := "_" + strings.ToUpper(wordStart.ReplaceAllString(string(enum.Name()), "${1}_$2")) + "_"
	symbols := map[protoreflect.EnumNumber]string{}
	// Of two names for one number, the first counts.
	for i := enum.Values().Len() - 1; i >= 0; i-- {
		value := enum.Values().Get(i)
		name := string(value.Name())
		if _, short, isFound := strings.Cut("_"+name, prefix); isFound && short != "" {
			name = short
		}
		if value.Number() == 0 && strings.HasSuffix(name, "UNSPECIFIED") {
			name = ""
		}
		symbols[value.Number()] = name
	}
	return symbols
}

// connectNameOf reads the option confluent.field_meta from its bytes, since a descriptor leaves it unparsed.
func connectNameOf(field protoreflect.FieldDescriptor) string {
	const fieldMeta, params, key, value = 1088, 2, 1, 2
	options, _ := proto.Marshal(field.Options()) // without them, the field has no such name
	for _, meta := range fieldsIn(options, fieldMeta) {
		for _, entry := range fieldsIn(meta, params) {
			keys, values := fieldsIn(entry, key), fieldsIn(entry, value)
			if len(keys) == 1 && len(values) == 1 && string(keys[0]) == "connect.name" {
				return string(values[0])
			}
		}
	}
	return ""
}

// fieldsIn returns the content of each string or message that has a number.
func fieldsIn(data []byte, wanted protowire.Number) (found [][]byte) {
	for {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return found
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tagSize:])
			found = append(found, content)
		}
		data = data[size:]
	}
}
