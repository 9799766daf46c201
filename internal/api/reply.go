package api

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"
)

// reply is the answer to a read, ready to be written any number of times.
type reply struct {
	plain, packed           representation
	packing                 sync.Once
	cacheControl, mediaType []string
	route                   *route
	subject                 string
	// isRead is set once it has been found in the cache.
	isRead, isPacked atomic.Bool
}

type representation struct {
	body []byte
	// values holds those of the headers Content-Length and ETag.
	values [2]string
}

func newReply(body []byte, cacheControl []string, c *call) *reply {
	tag := `"` + strconv.FormatUint(xxh3.Hash(body), 36) + `"`
	return &reply{plain: representation{body, [2]string{strconv.Itoa(len(body)), tag}}, cacheControl: cacheControl, mediaType: jsonType, route: c.route, subject: c.subject}
}

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, 3) // the level is valid
	return packer
}}

const packedTagEnd = `-gzip"`

func (r *reply) pack() {
	r.isPacked.Store(true)
	var out bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&out)
	_, _ = packer.Write(r.plain.body) // into memory
	_ = packer.Close()
	r.packed = representation{out.Bytes(), [2]string{strconv.Itoa(out.Len()), strings.TrimSuffix(r.plain.values[1], `"`) + packedTagEnd}}
}

// write returns the status that it has answered with.
func (r *reply) write(w http.ResponseWriter, request *http.Request, p *policy) int {
	header, chosen := w.Header(), &r.plain
	isShared := r.cacheControl[0] != noStore[0]
	// A cache that ignores Vary would give a packed copy to clients that cannot unpack it.
	if len(chosen.body) >= leastGzipBytes && acceptsGzip(request) && (!isShared || !isProxied(request)) {
		r.packing.Do(r.pack)
		chosen = &r.packed
	}
	p.setCommon(header, request)
	header["Etag"] = chosen.values[1:2:2]
	if isShared {
		p.setShared(header, r.cacheControl)
	} else {
		header["Cache-Control"] = r.cacheControl
	}
	if r.matches(request.Header["If-None-Match"]) {
		w.WriteHeader(http.StatusNotModified)
		return http.StatusNotModified
	}
	if header["Content-Type"], header["Content-Length"] = r.mediaType, chosen.values[0:1:1]; chosen == &r.packed {
		header["Content-Encoding"] = gzipped
	}
	_, _ = w.Write(chosen.body) // nothing more can be said to a client that has gone
	return http.StatusOK
}

// matches compares weakly, and so also across compression, which proxies add and remove.
func (r *reply) matches(lists []string) bool {
	for _, list := range lists {
		for tag := range strings.SplitSeq(list, ",") {
			tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
			if tag == "*" || strings.Replace(tag, packedTagEnd, `"`, 1) == r.plain.values[1] {
				return true
			}
		}
	}
	return false
}

func acceptsGzip(r *http.Request) bool {
	for _, list := range r.Header["Accept-Encoding"] {
		for coding := range strings.SplitSeq(list, ",") {
			if name, weight, _ := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
				if weight == "" {
					return true
				}
				quality, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
				return err != nil || quality > 0
			}
		}
	}
	return false
}
