package ranking

import (
	"context"
	"reflect"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
)

const (
	importsRecord = "imports"
	// MaxImports is how many are listed. An older one can no longer be undone.
	MaxImports = 1000
	// maxImportFiles bounds the names that are kept of one import.
	maxImportFiles = 3
	// LatestImport stands for the id of the newest import.
	LatestImport = "latest"
)

// ImportState says whether an import has been taken back.
type ImportState string

// The states, in the order in which an import goes through them.
const (
	ImportStored  ImportState = "stored"
	ImportUndoing ImportState = "undoing"
	ImportUndone  ImportState = "undone"
)

// Import is what one call of brisk import, or one upload in the console, has sent.
type Import struct {
	ID    string      `json:"id"`
	At    order.Time  `json:"at"`
	State ImportState `json:"state"`
	Files []string    `json:"files"`
	// Events counts rows and objects, as a Receipt does.
	Events     int  `json:"events,omitempty"`
	HasCatalog bool `json:"catalog,omitempty"`
}

// ImportPart is what one request adds to an import.
type ImportPart struct {
	ID, File string
	// Events is added to the import's count, unless Total gives the whole count. With Total, only the first request
	// changes the list, and a repeated request is not counted twice.
	Events, Total int
	IsCatalog     bool
}

// NewImportID returns a random id that is short enough to type.
func NewImportID() string { return randomName(10) }

// importList is the record of the imports, oldest first.
type importList struct {
	Imports []Import `json:"imports"`
}

// find returns nil for an unknown id.
func (l *importList) find(id string) *Import {
	at := slices.IndexFunc(l.Imports, func(i Import) bool { return i.ID == id })
	if id == LatestImport {
		at = len(l.Imports) - 1
	}
	if at < 0 {
		return nil
	}
	return &l.Imports[at]
}

// add returns errUnchanged if the list already says all that the part does.
func (l *importList) add(part ImportPart, now order.Time) error {
	if l.find(part.ID) == nil {
		l.Imports = append(l.Imports, Import{ID: part.ID, At: now, State: ImportStored, Files: []string{}})
		l.Imports = l.Imports[max(len(l.Imports)-MaxImports, 0):]
	}
	entry := l.find(part.ID)
	before := *entry
	if part.File != "" && len(entry.Files) < maxImportFiles && !slices.Contains(entry.Files, part.File) {
		entry.Files = append(entry.Files, part.File)
	}
	entry.HasCatalog = entry.HasCatalog || part.IsCatalog
	entry.Events += part.Events
	if part.Total > 0 {
		entry.Events = part.Total
	}
	if reflect.DeepEqual(before, *entry) {
		return errUnchanged
	}
	return nil
}

// refuseIfUndone returns nil for an import that may take more.
func (l *importList) refuseIfUndone(id string) error {
	if entry := l.find(id); entry != nil && entry.State != ImportStored {
		return refusal.New(refusal.UndoneImport, "import %s has been undone; send the file as a new import", id)
	}
	return nil
}

// readImports takes a damaged list for an empty one, since no count depends on it.
func (s *Service) readImports(ctx context.Context) (*importList, error) {
	if s.off != nil {
		return nil, s.off
	}
	var list importList
	err := getRecord(ctx, s.files.Records, importsRecord, &list)
	if IsLoss(err) {
		return &importList{}, nil
	}
	return &list, err
}

// changeImports edits the list in one step, on whichever server.
func (s *Service) changeImports(ctx context.Context, edit func(*importList) error) error {
	s.importsMutex.Lock()
	defer s.importsMutex.Unlock()
	onDamage := func(err error) { s.damaged("earlier imports can no longer be undone", err) }
	return changeRecord(ctx, s.files.Records, importsRecord, onDamage, edit)
}

// setImportState does nothing to an import that is undone already.
func (s *Service) setImportState(ctx context.Context, id string, state ImportState) error {
	return s.changeImports(ctx, func(list *importList) error {
		entry := list.find(id)
		if entry == nil || entry.State == ImportUndone {
			return errUnchanged
		}
		entry.State = state
		return nil
	})
}

// Imports returns those that are listed, newest first.
func (s *Service) Imports(ctx context.Context) ([]Import, error) {
	list, err := s.readImports(ctx)
	if err != nil {
		return nil, err
	}
	slices.Reverse(list.Imports)
	return list.Imports, nil
}

// CheckImport refuses more of an import that has been undone.
func (s *Service) CheckImport(ctx context.Context, id string) error {
	list, err := s.readImports(ctx)
	if err != nil {
		return err
	}
	return list.refuseIfUndone(id)
}

// ListImport adds a request to the list of imports, durably.
func (s *Service) ListImport(ctx context.Context, part ImportPart) error {
	return s.changeImports(ctx, func(list *importList) error { return list.add(part, s.wallTime()) })
}
