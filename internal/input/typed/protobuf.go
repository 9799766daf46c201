package typed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxProtobufBytes bounds the memory of a message, which is parsed whole before it is written.
const maxProtobufBytes = 4 << 20

var errIndexes = errors.New("its message indexes name no message of the schema")

// protoWriter writes one message as JSON.
type protoWriter struct {
	*writer
	schema *protoSchema
}

func (s *protoSchema) decode(w *writer, body []byte) error {
	if len(body) > maxProtobufBytes {
		return fmt.Errorf("it is past the limit of %d MiB", maxProtobufBytes>>20)
	}
	descriptor, body, err := s.messageOf(body)
	if err != nil {
		return err
	}
	message := dynamicpb.NewMessage(descriptor)
	options := proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true, RecursionLimit: 2 * maxNesting}
	if options.Unmarshal(body, message) != nil {
		return errMalformed
	}
	w.takeType(string(descriptor.Name()), nil)
	if err := (protoWriter{w, s}).message(message, 0); err != nil {
		return err
	}
	return w.checkLimits(0)
}

// messageOf reads the indexes that lead to one of the file's messages: their count, and then one for each level.
func (s *protoSchema) messageOf(body []byte) (message protoreflect.MessageDescriptor, rest []byte, _ error) {
	choices := s.file.Messages()
	count, size := binary.Varint(body)
	if size <= 0 || count < 0 || choices.Len() == 0 {
		return nil, nil, errIndexes
	}
	// A count of 0 is short for the first message.
	message, rest = choices.Get(0), body[size:]
	for range count {
		index, size := binary.Varint(rest)
		if size <= 0 || index < 0 || index >= int64(choices.Len()) {
			return nil, nil, errIndexes
		}
		message, rest = choices.Get(int(index)), rest[size:]
		choices = message.Messages()
	}
	if message.IsMapEntry() {
		return nil, nil, errIndexes
	}
	return message, rest, nil
}

func (w protoWriter) message(m protoreflect.Message, depth int) error {
	if isWritten, err := w.wellKnown(m); isWritten {
		return err
	}
	w.raw("{")
	err := w.fields(m, depth)
	w.raw("}")
	return err
}

func (w protoWriter) fields(m protoreflect.Message, depth int) error {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		var err error
		switch field := fields.Get(i); {
		case !m.Has(field) && !field.HasDefault():
			err = w.unset(field)
		case depth == 0 && isChoiceOfMessages(field) && w.takeType(string(field.Message().Name()), choicesBeside(field)):
			// An outer message may hold one of several events, whose fields then join its own.
			err = w.fields(m.Get(field).Message(), depth+1)
		case m.Has(field) || field.ContainingOneof() == nil:
			if depth == 0 && field.Message() != nil && holdsEvent(string(field.Name())) {
				w.takeType(string(field.Message().Name()), nil)
			}
			w.key(string(field.Name()))
			err = w.field(field, m.Get(field), depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isChoiceOfMessages(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.ContainingOneof() != nil && !field.ContainingOneof().IsSynthetic()
}

// choicesBeside returns the names of the messages in a field's oneof.
func choicesBeside(field protoreflect.FieldDescriptor) (names []string) {
	fields := field.ContainingOneof().Fields()
	for i := range fields.Len() {
		if message := fields.Get(i).Message(); message != nil {
			names = append(names, string(message.Name()))
		}
	}
	return names
}

// unset writes a field that is not in the message's bytes. Unless it has presence, it may as well have its zero value.
func (w protoWriter) unset(field protoreflect.FieldDescriptor) error {
	name := string(field.Name())
	switch kind := field.Kind(); {
	case name == "after" && kind == protoreflect.MessageKind:
		// By this null, Debezium's deletion of a row is told from an event.
		w.key(name)
		w.raw("null")
	case field.HasPresence(), field.IsList(), field.IsMap():
	case kind == protoreflect.StringKind, kind == protoreflect.BytesKind:
	case kind == protoreflect.BoolKind, kind == protoreflect.EnumKind:
		w.key(name)
		return w.value(field, field.Default(), 0)
	default:
		w.key(name)
		w.Zeros = append(w.Zeros, Zero{name, len(w.JSON)})
		w.raw("null")
	}
	return nil
}

func (w protoWriter) field(field protoreflect.FieldDescriptor, value protoreflect.Value, depth int) error {
	entries := map[string]protoreflect.Value{}
	switch {
	case field.IsMap():
		for key, entry := range value.Map().Range {
			entries[key.String()] = entry
		}
		return w.object(field.MapValue(), entries, depth)
	case field.IsList() && isEntry(field.Message()):
		parts := field.Message().Fields()
		for i := range value.List().Len() {
			entry := value.List().Get(i).Message()
			entries[entry.Get(parts.Get(0)).String()] = entry.Get(parts.Get(1))
		}
		return w.object(parts.Get(1), entries, depth)
	case field.IsList():
		w.raw("[")
		for i := range value.List().Len() {
			w.separate()
			if err := w.value(field, value.List().Get(i), depth); err != nil {
				return err
			}
		}
		w.raw("]")
	default:
		return w.value(field, value, depth)
	}
	return nil
}

// isEntry reports whether a list of a message is a map, as a registry and Kafka Connect may spell one. It takes nil.
func isEntry(message protoreflect.MessageDescriptor) bool {
	if message == nil || !strings.HasSuffix(string(message.Name()), "Entry") || message.Fields().Len() != 2 {
		return false
	}
	key, value := message.Fields().Get(0), message.Fields().Get(1)
	return key.Name() == "key" && key.Message() == nil && !key.IsList() &&
		value.Name() == "value" && value.Cardinality() != protoreflect.Repeated
}

func (w protoWriter) object(of protoreflect.FieldDescriptor, entries map[string]protoreflect.Value, depth int) error {
	w.raw("{")
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		w.key(key)
		if err := w.value(of, entries[key], depth); err != nil {
			return err
		}
	}
	w.raw("}")
	return nil
}

func (w protoWriter) value(field protoreflect.FieldDescriptor, value protoreflect.Value, depth int) error {
	if err := w.checkLimits(depth); err != nil {
		return err
	}
	logical := w.schema.logical[field.FullName()]
	if wrapper := field.Message(); wrapper != nil && wrapper.ParentFile().Path() == "google/protobuf/wrappers.proto" {
		field = wrapper.Fields().Get(0)
		value = value.Message().Get(field)
	}
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return w.message(value.Message(), depth)
	case protoreflect.BoolKind:
		w.raw(strconv.FormatBool(value.Bool()))
	case protoreflect.StringKind:
		w.string(value.String(), logical)
	case protoreflect.BytesKind:
		w.binary(value.Bytes())
	case protoreflect.FloatKind:
		w.float(value.Float(), 32)
	case protoreflect.DoubleKind:
		w.float(value.Float(), 64)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		w.JSON = strconv.AppendUint(w.JSON, value.Uint(), 10)
	case protoreflect.EnumKind:
		w.enum(field.Enum(), value.Enum())
	default:
		w.integer(value.Int(), logical)
	}
	return nil
}

func (w protoWriter) enum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	switch symbol, isKnown := w.schema.symbols[enum.FullName()][number]; {
	case !isKnown:
		w.integer(int64(number), "")
	case symbol == "":
		w.raw("null")
	default:
		w.text(symbol)
	}
}
