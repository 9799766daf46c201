package api

import "github.com/brisk/brisk/internal/api/route"

// These end the path and the name of a route that gives only files.
const (
	filePath = "/file"
	fileName = "File"
)

// hasFileRoute reports whether a route answers with JSON or with a file, as its parameter format says.
func hasFileRoute(r *route.Route) bool { return r.Reply != nil && r.Produces != nil }

// withFileRoutes adds a route that gives only the files for each that gives JSON too. A generated client reads all
// replies of an operation in one way, and so would take a table for JSON.
func withFileRoutes(routes []*route.Route) []*route.Route {
	for _, r := range routes {
		if !hasFileRoute(r) {
			continue
		}
		file := *r
		file.Path += filePath
		file.Name += fileName
		file.Summary += ", as a file"
		file.Reply = nil
		file.Handle = func(c *route.Call) error {
			switch c.Query.Get("format") {
			case "":
				c.Query.Set("format", "csv")
			case "json":
				return route.BadParameter("this route gives only files; for JSON, leave %s out of the path", filePath)
			}
			return r.Handle(c)
		}
		routes = append(routes, &file)
	}
	return routes
}
