package orderfile

import (
	"errors"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/platform"
)

// Ignore is the value in Options.Types that passes a type of event over.
const Ignore = "ignore"

// CheckType refuses what cannot be a value of Options.Types.
func CheckType(name string) error {
	if name != Ignore && kindOf(name) == unknownKind {
		return errors.New("must be ignore, sale, return, cancel, flag, unflag, order, OrderPlaced, " +
			"OrderCancelled or OrderRefunded")
	}
	return nil
}

// Messages reads JSON objects that come one by one, as a topic's do.
type Messages struct{ reader *objectReader }

// NewMessages returns a reader for one goroutine.
func NewMessages(options Options, sink Sink) *Messages {
	return &Messages{newObjectReader(&options, sink)}
}

// Read passes on the events of one message's objects. It returns a *input.Error for
// the first bad object, of which it passes on nothing. Any other error is the sink's.
func (m *Messages) Read(objects ...string) error {
	m.reader.lines = make(seenLines, 1)
	m.reader.options.Shop = &platform.OneShop{}
	for _, object := range objects {
		if fault := m.reader.parse(object); fault != nil {
			if errors.Is(fault, source.ErrNotUTF8) {
				// A message has no option for its encoding.
				fault.Problem = errors.New("is not UTF-8, as JSON must be")
			}
			return fault
		}
		if err := m.reader.sendParsed(); err != nil {
			return err
		}
	}
	return nil
}

// ReadTraits is Options.NeedsTraits. It must be called before the first Read.
func (m *Messages) ReadTraits() { m.reader.options.NeedsTraits = true }

// Shop returns the address of the WooCommerce shop that the last message has named, or "".
func (m *Messages) Shop() string { return m.reader.options.Shop.Address() }

// Notes returns the remarks so far.
func (m *Messages) Notes() *input.Notes { return &m.reader.notes }

// ownType returns what the options say that a shop's type of event means, or "".
func (r *objectReader) ownType(name string) string {
	for theirs, ours := range r.options.Types {
		if strings.EqualFold(theirs, name) {
			return ours
		}
	}
	return ""
}

// readNested fills the fields that are mapped to a path, such as customer.id.
func (r *objectReader) readNested(text string, into *record) *input.Error {
	for field, path := range r.paths {
		value := jsonfile.Value(text)
		for _, step := range path {
			outer := value
			value = ""
			if outer != "" && outer.IsObject() {
				_ = r.walker.Fields(string(outer), func(name string, inner jsonfile.Value) error { // the object has been read whole
					if cell.Key(name) == step {
						value = inner
					}
					return nil
				})
			}
		}
		if value != "" {
			var err error
			into[field], err = r.textOf(field, value)
			if err != nil {
				return input.CellError(r.mapped[fields[field].Name], value.Text(), err)
			}
		}
	}
	return nil
}

func pathsOf(mapped map[string]string) map[int][]string {
	paths := map[int][]string{}
	for field := range fields {
		if name := mapped[fields[field].Name]; strings.Contains(name, ".") {
			for step := range strings.SplitSeq(name, ".") {
				paths[field] = append(paths[field], cell.Key(step))
			}
		}
	}
	return paths
}
