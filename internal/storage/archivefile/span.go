package archivefile

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
)

const spanKey, spanLayout = "brisk.span", "%d-%d r%d"

// Span says which part of the log a file of events stands for. It is zero in a file that does not say.
type Span struct {
	// First and Last are positions. The file may have no row of either, since events can be dropped.
	First, Last int64
	// Revision rises whenever stored events are changed. Of two files that overlap, the higher supersedes the lower.
	Revision int64
}

// SetSpan must be called before Close.
func (w *Writer) SetSpan(span Span) {
	w.out.SetKeyValueMetadata(spanKey, fmt.Sprintf(spanLayout, span.First, span.Last, span.Revision))
}

func spanOf(file *parquet.File) (span Span) {
	text, _ := file.Lookup(spanKey)
	if _, err := fmt.Sscanf(text, spanLayout, &span.First, &span.Last, &span.Revision); err != nil {
		return Span{}
	}
	return span
}
