package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MaxUnpackedBytes bounds a workbook's or a compressed Parquet file's content.
const MaxUnpackedBytes = 4 << 30

const headBytes = 4096

var refusals = []struct{ prefix, advice string }{
	{"\xd0\xcf\x11\xe0", "is an old .xls workbook, or one with a password; open it and use Save As to make an .xlsx or CSV file"},
	{"%PDF", "is a PDF; export the orders as CSV or XLSX"},
	{"SQLite format", "is an SQLite database; export the table as CSV"},
	{"\xfd7zXZ", "is packed with xz; unpack it, or pack it with gzip or zstd"},
	{"BZh9", "is packed with bzip2; unpack it, or pack it with gzip or zstd"},
	{"7z\xbc\xaf", "is a 7-Zip archive; unpack it first"},
}

var (
	jsonStart   = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)
	markupStart = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html|table|meta|head|style)`)
)

func (f *File) identify(encodingName string) error {
	head, err := readHead(f.unpacked)
	if err != nil {
		return err
	}
	if f.unpack = Unpacker(head); f.unpack != nil {
		if head, err = readHead(f.unpacked); err != nil {
			return err
		}
	}
	for _, refusal := range refusals {
		if bytes.HasPrefix(head, []byte(refusal.prefix)) {
			return errors.New(refusal.advice)
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		f.Format = XLSX
		return f.unpackWhole()
	case bytes.HasPrefix(head, []byte("PAR1")):
		f.Format = Parquet
		return f.unpackWhole()
	}

	if err := f.chooseEncoding(head, encodingName); err != nil {
		return err
	}
	if head, err = readHead(f.Text); err != nil {
		return err
	}
	switch {
	case len(head) < headBytes && len(bytes.TrimSpace(head)) == 0:
		return ErrEmpty
	case markupStart.Match(head):
		return errors.New("is a web page or XML, whatever its name says; open it in a spreadsheet and use Save As to make an .xlsx or CSV file")
	case bytes.Count(head, []byte{0}) > len(head)/8:
		return errors.New("is not text, XLSX or Parquet; export the table as CSV")
	case jsonStart.Match(head) || slices.Contains(jsonExtensions, extension(f.Name)):
		f.Format = JSON
	}
	return nil
}

// ErrEmpty means that a file has no content.
var ErrEmpty = errors.New("is empty; export it again")

func readHead(open func() (io.ReadCloser, error)) ([]byte, error) {
	stream, err := open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(io.LimitReader(stream, headBytes))
}

// unpackWhole serves the formats that are read from their end.
func (f *File) unpackWhole() error {
	if f.unpack == nil {
		return nil
	}
	stream, err := f.unpacked()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := f.spool(io.LimitReader(stream, MaxUnpackedBytes+1)); err != nil {
		return err
	}
	if f.size > MaxUnpackedBytes {
		return errors.New("unpacks to more than the limit of 4 GiB; unpack it first")
	}
	return nil
}

// Longer marks come before those that they begin with.
var byteOrderMarks = []struct {
	mark, name string
	encoding   encoding.Encoding
}{
	{"\xef\xbb\xbf", "", nil},
	{"\xff\xfe\x00\x00", "UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", "UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", "UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", "UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// CheckEncoding returns an error unless Open knows the encoding.
func CheckEncoding(name string) error {
	if _, err := htmlindex.Get(name); err != nil && name != "" {
		return fmt.Errorf("%q is not an encoding; write one such as windows-1251, shift_jis or gbk", name)
	}
	return nil
}

func (f *File) chooseEncoding(head []byte, name string) (err error) {
	var chosen encoding.Encoding
	markBytes := 0
	for _, known := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(known.mark)) {
			chosen, f.Encoding, markBytes = known.encoding, known.name, len(known.mark)
			break
		}
	}
	if markBytes == 0 && name != "" {
		if chosen, err = htmlindex.Get(name); err != nil {
			return CheckEncoding(name)
		}
		f.Encoding = name
	} else if markBytes == 0 {
		if chosen = unmarkedUTF16(head); chosen != nil {
			f.Encoding = "UTF-16"
		}
	}
	f.decode = func(stream io.Reader) io.Reader {
		_, _ = io.CopyN(io.Discard, stream, int64(markBytes)) // a failure shows again at the next read
		if chosen == nil {
			return stream
		}
		return chosen.NewDecoder().Reader(stream)
	}
	return nil
}

// unmarkedUTF16 spots UTF-16 by the zero half of its digits and separators.
func unmarkedUTF16(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/8 && zeros[1] > 4*zeros[0]:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case zeros[0] > len(head)/8 && zeros[0] > 4*zeros[1]:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
