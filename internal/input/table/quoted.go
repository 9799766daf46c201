package table

import (
	"strings"

	"github.com/brisk/brisk/internal/input/source"
)

// splitWellQuoted is splitQuoted for a row as programs write it: each quote begins or ends a cell, and no cell holds a
// quote or a line end. It copies nothing. It returns the index of the row's last stop, or false for any other row.
func (s *splitter) splitWellQuoted() (last int, isWellQuoted bool) {
	text := s.block
	positions := s.stops.positions
	bounds := s.quotedBounds[:0]
	stop := s.stop
	for before := positions[stop-1]; ; stop++ {
		end := positions[stop]
		if int(end) < len(text) && text[end] == '"' {
			if end != before+1 {
				return 0, false
			}
			// The text's own end is a stop too, so these stay within the positions.
			for stop++; int(positions[stop]) < len(text) && text[positions[stop]] == s.separator; {
				stop++
			}
			closing := positions[stop]
			if int(closing) == len(text) || text[closing] != '"' || positions[stop+1] != closing+1 {
				return 0, false
			}
			stop++
			bounds = append(bounds, end, closing)
			end = closing + 1
		} else {
			bounds = append(bounds, before, end)
		}
		if int(end) == len(text) || text[end] == '\n' || text[end] == '\r' {
			break
		}
		if text[end] != s.separator {
			return 0, false
		}
		before = end
	}
	s.quotedBounds = bounds
	s.text = text
	s.bounds = bounds
	s.shift = 1
	s.isPlain = s.stops.arePlain() || s.hasPlainEdges()
	return stop, true
}

// hasPlainEdges reports whether each cell begins and ends with a visible character of ASCII.
func (r *row) hasPlainEdges() bool {
	for i := range r.width() {
		if text := r.cell(i); text != "" && (text[0]-'!' > '~'-'!' || text[len(text)-1]-'!' > '~'-'!') {
			return false
		}
	}
	return true
}

// lastRowEnd returns the end of the last whole row in text, or 0.
func lastRowEnd(text string, separator byte) int {
	// Where every cell is quoted, going through all the quotes would take as long as reading the rows.
	if from := lastSureCellEnd(text[:source.LastLineEnd(text)], separator); from > 0 {
		if end := lastRowEndAfter(text, from, separator); end > 0 {
			return end
		}
	}
	return lastRowEndAfter(text, 0, separator)
}

// lastSureCellEnd returns a place near the end of text that is in no quoted cell whatever comes before it, or 0.
//
// That is one after a quote with ordinary text before it and a cell's end after it. Such a quote opens no cell and is no
// half of a pair, so it either closes a cell or is text in one without quotes.
func lastSureCellEnd(text string, separator byte) int {
	const searched = 4 << 10
	isEnd := func(c byte) bool { return c == separator || c == '\n' || c == '\r' }
	for at := len(text) - 2; at > max(len(text)-searched, 0); at-- {
		if before := text[at-1]; text[at] == '"' && isEnd(text[at+1]) && !isEnd(before) && before != ' ' && before != '"' {
			return at + 1
		}
	}
	return 0
}

// lastRowEndAfter is lastRowEnd from a place that is in no quoted cell. It visits only the quotes.
func lastRowEndAfter(text string, from int, separator byte) (end int) {
	for at := from; ; {
		quote := strings.IndexByte(text[at:], '"')
		if quote < 0 {
			if last := source.LastLineEnd(text[at:]); last > 0 {
				return at + last
			}
			return end
		}
		quote += at
		if last := source.LastLineEnd(text[at : quote+1]); last > 0 {
			end = at + last
		}
		at = quote + 1
		before := quote - 1
		for before >= 0 && text[before] == ' ' {
			before--
		}
		if before >= 0 && text[before] != separator && text[before] != '\n' && text[before] != '\r' {
			continue
		}
		switch _, after, kind := closingQuote(text, quote, separator); kind {
		case unclosed:
			return end
		case closed:
			at = after
		}
	}
}
