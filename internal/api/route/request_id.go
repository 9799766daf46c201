package route

import (
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/logcontext"
)

// saneRequestID takes UUIDs, base64, and the ids of tracers and load balancers. It takes no e-mail address.
var saneRequestID = regexp.MustCompile(`^[\w.:=+/-]{1,128}$`)

var exposesRequestID = []string{types.RequestIDHeader}

// RequestID returns the caller's id of the request if that is sane, and otherwise one of the server's.
func (c *Call) RequestID() string {
	if c.requestID[0] != "" {
		return c.requestID[0]
	}
	if sent := c.Request.Header[types.RequestIDHeader]; len(sent) == 1 && saneRequestID.MatchString(sent[0]) {
		c.requestID[0] = sent[0]
	} else {
		c.requestID[0] = hex.EncodeToString(binary.BigEndian.AppendUint64(nil, rand.Uint64()))
	}
	return c.requestID[0]
}

// SetRequestID puts the id in the reply's headers. Only a handler that goes past the Call to its Writer needs it.
func (c *Call) SetRequestID() {
	c.RequestID()
	header := c.Header()
	header[types.RequestIDHeader] = c.requestID[:]
	const expose = "Access-Control-Expose-Headers"
	if others := header[expose]; others == nil {
		header[expose] = exposesRequestID
	} else {
		header[expose] = slices.Concat(others, exposesRequestID)
	}
}

// offerRequestID leaves the id out of a reply that a CDN may keep, since all callers would get the first one's.
// A hot route logs nothing of a success, so there an id that the caller has not sent would only cost time.
func (c *Call) offerRequestID(cacheControl []string, isSuccess bool) {
	if isSuccess && c.Route.IsHot && c.Request.Header[types.RequestIDHeader] == nil {
		return
	}
	if len(cacheControl) > 0 && strings.Contains(cacheControl[0], "no-store") {
		c.SetRequestID()
	}
}

// labelLogLines has each line that is logged with the request's context name the request and its token.
func (c *Call) labelLogLines() {
	if c.isLabelled {
		return
	}
	c.isLabelled = true
	fields := []slog.Attr{slog.String("request_id", c.RequestID())}
	if c.Scope != 0 {
		fields = append(fields, slog.String("actor", c.Actor()))
	}
	c.Request = c.Request.WithContext(logcontext.With(c.Request.Context(), fields...))
}
