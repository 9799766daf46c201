package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/keyfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/trending"
	"github.com/brisk/brisk/internal/trending/sketch"
)

func (a *API) trendingRoutes() []*route {
	const path = "/v1/trending/{stream}"
	return []*route{
		{
			method: http.MethodPost, path: path, name: "sendKeys", summary: "Count keys, all or none", scope: config.ScopeIngest, parameters: []string{"column", "encoding"},
			accepts: []string{"text/plain", "text/csv", jsonType[0], LinesType}, body: KeyList{}, reply: KeyReceipt{}, handle: a.sendKeys, slots: make(chan struct{}, 4096),
		},
		{
			method: http.MethodGet, path: path, name: "getTrending", summary: "A stream's most frequent keys. It needs a token for read, unless the stream is public.",
			parameters: []string{"limit"}, reply: Trending{}, handle: a.getTrending, slots: make(chan struct{}, 4096),
		},
	}
}

// KeyList describes the usual body in JSON. Package keyfile reads it, and others.
type KeyList struct {
	Keys []string `json:"keys"`
}

// KeyReceipt says that some keys are on disk.
type KeyReceipt struct {
	Accepted int      `json:"accepted"`
	Warnings []string `json:"warnings,omitempty"`
}

// Trending is a stream's most frequent keys.
type Trending struct {
	Stream     string         `json:"stream"`
	Window     string         `json:"window"`
	From       string         `json:"from" format:"date-time" doc:"The start of the window's oldest bucket."`
	ComputedAt string         `json:"computed_at" format:"date-time"`
	Total      json.Number    `json:"total,omitempty" doc:"All keys of the window, repeats included. Counts need a token, or ranking.public_counts."`
	Epsilon    float64        `json:"epsilon"`
	Delta      float64        `json:"delta"`
	Items      []TrendingItem `json:"items"`
}

// TrendingItem is one key.
type TrendingItem struct {
	Rank     int         `json:"rank"`
	Key      string      `json:"key"`
	Estimate json.Number `json:"estimate,omitempty" doc:"Never too low."`
	MaxError json.Number `json:"max_error,omitempty" doc:"It is further too high with a probability of at most delta."`
}

func countOf(count uint64) json.Number { return json.Number(strconv.FormatUint(count, 10)) }

// TrendingItems numbers some entries.
func TrendingItems(entries []sketch.Entry, maxError uint64) []TrendingItem {
	items := make([]TrendingItem, len(entries))
	for i, entry := range entries {
		items[i] = TrendingItem{i + 1, entry.Key, countOf(entry.Estimate), countOf(maxError)}
	}
	return items
}

func unknownStream(err error) error {
	return problemOf(http.StatusNotFound, "unknown_stream", "there is no such stream; %v", err)
}

func (a *API) getTrending(c *call) error {
	stream, unknown := a.trending.Find(c.request.PathValue("stream"))
	if unknown != nil || !stream.IsPublic {
		if _, err := c.policy.authorize(c.request, config.ScopeRead); err != nil {
			return err
		} else if unknown != nil {
			return unknownStream(unknown)
		}
	}
	limit, err := c.number("limit", 50, 1, trending.MaxTop)
	if err != nil {
		return err
	}
	list, err := stream.Top(c.request.Context(), c.scope != 0)
	if err != nil {
		return err
	}
	reply := Trending{
		c.request.PathValue("stream"), board.Window(stream.Window).String(), list.From.String(), list.At.String(), countOf(list.Total), stream.Epsilon, stream.Delta,
		TrendingItems(list.Entries[:min(limit, len(list.Entries))], list.MaxError),
	}
	if c.scope == 0 {
		c.policy.setShared(c.header(), c.policy.cacheControl)
	}
	if !c.scope.Covers(config.ScopeRead) && !c.policy.PublicCounts {
		reply.Total = ""
		for i := range reply.Items {
			reply.Items[i].Estimate, reply.Items[i].MaxError = "", ""
		}
	}
	return c.reply(reply)
}

func (a *API) sendKeys(c *call) error {
	stream, err := a.trending.Find(c.request.PathValue("stream"))
	if err != nil {
		return unknownStream(err)
	}
	memory := claim{total: &a.bodyBytes}
	defer memory.release()
	body, err := memory.readEventBody(c)
	if errors.Is(err, errTooLarge) {
		return problemOf(http.StatusRequestEntityTooLarge, "too_large", "the keys are past the limit of 64 MiB a request, unpacked; send fewer at a time")
	} else if err != nil {
		return err
	}
	var keys trending.Keys
	outcome, err := c.readKeys(body, keys.Add)
	if err != nil {
		return asBadInput(err, func(format string, args ...any) *Problem {
			problem := problemOf(http.StatusUnprocessableEntity, "invalid_keys", "nothing was counted: "+format, args...)
			problem.Detail = strings.ReplaceAll(problem.Detail, "?column= ", "?column=")
			return problem
		})
	}
	if err := stream.Add(c.request.Context(), &keys); errors.Is(err, trending.ErrOverloaded) {
		return overloaded(err.Error())
	} else if err != nil {
		return err
	}
	return c.reply(KeyReceipt{keys.Count, warningsOf(outcome)})
}

// readKeys goes by the media type alone, since keys that strangers have typed may look like any format.
func (c *call) readKeys(body []byte, visit func(string)) (*table.Report, error) {
	mediaType, _, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type"))
	encoding, err := source.EncodingNamed(c.encoding())
	if err != nil {
		return nil, err
	}
	options := keyfile.Options{Column: c.query.Get("column"), ColumnFlag: "?column=", IsTable: true, Encoding: encoding}
	ctx := c.request.Context()
	text := encoding.Decode(source.UntilDone(ctx, bytes.NewReader(body)))
	switch {
	case mediaType == "text/plain" && options.Column == "":
		return keyfile.ReadLines(bodyName, text, options, visit)
	case isJSONType[mediaType]:
		return keyfile.ReadJSON(bodyName, text, options, visit)
	case !slices.Contains([]string{"text/plain", "text/csv", "application/csv", "text/tab-separated-values"}, mediaType):
		return nil, problemOf(http.StatusUnsupportedMediaType, "unsupported_type", "set Content-Type to text/plain for a key on each line, or to application/json, application/x-ndjson or text/csv")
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

func (m *metrics) collectTrending(s sampler) {
	for name, stream := range m.Trending.Streams() {
		s.add("trending_keys_total", "Keys that were stored.", float64(stream.Accepted.Load()), "stream", name)
	}
}
