package cell

import "strings"

// Memo remembers a function of the few values that a column has. The zero value is ready, for one goroutine.
type Memo[T any] struct {
	known    map[string]*memoEntry[T]
	previous *memoEntry[T]
}

type memoEntry[T any] struct {
	text  string
	value T
}

// Get returns compute(text). The function must be the same in every call.
func (m *Memo[T]) Get(text string, compute func(string) T) T {
	const maxEntries = 1000
	if m.previous != nil && m.previous.text == text {
		return m.previous.value
	}
	entry := m.known[text]
	if entry == nil {
		if m.known == nil || len(m.known) == maxEntries {
			m.known = map[string]*memoEntry[T]{}
		}
		text = strings.Clone(text)
		entry = &memoEntry[T]{text: text, value: compute(text)}
		m.known[text] = entry
	}
	m.previous = entry
	return entry.value
}

// Vocabulary returns the meaning of each word, given the words for each meaning with spaces between them.
func Vocabulary[T comparable](lists map[T]string) map[string]T {
	words := map[string]T{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			words[word] = meaning
		}
	}
	return words
}
