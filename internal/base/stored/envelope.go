// Package stored is the envelope of every binary format that Brisk keeps: a
// kind, a version, sections and a checksum. docs/internals/storage.md describes it.
package stored

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Format names what an envelope holds.
type Format struct {
	// Kind has four bytes.
	Kind    string
	Version uint64
}

var (
	// ErrDamaged means that the bytes are not those that were written.
	ErrDamaged = errors.New("is damaged")
	// ErrNewer means that a later release wrote the data.
	ErrNewer = errors.New("was written by a newer release of Brisk; run that release or a later one")
	// ErrUnreachable is wrapped by the error of a store on another server that may soon be back.
	ErrUnreachable = errors.New("cannot be reached")
)

const (
	magic = "BRSK"
	// Everything starts at a multiple of a word, so that arrays can be used where they lie.
	word        = 8
	headerBytes = 2 * word
)

var le = binary.LittleEndian

// Writer writes one envelope. Its first error stops it, and Close returns that.
type Writer struct {
	out     io.Writer
	sum     *xxh3.Hasher
	failure error
}

// NewWriter starts an envelope.
func NewWriter(out io.Writer, format Format) *Writer {
	w := &Writer{out: out, sum: xxh3.New()}
	w.write(le.AppendUint64([]byte(magic+format.Kind), format.Version))
	return w
}

func (w *Writer) write(data []byte) {
	if w.failure == nil && len(data) > 0 {
		_, _ = w.sum.Write(data) // a hash never fails
		_, w.failure = w.out.Write(data)
	}
}

// Section adds a section.
func (w *Writer) Section(data []byte) {
	var zeros [word]byte
	w.write(le.AppendUint64(nil, uint64(len(data))))
	w.write(data)
	w.write(zeros[:padding(len(data))])
}

func padding(size int) int { return -size & (word - 1) }

// Err returns the error that has stopped the writer.
func (w *Writer) Err() error { return w.failure }

// Close adds the checksum.
func (w *Writer) Close() error {
	w.write(le.AppendUint64(nil, w.sum.Sum64()))
	return w.failure
}

// Wrap returns an envelope with the given sections.
func Wrap(format Format, sections ...[]byte) []byte {
	size := headerBytes + word
	for _, section := range sections {
		size += len(section) + 2*word
	}
	out := append(make([]byte, 0, size), magic+format.Kind...)
	out = le.AppendUint64(out, format.Version)
	for _, section := range sections {
		out = append(le.AppendUint64(out, uint64(len(section))), section...)
		out = append(out, make([]byte, padding(len(section)))...)
	}
	return le.AppendUint64(out, xxh3.Hash(out))
}

// Sections is what is left to read of an envelope. They share its memory.
type Sections [][]byte

// Verify checks the checksum of an envelope of any kind and version.
func Verify(data []byte) error {
	if end := len(data) - word; end < headerBytes || end%word != 0 || xxh3.Hash(data[:end]) != le.Uint64(data[end:]) {
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return nil
}

// Open checks an envelope's checksum, kind and version, and finds its sections.
func Open(data []byte, format Format) (Sections, error) {
	switch err := Verify(data); {
	case err != nil:
		return nil, err
	case string(data[:word]) != magic+format.Kind:
		return nil, fmt.Errorf("%w: it holds %q in place of %q", ErrDamaged, data[:word], magic+format.Kind)
	case le.Uint64(data[word:]) > format.Version:
		return nil, fmt.Errorf("has format version %d, above %d, so it %w", le.Uint64(data[word:]), format.Version,
			ErrNewer)
	}
	var sections Sections
	for rest := data[headerBytes : len(data)-word]; len(rest) > 0; {
		size := le.Uint64(rest)
		rest = rest[word:]
		if size > uint64(len(rest)) {
			return nil, fmt.Errorf("%w: a section runs past its end", ErrDamaged)
		}
		sections = append(sections, rest[:size:size])
		rest = rest[int(size)+padding(int(size)):]
	}
	return sections, nil
}

// VersionOf returns the format version of an envelope that Open has accepted.
func VersionOf(data []byte) uint64 { return le.Uint64(data[word:]) }

// Next takes the next section, or nothing after the last.
func (s *Sections) Next() (section []byte) {
	if len(*s) > 0 {
		section, *s = (*s)[0], (*s)[1:]
	}
	return section
}

// Number is a type that arrays are stored of. They are little-endian, as is every processor that Brisk is built for.
type Number interface {
	~uint8 | ~uint32 | ~uint64 | ~int64
}

// Bytes returns an array's memory.
func Bytes[T Number](array []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*int(unsafe.Sizeof(T(0))))
}

// Array returns a section as the array that Bytes was given, without a copy.
func Array[T Number](section []byte) []T {
	if len(section) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(section))), len(section)/int(unsafe.Sizeof(T(0))))
}

// File is a stored envelope's bytes. They may be mapped from disk, and are then valid only until the scope that they
// were opened with is released.
type File struct{ Bytes []byte }
