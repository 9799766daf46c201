package events

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/keyfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/trending"
)

func (h *Handler) trendingRoutes() []*route.Route {
	const path = "/v1/trending/{stream}"
	return []*route.Route{
		{
			Method:     http.MethodPost,
			Path:       path,
			Name:       "sendKeys",
			Summary:    "Count keys, all or none",
			Scope:      config.ScopeIngest,
			Parameters: []string{"column", "encoding"},
			Accepts:    []string{"text/plain", "text/csv", types.JSONType, types.LinesType},
			Body:       types.KeyList{},
			Reply:      types.KeyReceipt{},
			Handle:     h.sendKeys,
			Slots:      make(chan struct{}, 4096),
		},
		{
			Method:     http.MethodGet,
			Path:       path,
			Name:       "getTrending",
			Summary:    "A stream's most frequent keys. It needs a token for read, unless the stream is public",
			Parameters: []string{"limit"},
			Reply:      types.Trending{},
			Handle:     h.getTrending,
			Slots:      make(chan struct{}, 4096),
		},
	}
}

func unknownStream(err error) error {
	return route.NewProblem(http.StatusNotFound, "unknown_stream", "there is no such stream; %v", err)
}

func (h *Handler) getTrending(c *route.Call) error {
	stream, unknown := h.trending.Find(c.Request.PathValue("stream"))
	if unknown != nil || !stream.IsPublic {
		if err := c.Require(config.ScopeRead); err != nil {
			return err
		}
		if unknown != nil {
			return unknownStream(unknown)
		}
	}
	limit, err := c.Number("limit", 50, 1, trending.MaxTop)
	if err != nil {
		return err
	}
	list, err := stream.Top(c.Request.Context(), c.Scope != 0)
	if err != nil {
		return err
	}
	reply := types.Trending{
		Stream:     c.Request.PathValue("stream"),
		Window:     board.Window(stream.Window).String(),
		From:       list.From.String(),
		ComputedAt: list.At.String(),
		Total:      types.CountOf(list.Total),
		Epsilon:    stream.Epsilon,
		Delta:      stream.Delta,
		Items:      types.TrendingItems(list.Entries[:min(limit, len(list.Entries))], list.MaxError),
	}
	if c.Scope == 0 {
		c.Policy.SetShared(c.Header(), c.Policy.CacheControl)
	}
	if !c.Scope.Covers(config.ScopeRead) && !c.Policy.PublicCounts {
		reply.Total = ""
		for i := range reply.Items {
			reply.Items[i].Estimate, reply.Items[i].MaxError = "", ""
		}
	}
	return c.Reply(reply)
}

func (h *Handler) sendKeys(c *route.Call) error {
	stream, err := h.trending.Find(c.Request.PathValue("stream"))
	if err != nil {
		return unknownStream(err)
	}
	memory := claim{total: &h.bodyBytes}
	defer memory.release()
	body, err := memory.readEventBody(c)
	if errors.Is(err, errTooLarge) {
		return route.NewProblem(http.StatusRequestEntityTooLarge, "too_large",
			"the keys are past the limit of 64 MiB a request, unpacked; send fewer at a time")
	}
	if err != nil {
		return err
	}
	var keys trending.Keys
	outcome, err := readKeys(c, body, keys.Add)
	if err != nil {
		return asBadInput(err, func(format string, args ...any) *types.Problem {
			problem := route.NewProblem(http.StatusUnprocessableEntity, "invalid_keys", "nothing was counted: "+format,
				args...)
			problem.Detail = strings.ReplaceAll(problem.Detail, "?column= ", "?column=")
			return problem
		})
	}
	if err := stream.Add(c.Request.Context(), &keys); errors.Is(err, trending.ErrOverloaded) {
		return route.Overloaded(err.Error())
	} else if err != nil {
		return err
	}
	return c.Reply(types.KeyReceipt{Accepted: keys.Count, Warnings: warningsOf(outcome, querySpelling)})
}

// readKeys goes by the media type alone, since keys that strangers have typed may look like any format.
func readKeys(c *route.Call, body []byte, visit func(string)) (*input.Report, error) {
	mediaType, _, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	encoding, err := source.EncodingNamed(encoding(c))
	if err != nil {
		return nil, err
	}
	options := keyfile.Options{Column: c.Query.Get("column"), IsTable: true, Encoding: encoding}
	ctx := c.Request.Context()
	text := encoding.Decode(source.UntilDone(ctx, bytes.NewReader(body)))
	switch {
	case mediaType == "text/plain" && options.Column == "":
		return keyfile.ReadLines(bodyName, text, options, visit)
	case isJSONType[mediaType]:
		return keyfile.ReadJSON(bodyName, text, options, visit)
	case !slices.Contains([]string{"text/plain", "text/csv", "application/csv", "text/tab-separated-values"}, mediaType):
		return nil, route.NewProblem(http.StatusUnsupportedMediaType, "unsupported_type",
			"set Content-Type to text/plain for a key on each line, or to application/json, application/x-ndjson or text/csv")
	}
	file, err := source.ReceivedFileOrZIP(ctx, bodyName, bytes.NewReader(body), int64(len(body)), encoding.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Format != source.Delimited {
		return nil, errors.New("the body is not CSV; set its own Content-Type")
	}
	return keyfile.Read(file, options, visit)
}

// Collect adds the metrics of trending.
func (h *Handler) Collect(s route.Sampler) {
	for name, stream := range h.trending.Streams() {
		s.Add("trending_keys_total", "Keys that were stored.", float64(stream.Accepted.Load()), "stream", name)
	}
}
