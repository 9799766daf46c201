package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/report"
)

// log writes to standard error: remarks, warnings and, on a terminal, progress.
type log struct {
	out      io.Writer
	quiet    bool
	terminal report.Terminal
	// stop, if not nil, ends the progress bar and clears it.
	stop func()
}

func newLog(out io.Writer, quiet bool) *log {
	return &log{out: out, quiet: quiet, terminal: terminalOf(out)}
}

func terminalOf(out io.Writer) report.Terminal {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return report.Terminal{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	return report.Terminal{Width: width, Color: os.Getenv("NO_COLOR") == ""}
}

func (l *log) info(format string, args ...any) {
	l.idle()
	if !l.quiet {
		fmt.Fprintln(l.out, l.terminal.Faint(printable(fmt.Sprintf(format, args...))))
	}
}

func (l *log) warn(format string, args ...any) {
	l.idle()
	fmt.Fprintln(l.out, l.terminal.Alert("warning:"), printable(fmt.Sprintf(format, args...)))
}

// gap parts the remarks from a table below them.
func (l *log) gap() {
	if l.terminal.Width > 0 {
		l.info("")
	}
}

// reading shows how much of a file has been read, until the next call of any method.
func (l *log) reading(file *source.File) {
	label := "Reading " + printable(filepath.Base(file.Name))
	if file.Format == source.XLSX || file.Format == source.Parquet {
		l.busy(label)
		return
	}
	l.show(label, file.Progress)
}

// busy shows a spinner until the next call of any method.
func (l *log) busy(label string) { l.show(label, func() (int64, int64) { return 0, -1 }) }

func (l *log) show(label string, progress func() (done, size int64)) {
	l.idle()
	if l.quiet || l.terminal.Width == 0 {
		return
	}
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	l.stop = func() { close(stopping); <-stopped }
	go func() {
		defer close(stopped)
		_, size := progress()
		bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(l.out), progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(24), progressbar.OptionSpinnerType(14), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
		// The first tick comes late enough that a small job shows nothing. A bar that cannot be drawn harms no result.
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stopping:
				_ = bar.Clear()
				return
			case <-ticks:
				done, _ := progress()
				_ = bar.Set64(min(done, max(size-1, 0))) // a full bar would stay on the screen
			}
		}
	}()
}

func (l *log) idle() {
	if l.stop != nil {
		l.stop()
		l.stop = nil
	}
}
