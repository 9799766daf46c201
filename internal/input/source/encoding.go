package source

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brisk/brisk/internal/input"
)

// ErrNotUTF8 is the fault of a value with invalid bytes, where no encoding was named.
var ErrNotUTF8 = input.Errorf("is not UTF-8; name the file's encoding, as in %v, or save the file as UTF-8",
	input.Encoding.To("windows-1252"))

// Encoding is how bytes stand for text. The zero value is UTF-8.
type Encoding struct {
	// Name is empty for UTF-8.
	Name  string
	codec encoding.Encoding
}

// EncodingNamed returns the encoding that an option or a declared charset names. The empty name is UTF-8.
func EncodingNamed(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	codec, err := htmlindex.Get(name)
	if err != nil {
		return Encoding{}, fmt.Errorf("%q is not an encoding; write one such as windows-1252, shift_jis or gbk", name)
	}
	if codec == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{Name: name, codec: codec}, nil
}

// CheckEncoding returns an error unless Open knows the encoding.
func CheckEncoding(name string) error {
	_, err := EncodingNamed(name)
	return err
}

// Decode returns a stream as UTF-8. A byte-order mark overrides the encoding, and is dropped.
// Invalid bytes are no error here, since they matter only in a value that is used. Check finds them.
func (e Encoding) Decode(stream io.Reader) io.Reader {
	codec := e.codec
	if codec == nil {
		codec = encoding.Nop
	}
	return transform.NewReader(stream, unicode.BOMOverride(codec.NewDecoder()))
}

// IsValid reports whether decoded text came from valid bytes. A decoder writes U+FFFD for the others.
func (e Encoding) IsValid(text string) bool {
	return utf8.ValidString(text) && (e.codec == nil || !strings.Contains(text, "\ufffd"))
}

// Check returns an error, worded to follow the name of a value, unless IsValid holds.
func (e Encoding) Check(text string) error {
	switch {
	case e.IsValid(text):
		return nil
	case e.codec == nil:
		return ErrNotUTF8
	}
	return input.Errorf("is not valid %s; name the file's real encoding with %v, or save the file as UTF-8",
		e.Name, input.Encoding.To("NAME"))
}
