// Package source opens input files: it tells their format by content, undoes
// compression and encodings, and cuts text into blocks for several cores.
package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/input"
)

// Format is a kind of file.
type Format uint8

// The formats.
const (
	Delimited Format = iota
	JSON
	XLSX
	Parquet
	// ZIP holds other files. Only OpenFileOrZIP and ReceivedFileOrZIP return one.
	ZIP
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is an input that can be read any number of times.
type File struct {
	Name   string
	Format Format
	// Encoding is the one that was named for the text.
	Encoding Encoding
	// IsStream is set for standard input or a pipe, which cannot be opened a second time.
	IsStream bool
	// Partition holds the columns that the names of the file's folders give to all its rows.
	Partition []PartitionColumn

	// ctx is nil for a file that was not received.
	ctx    context.Context
	data   io.ReaderAt
	size   int64
	closer io.Closer
	// packedSize is the size that the content had before it was unpacked into data, or 0.
	packedSize int64
	// unpack undoes the compression of data. It is nil if there is none.
	unpack func(io.Reader) (io.ReadCloser, error)
	// isPlainText is set where decoding would only copy the bytes, which costs a large file time.
	isPlainText bool
	// zip is nil unless the Format is ZIP.
	zip *zipContent
	// reached is the furthest that any reading has got, in stored bytes.
	reached atomic.Int64
}

// Open opens a path, or stdin for "-". An empty encoding is UTF-8. A ZIP must hold one table, which it then stands for.
func Open(path string, stdin io.Reader, encoding string) (*File, error) {
	f, err := OpenFileOrZIP(path, stdin, encoding)
	if err != nil {
		return nil, err
	}
	return f.onlyTable()
}

// OpenFileOrZIP is Open for a caller that reads each table of a ZIP.
func OpenFileOrZIP(path string, stdin io.Reader, encoding string) (*File, error) {
	f := &File{Name: path}
	if path == Stdin {
		f.Name = "standard input"
	}
	if err := f.open(path, stdin); err != nil {
		// The message names the file already.
		if failure, isPathError := errors.AsType[*fs.PathError](err); isPathError && failure.Path == path {
			err = failure.Err
		}
		return nil, f.abandon(err)
	}
	if err := f.identify(encoding); err != nil {
		return nil, f.abandon(err)
	}
	return f, nil
}

// abandon closes a file that cannot be used, and returns the reason as its fault.
func (f *File) abandon(err error) error {
	f.Close()
	return input.InFile(f.Name, err)
}

// Received returns the File of some content that was sent, and not read from a path.
// Every reading of it fails soon after the context has ended.
func Received(ctx context.Context, name string, data io.ReaderAt, size int64, encoding string) (*File, error) {
	f, err := ReceivedFileOrZIP(ctx, name, data, size, encoding)
	if err != nil {
		return nil, err
	}
	return f.onlyTable()
}

// ReceivedFileOrZIP is Received for a caller that reads each table of a ZIP.
func ReceivedFileOrZIP(
	ctx context.Context, name string, data io.ReaderAt, size int64, encoding string,
) (*File, error) {
	f := &File{Name: name, ctx: ctx, data: data, size: size}
	if err := f.identify(encoding); err != nil {
		return nil, f.abandon(err)
	}
	return f, nil
}

// BlockSize returns a Blocks.Size that wastes no memory on a small file.
func (f *File) BlockSize() int {
	if size, known := f.PlainSize(); known && size < BlockBytes {
		return int(size) + 1
	}
	return 0
}

func (f *File) open(path string, stdin io.Reader) error {
	if path == Stdin {
		f.IsStream = true
		return f.spool(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	f.closer = file
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("is a folder; name a file")
	case !info.Mode().IsRegular():
		f.IsStream = true
		return f.spool(file)
	}
	f.data = file
	f.size = info.Size()
	absolute, err := filepath.Abs(path)
	f.Partition = partitionOf(filepath.ToSlash(filepath.Dir(absolute)))
	return err
}

// spool replaces the file's content with a copy of a stream, which can be read only once.
func (f *File) spool(stream io.Reader) error {
	copied := &Spool{}
	_, err := io.Copy(copied, stream)
	f.Close()
	f.data = copied
	f.size = copied.Size()
	f.closer = copied
	f.unpack = nil
	return err
}

// Close releases the file.
func (f *File) Close() {
	if f.closer != nil {
		_ = f.closer.Close() // It was only read, so nothing can be lost.
		f.closer = nil
	}
}

// Stored returns the file's bytes as they are, except that a packed XLSX or Parquet file is unpacked.
func (f *File) Stored() *io.SectionReader {
	return io.NewSectionReader(storedBytes{file: f}, 0, f.size)
}

// PackedSize returns the size of the file as it came, before anything was unpacked.
func (f *File) PackedSize() int64 { return cmp.Or(f.packedSize, f.size) }

// Progress returns how many of the file's stored bytes have been read as text, and how many it has.
func (f *File) Progress() (done, size int64) { return f.reached.Load(), f.size }

// PlainSize returns the size of the file's text, if it is stored as it is read.
func (f *File) PlainSize() (size int64, known bool) {
	return f.size, f.unpack == nil && f.Format != XLSX && f.Format != Parquet
}

// Text returns the content from its start, unpacked and decoded.
// It may hold invalid bytes, which Encoding.Check finds.
func (f *File) Text() (io.ReadCloser, error) {
	stream, err := f.unpacked()
	if err != nil || f.isPlainText {
		return stream, err
	}
	buffered := bufio.NewReaderSize(stream, cmp.Or(f.BlockSize(), BlockBytes))
	return readCloser{Reader: f.Encoding.Decode(buffered), Closer: stream}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (f *File) unpacked() (io.ReadCloser, error) {
	stored := &progressReader{file: f}
	if f.unpack == nil {
		return io.NopCloser(stored), nil
	}
	stream, err := f.unpack(stored)
	if err != nil {
		return nil, damaged(err)
	}
	return unpacking{ReadCloser: stream}, nil
}

// progressReader reads the stored bytes and notes how far it has got.
type progressReader struct {
	file   *File
	offset int64
}

func (w *progressReader) Read(buffer []byte) (int, error) {
	n, err := storedBytes{file: w.file}.ReadAt(buffer, w.offset)
	w.offset += int64(n)
	if w.offset > w.file.reached.Load() {
		w.file.reached.Store(w.offset)
	}
	return n, err
}

// unpacking keeps a cut-off archive from passing for a short one.
type unpacking struct{ io.ReadCloser }

func (u unpacking) Read(buffer []byte) (int, error) {
	n, err := u.ReadCloser.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // io.Reader returns EOF itself
		err = damaged(err)
	}
	return n, err
}

// damaged words an error of unpacking. It does not wrap the cause, which would pass for the end of the file.
func damaged(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return input.Errorf("the compressed file is damaged or cut short (%s); fetch or %v", err.Error(), input.Again)
}

// GzipMagic is how gzip begins.
const GzipMagic = "\x1f\x8b"

// Unpacker returns what undoes the compression that some content begins with, or nil if there is none.
func Unpacker(head []byte, zstdOptions ...zstd.DOption) func(io.Reader) (io.ReadCloser, error) {
	switch {
	case bytes.HasPrefix(head, []byte(GzipMagic)):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstdOptions...)
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	}
	return nil
}

// extension returns a name's extension in lower case, past any compression's.
func extension(name string) string {
	name = strings.ToLower(name)
	for _, packed := range []string{".gz", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, packed)
	}
	return filepath.Ext(name)
}
