package intern

import (
	"unsafe"

	"github.com/brisk/brisk/internal/base/stored"
)

// Strings is an append-only list of strings in two flat arrays, which the
// garbage collector need not walk. It holds up to 4 GiB of text.
type Strings struct {
	text []byte
	ends []uint32
}

// Len returns the number of strings.
func (s *Strings) Len() int { return len(s.ends) }

// Size returns the number of bytes in all the strings.
func (s *Strings) Size() int { return len(s.text) }

// At returns string i without copying it.
func (s *Strings) At(i uint32) string {
	var start uint32
	if i > 0 {
		start = s.ends[i-1]
	}
	text := s.text[start:s.ends[i]]
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// Append adds a copy of text.
func (s *Strings) Append(text string) {
	s.text = append(Room(s.text, len(text)), text...)
	s.ends = append(Room(s.ends, 1), uint32(len(s.text)))
}

// Reset empties the list, and spoils the strings that At has returned.
func (s *Strings) Reset() {
	s.text = s.text[:0]
	s.ends = s.ends[:0]
}

// AppendRange adds copies of another list's strings from start to end.
func (s *Strings) AppendRange(from *Strings, start, end int) {
	s.text, s.ends = AppendSpans(s.text, s.ends, from.text, from.ends, start, end)
}

// AppendSpans copies the spans from start to end, of which there must be some,
// between two lists that each keep their spans' items in a row and where each span ends.
func AppendSpans[T any](items []T, ends []uint32, fromItems []T, fromEnds []uint32, start, end int) ([]T, []uint32) {
	var first uint32
	if start > 0 {
		first = fromEnds[start-1]
	}
	for _, at := range fromEnds[start:end] {
		ends = append(ends, at-first+uint32(len(items)))
	}
	return append(items, fromItems[first:fromEnds[end-1]]...), ends
}

// Store writes the list as two sections.
func (s *Strings) Store(w *stored.Writer) {
	w.Section(s.text)
	w.Section(stored.Bytes(s.ends))
}

// Load makes the list a view of what Store wrote. It must not be added to.
func (s *Strings) Load(sections *stored.Sections) {
	s.text = sections.Next()
	s.ends = stored.Array[uint32](sections.Next())
}

// Reserve makes room for count more strings of size bytes in all.
func (s *Strings) Reserve(count, size int) {
	s.text = Room(s.text, size)
	s.ends = Room(s.ends, count)
}

// Room returns list with space for n more elements. It doubles a list, where append would copy it five
// times over, until that is so large that the spare room costs more than the copies.
func Room[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	const large = 1 << 20
	more := cap(list)
	if uintptr(more)*unsafe.Sizeof(*new(T)) > large {
		more /= 4
	}
	return append(make([]T, 0, max(cap(list)+more, len(list)+n)), list...)
}

// Sized returns a buffer of n elements with any content, in the given one's memory if that is enough.
func Sized[T any](buffer []T, n int) []T { return Room(buffer[:0], n)[:n] }
