package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/ranking/report"
)

func TestProgressShowsOnlyOnATerminalAndIsCleared(t *testing.T) {
	for _, width := range []int{0, 80} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			l := &log{out: &out, terminal: report.Terminal{Width: width}}
			l.show("Reading", func() (int64, int64) { return 40, 100 })
			time.Sleep(time.Second)
			l.show("Reading", func() (int64, int64) { return 100, 100 })
			time.Sleep(time.Second)
			l.warn("a \x1b[2Jname")
			got := out.String()
			if strings.Contains(got, "Reading  40%") != (width > 0) || got[strings.LastIndex(got, "\r")+1:] != "warning: a \ufffd[2Jname\n" {
				t.Errorf("with %d columns: %q", width, got)
			}
		})
	}
}
