package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

const (
	// maxMarkupBytes is far more than a row of 1 MiB takes, or one text.
	maxMarkupBytes = 16 << 20
	// sheetMemoryBytes is about what the sheets and texts that are kept in memory may come to.
	// Larger ones are read from temporary files, which is slower.
	sheetMemoryBytes = 256 << 20
)

var (
	errLongMarkup = errors.New("a row or a text of the workbook is past the limit of 16 MiB of markup; " +
		"shorten it, or save the sheet as CSV")
	errOversizedParts = errors.New("the workbook's styles, texts and other parts are past the limit of 32 times " +
		"its own size; save the sheet as CSV")
)

// checkParts refuses a workbook of which excelize would hold far more in memory than the file's size.
func checkParts(archive *zip.Reader, storedBytes int64) error {
	room := maxExpansion(storedBytes)
	for _, member := range archive.File {
		name := nameOf(member)
		size := int64(member.UncompressedSize64)
		if name != "xl/sharedstrings.xml" && !strings.HasPrefix(name, "xl/worksheets/sheet") {
			room -= size
		} else if size > maxMarkupBytes {
			if err := checkStreamed(member, &room); err != nil {
				return err
			}
		}
		if room < 0 {
			return errOversizedParts
		}
	}
	return nil
}

// largestInMemory returns the size up to which sheets and texts may stay in memory.
func largestInMemory(archive *zip.Reader) int64 {
	var held uint64
	for _, member := range archive.File {
		if member.UncompressedSize64 <= maxMarkupBytes {
			held += member.UncompressedSize64
		}
	}
	if held > sheetMemoryBytes {
		return max(sheetMemoryBytes/int64(len(archive.File)), 1)
	}
	return maxMarkupBytes
}

// checkStreamed measures a part that is read a row or a text at a time.
// It takes from room what excelize remembers of the part.
func checkStreamed(member *zip.File, room *int64) error {
	const rememberedBytes = 16
	stream, err := member.Open()
	if err != nil {
		return damaged("workbook", err)
	}
	defer stream.Close()
	// held counts the bytes of the current row or text, or outside those of the current tag.
	held := 0
	isInside := false
	// isTag is set if the next piece follows a "<".
	isTag := false
	for tags := bufio.NewReader(stream); *room >= 0; {
		piece, err := tags.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return damaged("workbook", err)
		}
		if isTag {
			name, isEnd := tagName(piece)
			if string(name) == "row" || string(name) == "si" || string(name) == "sheetData" {
				held = 0
				isInside = !isEnd
			} else if !isInside {
				held = 0
			}
			if !isEnd && (string(name) == "si" || string(name) == "mergeCell") {
				*room -= rememberedBytes
			}
		}
		held += len(piece)
		isTag = err == nil
		if held > maxMarkupBytes {
			return errLongMarkup
		}
	}
	return nil
}

// tagName takes what follows a "<", and leaves out the namespace.
func tagName(tag []byte) (name []byte, isEnd bool) {
	name, isEnd = bytes.CutPrefix(tag, []byte("/"))
	for i, start := 0, 0; i < len(name); i++ {
		if name[i] == ':' {
			start = i + 1
		} else if name[i] < 'A' {
			return name[start:i], isEnd
		}
	}
	return name, isEnd
}
