// Package typed turns Avro and Protobuf messages into JSON, by the schemas that a registry has for them.
//
// What is wrong with a message is its fault, and lasts. What is wrong with its schema is an error, after which the
// message is to be tried again. That holds even if the registry says that it has no such schema, since a wrong
// address, a replica that lags and a registry that is being restored all say so of every good message.
package typed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/maypok86/otter/v2"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/registry"
)

// The cache holds schemas of maxCachedBytes together, and no more than maxCachedSchemas.
const (
	maxCachedBytes   = 32 << 20
	maxCachedSchemas = 2048
)

// Document is a message as JSON.
type Document struct {
	JSON []byte
	// IsVerbatim is set if the producer has written the JSON, which may then be invalid.
	IsVerbatim bool
	// Type is the name of the message's record, if that names a type of event.
	Type string
	// ElementTypes has the same for each element of a message that is a list of events.
	ElementTypes []string
	// Zeros are the numbers of which Protobuf cannot tell whether they are 0 or not set. Each is null in the JSON.
	Zeros []Zero
}

// Zero is a field's name, and the offset of its null.
type Zero struct {
	Name   string
	Offset int
}

// A codec writes the bodies of one schema as JSON.
type codec func(w *writer, body []byte) error

// compiled is a schema that is ready for its messages.
type compiled struct {
	codec  codec
	isType func(name string) bool
	bytes  int
}

// Decoder decodes the messages of one topic.
type Decoder struct {
	// Registry is nil if none is set.
	Registry *registry.Client
	skipped  []string
	isType   func(name string) bool
	cache    *otter.Cache[string, compiled]
}

// NewDecoder sends no request. isType reports whether a record's name is that of a type of event.
func NewDecoder(settings *config.Kafka, isType func(name string) bool) (_ *Decoder, err error) {
	d := &Decoder{skipped: settings.Registry.SkippedSchemas, isType: isType}
	d.cache = otter.Must(&otter.Options[string, compiled]{
		MaximumWeight: maxCachedBytes,
		Weigher:       func(_ string, c compiled) uint32 { return uint32(max(c.bytes, maxCachedBytes/maxCachedSchemas)) },
	})
	if settings.Registry.URL != "" {
		d.Registry, err = registry.Open(settings)
	}
	return d, err
}

// Decode takes a message's value and its IDHeader. It returns no document for a message that names no schema.
func (d *Decoder) Decode(ctx context.Context, value, header []byte) (_ *Document, fault, err error) {
	f, fault := frameOf(value, header)
	if f.id == "" {
		return nil, fault, nil
	}
	if slices.Contains(d.skipped, f.id) {
		return nil, fmt.Errorf("the message has schema %s, which is in kafka.registry.skip_schemas", f.id), nil
	}
	// Waiting for a registry that nobody means to set would let one stray message stop a topic of JSON.
	if d.Registry == nil && !isJSON(f.body) {
		return nil, fmt.Errorf("the message seems to be Avro or Protobuf with schema %s; set kafka.registry.url", f.id), nil
	}
	schema, err := d.schemaOf(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	w := &writer{Document: Document{JSON: make([]byte, 0, 256+2*len(f.body))}, isType: schema.isType}
	if fault := schema.codec(w, f.body); fault != nil {
		return nil, fmt.Errorf("the message cannot be read by schema %s: %w", f.id, fault), nil
	}
	return &w.Document, nil, nil
}

// Prepare returns the error that Decode would, without the work of decoding.
func (d *Decoder) Prepare(ctx context.Context, value, header []byte) error {
	f, _ := frameOf(value, header) // a fault needs no schema
	if f.id == "" || slices.Contains(d.skipped, f.id) {
		return nil
	}
	_, err := d.schemaOf(ctx, f)
	return err
}

func (d *Decoder) schemaOf(ctx context.Context, f frame) (compiled, error) {
	const skipAdvice = "to give up its messages as dead letters, add it to kafka.registry.skip_schemas"
	if d.Registry == nil {
		return compiled{codec: copyJSON}, nil
	}
	if known, isKnown := d.cache.GetIfPresent(f.id); isKnown {
		return known, nil
	}
	schema, err := d.Registry.Fetch(ctx, f.id)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return compiled{}, fmt.Errorf("schema %s: %w; check that kafka.registry.url is the producer's registry, or %s",
			f.id, err, skipAdvice)
	case errors.Is(err, registry.ErrOverLimit):
		return compiled{}, fmt.Errorf("schema %s: %w; %s", f.id, err, skipAdvice)
	case err != nil:
		return compiled{}, fmt.Errorf("schema %s: %w", f.id, err)
	}
	decode, err := compile(ctx, schema)
	if err != nil {
		return compiled{}, fmt.Errorf("schema %s cannot be used: %.500s; %s", f.id, err.Error(), skipAdvice)
	}
	ready := compiled{codec: decode, isType: memoize(d.isType), bytes: schema.Bytes}
	d.cache.Set(f.id, ready)
	return ready, nil
}

func compile(ctx context.Context, schema *registry.Schema) (codec, error) {
	switch schema.Type {
	case "AVRO":
		return compileAvro(schema)
	case "PROTOBUF":
		return compileProtobuf(ctx, schema)
	case "JSON":
		return copyJSON, nil
	}
	return nil, fmt.Errorf("its type is %q, and not AVRO, PROTOBUF or JSON", schema.Type)
}

// isJSON also takes a broken object, whose dead letter then says what is wrong with it.
func isJSON(body []byte) bool {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	return bytes.HasPrefix(text, []byte(`{"`)) ||
		len(text) > 0 && bytes.ContainsAny(text[:1], `{["`) && jsontext.Value(text).IsValid()
}

func copyJSON(w *writer, body []byte) error {
	w.JSON, w.IsVerbatim = body, true
	return nil
}
