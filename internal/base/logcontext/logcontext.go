// Package logcontext lets a context carry fields for every line that is logged with it, such as a request's id.
package logcontext

import (
	"context"
	"log/slog"
	"slices"
)

type key struct{}

// With returns a context that has some more fields.
func With(ctx context.Context, fields ...slog.Attr) context.Context {
	earlier, _ := ctx.Value(key{}).([]slog.Attr)
	return context.WithValue(ctx, key{}, slices.Concat(earlier, fields))
}

// Handler adds a context's fields to each line.
type Handler struct{ slog.Handler }

// Handle implements slog.Handler.
func (h Handler) Handle(ctx context.Context, record slog.Record) error {
	if fields, hasFields := ctx.Value(key{}).([]slog.Attr); hasFields {
		record = record.Clone()
		record.AddAttrs(fields...)
	}
	return h.Handler.Handle(ctx, record)
}

// WithAttrs implements slog.Handler.
func (h Handler) WithAttrs(fields []slog.Attr) slog.Handler {
	return Handler{h.Handler.WithAttrs(fields)}
}

// WithGroup implements slog.Handler.
func (h Handler) WithGroup(name string) slog.Handler { return Handler{h.Handler.WithGroup(name)} }
