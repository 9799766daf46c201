package api

import (
	"net/url"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
)

// These end the path and the name of a route that takes or gives only files.
const (
	filePath = "/file"
	fileName = "File"
)

// givesJSONOrFile reports whether a route answers with JSON or with a file, as its parameter format says.
func givesJSONOrFile(r *route.Route) bool { return r.Reply != nil && r.Produces != nil }

// withFileRoutes adds a route for the files alone beside each that has both JSON and files. A generated client reads
// all replies of an operation in one way, and Python's cannot choose between a list and a file as its body.
func withFileRoutes(routes []*route.Route) []*route.Route {
	for _, r := range routes {
		file := *r
		file.Path += filePath
		file.Name += fileName
		switch {
		case givesJSONOrFile(r):
			file.Summary += ", as a file"
			file.Reply = nil
			file.Handle = onlyFiles(r.Handle)
		case r.Path == types.EventsPath:
			file.Summary += ", from a file"
			file.Accepts = []string{bytesType}
		default:
			continue
		}
		routes = append(routes, &file)
	}
	return routes
}

// onlyFiles makes csv the default format of a handler, and refuses json.
func onlyFiles(handle func(*route.Call) error) func(*route.Call) error {
	return func(c *route.Call) error {
		if c.Query == nil {
			c.Query = url.Values{}
		}
		switch c.Query.Get("format") {
		case "":
			c.Query.Set("format", "csv")
		case "json":
			return route.BadParameter("this route gives only files; for JSON, leave %s out of the path", filePath)
		}
		return handle(c)
	}
}
