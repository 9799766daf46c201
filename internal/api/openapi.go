package api

import (
	"cmp"
	"reflect"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"github.com/danielgtaylor/huma/v2"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/rule"
)

const schemaPrefix = "#/components/schemas/"

// describe returns the OpenAPI document of the routes, with schemas made from the types that they reply with.
func describe(routes []*route.Route, version string) ([]byte, error) {
	schemas := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[json.Number](), reflect.TypeFor[float64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[altcha.ChallengeParameters](), reflect.TypeFor[map[string]any]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title:       "Brisk",
			Version:     cmp.Or(version, "devel"),
			Description: "Exact best-seller lists and badges, from a shop's order events, and fair flash sales.",
		},
		Tags:     documentTags(),
		Webhooks: webhooks(schemas),
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, r := range routes {
		document.AddOperation(operation(r, schemas))
	}
	for name, schema := range schemas.Map() {
		// Later releases may add fields to any reply.
		schema.AdditionalProperties = nil
		// route.Encode writes no list as null. Only a sale's rules do, for a list that is not set.
		if schemas.TypeFromRef(schemaPrefix+name) != reflect.TypeFor[rule.Rules]() {
			forbidNullLists(schema)
		}
	}
	return json.Marshal(document)
}

func forbidNullLists(schema *huma.Schema) {
	if schema.Items != nil {
		schema.Nullable = false
		forbidNullLists(schema.Items)
	}
	if values, isMap := schema.AdditionalProperties.(*huma.Schema); isMap {
		forbidNullLists(values)
	}
	for _, property := range schema.Properties {
		forbidNullLists(property)
	}
}

func schemaOf(value any, schemas huma.Registry) *huma.Schema {
	return schemas.Schema(reflect.TypeOf(value), true, "")
}

func operation(r *route.Route, schemas huma.Registry) *huma.Operation {
	o := &huma.Operation{
		OperationID: r.Name,
		Method:      r.Method,
		Path:        r.Path,
		Summary:     r.Summary,
		Tags:        []string{tagOf(r)},
		Parameters:  parameters(r),
		RequestBody: requestBody(r, schemas),
		Responses: map[string]*huma.Response{
			"200": success(r, schemas),
			"default": {
				Description: "Refused.",
				Content:     content{types.ProblemType: {Schema: schemaOf(types.Problem{}, schemas)}},
			},
		},
	}
	switch {
	case r.Scope != 0:
		o.Description = "Needs a token for " + r.Scope.String() + "."
		o.Security = []map[string][]string{{"token": {}}}
	case r.Bearer != "" && r.Bearer != route.Anyone:
		o.Description = "Needs " + string(r.Bearer) + "."
		o.Security = []map[string][]string{{"token": {}}}
	case r.Redirects:
		delete(o.Responses, "200")
		o.Responses["303"] = &huma.Response{Description: "The shopper goes on to Location."}
	case len(r.Parameters) > 0:
		o.Security = []map[string][]string{{}, {"token": {}}}
		o.Responses["304"] = &huma.Response{Description: "The same as the ETag in If-None-Match."}
	}
	return o
}
