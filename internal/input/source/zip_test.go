package source

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

// rawZIP writes entries whose headers may lie about the content, which is stored as it is.
func rawZIP(t testing.TB, content string, headers ...zip.FileHeader) []byte {
	t.Helper()
	var saved bytes.Buffer
	archive := zip.NewWriter(&saved)
	for _, header := range headers {
		header.CompressedSize64 = uint64(len(content))
		entry, err := archive.CreateRaw(&header)
		if err == nil {
			_, err = io.WriteString(entry, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return saved.Bytes()
}

func TestZIPsPastTheLimitsAreRefused(t *testing.T) {
	many := make([]zip.FileHeader, maxZIPEntries+1)
	for i := range many {
		many[i].Name = fmt.Sprint(i, ".csv")
	}
	for want, headers := range map[string][]zip.FileHeader{
		"limit of 10,000 files": many,
		"limit of 4 GiB":        {{Name: "a.csv", UncompressedSize64: 3 << 30}, {Name: "b.csv", UncompressedSize64: 3 << 30}},
		"damaged":               {{Name: "longer than it says.csv", UncompressedSize64: 2}},
		"has a password":        {{Name: "a.csv", Flags: 1}},
		"other than Deflate":    {{Name: "a.csv", Method: 9}},
		"has no table":          nil,
	} {
		_, err := Open(Stdin, bytes.NewReader(rawZIP(t, "id\n1\n", headers...)), "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
	}
}

func FuzzZIP(f *testing.F) {
	f.Add(rawZIP(f, "id\n1\n", zip.FileHeader{Name: "k=a%2Fb/a.csv", UncompressedSize64: 5}))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := ReceivedFileOrZIP(t.Context(), "f", bytes.NewReader(content), int64(len(content)), "")
		if err != nil {
			return
		}
		defer file.Close()
		for index := range file.Tables() {
			inner, err := file.Table(index, false)
			if err != nil {
				continue
			}
			if size := inner.Stored().Size(); size > file.TablesSize() {
				t.Errorf("a table has %d bytes, and all of them %d", size, file.TablesSize())
			}
			inner.Close()
		}
	})
}
