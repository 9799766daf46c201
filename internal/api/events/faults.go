package events

import (
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/ranking/report"
)

// maxFaults is how many bad events a refusal names.
const maxFaults = 1000

// faults collects the bad events of one request.
type faults struct {
	named         []types.Fault
	count, future int
	// isFatal is set where a fault concerns the whole file.
	isFatal bool
}

func (f *faults) add(bad *input.Error) {
	f.count++
	f.isFatal = f.isFatal || bad.Fatal
	if errors.Is(bad, orderfile.ErrFuture) {
		f.future++
	}
	if len(f.named) == maxFaults {
		return
	}
	fault := types.Fault{
		Line:    bad.Line,
		Field:   input.Shorten(querySpelling.Label(bad)),
		Message: querySpelling.Detail(bad),
	}
	if bad.Number > 0 {
		fault.Index = new(bad.Number - 1)
	}
	f.named = append(f.named, fault)
}

func (f *faults) problem() *types.Problem {
	first := f.named[0]
	where := fmt.Sprint("on line ", first.Line)
	if first.Index != nil && first.Line <= 1 {
		where = fmt.Sprint("at index ", *first.Index)
	}
	problem := invalidEvents("nothing was stored, because of %s; the first is %s: %s",
		report.Count(f.count, "bad event"), where, first.Message)
	problem.Errors = f.named
	return problem
}

// maySkip reports whether there are bad rows that so many good ones can be stored without.
func (f *faults) maySkip(good int) bool { return f.count > 0 && !f.isFatal && good > 0 }
