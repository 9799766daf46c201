package source

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotUTF8 is the fault of a value with invalid bytes, where no encoding was named.
var ErrNotUTF8 = errors.New("is not UTF-8; name the file's encoding, as in --encoding windows-1252, or save the file as UTF-8")

// Encoding is how bytes stand for text. The zero value is UTF-8.
type Encoding struct {
	// Name is empty for UTF-8.
	Name  string
	table encoding.Encoding
}

// EncodingNamed returns the encoding that a flag or a declared charset names. The empty name is UTF-8.
func EncodingNamed(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	table, err := htmlindex.Get(name)
	if err != nil {
		return Encoding{}, fmt.Errorf("%q is not an encoding; write one such as windows-1252, shift_jis or gbk", name)
	}
	if table == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{Name: name, table: table}, nil
}

// CheckEncoding returns an error unless Open knows the encoding.
func CheckEncoding(name string) error {
	_, err := EncodingNamed(name)
	return err
}

// Decode returns a stream as UTF-8. A byte-order mark overrides the encoding, and is dropped.
// Invalid bytes are no error here, since they matter only in a value that is used. Check finds them.
func (e Encoding) Decode(stream io.Reader) io.Reader {
	table := e.table
	if table == nil {
		table = encoding.Nop
	}
	return transform.NewReader(stream, unicode.BOMOverride(table.NewDecoder()))
}

// IsValid reports whether decoded text came from valid bytes. A decoder writes U+FFFD for the others.
func (e Encoding) IsValid(text string) bool {
	return utf8.ValidString(text) && (e.table == nil || !strings.Contains(text, "\ufffd"))
}

// Check returns an error, worded to follow the name of a value, unless IsValid holds.
func (e Encoding) Check(text string) error {
	switch {
	case e.IsValid(text):
		return nil
	case e.table == nil:
		return ErrNotUTF8
	}
	return fmt.Errorf("is not valid %s; name the file's real encoding with --encoding NAME, or save the file as UTF-8", e.Name)
}
