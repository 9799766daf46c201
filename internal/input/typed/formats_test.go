package typed

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"

	"github.com/brisk/brisk/internal/input/registry"
	"github.com/brisk/brisk/internal/testenv"
)

// decode returns a body's JSON, or what is wrong with it or its schema.
func decode(t *testing.T, text, body string) string {
	schema := &registry.Schema{Type: "AVRO", Text: text}
	if strings.HasPrefix(text, "syntax") {
		schema.Type = "PROTOBUF"
	}
	codec, err := compile(t.Context(), schema)
	if err != nil {
		return "schema: " + err.Error()
	}
	w := &writer{isType: isCancel}
	if fault := codec(w, []byte(body)); fault != nil {
		return "bad: " + fault.Error()
	}
	checkDocument(t, &w.Document)
	return string(w.JSON)
}

func long(number int64) string { return string(binary.AppendVarint(nil, number)) }

const (
	proto3    = `syntax = "proto3"; `
	ints      = `{"type": "array", "items": "int"}`
	recursive = `{"type": "record", "name": "a.R", "fields": [{"name": "r", "type": ["null", "R"]}]}`
	debezium  = `[(confluent.field_meta) = {params: [{key: "connect.name", value: "io.debezium.time.Date"}]}]`
)

var formats = map[string]struct{ schema, body, want string }{
	"blocks with their sizes": {ints, "\x03\x04\x02\x04\x02\x06\x00", "[1,2,3]"},
	"bytes after the end":     {ints, "\x00\x00", "bad: bytes follow its end"},
	"a count past the end":    {ints, long(math.MinInt64), "bad: it ends too early"},
	"a negative length":       {`"string"`, "\x01", "bad: it ends too early"},
	"an unknown branch":       {`["null", "int"]`, "\x04", "bad: its bytes do not fit"},
	"invalid text":            {`"string"`, "\x04a\xfe", "\"\xff\""},
	"bare bytes":              {`"bytes"`, `{"a":1}`, `{"a":1}`},
	"a recursive record":      {recursive, "\x02\x00", `{"r":{"r":null}}`},
	"endless nesting":         {recursive, strings.Repeat("\x02", 1000), "bad: it is nested past the limit"},
	"endless empty values": {
		`{"type": "array", "items": {"type": "record", "name": "R", "fields": [{"name": "` + strings.Repeat("a", 999) +
			`", "type": "null"}]}}`, long(1 << 60), "bad: as JSON it is past the limit",
	},
	"a time of 0": {`{"type": "long", "logicalType": "timestamp-micros"}`, "\x00", "null"},
	"midnight":    {`{"type": "int", "logicalType": "time-millis"}`, "\x00", `"00:00:00"`},
	"a local nanosecond": {
		`{"type": "long", "logicalType": "local-timestamp-nanos"}`, "\x02", `"1970-01-01T00:00:00.000000001"`,
	},
	"Connect's decimal": {
		`["null", {"type": "bytes", "connect.name": "org.apache.kafka.connect.data.Decimal",
		"connect.parameters": {"scale": "2"}}]`, "\x02\x02\xff", "-0.01",
	},
	"a decimal with more digits than its precision": {
		`["null", {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1}]`,
		"\x02\x04\x03\xe9", "100.1",
	},
	"a name with a dash": {`{"type": "record", "name": "my-db.Value", "fields": []}`, "", "{}"},
	"one name in two namespaces": {
		`{"type": "record", "name": "a.R", "fields": [
		{"name": "x", "type": {"type": "enum", "name": "E", "symbols": ["A"]}},
		{"name": "y", "type": {"type": "enum", "name": "b.E", "symbols": ["B"]}},
		{"name": "z", "type": ["E", "b.E"]}]}`,
		"\x00\x00\x02\x00", `{"x":"A","y":"B","z":"B"}`,
	},
	"an undefined type": {`["null", "Missing"]`, "", "schema: "},

	"plain zeros": {
		proto3 + `message M { int32 a = 1; string b = 2; bool c = 3; optional int32 d = 4; repeated int32 e = 5; }`,
		"\x00", `{"a":null,"c":false}`,
	},
	"a default of proto2": {`syntax = "proto2"; message M { optional int32 a = 1 [default = 1]; }`, "\x00", `{"a":1}`},
	"enums": {
		proto3 + `enum Kind { SHOP_KIND_SALE = 0; KIND_RETURN = 1; } message M { Kind a = 1; Kind b = 2; Kind c = 3; }`,
		"\x00\x10\x01\x18\x07", `{"a":"SALE","b":"RETURN","c":7}`,
	},
	"a map as a registry spells it": {
		proto3 + `message M { repeated AEntry a = 1;
		message AEntry { option map_entry = true; string key = 1; int32 value = 2; } }`,
		"\x00\x0a\x05\x0a\x01k\x10\x02", `{"a":{"k":2}}`,
	},
	"Debezium's date in a wrapper": {
		proto3 + `import "confluent/meta.proto"; import "google/protobuf/wrappers.proto";
		message M { google.protobuf.Int32Value a = 1 ` + debezium + `; }`, "\x00\x0a\x02\x08\x01", `{"a":"1970-01-02"}`,
	},
	"a struct": {
		proto3 + `import "google/protobuf/struct.proto"; message M { google.protobuf.Struct a = 1; }`,
		"\x00\x0a\x09\x0a\x07\x0a\x01k\x12\x02\x20\x01", `{"a":{"k":true}}`,
	},
	"an index past the end": {proto3 + `message M {}`, "\x02\x02", "bad: its message indexes"},
	"a message that is cut": {proto3 + `message M { string a = 1; }`, "\x00\x0a\x05a", "bad: its bytes do not fit"},
	"a missing import":      {proto3 + `import "mine.proto"; message M {}`, "\x00", "schema: "},
}

