package typed

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeregistry"
)

func isCancel(name string) bool { return name == "OrderCancelled" }

func newDecoder(t testing.TB, settings config.Registry) *Decoder {
	decoder, err := NewDecoder(&config.Kafka{Registry: settings}, isCancel)
	testenv.Must(t, err)
	return decoder
}

func TestAMessageWaitsWhileItsSchemaCannotBeHad(t *testing.T) {
	m := fakeregistry.Messages(t)["avro order"]
	registry := fakeregistry.Start(t)
	decoder := newDecoder(t, config.Registry{URL: registry.URL})
	for status, want := range map[int32]string{
		http.StatusServiceUnavailable: "answers with status 503",
		http.StatusTooManyRequests:    "answers with status 429",
		http.StatusUnauthorized:       "check the credentials",
		http.StatusForbidden:          "check the credentials",
		http.StatusNotFound:           "kafka.registry.skip_schemas",
		http.StatusOK:                 "is not a schema registry's",
	} {
		registry.Status.Store(status)
		_, fault, err := decoder.Decode(t.Context(), m.Value, nil)
		testenv.Must(t, fault)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
	registry.Status.Store(0)
	testenv.Must(t, decoder.Prepare(t.Context(), m.Value, nil))
	registry.Status.Store(http.StatusServiceUnavailable)
	document, _, err := decoder.Decode(t.Context(), m.Value, nil)
	testenv.Must(t, err)
	testenv.Contains(t, string(document.JSON), `"order_id":9007199254740993`, `"amount":-0.05`)
}

func TestWhatIsNotWaitedFor(t *testing.T) {
	decoder := newDecoder(t, config.Registry{SkippedSchemas: []string{"41"}})
	for name, c := range map[string]struct{ value, header, fault string }{
		"a skipped schema":       {"\x00\x00\x00\x00\x29\x02", "", "41, which is in kafka.registry.skip_schemas"},
		"no registry":            {"\x00\x00\x01\x00\x00\x00junk", "", "set kafka.registry.url"},
		"a header without an id": {"\x02", "41", "holds no schema's id"},
		"a tombstone":            {"", "\x00\x00\x00\x00\x07", "<nil>"},
		"an id of 0":             {"\x00\x00\x00\x00\x00\x02", "", "<nil>"},
		"a negative id":          {"\x00\xff\x00\x00\x01\x02", "", "<nil>"},
		"JSON in UTF-16":         {"\x00{\x00\"\x00a", "", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Must(t, decoder.Prepare(t.Context(), []byte(c.value), []byte(c.header)))
			document, fault, err := decoder.Decode(t.Context(), []byte(c.value), []byte(c.header))
			testenv.Must(t, err)
			testenv.Same(t, document, nil)
			testenv.Contains(t, fmt.Sprint(fault), c.fault)
		})
	}
}

func TestEachCutOfAnAvroMessageIsAFault(t *testing.T) {
	decoder := newDecoder(t, config.Registry{URL: fakeregistry.Start(t).URL})
	for name, m := range fakeregistry.Messages(t) {
		for end := idEnd; end < len(m.Value) && strings.HasPrefix(name, "avro"); end++ {
			if _, fault, err := decoder.Decode(t.Context(), m.Value[:end], m.Header); fault == nil || err != nil {
				t.Errorf("%s, cut at %d, gives %v and %v", name, end, fault, err)
			}
		}
	}
}

func checkDocument(t *testing.T, document *Document) {
	text := jsontext.Value(document.JSON)
	isValid := text.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if !isValid && !document.IsVerbatim || len(document.JSON) > maxJSONBytes {
		t.Fatalf("the document is %.1000q", document.JSON)
	}
	for _, zero := range document.Zeros {
		testenv.Same(t, string(document.JSON[zero.Offset:][:len("null")]), "null")
	}
}

func FuzzDecode(f *testing.F) {
	decoder := newDecoder(f, config.Registry{URL: fakeregistry.Start(f).URL})
	for _, m := range fakeregistry.Messages(f) {
		testenv.Must(f, decoder.Prepare(f.Context(), m.Value, m.Header))
		f.Add(m.Value, m.Header)
	}
	f.Fuzz(func(t *testing.T, value, header []byte) {
		if document, _, _ := decoder.Decode(t.Context(), value, header); document != nil {
			checkDocument(t, document)
		}
	})
}
