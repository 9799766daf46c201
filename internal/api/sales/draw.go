package sales

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
)

// drawRecord writes as it goes, since a large record has tens of megabytes.
func (h *Handler) drawRecord(c *route.Call) error {
	drawn, err := h.sales.Live.Draw(c.Request.Context(), c.ID)
	if err != nil {
		return err
	}
	summary, err := json.Marshal(drawn.Summary)
	if err != nil {
		return err
	}
	sharedBy(c, route.ForAMinute)
	c.Header().Set("Content-Type", types.JSONType)
	c.WriteHeader(http.StatusOK)
	if c.Request.Method == http.MethodHead {
		return nil
	}
	out := bufio.NewWriterSize(c, 64<<10)
	text := fmt.Appendf(nil, `%s,"entries":[`, summary[:len(summary)-1])
	for i := 0; i < drawn.List.Len && err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		entry := drawn.List.At(i)
		text, _ = jsontext.AppendQuote(append(append(append(text, "\n"+`{"entry_id":"`...), entry.ID...), `","sku":`...),
			entry.SKU) // it is valid UTF-8
		_, err = out.Write(append(strconv.AppendInt(append(text, `,"tier":`...), int64(entry.Tier), 10), '}'))
		text = text[:0]
	}
	_, _ = out.Write(append(text, "]}\n"...))
	if out.Flush() != nil {
		return context.Canceled // only the connection can fail
	}
	return nil
}
