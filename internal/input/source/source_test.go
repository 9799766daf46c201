package source

import (
	"io"
	"os"
	"strings"
	"testing"
)

func textOf(t *testing.T, file *File) string {
	t.Helper()
	stream, err := file.Text()
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	text, err := io.ReadAll(stream)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLongStandardInputCanBeReadTwiceAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	content := "id\n" + strings.Repeat("0123456789\n", spoolMemoryBytes/10)
	file, err := Open(Stdin, io.LimitReader(strings.NewReader(content), 1<<40), "")
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if textOf(t, file) != content {
			t.Error("the copy differs")
		}
	}
	file.Close()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestANamedEncodingYieldsToAMark(t *testing.T) {
	for content, want := range map[string]string{"\xd7\xe0\xe9": "Чай", "\ufeffЧай": "Чай"} {
		file, err := Open(Stdin, strings.NewReader(content), "windows-1251")
		if err != nil {
			t.Fatal(err)
		}
		if got := textOf(t, file); got != want {
			t.Errorf("%q is read as %q", content, got)
		}
	}
}
