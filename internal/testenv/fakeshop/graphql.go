package fakeshop

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
)

// resolver is a field that takes arguments, or that is worked out only if it is asked for.
type resolver = func(arguments object) any

// connection is a list that is read in pages or, by a bulk operation, whole.
type connection struct {
	length int
	node   func(i int) object
}

func connectionOf[T any](values []T, node func(T) object) connection {
	return connection{length: len(values), node: func(i int) object { return node(values[i]) }}
}

// refusal is what a resolver panics with to have the request answered with an error.
type refusal string

// execution answers one document. The reply has only the fields that were asked for.
type execution struct {
	variables object
	// emit, if not nil, takes the lines of a bulk operation's result.
	emit func(object)
}

func (e *execution) resolve(parent object, field *ast.Field) (value any, arguments object) {
	value, isKnown := parent[field.Name]
	if !isKnown {
		panic(refusal("the fake has no field " + field.Name))
	}
	arguments = object{}
	for _, argument := range field.Arguments {
		var err error
		arguments[argument.Name], err = argument.Value.Value(e.variables)
		if err != nil {
			panic(refusal(err.Error()))
		}
	}
	if resolve, isResolver := value.(resolver); isResolver {
		value = resolve(arguments)
	}
	return value, arguments
}

func (e *execution) selectFrom(parent object, selections ast.SelectionSet) object {
	selected := object{}
	for _, selection := range selections {
		field := selection.(*ast.Field)
		value, arguments := e.resolve(parent, field)
		if list, isConnection := value.(connection); isConnection {
			if e.emit != nil {
				panic(refusal("a connection within a list is not supported in a bulk operation"))
			}
			value = list.page(arguments)
		}
		selected[field.Alias] = e.complete(value, field.SelectionSet)
	}
	return selected
}

func (e *execution) complete(value any, selections ast.SelectionSet) any {
	switch value := value.(type) {
	case object:
		if value == nil {
			return nil
		}
		return e.selectFrom(value, selections)
	case []object:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = e.complete(element, selections)
		}
		return list
	}
	return value
}

func (c connection) page(arguments object) object {
	first := numberOf(arguments["first"])
	if first < 1 || first > 250 {
		panic(refusal("first takes 1 to 250"))
	}
	start, _ := strconv.Atoi(fmt.Sprint(cmp.Or(arguments["after"], "0")))
	end := min(start+int(first), c.length)
	var nodes []object
	for i := start; i < end; i++ {
		nodes = append(nodes, c.node(i))
	}
	return object{"nodes": nodes, "pageInfo": object{"hasNextPage": end < c.length, "endCursor": strconv.Itoa(end)}}
}

// bulk emits an object, unless it is the root, and then the nodes of its connections.
func (e *execution) bulk(node object, selections ast.SelectionSet, parentID any) {
	var plain ast.SelectionSet
	var nested []func()
	for _, selection := range selections {
		field := selection.(*ast.Field)
		if len(field.SelectionSet) == 0 || field.SelectionSet[0].(*ast.Field).Name != "edges" {
			plain = append(plain, field)
			continue
		}
		value, _ := e.resolve(node, field)
		list := value.(connection)
		ofNode := field.SelectionSet[0].(*ast.Field).SelectionSet[0].(*ast.Field).SelectionSet
		nested = append(nested, func() {
			for i := range list.length {
				e.bulk(list.node(i), ofNode, node["id"])
			}
		})
	}
	if node["id"] != nil {
		line := e.selectFrom(node, plain)
		if parentID != nil {
			line["__parentId"] = parentID
		}
		e.emit(line)
	}
	for _, emitNodes := range nested {
		emitNodes()
	}
}
