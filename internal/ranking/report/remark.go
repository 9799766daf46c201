package report

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/input"
)

// Remark words a note on a file.
func Remark(note *input.Note) string {
	text := fmt.Sprintf("%s × %s", Grouped(fmt.Sprint(note.Count)), note.Text)
	if note.OnFile {
		text = note.Text
	}
	var first []string
	if note.Line > 0 {
		first = append(first, fmt.Sprintf("line %d", note.Line))
	}
	if note.Example != "" {
		first = append(first, note.Example)
	}
	if len(first) > 0 {
		text += " (first: " + strings.Join(first, ": ") + ")"
	}
	return text
}
