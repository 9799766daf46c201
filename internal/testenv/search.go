package testenv

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// Mentions reports whether some stored bytes have any of the texts, in any letter case. A Parquet file is unpacked too.
func Mentions(t testing.TB, data []byte, texts ...string) bool {
	t.Helper()
	if bytes.HasPrefix(data, []byte("PAR1")) && bytes.HasSuffix(data, []byte("PAR1")) {
		data = append(ParquetValues(t, data), data...)
	}
	data = asciiLower(data)
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(data, asciiLower([]byte(text))) })
}

func asciiLower(data []byte) []byte {
	lower := slices.Clone(data)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return lower
}

// ParquetValues returns every value of a Parquet file, one a line.
func ParquetValues(t testing.TB, data []byte) (values []byte) {
	t.Helper()
	reader := parquet.NewReader(bytes.NewReader(data))
	rows := make([]parquet.Row, 256)
	for {
		count, err := reader.ReadRows(rows)
		for _, row := range rows[:count] {
			for _, value := range row {
				values = append(value.AppendBytes(values), '\n')
			}
		}
		if errors.Is(err, io.EOF) {
			return values
		}
		Must(t, err)
	}
}

// FilesMentioning returns the files under a folder that have any of the texts, by their paths within it.
func FilesMentioning(t testing.TB, folder string, texts ...string) (paths []string) {
	t.Helper()
	files := os.DirFS(folder)
	Must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = fs.ReadFile(files, path)
		}
		// A running server may delete a file meanwhile.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && Mentions(t, data, texts...) {
			paths = append(paths, filepath.ToSlash(path))
		}
		return err
	}))
	return paths
}
