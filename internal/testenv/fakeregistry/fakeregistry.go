// Package fakeregistry has messages that Confluent's Python client has written, and a schema registry that serves
// the schemas which that client has registered. testdata/write.py makes both.
package fakeregistry

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/brisk/brisk/internal/testenv"
)

// Message is one that the client has written, with the id of its schema in the value or in the header.
type Message struct {
	Value  []byte `json:"value"`
	Header []byte `json:"header"`
	// Twin is what a producer of JSON would have sent in its place.
	Twin jsontext.Value `json:"twin"`
}

func fixture(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(testenv.Root(), "internal/testenv/fakeregistry/testdata", name))
}

func load[T any](t testing.TB, name string) (byName map[string]T) {
	text, err := fixture(name)
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(text, &byName))
	return byName
}

// Messages returns them by their names.
func Messages(t testing.TB) map[string]Message { return load[Message](t, "messages.json") }

// Registry answers the requests that a consumer makes.
type Registry struct {
	URL string
	// Status, unless it is 0, is that of every reply. With 404 the registry has no schemas.
	Status atomic.Int32
	// GivesDescriptors serves Protobuf schemas in base64, as they were registered, in place of their text.
	GivesDescriptors atomic.Bool
}

// Start serves until the test ends.
func Start(t testing.TB) *Registry {
	replies := load[map[string]any](t, "registry.json")
	r := &Registry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status := int(r.Status.Load())
		reply := maps.Clone(replies[request.URL.EscapedPath()])
		switch {
		case status == http.StatusNotFound, status == 0 && reply == nil:
			w.WriteHeader(http.StatusNotFound)
			reply = map[string]any{"error_code": 40403, "message": "Schema not found"}
		case status != 0:
			w.WriteHeader(status)
			reply = map[string]any{"error_code": status}
		case reply["schemaType"] == "PROTOBUF" && !r.GivesDescriptors.Load():
			reply["schema"] = textOf(fmt.Sprint(reply["schema"]))
		}
		_ = json.MarshalWrite(w, reply) // the client may have left
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// textOf returns the file that a descriptor was compiled from, or the descriptor if that is not one of the fixtures.
func textOf(encoded string) string {
	var descriptor descriptorpb.FileDescriptorProto
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || proto.Unmarshal(data, &descriptor) != nil {
		return encoded
	}
	text, err := fixture(descriptor.GetName())
	if err != nil {
		return encoded
	}
	return string(text)
}
