package source

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAReceivedFileCannotBeReadOnceItsContextHasEnded(t *testing.T) {
	const text = "id,name\na,Tea\n"
	var packed, archive bytes.Buffer
	packer, zipper := gzip.NewWriter(&packed), zip.NewWriter(&archive)
	entry, err := zipper.Create("products.csv")
	testenv.Must(t, err)
	_, err = io.WriteString(io.MultiWriter(packer, entry), text)
	testenv.Must(t, errors.Join(err, packer.Close(), zipper.Close()))

	for name, content := range map[string]string{"plain": text, "gzip": packed.String(), "ZIP": archive.String()} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			file, err := Received(ctx, "body", strings.NewReader(content), int64(len(content)), "")
			testenv.Must(t, err)
			defer file.Close()
			cancel()
			_, textErr := readHead(file.Text)
			_, storedErr := io.ReadAll(file.Stored())
			if !errors.Is(textErr, context.Canceled) || !errors.Is(storedErr, context.Canceled) {
				t.Errorf("its text gives %v, and its bytes %v", textErr, storedErr)
			}
		})
	}
}

func TestSpoolsThatShareMemoryMoveToDiskWhenItIsUsedUp(t *testing.T) {
	var shared atomic.Int64
	shared.Store(sharedMemoryBytes - 4)
	first, second := Spool{Shared: &shared}, Spool{Shared: &shared}
	for _, spool := range []*Spool{&first, &second} {
		_, err := io.WriteString(spool, "abc")
		testenv.Must(t, err)
		content, err := io.ReadAll(io.NewSectionReader(spool, 0, spool.Size()))
		testenv.Must(t, err)
		testenv.Same(t, string(content), "abc")
	}
	testenv.Same(t, [2]bool{first.file != nil, second.file != nil}, [2]bool{false, true})
	testenv.Must(t, errors.Join(first.Close(), second.Close()))
	testenv.Same(t, shared.Load(), sharedMemoryBytes-4)
}
