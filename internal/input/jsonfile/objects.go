// Package jsonfile finds the objects in a JSON or JSON Lines file, and the fields in an object.
package jsonfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

const headBytes = 4096

const listNames = "events|orders|sales|products|categories|returns|data|rows|records"

var (
	// wrapper is the start of an object that only holds the list, perhaps after its counts, as APIs return it.
	wrapper  = regexp.MustCompile(`^\s*\{(\s*"(count|total\w*|page\w*|next\w*|limit|offset|has_?[mM]ore|success)"\s*:[^,{\[]*,)*\s*"(` + listNames + `)"\s*:\s*\[\s*[{\]]`)
	listName = regexp.MustCompile(`^(` + listNames + `)$`)
)

// ListName returns the name of the list that a file's objects are wrapped in, or "".
func ListName(file *source.File) string {
	stream, err := file.Text()
	if err != nil {
		return "" // it shows again when the file is read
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
	peeked, _ := buffered.Peek(buffered.Size()) // a failure shows again at the next read
	head := string(peeked)

	if wrapped := wrapper.MatchString(head); wrapped || !isJSONLines(head) {
		return eachInDocument(buffered, wrapped, func(text string, line int) error { return read(0, text, line) })
	}
	blocks := source.Blocks{Stream: buffered, Cut: source.LastLineEnd, Size: file.BlockSize()}
	return blocks.Each(workers, func(worker int, block source.Block) error {
		for rest, line := block.Text, block.Line; rest != ""; line++ {
			text := rest
			if end := lineEnd(rest); end >= 0 {
				text, rest = rest[:end], rest[end+source.LineEndAt(rest, end):]
			} else {
				rest = ""
			}
			if text = cell.Trim(text); text != "" {
				if err := read(worker, text, line); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func lineEnd(text string) int {
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' {
			return i
		}
	}
	return -1
}

// isJSONLines tells a file with an object on each line from an array or from indented objects.
func isJSONLines(head string) bool {
	first := strings.TrimSpace(head)
	end := lineEnd(first)
	if strings.HasPrefix(first, "[") {
		return false
	}
	// A first line that is broken still belongs to JSON Lines if the next one starts an object.
	return end < 0 || jsontext.Value(first[:end]).IsValid() || strings.HasPrefix(strings.TrimLeft(first[end:], "\r\n"), `{"`) && !strings.HasSuffix(strings.TrimSpace(first[:end]), "[")
}

// SyntaxError words a decoder's error for the user.
func SyntaxError(err error) error {
	if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) {
		err = syntax.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is cut short; export it again")
	}
	return fmt.Errorf("the JSON is not valid (%w); correct it, or export it again", err)
}
