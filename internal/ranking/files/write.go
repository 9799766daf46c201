package files

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/storage"
)

// RandomName returns up to 26 random small letters and digits.
func RandomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

// NewName returns a name that no file has had.
func NewName(prefix string) string { return prefix + "-" + RandomName(16) }

// Put writes a file, and stops when the context ends.
func Put(ctx context.Context, blobs storage.Blobs, name string, write func(io.Writer) error) error {
	return blobs.Put(name, func(out io.Writer) error { return write(contextWriter{ctx: ctx, out: out}) })
}

type contextWriter struct {
	ctx context.Context
	out io.Writer
}

func (w contextWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(data)
}

// Missing returns those of some names that a list of files lacks.
func Missing(names []string, present map[string]int64) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return present[name] > 0 })
}
