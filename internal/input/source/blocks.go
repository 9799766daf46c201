package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"unsafe"

	"github.com/brisk/brisk/internal/base/supervise"
)

// MaxRowBytes is the limit of one row or event.
const MaxRowBytes = 1 << 20

// BlockBytes is the usual size of a block: with what is made of it, it stays in a core's cache.
const BlockBytes = 128 << 10

// Block is a stretch of whole rows.
type Block struct {
	// Text is valid until the function that was given the block returns.
	Text string
	// Number counts blocks from 0, and Line is the line that this one starts on.
	Number, Line int
}

// Blocks cuts a stream into blocks.
type Blocks struct {
	Stream io.Reader
	// Cut returns the end of the last whole row in text, or 0.
	Cut func(text string) int
	// Size is the bytes to read for a block. 0 is BlockBytes.
	Size int

	mutex         sync.Mutex
	carried       []byte
	number, lines int
	ended         bool
	// failure is the error of the earliest block, which is failedBlock.
	failure     error
	failedBlock int
}

// Each has so many goroutines take blocks and call read. It stops at an error,
// and returns the one that comes first in the stream.
func (b *Blocks) Each(workers int, read func(worker int, block Block) error) error {
	work := func(worker int) {
		var buffer []byte
		for block, ok := b.next(&buffer); ok; block, ok = b.next(&buffer) {
			// With every core busy, a garbage collection would otherwise stay open, and slow each write, for tens of milliseconds.
			if block.Number > 0 {
				runtime.Gosched()
			}
			if err := read(worker, block); err != nil {
				b.mutex.Lock()
				b.fail(block.Number, err)
				b.mutex.Unlock()
			}
		}
	}
	var group supervise.Group
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { work(worker) })
	}
	group.Add(func() { work(0) })()
	group.Wait()
	return b.failure
}

func (b *Blocks) fail(number int, err error) {
	if b.failure == nil || number < b.failedBlock {
		b.failure, b.failedBlock = err, number
	}
}

func (b *Blocks) next(buffer *[]byte) (Block, bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.ended || b.failure != nil {
		return Block{}, false
	}
	text, end, err := b.fill(buffer)
	if err != nil {
		b.fail(b.number, err)
		return Block{}, false
	}
	b.carried = append(b.carried[:0], text[end:]...)
	block := Block{Text: text[:end], Number: b.number, Line: b.lines + 1}
	b.number++
	b.lines += CountLines((*buffer)[:end])
	return block, true
}

// fill reads until the buffer holds a whole row, and returns its text and where the rows end.
func (b *Blocks) fill(buffer *[]byte) (text string, end int, err error) {
	const limit = MaxRowBytes + len("\r\n")
	*buffer = append((*buffer)[:0], b.carried...)
	data := *buffer
	size := b.Size
	if size == 0 {
		size = BlockBytes
	}
	for ; ; size *= 2 {
		wanted := min(len(data)+size, limit)
		if cap(data) < wanted {
			data = append(make([]byte, 0, wanted+wanted/8), data...)
		}
		n, err := io.ReadFull(b.Stream, data[len(data):wanted])
		data = data[:len(data)+n]
		*buffer, text = data, unsafe.String(unsafe.SliceData(data), len(data))
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			b.ended = true
			return text, len(text), nil
		} else if err != nil {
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
		return "", 0, fmt.Errorf("line %d is longer than the limit of 1 MiB for a row", b.lines+1)
	}
}

// LastLineEnd returns the position after the last line end in text, or 0. A
// final CR does not count, since its LF may be yet to come.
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
		if b == '\n' || b == '\r' && (i+1 < len(data) && data[i+1] != '\n' || i+1 == len(data) && atEOF) {
			return i + 1, bytes.TrimSuffix(data[:i], []byte("\r")), nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
