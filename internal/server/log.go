package server

import (
	"io"
	"log/slog"

	"github.com/brisk/brisk/internal/base/logcontext"
)

func makeLogger(out io.Writer, isTerminal bool, format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "text" || format == "auto" && isTerminal {
		return slog.New(logcontext.Handler{Handler: slog.NewTextHandler(out, options)})
	}
	return slog.New(logcontext.Handler{Handler: slog.NewJSONHandler(out, options)})
}
