package jsonfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input/source"
)

var errTooLong = errors.New("an event is longer than the limit of 1 MiB")

// document reads JSON that is not one value to a line: arrays, indented objects or wrappers, one after another.
type document struct {
	stream  io.Reader
	decoder *jsontext.Decoder
	read    func(text string, line int) error
	// lines counts those that the decoder has been given, and allowance is how far it may still read ahead.
	lines, allowance int
	// failure is an error of the stream or of read, as against one of the JSON.
	failure error
}

func (d *document) Read(buffer []byte) (int, error) {
	if d.allowance <= 0 {
		return 0, errTooLong
	}
	n, err := d.stream.Read(buffer[:min(len(buffer), 4096)])
	if d.allowance -= n; !errors.Is(err, io.EOF) {
		d.failure = err
	}
	d.lines += countLines(buffer[:n])
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func (d *document) line() int { return 1 + d.lines - countLines(d.decoder.UnreadBuffer()) }

func (d *document) peek() jsontext.Kind {
	d.allowance = source.MaxRowBytes
	return d.decoder.PeekKind()
}

func eachInDocument(stream io.Reader, wrapped bool, read func(text string, line int) error) (err error) {
	d := &document{stream: stream, read: read}
	d.decoder = jsontext.NewDecoder(d, lenient...)
	for err == nil {
		switch kind := d.peek(); {
		case kind == '[':
			err = d.list()
		case kind == '{' && wrapped:
			err = d.wrapper()
		default:
			err = d.value()
		}
	}

	line := d.line()
	var syntax *jsontext.SyntacticError
	switch {
	case d.failure != nil || err == io.EOF: //nolint:errorlint // the decoder wraps every other end of input
		return d.failure
	case errors.Is(err, errTooLong):
		err = errTooLong
	case errors.As(err, &syntax):
		unread := d.decoder.UnreadBuffer()
		line, err = line+countLines(unread[:min(max(syntax.ByteOffset-d.decoder.InputOffset(), 0), int64(len(unread)))]), SyntaxError(err)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func (d *document) value() error {
	value, err := d.decoder.ReadValue()
	if err == nil {
		err = d.read(unsafe.String(unsafe.SliceData(value), len(value)), d.line()-countLines(value))
		d.failure = cmp.Or(err, d.failure)
	}
	return err
}

// each calls step up to the end of the array or the object that comes next.
func (d *document) each(end jsontext.Kind, step func() error) error {
	_, err := d.decoder.ReadToken()
	for err == nil && d.peek() != end {
		err = step()
	}
	if err == nil {
		_, err = d.decoder.ReadToken()
	}
	return err
}

func (d *document) list() error { return d.each(']', d.value) }

func (d *document) wrapper() error {
	found := ""
	err := d.each('}', func() error {
		token, err := d.decoder.ReadToken()
		if err != nil {
			return err
		}
		switch name := token.String(); {
		case name == "specversion":
			return errors.New("the data of a CloudEvent must be one JSON object; put a list of lines under its items")
		case !listName.MatchString(name) || d.peek() != '[':
			return d.decoder.SkipValue()
		case found != "":
			return fmt.Errorf("the object has two lists, %q and %q; put them in one, or in a file each", found, name)
		default:
			found = name
			return d.list()
		}
	})
	if err == nil && found == "" {
		return errors.New("the object has no list, as the file's first has; put its events in one")
	}
	return err
}
