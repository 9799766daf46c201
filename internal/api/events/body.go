package events

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

const (
	maxEventBytes = 64 << 20
	// maxBodyBytes bounds all the event requests that are in memory at once.
	maxBodyBytes = 512 << 20
	// bodyName is what messages call a body.
	bodyName   = "the body"
	curlAdvice = "with curl, send a file with --data-binary, since -d drops its line ends"
	// zstdWindowBytes is the most that RFC 9659 lets HTTP ask of a decoder.
	zstdWindowBytes = 8 << 20
)

var errTooLarge = route.NewProblem(http.StatusRequestEntityTooLarge, "too_large",
	"the events are past the limit of 64 MiB a request, unpacked; send fewer at a time, or use brisk import")

// claim is one request's share of the memory for bodies. It grows as bytes really come, so a slow client holds little.
type claim struct {
	total *atomic.Int64
	size  int64
}

func (m *claim) release() { m.total.Add(-m.size) }

func (m *claim) add(size int64) error {
	m.size += size
	if m.total.Add(size) > maxBodyBytes {
		return route.Overloaded("more than the limit of 512 MiB of events are being read")
	}
	return nil
}

// readAll reads up to maxEventBytes. expected is their number, if known.
func (m *claim) readAll(in io.Reader, expected int64) (data []byte, err error) {
	for n := 0; err == nil; data = data[:len(data)+n] {
		if len(data) == cap(data) {
			room := max(4*int64(len(data)), 256<<10)
			if expected >= int64(len(data)) {
				room = min(room, expected+1)
			}
			room = min(room, maxEventBytes+1)
			more := room - int64(cap(data))
			if more == 0 {
				return nil, errTooLarge
			}
			if err := m.add(more); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, room), data...)
		}
		n, err = in.Read(data[len(data):cap(data)])
	}
	if len(data) > maxEventBytes {
		return nil, errTooLarge
	}
	if err == io.EOF {
		return data, nil
	}
	return nil, err
}

// readEventBody returns the body, unpacked whether or not the request says that it is packed.
func (m *claim) readEventBody(c *route.Call) ([]byte, error) {
	isPacked, err := c.IsPacked()
	if err != nil {
		return nil, err
	}
	if c.Request.ContentLength > maxEventBytes {
		return nil, errTooLarge
	}
	body, err := m.readAll(c, c.Request.ContentLength)
	unpack := source.Unpacker(body, zstd.WithDecoderMaxWindow(zstdWindowBytes), zstd.WithDecoderConcurrency(1))
	if err != nil || unpack == nil && !isPacked {
		return body, err
	}
	if !bytes.HasPrefix(body, []byte(source.GzipMagic)) {
		if err := m.add(2 * zstdWindowBytes); err != nil {
			return nil, err
		}
	}
	err = errors.New("it does not begin as gzip or zstd does")
	if unpack != nil {
		var stream io.ReadCloser
		stream, err = unpack(bytes.NewReader(body))
		if err == nil {
			defer stream.Close()
			body, err = m.readAll(stream, -1)
		}
	}
	if err == nil && source.Unpacker(body) != nil {
		err = errors.New("it is packed twice")
	}
	if problem := (*types.Problem)(nil); err != nil && !errors.As(err, &problem) {
		return nil, route.NewProblem(http.StatusBadRequest, "invalid_body",
			"the body cannot be unpacked (%v); pack it again, once", err)
	}
	return body, err
}

// encoding returns the name of the body's encoding: the parameter's, or else the declared charset.
func encoding(c *route.Call) string {
	if name := c.Query.Get("encoding"); name != "" {
		return name
	}
	_, parameters, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	return parameters["charset"]
}

// tableOptions returns how the query says to read a table.
func tableOptions(c *route.Call, schema *table.Schema) (options input.Options, err error) {
	options.Sheet = c.Query.Get("sheet")
	if len(c.Query) == 0 {
		return options, nil
	}
	options.Zone, err = time.LoadLocation(c.Query.Get("timezone"))
	if err != nil {
		return options, route.BadParameter("timezone takes a zone such as Europe/Berlin")
	}
	options.DateOrder = cell.DateOrder(c.Query.Get("date_order"))
	if !slices.Contains([]cell.DateOrder{"", "dmy", "mdy", "ymd"}, options.DateOrder) {
		return options, route.BadParameter("date_order takes dmy, mdy or ymd")
	}
	var known bool
	options.DecimalMark, known = map[string]cell.Mark{"": 0, "point": '.', "comma": ','}[c.Query.Get("decimal_mark")]
	if !known {
		return options, route.BadParameter("decimal_mark takes point or comma")
	}
	options.SkipBadRows, known = map[string]bool{"": false, "false": false, "true": true}[c.Query.Get("skip_bad_rows")]
	if !known {
		return options, route.BadParameter("skip_bad_rows takes true or false")
	}
	if err = source.CheckEncoding(c.Query.Get("encoding")); err == nil {
		options.Map, err = schema.Pairs("map", c.Query["map"])
	}
	if err == nil {
		options.Set, err = schema.Pairs("set", c.Query["set"])
	}
	if err != nil {
		return options, route.BadParameter("%v", err)
	}
	return options, nil
}
