package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/input"
)

// MaxUnpackedBytes bounds a workbook's, a ZIP's or a compressed Parquet file's content.
const MaxUnpackedBytes = 4 << 30

const (
	headBytes     = 4096
	emptyZIPMagic = "PK\x05\x06"
)

// unreadableFormats gives the advice on each kind of file that is known by its first bytes, and cannot be read.
var unreadableFormats = map[string]string{
	"\xd0\xcf\x11\xe0": "is an old .xls workbook, or one with a password; " +
		"open it and use Save As to make an .xlsx or CSV file",
	"%PDF":          "is a PDF; export the orders as CSV or XLSX",
	"SQLite format": "is an SQLite database; export the table as CSV",
	"\xfd7zXZ":      "is packed with xz; unpack it, or pack it with gzip or zstd",
	"BZh9":          "is packed with bzip2; unpack it, or pack it with gzip or zstd",
	"7z\xbc\xaf":    "is a 7-Zip archive; unpack it first",
}

// ErrEmpty means that a file has no content.
var ErrEmpty = input.Errorf("is empty; %v", input.Again)

var (
	errMarkup = errors.New("is a web page or XML, whatever its name says; " +
		"open it in a spreadsheet and use Save As to make an .xlsx or CSV file")
	errBinary = input.Errorf("is not text, XLSX or Parquet; export the table as CSV UTF-8, "+
		"or if it is UTF-16 without a byte-order mark, pass %v or %v",
		input.Encoding.To("utf-16le"), input.Encoding.To("utf-16be"))
)

var (
	jsonStart   = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)
	markupStart = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html|table|meta|head|style)`)
)

// identify finds the compression and the format by the content.
func (f *File) identify(encodingName string) error {
	head, err := readHead(f.unpacked)
	if err != nil {
		return err
	}
	f.unpack = Unpacker(head)
	if f.unpack != nil {
		head, err = readHead(f.unpacked)
		if err != nil {
			return err
		}
	}
	for magic, advice := range unreadableFormats {
		if bytes.HasPrefix(head, []byte(magic)) {
			return errors.New(advice)
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte(emptyZIPMagic)):
		if err := f.unpackWhole(); err != nil {
			return err
		}
		return f.identifyZIP(encodingName)
	case bytes.HasPrefix(head, []byte("PAR1")):
		f.Format = Parquet
		return f.unpackWhole()
	}
	return f.identifyText(head, encodingName)
}

// identifyText tells delimited text from JSON, given the first bytes before they are decoded.
func (f *File) identifyText(undecoded []byte, encodingName string) error {
	named, err := EncodingNamed(encodingName)
	if err != nil {
		return err
	}
	f.Encoding = named
	// No byte-order mark begins with an ASCII byte.
	f.isPlainText = named.Name == "" && len(undecoded) > 0 && undecoded[0] < utf8.RuneSelf
	head, err := readHead(f.Text)
	switch {
	case err != nil:
		return err
	case len(head) < headBytes && len(bytes.TrimSpace(head)) == 0:
		return ErrEmpty
	case markupStart.Match(head):
		return errMarkup
	case bytes.Count(head, []byte{0}) > len(head)/8:
		return errBinary
	case jsonStart.Match(head) || slices.Contains(jsonExtensions, extension(f.Name)):
		f.Format = JSON
	}
	return nil
}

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
	f.packedSize = f.PackedSize()
	if err := f.spool(io.LimitReader(stream, MaxUnpackedBytes+1)); err != nil {
		return err
	}
	if f.size > MaxUnpackedBytes {
		return errors.New("unpacks to more than the limit of 4 GiB; unpack it first")
	}
	return nil
}
