package api

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
)

// maxImportFileRunes is how much of a file's name is kept.
const maxImportFileRunes = 100

var (
	importParameters = []string{"import", "import_file"}
	importIDSyntax   = regexp.MustCompile(`^[a-z0-9]{8,40}$`)
)

// Import is what one call of brisk import, or one upload in the console, has sent.
type Import struct {
	ID      string              `json:"id"`
	SentAt  string              `json:"sent_at" format:"date-time"`
	State   ranking.ImportState `json:"state" enum:"stored,undoing,undone"`
	Files   []string            `json:"files"`
	Events  int                 `json:"events" doc:"The rows or objects of its orders."`
	Catalog bool                `json:"catalog" doc:"Whether it has sent products or categories."`
}

// Imports lists the last ones, newest first.
type Imports struct {
	Imports []Import `json:"imports"`
}

// UndoRequest says what becomes of the catalog of an import that is undone.
type UndoRequest struct {
	KeepCatalog bool `json:"keep_catalog,omitempty" doc:"Take back only the orders."`
	Force       bool `json:"force,omitempty" doc:"Go back to the earlier catalog even though that loses later patches."`
}

// Undone is what undoing an import has done.
type Undone struct {
	Import          Import `json:"import"`
	AlreadyUndone   bool   `json:"already_undone" doc:"Whether the import had been undone before."`
	CatalogRestored bool   `json:"catalog_restored" doc:"Whether the catalog has gone back to what it was before."`
	Run             Run    `json:"run" doc:"The run that was made afterwards."`
}

func (a *API) importRoutes() []*route {
	return []*route{
		{
			method: http.MethodGet, path: "/v1/imports", name: "listImports", summary: "The last imports, newest first",
			scope: config.ScopeRead, reply: Imports{}, handle: a.listImports, slots: make(chan struct{}, 16),
		},
		{
			method: http.MethodPost, path: "/v1/imports/{id}/undo", name: "undoImport", summary: "Take an import back for good",
			scope: config.ScopeAdmin, body: UndoRequest{}, reply: Undone{}, handle: a.undoImport, slots: make(chan struct{}, 4),
		},
	}
}

// importPart returns the import that a request belongs to. Its id is empty if there is none.
func (c *call) importPart() (ranking.ImportPart, error) {
	part := ranking.ImportPart{ID: c.query.Get("import")}
	file := []rune(strings.TrimSpace(c.query.Get("import_file")))
	part.File = string(file[:min(len(file), maxImportFileRunes)])
	if part.ID == "" && part.File != "" {
		part.ID = ranking.NewImportID()
	}
	if part.ID != "" && !importIDSyntax.MatchString(part.ID) {
		return part, badParameter("import takes a random id of 8 to 40 small letters and digits")
	}
	total, err := strconv.Atoi(cmp.Or(c.query.Get("import_events"), "0"))
	if err != nil || total < 0 {
		return part, badParameter("import_events takes a whole number from 0")
	}
	part.Total = total
	return part, nil
}

func importOf(i *ranking.Import) Import {
	return Import{ID: i.ID, SentAt: i.At.String(), State: i.State, Files: i.Files, Events: i.Events, Catalog: i.HasCatalog}
}

func (a *API) listImports(c *call) error {
	listed, err := a.service.Imports(c.request.Context())
	if err != nil {
		return err
	}
	reply := Imports{Imports: []Import{}}
	for i := range listed {
		reply.Imports = append(reply.Imports, importOf(&listed[i]))
	}
	return c.reply(reply)
}

func (a *API) undoImport(c *call) error {
	var request UndoRequest
	if err := c.readJSON(&request, smallBody, strictly); err != nil {
		return err
	}
	options := ranking.UndoOptions{KeepsCatalog: request.KeepCatalog, DropsPatches: request.Force}
	undone, err := a.service.UndoImport(c.request.Context(), c.subject, options)
	if err != nil {
		return err
	}
	return c.reply(Undone{
		Import: importOf(&undone.Import), AlreadyUndone: undone.IsRepeat, CatalogRestored: undone.IsCatalogRestored,
		Run: runOf(undone.Run, a.service.History()),
	})
}
