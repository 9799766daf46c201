package jsonfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is the text of one JSON value.
type Value string

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v[0] == 'n' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v[0] == '"' }

// IsNumber reports whether the value is a number.
func (v Value) IsNumber() bool { return v[0] == '-' || v[0]-'0' <= 9 }

// IsList reports whether the value is an array.
func (v Value) IsList() bool { return v[0] == '[' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v[0] == '{' }

// Text returns a string's content, nothing for null, and any other value as it is written.
func (v Value) Text() string {
	switch {
	case v.IsNull():
		return ""
	case !v.IsString():
		return string(v)
	}
	// Invalid bytes are kept, so that whoever uses the text can refuse them.
	text := string(v)
	if strings.IndexByte(text, '\\') < 0 || !utf8.ValidString(text) {
		return text[1 : len(text)-1]
	}
	// A lone half of a surrogate pair is the only possible fault, and becomes U+FFFD.
	unquoted, _ := jsontext.AppendUnquote(nil, []byte(text))
	return string(unquoted)
}

// Walker goes through objects and arrays without copying them. The zero value
// is ready. What a callback is given needs a Walker of its own to go deeper.
type Walker struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	members []Member
}

var (
	errNotObject = errors.New(`the value is not a JSON object; write each as {"field": value, …}`)
	lenient      = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// Fields calls visit with each field of the object in text, which may be invalid JSON.
func (w *Walker) Fields(text string, visit func(name string, value Value) error) error {
	if !strings.HasPrefix(text, "{") {
		return errNotObject
	}
	members, isFlat := w.Flat(text)
	if !isFlat {
		return w.decodeFields(text, visit)
	}
	for _, m := range members {
		if err := visit(m.Name, m.Value); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) decodeFields(text string, visit func(name string, value Value) error) error {
	var name Value
	return w.Elements(Value(text), func(value Value) error {
		if name == "" {
			name = value
			return nil
		}
		field := name.Text()
		name = ""
		return visit(field, value)
	})
}

// Texts returns the Text of each element of an array.
func (w *Walker) Texts(list Value) (texts []string, err error) {
	err = w.Elements(list, func(element Value) error {
		texts = append(texts, element.Text())
		return nil
	})
	return texts, err
}

// Elements calls visit with each element of an array, or each name and value of an object.
func (w *Walker) Elements(text Value, visit func(Value) error) error {
	// The decoder reads a bytes.Buffer in place and never writes to it.
	w.buffer = *bytes.NewBuffer(unsafe.Slice(unsafe.StringData(string(text)), len(text)))
	w.decoder.Reset(&w.buffer, lenient...)
	if _, err := w.decoder.ReadToken(); err != nil {
		return syntaxError(err)
	}
	for kind := w.decoder.PeekKind(); kind != '}' && kind != ']'; kind = w.decoder.PeekKind() {
		raw, err := w.decoder.ReadValue()
		if err != nil {
			return syntaxError(err)
		}
		end := int(w.decoder.InputOffset())
		if err := visit(text[end-len(raw) : end]); err != nil {
			return err
		}
	}
	if _, err := w.decoder.ReadToken(); err != nil {
		return syntaxError(err)
	}
	if int(w.decoder.InputOffset()) < len(text) {
		if _, err := w.decoder.ReadToken(); !errors.Is(err, io.EOF) {
			return syntaxError(errors.New("text follows the object; put each object on its own line, with no comma"))
		}
	}
	return nil
}
