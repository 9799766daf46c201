//go:build linux && !race

package e2e

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// swollen is a head, and then a filling again and again for about so many MiB.
// It is packed once, and the result repeated.
type swollen struct {
	head, filling string
	mebibytes     int
}

func (s swollen) block() string { return strings.Repeat(s.filling, 1<<20/len(s.filling)) }

func (s swollen) packed(t *testing.T, pack func(out io.Writer, text string) error) []byte {
	var head, block bytes.Buffer
	must(t, pack(&head, s.head))
	must(t, pack(&block, s.block()))
	return append(head.Bytes(), bytes.Repeat(block.Bytes(), s.mebibytes)...)
}

func writeThen(packer io.Writer, text string, end func() error) error {
	if _, err := io.WriteString(packer, text); err != nil {
		return err
	}
	return end()
}

func gzipped(t *testing.T, s swollen) []byte {
	return s.packed(t, func(out io.Writer, text string) error {
		packer := gzip.NewWriter(out)
		return writeThen(packer, text, packer.Close)
	})
}

func zstdPacked(t *testing.T, s swollen, window int) []byte {
	return s.packed(t, func(out io.Writer, text string) error {
		packer, err := zstd.NewWriter(out, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
		must(t, err)
		return writeThen(packer, text, packer.Close)
	})
}

// workbookWith returns an empty workbook with one part in place of its own.
func workbookWith(t *testing.T, name string, s swollen) []byte {
	empty, err := excelize.NewFile().WriteToBuffer()
	must(t, err)
	parts, err := zip.NewReader(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	must(t, err)
	var book bytes.Buffer
	archive := zip.NewWriter(&book)
	for _, part := range parts.File {
		if part.Name != name {
			must(t, archive.Copy(part))
		}
	}
	const lastBlock = "\x03\x00"
	content := append(s.packed(t, func(out io.Writer, text string) error {
		packer, _ := flate.NewWriter(out, flate.DefaultCompression)
		return writeThen(packer, text, packer.Flush)
	}), lastBlock...)
	out, err := archive.CreateRaw(&zip.FileHeader{
		Name: name, Method: zip.Deflate, CompressedSize64: uint64(len(content)),
		UncompressedSize64: uint64(len(s.head) + s.mebibytes*len(s.block())),
	})
	must(t, err)
	must(t, writeThen(out, string(content), archive.Close))
	return book.Bytes()
}

// parquetWith has a row for each id, in a page of its own, and then a thousand empty ones. The first row has the tags.
func parquetWith(t *testing.T, ids []string, tags ...string) []byte {
	type row struct {
		ID    string   `parquet:"product_id,plain,zstd"`
		Units int      `parquet:"units"`
		Time  string   `parquet:"ts"`
		Tags  []string `parquet:"tags,list" parquet-element:",dict,zstd"`
	}
	var file bytes.Buffer
	// Statistics would have the long values as they are.
	writer := parquet.NewGenericWriter[row](&file, parquet.DataPageStatistics(false), parquet.SkipPageBounds("product_id"),
		parquet.SkipPageBounds("tags", "list", "element"))
	for _, id := range append(ids, make([]string, 1000)...) {
		_, err := writer.Write([]row{{id, 1, "2026-10-10", tags}})
		must(t, err)
		tags = nil
	}
	must(t, writer.Close())
	return file.Bytes()
}

// statusOfEndless announces a body of 100 GB, and sends it until there is an answer.
func statusOfEndless(t *testing.T, url, request string) int {
	connection, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	must(t, err)
	defer connection.Close() //nolint:errcheck // a test
	must(t, connection.SetDeadline(time.Now().Add(time.Minute)))
	go func() {
		_, err := fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nContent-Type: "+
			"application/json\r\nContent-Length: 100000000000\r\n\r\n", request, adminToken)
		for spaces := bytes.Repeat([]byte(" "), 1<<20); err == nil; {
			_, err = connection.Write(spaces)
		}
	}()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
