package jsonfile

import (
	"math/bits"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
)

// Member is one field of an object.
type Member struct {
	Name  string
	Value Value
}

// Flat returns the members of an object, if appendFlat can read it. They are valid until the Walker is used again.
func (w *Walker) Flat(text string) (_ []Member, isFlat bool) {
	if strings.HasPrefix(text, "{") {
		w.members, isFlat = appendFlat(w.members[:0], text)
	}
	return w.members, isFlat
}

// appendFlat appends the members of a valid object whose values are neither objects nor arrays, and whose strings have
// no escapes. It reports false for any other text, which is then the decoder's to read or refuse.
// BenchmarkFields compares the two, and FuzzAFlatObjectIsWhatTheDecoderReads holds them equal.
func appendFlat(members []Member, text string) (_ []Member, isFlat bool) {
	for at := skipSpaces(text, 1); ; {
		nameEnd := stringEnd(text, at)
		if nameEnd == 0 {
			return members, false
		}
		name := text[at+1 : nameEnd-1]
		at = skipSpaces(text, nameEnd)
		if at == len(text) || text[at] != ':' {
			return members, false
		}
		at = skipSpaces(text, at+1)
		end := scalarEnd(text, at)
		if end == 0 {
			return members, false
		}
		members = append(members, Member{Name: name, Value: Value(text[at:end])})
		at = skipSpaces(text, end)
		if at == len(text) || text[at] != ',' {
			return members, text[at:] == "}"
		}
		at = skipSpaces(text, at+1)
	}
}

func skipSpaces(text string, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

// scalarEnd returns the end of the string, number or literal that begins at a place, or 0.
func scalarEnd(text string, at int) int {
	switch {
	case at == len(text):
		return 0
	case text[at] == '"':
		return stringEnd(text, at)
	case text[at] == '-' || text[at]-'0' <= 9:
		return numberEnd(text, at)
	}
	for _, literal := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(text[at:], literal) {
			return at + len(literal)
		}
	}
	return 0
}

// stringEnd returns the place after the string that begins at a place, or 0 if there is none without an escape.
func stringEnd(text string, at int) int {
	if at == len(text) || text[at] != '"' {
		return 0
	}
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for at++; at+8 <= len(text); at += 8 {
		word := cell.Word(text[at:])
		// A difference borrows from the top bit of the first byte that is a control, a quote or a backslash.
		if found := ((word - ' '*ones) | (word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones)) &^ word & tops; found != 0 {
			at += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	if at == len(text) || text[at] != '"' {
		return 0
	}
	return at + 1
}

// numberEnd returns the end of the number without an exponent that begins at a place, or 0.
func numberEnd(text string, at int) int {
	if text[at] == '-' {
		at++
	}
	end := digitsEnd(text, at)
	if end == at || text[at] == '0' && end > at+1 {
		return 0
	}
	if end == len(text) || text[end] != '.' {
		return end
	}
	if fractionEnd := digitsEnd(text, end+1); fractionEnd > end+1 {
		return fractionEnd
	}
	return 0
}

func digitsEnd(text string, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}
