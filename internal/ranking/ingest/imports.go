package ingest

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	importsRecord = "imports"
	// MaxImports is how many are listed. An older one can no longer be undone.
	MaxImports = 1000
	// maxImportFiles bounds the names that are kept of one import.
	maxImportFiles = 3
	// LatestImport stands for the id of the newest import.
	LatestImport = "latest"
	// activeStep is how exactly an import's ActiveAt is kept.
	activeStep = time.Second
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
	// ActiveAt is about when its last request came.
	ActiveAt order.Time `json:"active_at,omitempty"`
}

// ImportPart is what one request adds to an import.
type ImportPart struct {
	ID, File string
	// Events is added to the import's count, unless Total gives the whole count. With Total, a repeated request is
	// not counted twice.
	Events, Total int
	IsCatalog     bool
}

// NewImportID returns a random id that is short enough to type.
func NewImportID() string { return files.RandomName(10) }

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

// add returns record.ErrUnchanged if the list already says all that the part does.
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
	if now-entry.ActiveAt >= order.Millis(activeStep) {
		entry.ActiveAt = now
	}
	if reflect.DeepEqual(before, *entry) {
		return record.ErrUnchanged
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

// Imports keeps the list of imports, which all servers of a cluster share.
//
// Undoing an import queues a rewrite, which marks the import and then drops its events. The rewrite covers all that was
// accepted before the mark, and the mark refuses what comes later. A request that has passed its check just before the
// mark may fall between the two, so each request checks again once it is stored.
type Imports struct {
	Ingest   *Service
	Records  storage.SharedRecords
	Rewrites *rewrite.Queue

	// mutex keeps this server's other goroutines out during a change.
	mutex sync.Mutex
}

// read takes a damaged list for an empty one, since no count depends on it.
func (m *Imports) read(ctx context.Context) (*importList, error) {
	var list importList
	err := record.GetIfSound(ctx, m.Records, importsRecord, &list)
	return &list, err
}

func (m *Imports) change(ctx context.Context, edit func(*importList) error) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	onDamage := func(err error) { m.Ingest.Env.ReportDamage("earlier imports can no longer be undone", err) }
	return record.Change(ctx, m.Records, importsRecord, onDamage, edit)
}

// All returns those that are listed, newest first.
func (m *Imports) All(ctx context.Context) ([]Import, error) {
	list, err := m.read(ctx)
	slices.Reverse(list.Imports)
	return list.Imports, err
}

// IsUnderWay reports whether a request of any import has come a moment ago.
func (m *Imports) IsUnderWay(ctx context.Context) bool {
	list, err := m.read(ctx)
	since := m.Ingest.Env.WallTime() - order.Millis(3*activeStep)
	return err == nil && slices.ContainsFunc(list.Imports, func(i Import) bool { return i.ActiveAt > since })
}

// Find returns the import with an id, which may be LatestImport.
func (m *Imports) Find(ctx context.Context, id string) (*Import, error) {
	list, err := m.read(ctx)
	if err != nil {
		return nil, err
	}
	if found := list.find(id); found != nil {
		return found, nil
	}
	return nil, refusal.New(refusal.UnknownImport, "there is no such import; brisk imports list shows the last %d",
		MaxImports)
}

// CheckOpen refuses more of an import that has been undone.
func (m *Imports) CheckOpen(ctx context.Context, id string) error {
	list, err := m.read(ctx)
	if err != nil {
		return err
	}
	return list.refuseIfUndone(id)
}

// Add adds a request to the list, durably.
func (m *Imports) Add(ctx context.Context, part ImportPart) error {
	return m.change(ctx, func(list *importList) error { return list.add(part, m.Ingest.Env.WallTime()) })
}

// SetState does nothing to an import that is undone already.
func (m *Imports) SetState(ctx context.Context, id string, state ImportState) error {
	return m.change(ctx, func(list *importList) error {
		entry := list.find(id)
		if entry == nil || entry.State == ImportUndone {
			return record.ErrUnchanged
		}
		entry.State = state
		return nil
	})
}

// Accept is Service.Accept for events that belong to an import.
func (m *Imports) Accept(ctx context.Context, in *Intake, part ImportPart) (Receipt, error) {
	// The import is listed first, so that no crash leaves events that cannot be undone.
	err := m.change(ctx, func(list *importList) error {
		if err := list.refuseIfUndone(part.ID); err != nil {
			return err
		}
		return list.add(part, m.Ingest.Env.WallTime())
	})
	if err != nil {
		return Receipt{}, err
	}
	receipt, err := m.Ingest.Accept(ctx, in)
	if err != nil {
		return Receipt{}, err
	}
	ctx = context.WithoutCancel(ctx)
	err = m.CheckOpen(ctx, part.ID)
	if refusal.CodeOf(err) == refusal.UndoneImport {
		if _, err := m.Rewrites.Submit(ctx, rewrite.Change{ImportID: part.ID}); err != nil {
			return Receipt{}, err
		}
	}
	return receipt, err
}
