// Package jsonfile finds the objects in a JSON or JSON Lines file, and the fields in an object.
package jsonfile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

const headBytes = 4096

const listNames = "events|orders|sales|products|categories|returns|data|rows|records"

var (
	// wrapper is the start of an object that only holds the list, perhaps after its counts, as APIs return it.
	wrapper = regexp.MustCompile(`^\s*\{` +
		`(\s*"(count|total\w*|page\w*|next\w*|limit|offset|has_?[mM]ore|success)"\s*:[^,{\[]*,)*` +
		`\s*"(` + listNames + `)"\s*:\s*\[\s*[{\]]`)
	listName = regexp.MustCompile(`^(` + listNames + `)$`)
)

// ListName returns the name of the list that a file's objects are wrapped in, or "".
func ListName(file *source.File) string {
	stream, err := file.Text()
	if err != nil {
		return "" // The error shows again when the file is read.
	}
	defer stream.Close()
	head := make([]byte, min(headBytes, cmp.Or(file.BlockSize(), headBytes)))
	n, _ := io.ReadFull(stream, head)
	if match := wrapper.FindSubmatch(head[:n]); match != nil {
		return string(match[len(match)-1])
	}
	return ""
}

// Each calls read with the text and the first line of every value in a file:
// each line of JSON Lines, or each element of an array. Only JSON Lines keeps
// several workers busy, and only there may the text be invalid JSON. The text
// is valid during the call.
func Each(file *source.File, workers int, read func(worker int, text string, line int) error) error {
	stream, err := file.Text()
	if err != nil {
		return err
	}
	defer stream.Close()
	buffered := bufio.NewReaderSize(stream, min(headBytes, cmp.Or(file.BlockSize(), headBytes)))
	peeked, _ := buffered.Peek(buffered.Size()) // A failure shows again at the next read.
	head := string(peeked)

	if isWrapped := wrapper.MatchString(head); isWrapped || !isJSONLines(head) {
		return eachInDocument(buffered, isWrapped, func(text string, line int) error { return read(0, text, line) })
	}
	blocks := source.Blocks{Stream: buffered, Cut: source.LastLineEnd, Size: file.BlockSize()}
	return blocks.Each(workers, func(worker int, block source.Block) error {
		rest := block.Text
		for line := block.Line; rest != ""; line++ {
			var text string
			text, rest = cutLine(rest)
			text = cell.Trim(text)
			if text == "" {
				continue
			}
			if err := read(worker, text, line); err != nil {
				return err
			}
		}
		return nil
	})
}

func cutLine(text string) (line, rest string) {
	end := lineEnd(text)
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end+source.LineEndAt(text, end):]
}

func lineEnd(text string) int {
	// Each search is bounded, since a file may have only one of the two characters.
	const stretch = 512
	for start := 0; start < len(text); start += stretch {
		part := text[start:min(start+stretch, len(text))]
		end := strings.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if earlier := strings.IndexByte(part, '\r'); earlier >= 0 {
			return start + earlier
		}
		if end >= 0 {
			return start + end
		}
	}
	return -1
}

// isJSONLines tells a file with an object on each line from an array or from indented objects.
func isJSONLines(head string) bool {
	head = strings.TrimSpace(head)
	if strings.HasPrefix(head, "[") {
		return false
	}
	first, rest := cutLine(head)
	if rest == "" || jsontext.Value(first).IsValid() {
		return true
	}
	// A first line that is broken still belongs to JSON Lines if the next one starts an object.
	return strings.HasPrefix(strings.TrimLeft(rest, "\r\n"), `{"`) && !strings.HasSuffix(strings.TrimSpace(first), "[")
}

// syntaxError words a decoder's error for the user.
func syntaxError(err error) error {
	if syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); isSyntax {
		err = syntax.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return input.Errorf("the JSON is cut short; %v", input.Again)
	}
	return input.Errorf("the JSON is not valid (%v); correct it, or %v", err, input.Again)
}
