package api

import (
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
)

// Generators of clients send only JSON, forms and bytesType, and read only JSON, text and bytesType. They warn of any
// other media type, and drop an operation that has none of those.
const (
	bytesType  = "application/octet-stream"
	formType   = "application/x-www-form-urlencoded"
	streamType = "text/event-stream"
)

// content has a body's schema for each of its media types.
type content = map[string]*huma.MediaType

func fileBody() *huma.MediaType {
	return &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
}

func objectBody(values any) *huma.MediaType {
	return &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeObject, AdditionalProperties: values}}
}

// requestBody has the forms that a generated client can send. The extension x-media-types has all that the route takes.
func requestBody(r *route.Route, schemas huma.Registry) *huma.RequestBody {
	if r.Body == nil && r.Accepts == nil {
		return nil
	}
	body := &huma.RequestBody{Required: r.Accepts != nil, Content: content{}}
	switch {
	case r.Path == types.EventsPath:
		event := schemaOf(types.Event{}, schemas)
		oneOrMany := []*huma.Schema{event, {Type: huma.TypeArray, Items: event}}
		body.Content[types.JSONType] = &huma.MediaType{Schema: &huma.Schema{AnyOf: oneOrMany}}
	case r.Body != nil:
		body.Content[types.JSONType] = &huma.MediaType{Schema: schemaOf(r.Body, schemas)}
	case r.IsSigned:
		body.Content[types.JSONType] = objectBody(true)
	case slices.Contains(r.Accepts, formType):
		body.Content[formType] = objectBody(&huma.Schema{Type: huma.TypeString})
	default:
		body.Content[bytesType] = fileBody()
	}
	if slices.ContainsFunc(r.Accepts, func(name string) bool { return body.Content[name] == nil }) {
		body.Description = "It may be sent as " + strings.Join(r.Accepts, ", ") + "."
		body.Extensions = map[string]any{"x-media-types": r.Accepts}
	}
	return body
}

func success(r *route.Route, schemas huma.Registry) *huma.Response {
	reply := &huma.Response{Description: "Done.", Content: content{}}
	if r.Reply != nil {
		reply.Content[types.JSONType] = &huma.MediaType{Schema: schemaOf(r.Reply, schemas)}
	}
	for _, name := range r.Produces {
		switch {
		case name == types.JSONType:
			reply.Content[name] = objectBody(true)
		case strings.HasPrefix(name, "text/"):
			reply.Content[name] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
		default:
			reply.Content[name] = fileBody()
			if r.Reply == nil {
				// A generator takes the first type that it knows. This one comes before text, which would spoil a workbook.
				reply.Content[bytesType] = fileBody()
			}
		}
	}
	if givesJSONOrFile(r) {
		reply.Description = "Done. A generated client gets the other formats than JSON from " + r.Name + fileName + "."
	}
	if slices.Contains(r.Produces, streamType) {
		reply.Description = "Server-sent events, until the caller hangs up. The data of each is a Status."
	}
	return reply
}
