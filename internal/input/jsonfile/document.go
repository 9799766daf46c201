package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
)

var errTooLong = errors.New("an event is longer than the limit of 1 MiB")

// document reads JSON that is not one value to a line: arrays, indented objects or wrappers, one after another.
type document struct {
	stream  io.Reader
	decoder *jsontext.Decoder
	read    func(text string, line int) error
	// lines counts those that the decoder has been given.
	lines int
	// allowance is how many more bytes the decoder may read for the current value.
	allowance int
	// failure is an error of the stream or of read, as against one of the JSON.
	failure error
}

// Read feeds the decoder.
func (d *document) Read(buffer []byte) (int, error) {
	if d.allowance <= 0 {
		return 0, errTooLong
	}
	n, err := d.stream.Read(buffer[:min(len(buffer), 4096)])
	d.allowance -= n
	d.lines += countLines(buffer[:n])
	if !errors.Is(err, io.EOF) {
		d.failure = err
	}
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func (d *document) line() int { return 1 + d.lines - countLines(d.decoder.UnreadBuffer()) }

// peek returns the kind of the next value, and renews the allowance for it.
func (d *document) peek() jsontext.Kind {
	d.allowance = source.MaxRowBytes
	return d.decoder.PeekKind()
}

func eachInDocument(stream io.Reader, isWrapped bool, read func(text string, line int) error) error {
	d := &document{stream: stream, read: read}
	d.decoder = jsontext.NewDecoder(d, lenient...)
	for {
		var err error
		switch kind := d.peek(); {
		case kind == '[':
			err = d.readList()
		case kind == '{' && isWrapped:
			err = d.readWrapper()
		default:
			err = d.readValue()
		}
		if err != nil {
			return d.explain(err)
		}
	}
}

// explain adds the line to the error that has ended the reading. It returns nil at the end of the file.
func (d *document) explain(err error) error {
	if d.failure != nil || err == io.EOF { //nolint:errorlint // The decoder wraps every other end of input.
		return d.failure
	}
	line := d.line()
	if errors.Is(err, errTooLong) {
		err = errTooLong
	} else if syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); isSyntax {
		unread := d.decoder.UnreadBuffer()
		offset := min(max(syntax.ByteOffset-d.decoder.InputOffset(), 0), int64(len(unread)))
		line += countLines(unread[:offset])
		err = syntaxError(err)
	}
	return input.Errorf("line %d: %v", line, err)
}

func (d *document) readValue() error {
	value, err := d.decoder.ReadValue()
	if err != nil {
		return err
	}
	err = d.read(unsafe.String(unsafe.SliceData(value), len(value)), d.line()-countLines(value))
	if err != nil {
		d.failure = err
	}
	return err
}

// each calls step up to the end of the array or the object that comes next.
func (d *document) each(end jsontext.Kind, step func() error) error {
	if _, err := d.decoder.ReadToken(); err != nil {
		return err
	}
	for d.peek() != end {
		if err := step(); err != nil {
			return err
		}
	}
	_, err := d.decoder.ReadToken()
	return err
}

func (d *document) readList() error { return d.each(']', d.readValue) }

// readWrapper reads the one list in an object, and passes over its other fields.
func (d *document) readWrapper() error {
	found := ""
	err := d.each('}', func() error {
		token, err := d.decoder.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		switch {
		case name == "specversion":
			return errors.New("the data of a CloudEvent must be one JSON object; put a list of lines under its items")
		case !listName.MatchString(name) || d.peek() != '[':
			return d.decoder.SkipValue()
		case found != "":
			return fmt.Errorf("the object has two lists, %q and %q; put them in one, or in a file each", found, name)
		}
		found = name
		return d.readList()
	})
	if err == nil && found == "" {
		return errors.New("the object has no list, as the file's first has; put its events in one")
	}
	return err
}
