package intern

import "unsafe"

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

// Reserve makes room for count more strings of size bytes in all.
func (s *Strings) Reserve(count, size int) {
	s.text, s.ends = Room(s.text, size), Room(s.ends, count)
}

// Room returns list with space for n more elements. It doubles where append
// would add a quarter, which copies a long list five times over.
func Room[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	return append(make([]T, 0, max(2*cap(list), len(list)+n)), list...)
}
