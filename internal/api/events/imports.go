package events

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/ranking/ingest"
)

// maxImportFileRunes is how much of a file's name is kept.
const maxImportFileRunes = 100

var (
	importParameters = []string{"import", "import_file"}
	importIDSyntax   = regexp.MustCompile(`^[a-z0-9]{8,40}$`)
)

// importPart returns the import that a request belongs to. Its id is empty if there is none.
func importPart(c *route.Call) (ingest.ImportPart, error) {
	part := ingest.ImportPart{ID: c.Query.Get("import")}
	file := []rune(strings.TrimSpace(c.Query.Get("import_file")))
	part.File = string(file[:min(len(file), maxImportFileRunes)])
	if part.ID == "" && part.File != "" {
		part.ID = ingest.NewImportID()
	}
	if part.ID != "" && !importIDSyntax.MatchString(part.ID) {
		return part, route.BadParameter("import takes a random id of 8 to 40 small letters and digits")
	}
	total, err := strconv.Atoi(cmp.Or(c.Query.Get("import_events"), "0"))
	if err != nil || total < 0 {
		return part, route.BadParameter("import_events takes a whole number from 0")
	}
	part.Total = total
	return part, nil
}

// intendImport records a request that may belong to an import, if an admin has sent it.
func intendImport(c *route.Call, part ingest.ImportPart, details action.Details) {
	c.ID = part.ID // these routes have none in their paths, and it becomes the action's subject
	details["file"] = part.File
	c.Intend(details)
}
