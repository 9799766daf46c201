package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unsafe"
)

// MaxRowBytes is the limit of one row or event.
const MaxRowBytes = 1 << 20

// BlockBytes is the usual size of a block. With what is made of it, it stays in a core's cache.
const BlockBytes = 128 << 10

// LongRowError returns the fault of a row that is past MaxRowBytes.
func LongRowError(line int) error {
	return fmt.Errorf("line %d is longer than the limit of 1 MiB for a row", line)
}

// Block is a stretch of whole rows.
type Block struct {
	// Text is valid until the function that was given the block returns.
	Text string
	// Number counts blocks from 0.
	Number int
	// Line is the line that the block starts on.
	Line int
}

// Blocks cuts a stream into blocks.
type Blocks struct {
	Stream io.Reader
	// Cut returns the end of the last whole row in text, or 0.
	Cut func(text string) int
	// Size is the number of bytes to read for a block. 0 is BlockBytes.
	Size int

	// carried is the start of the row that the last block has cut off.
	carried []byte
	// lines counts those of the blocks so far.
	lines    int
	hasEnded bool
}

// Each has some goroutines take blocks and call read. It stops at an error, and returns the first in the stream.
func (b *Blocks) Each(workers int, read func(worker int, block Block) error) error {
	buffers := make([][]byte, workers)
	next := func(worker int) (Block, error) { return b.next(&buffers[worker]) }
	return EachInParallel(workers, next, func(worker, number int, block Block) error {
		block.Number = number
		return read(worker, block)
	})
}

func (b *Blocks) next(buffer *[]byte) (Block, error) {
	if b.hasEnded {
		return Block{}, io.EOF
	}
	text, end, err := b.fill(buffer)
	if err != nil {
		return Block{}, err
	}
	block := Block{Text: text[:end], Line: b.lines + 1}
	b.carried = append(b.carried[:0], text[end:]...)
	b.lines += CountLines((*buffer)[:end])
	return block, nil
}

// fill reads until the buffer holds a whole row. It returns the buffer's text, and where the whole rows end.
func (b *Blocks) fill(buffer *[]byte) (text string, end int, err error) {
	const limit = MaxRowBytes + len("\r\n")
	*buffer = append((*buffer)[:0], b.carried...)
	data := *buffer
	for size := cmp.Or(b.Size, BlockBytes); ; size *= 2 {
		wanted := min(len(data)+size, limit)
		if cap(data) < wanted {
			data = append(make([]byte, 0, wanted+wanted/8), data...)
		}
		n, err := io.ReadFull(b.Stream, data[len(data):wanted])
		data = data[:len(data)+n]
		*buffer = data
		text = unsafe.String(unsafe.SliceData(data), len(data))
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			b.hasEnded = true
			return text, len(text), nil
		}
		if err != nil {
			return "", 0, err
		}
		if end := b.Cut(text); end > 0 {
			return text, end, nil
		}
		if len(data) < limit {
			continue
		}
		// The first line opens a quote that nothing closes. Its reader will say so.
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			return text, end + LineEndAt(text, end), nil
		}
		return "", 0, LongRowError(b.lines + 1)
	}
}

// LastLineEnd returns the position after the last line end in text, or 0.
// A final CR does not count, since its LF may be yet to come.
func LastLineEnd(text string) int {
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] == '\n' || text[i] == '\r' && i < len(text)-1 {
			return i + 1
		}
	}
	return 0
}

// LineEndAt returns the length of the line end at the given position: 2 for CRLF, else 1.
func LineEndAt(text string, at int) int {
	if text[at] == '\r' && at+1 < len(text) && text[at+1] == '\n' {
		return 2
	}
	return 1
}

// CountLines counts line ends: LF, CRLF or CR.
func CountLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	if bytes.IndexByte(text, '\r') >= 0 {
		lines += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return lines
}

// ScanLines is bufio.ScanLines for every kind of line end.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, b := range data {
		isLoneCR := b == '\r' && (i+1 < len(data) && data[i+1] != '\n' || i+1 == len(data) && atEOF)
		if b == '\n' || isLoneCR {
			return i + 1, bytes.TrimSuffix(data[:i], []byte("\r")), nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