func TestFormats(t *testing.T) {
	for name, c := range formats {
		if got := decode(t, c.schema, c.body); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s gives %.300s, and not %s", name, got, c.want)
		}
	}
	testenv.Contains(t, decode(t, proto3+"message M {}", string(make([]byte, maxProtobufBytes+1))), "past the limit")
}

func TestEachBuiltInFileCompiles(t *testing.T) {
	for name := range builtIn {
		testenv.Same(t, decode(t, proto3+`import "`+name+`"; message M {}`, "\x00"), "{}")
	}
}

func TestAvroIsReadAsTheLibraryWritesIt(t *testing.T) {
	const text = `{"type": "record", "name": "R", "fields": [
		{"name": "Long", "type": "long"}, {"name": "Float", "type": "float"}, {"name": "Double", "type": "double"},
		{"name": "Text", "type": ["null", "string"]}, {"name": "Bytes", "type": "bytes"},
		{"name": "Lists", "type": {"type": "map", "values": {"type": "array", "items": "boolean"}}},
		{"name": "Money", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 4}}]}`
	type plain struct {
		Long   int64
		Float  float32
		Double float64
		Text   *string
		Bytes  []byte
		Lists  map[string][]bool
	}
	schema, err := avro.Parse(text)
	testenv.Must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		word := string([]rune{random.Int32N(128), random.Int32N(0xd000)})
		want := plain{
			int64(random.Uint64()) >> random.IntN(64), random.Float32(), random.NormFloat64(),
			[]*string{nil, &word}[random.IntN(2)], []byte(word), map[string][]bool{word: {true, random.IntN(2) == 0}},
		}
		money := big.NewRat(want.Long, 10_000)
		body, err := schema.Encode(map[string]any{
			"Long": want.Long, "Float": want.Float, "Double": want.Double, "Text": want.Text, "Bytes": want.Bytes,
			"Lists": want.Lists, "Money": money,
		})
		testenv.Must(t, err)
		document := decode(t, text, string(body))
		var got plain
		testenv.Must(t, json.Unmarshal([]byte(document), &got))
		testenv.Same(t, got, want)
		digits := strings.TrimSuffix(strings.TrimRight(money.FloatString(4), "0"), ".")
		testenv.Contains(t, document, `"Money":`+digits+"}")
	}
}

func FuzzSchema(f *testing.F) {
	for name, c := range formats {
		// Its variants would take most of the time.
		if name != "endless empty values" {
			f.Add(c.schema, c.body)
		}
	}
	f.Fuzz(func(t *testing.T, schema, body string) { decode(t, schema, body) })
}
