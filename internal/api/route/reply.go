package route

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"
)

// MinGzipBytes is the size from which a reply is compressed. A smaller one fits one packet as it is.
const MinGzipBytes = 1024

// gzipTagSuffix replaces the closing quote in the ETag of a compressed body.
const gzipTagSuffix = `-gzip"`

// Reply is a successful answer, ready to be written any number of times without an allocation.
type Reply struct {
	plain        representation
	mediaType    [1]string
	cacheControl []string

	// compressed is made when the first caller asks for it.
	compressed   representation
	compressOnce sync.Once
}

// representation is a body with its headers. Those are arrays, so that slicing them gives a header's values.
type representation struct {
	body   []byte
	length [1]string
	etag   [1]string
}

func newRepresentation(body []byte, etag string) representation {
	return representation{body: body, length: [1]string{strconv.Itoa(len(body))}, etag: [1]string{etag}}
}

// NewReply keeps the body, which must not change afterwards.
func NewReply(body []byte, mediaType string, cacheControl []string) *Reply {
	return NewTaggedReply(body, `"`+strconv.FormatUint(xxh3.Hash(body), 36)+`"`, mediaType, cacheControl)
}

// NewTaggedReply is NewReply with an ETag of the caller's.
func NewTaggedReply(body []byte, etag, mediaType string, cacheControl []string) *Reply {
	return &Reply{plain: newRepresentation(body, etag), mediaType: [1]string{mediaType}, cacheControl: cacheControl}
}

// WithCacheControl returns a reply with the same body.
func (r *Reply) WithCacheControl(cacheControl []string) *Reply {
	return &Reply{plain: r.plain, mediaType: r.mediaType, cacheControl: cacheControl}
}

// Body returns the bytes before compression.
func (r *Reply) Body() []byte { return r.plain.body }

var gzipWriters = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, 3) // the level is valid
	return writer
}}

func (r *Reply) compress() {
	var out bytes.Buffer
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	writer.Reset(&out)
	_, _ = writer.Write(r.plain.body) // into memory
	_ = writer.Close()
	r.compressed = newRepresentation(out.Bytes(), strings.TrimSuffix(r.plain.etag[0], `"`)+gzipTagSuffix)
}

// Write answers a request, and returns the status: 200, or 304 for a caller who has the body.
func (r *Reply) Write(w http.ResponseWriter, request *http.Request, p *Policy) int {
	isShared := r.cacheControl[0] != NoStore[0]
	// A cache that ignores Vary would give a compressed copy to clients that cannot read it.
	usesGzip := len(r.plain.body) >= MinGzipBytes && AcceptsGzip(request) && (!isShared || !isProxied(request))
	chosen := &r.plain
	if usesGzip {
		r.compressOnce.Do(r.compress)
		chosen = &r.compressed
	}
	header := w.Header()
	p.setCommon(header, request)
	header["Etag"] = chosen.etag[:]
	if isShared {
		p.SetShared(header, r.cacheControl)
	} else {
		header["Cache-Control"] = r.cacheControl
	}
	if r.matches(request.Header["If-None-Match"]) {
		w.WriteHeader(http.StatusNotModified)
		return http.StatusNotModified
	}
	header["Content-Type"] = r.mediaType[:]
	header["Content-Length"] = chosen.length[:]
	if usesGzip {
		header["Content-Encoding"] = gzipped
	}
	_, _ = w.Write(chosen.body) // nothing more can be said to a client that has gone
	return http.StatusOK
}

// matches compares ETags weakly, and so also across compression, which proxies add and remove.
func (r *Reply) matches(ifNoneMatch []string) bool {
	for _, list := range ifNoneMatch {
		for tag := range strings.SplitSeq(list, ",") {
			tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
			if tag == "*" || strings.Replace(tag, gzipTagSuffix, `"`, 1) == strings.TrimPrefix(r.plain.etag[0], "W/") {
				return true
			}
		}
	}
	return false
}

// AcceptsGzip reports whether Accept-Encoding names gzip with a weight above 0.
func AcceptsGzip(r *http.Request) bool {
	for _, list := range r.Header["Accept-Encoding"] {
		for coding := range strings.SplitSeq(list, ",") {
			name, weight, _ := strings.Cut(coding, ";")
			if !strings.EqualFold(strings.TrimSpace(name), "gzip") {
				continue
			}
			if weight == "" {
				return true
			}
			quality, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || quality > 0
		}
	}
	return false
}

// forwardingHeaders are those that proxies and CDNs add.
var forwardingHeaders = []string{"X-Forwarded-For", "Forwarded", "Via", "X-Real-Ip", "Cdn-Loop"}

// isProxied reports whether a request says that it has come through a proxy. Anybody can say so.
func isProxied(r *http.Request) bool {
	// No browser speaks HTTP/1.0, but nginx does unless it is told otherwise.
	if !r.ProtoAtLeast(1, 1) {
		return true
	}
	return slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil })
}
