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
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/source"
)

// wrapper is the start of an object that only holds the list, as APIs return it.
var wrapper = regexp.MustCompile(`^\s*\{\s*"(events|orders|sales|products|categories|returns|data|rows|records)"\s*:\s*\[`)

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
	buffered := bufio.NewReaderSize(stream, 4096)
	peeked, _ := buffered.Peek(buffered.Size()) // a failure shows again at the next read
	head := string(peeked)

	if wrapped := wrapper.MatchString(head); wrapped || !isJSONLines(head) {
		return eachInDocument(buffered, wrapped, func(text string, line int) error { return read(0, text, line) })
	}
	blocks := source.Blocks{Stream: buffered, Cut: source.LastLineEnd}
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

var errTooLong = errors.New("an event is longer than the limit of 1 MiB")

// metered counts the lines that it has passed on, and refuses to run far ahead of the last whole value.
type metered struct {
	stream    io.Reader
	lines     int
	allowance int
	// failure is the stream's own error, which the decoder would report as bad JSON.
	failure error
}

func (m *metered) Read(buffer []byte) (int, error) {
	if m.allowance <= 0 {
		return 0, errTooLong
	}
	n, err := m.stream.Read(buffer[:min(len(buffer), 4096)])
	if m.allowance -= n; !errors.Is(err, io.EOF) {
		m.failure = err
	}
	m.lines += countLineFeeds(buffer[:n])
	return n, err
}

func countLineFeeds(text []byte) int {
	return strings.Count(unsafe.String(unsafe.SliceData(text), len(text)), "\n")
}

func eachInDocument(stream io.Reader, wrapped bool, read func(text string, line int) error) error {
	meter := &metered{stream: stream}
	decoder := jsontext.NewDecoder(meter, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	line := func() int { return 1 + meter.lines - countLineFeeds(decoder.UnreadBuffer()) }
	// listDepth is how deep the decoder is while it stands in the list.
	listDepth := 1
	if wrapped {
		listDepth = 2
	}
	for {
		meter.allowance = source.MaxRowBytes
		var value jsontext.Value
		var err error
		switch kind, depth := decoder.PeekKind(), decoder.StackDepth(); {
		case depth == listDepth && kind != ']', depth == 0 && !wrapped && kind != '[':
			value, err = decoder.ReadValue()
		case depth == 1 && wrapped && kind != '}' && inLaterMember(decoder):
			err = decoder.SkipValue()
		default:
			_, err = decoder.ReadToken()
		}
		if err == io.EOF { //nolint:errorlint // the decoder wraps every other end of input
			return nil
		}
		if errors.Is(err, errTooLong) {
			return fmt.Errorf("line %d: %w", line(), errTooLong)
		} else if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) && meter.failure == nil {
			unread := decoder.UnreadBuffer()
			into := min(max(syntax.ByteOffset-decoder.InputOffset(), 0), int64(len(unread)))
			return fmt.Errorf("line %d: %w", line()+countLineFeeds(unread[:into]), SyntaxError(err))
		} else if err != nil {
			return cmp.Or(meter.failure, err)
		}
		if value != nil {
			if err := read(unsafe.String(unsafe.SliceData(value), len(value)), line()-countLineFeeds(value)); err != nil {
				return err
			}
		}
	}
}

// inLaterMember reports whether the decoder is past a wrapper's list, among its counts and links.
func inLaterMember(decoder *jsontext.Decoder) bool {
	_, tokens := decoder.StackIndex(1)
	return tokens >= 2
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
