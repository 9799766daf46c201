package keyfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
)

// jsonReader walks values of any size. A string or number is a key, a list has keys, and so has one field of an object.
type jsonReader struct {
	*reader
	in      *jsontext.Decoder
	options Options
	// text counts the bytes since the last token, so that no token can fill memory.
	text *io.LimitedReader
}

// ReadJSON is Read for JSON or JSON Lines.
func ReadJSON(name string, text io.Reader, options Options, visit func(key string)) (*input.Report, error) {
	r := &jsonReader{reader: newReader(name, options, visit), options: options, text: &io.LimitedReader{R: text}}
	r.in = jsontext.NewDecoder(r.text)
	for {
		token, err := r.next()
		if errors.Is(err, io.EOF) && r.text.N > 0 {
			return &input.Report{Name: name, Form: "JSON", Notes: &r.notes}, r.notes.CheckSomethingRead(name)
		}
		if err == nil {
			err = r.value(token)
		}
		if err != nil && r.text.N <= 0 {
			err = errors.New("a value is past the limit of 1 MiB")
		}
		if err != nil && strings.Contains(err.Error(), "invalid UTF-8") {
			err = fmt.Errorf("the text %w", source.ErrNotUTF8)
		}
		if bad, isRow := errors.AsType[*input.Error](err); isRow {
			err = bad.Problem
		}
		if err != nil {
			return nil, input.InFile(name, input.Errorf("near byte %d: %v", r.in.InputOffset(), withoutPackage(err)))
		}
	}
}

func (r *jsonReader) next() (jsontext.Token, error) {
	r.text.N = 2 * source.MaxRowBytes
	return r.in.ReadToken()
}

func (r *jsonReader) value(token jsontext.Token) (err error) {
	switch token.Kind() {
	case '"', '0':
		return r.take(token.String(), 0)
	case 'n':
		return nil
	case '[':
		for token, err = r.next(); err == nil && token.Kind() != ']'; token, err = r.next() {
			if err := r.value(token); err != nil {
				return err
			}
		}
		return err
	case '{':
		return r.object()
	}
	return errors.New("a key is true or false; write it as a string")
}

func (r *jsonReader) object() error {
	for isFound := false; ; {
		token, err := r.next()
		if err != nil || token.Kind() == '}' && isFound {
			return err
		}
		if token.Kind() == '}' {
			problem := input.Errorf("an object has no field %q; name the field with %v", cmp.Or(r.options.Column, keyField),
				input.Column)
			return r.notes.Reject(&input.Error{Problem: problem}, &r.reader.options)
		}
		if name := token.String(); name == cmp.Or(r.options.Column, keyField) || name == "keys" && r.options.Column == "" {
			token, err = r.next()
			if err == nil {
				isFound, err = true, r.value(token)
			}
		} else if err = r.in.SkipValue(); isCountName(name) {
			r.notes.Add(hasCounts, 0, "")
		}
		if err != nil {
			return err
		}
	}
}

// withoutPackage takes the name of the JSON library out of its error.
func withoutPackage(err error) error {
	if text, isLibrarys := strings.CutPrefix(err.Error(), "jsontext: "); isLibrarys {
		return errors.New(text)
	}
	return err
}
