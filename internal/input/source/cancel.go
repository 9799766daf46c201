package source

import (
	"context"
	"io"
)

// Context returns the context that ends every reading of the file: that of the request that it came with, if any.
func (f *File) Context() context.Context {
	if f.ctx == nil {
		return context.Background()
	}
	return f.ctx
}

// IsReceived reports whether the file was sent to a server, which has other work to keep memory for.
func (f *File) IsReceived() bool { return f.ctx != nil }

// storedBytes reads a file's content as it is stored, until the file's context ends.
type storedBytes struct{ file *File }

func (s storedBytes) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := s.file.Context().Err(); err != nil {
		return 0, err
	}
	return s.file.data.ReadAt(buffer, offset)
}

// UntilDone returns a reader that fails once the context has ended.
func UntilDone(ctx context.Context, stream io.Reader) io.Reader {
	return cancellable{ctx: ctx, stream: stream}
}

type cancellable struct {
	ctx    context.Context
	stream io.Reader
}

func (c cancellable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.stream.Read(buffer)
}
