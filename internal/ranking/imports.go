package ranking

import (
	"context"
	"reflect"
	"slices"
	"sync"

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
	// Events is added to the import's count, unless Total gives the whole count. That spares all but the first of
	// many requests a write, and stays right when one is repeated.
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

// add reports whether the list has changed.
func (l *importList) add(part ImportPart, now order.Time) bool {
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
	return !reflect.DeepEqual(before, *entry)
}

// importBook reads and changes the list of imports.
type importBook struct {
	records Records
	// onDamage is told when a damaged list is replaced with an empty one.
	onDamage func(error)
	// changing guards the record against this server's other goroutines.
	changing sync.Mutex
}

func readImports(ctx context.Context, records Records) (*importList, error) {
	var list importList
	err := getRecord(ctx, records, importsRecord, &list)
	return &list, err
}

// read takes a damaged list for an empty one, since no count depends on it.
func (b *importBook) read(ctx context.Context) (*importList, error) {
	list, err := readImports(ctx, b.records)
	if IsLoss(err) {
		return &importList{}, nil
	}
	return list, err
}

// change edits the list in one step, on whichever server. edit reports whether it has changed anything.
func (b *importBook) change(ctx context.Context, edit func(*importList) bool) error {
	b.changing.Lock()
	defer b.changing.Unlock()
	return exclusively(ctx, b.records, importsRecord, func(records Records) error {
		list, err := readImports(ctx, records)
		if IsLoss(err) {
			b.onDamage(err)
			list = &importList{}
		} else if err != nil {
			return err
		}
		if !edit(list) {
			return nil
		}
		return putRecord(ctx, records, importsRecord, list)
	})
}

// advance moves an import on to a state, unless it is undone already.
func (b *importBook) advance(ctx context.Context, id string, state ImportState) error {
	return b.change(ctx, func(list *importList) bool {
		entry := list.find(id)
		if entry == nil || entry.State == ImportUndone {
			return false
		}
		entry.State = state
		return true
	})
}

// Imports returns those that are listed, newest first.
func (s *Service) Imports(ctx context.Context) ([]Import, error) {
	if s.off != nil {
		return nil, s.off
	}
	list, err := s.imports.read(ctx)
	if err != nil {
		return nil, err
	}
	slices.Reverse(list.Imports)
	return list.Imports, nil
}

// CheckImport refuses more of an import that has been undone.
func (s *Service) CheckImport(ctx context.Context, id string) error {
	if s.off != nil {
		return s.off
	}
	list, err := s.imports.read(ctx)
	if err != nil {
		return err
	}
	if entry := list.find(id); entry != nil && entry.State != ImportStored {
		return refuse(UndoneImport, "import %s has been undone; send the file as a new import", id)
	}
	return nil
}

// ListImport adds a request to the list of imports, durably.
func (s *Service) ListImport(ctx context.Context, part ImportPart) error {
	return s.imports.change(ctx, func(list *importList) bool { return list.add(part, s.wallTime()) })
}
