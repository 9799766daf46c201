package route

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
)

// Call is one request on its way through a route.
type Call struct {
	Route   *Route
	Writer  http.ResponseWriter
	Request *http.Request
	// ID is the id or the category in the path.
	ID string
	// Query has the parameters that the route takes.
	Query url.Values
	// HasIgnoredParameters is set where the URL has some that Query leaves out.
	HasIgnoredParameters bool
	Policy               *Policy
	// Scope is what the caller's token may do. It is 0 without a token.
	Scope config.Scope
	// Body is set on a route for shoppers.
	Body []byte
	// Status is 0 until the reply has begun.
	Status int

	// requestID is empty until it is needed. It is an array, so that slicing it gives a header's values.
	requestID  [1]string
	isLabelled bool
	// isOnPublicPort is set where no token counts, since the server has an admin port.
	isOnPublicPort bool
	actions        *action.Log
	// action is nil unless the call is being recorded.
	action *action.Entry
}

// Header returns the headers of the reply.
func (c *Call) Header() http.Header { return c.Writer.Header() }

func (c *Call) setDefaultHeaders() {
	c.Policy.setCommon(c.Header(), c.Request)
	c.Header()["Cache-Control"] = NoStore
}

// Setting a deadline fails only on a writer that has none, or on a connection that is gone.

func (c *Call) setReadDeadline(at time.Time) {
	_ = http.NewResponseController(c.Writer).SetReadDeadline(at)
}

func (c *Call) setWriteDeadline(at time.Time) {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(at)
}

// ClearDeadlines lets the handler take its time.
func (c *Call) ClearDeadlines() {
	c.setReadDeadline(time.Time{})
	c.setWriteDeadline(time.Time{})
}

// Read reads the body, for as long as the client keeps sending.
func (c *Call) Read(buffer []byte) (int, error) {
	c.setReadDeadline(time.Now().Add(c.Policy.StallTimeout))
	n, err := c.Request.Body.Read(buffer)
	if err == io.EOF {
		c.ClearDeadlines()
	} else if err != nil {
		err = ErrIncompleteBody
	}
	return n, err
}

// Write writes the reply, for as long as the client keeps reading.
func (c *Call) Write(data []byte) (int, error) {
	c.setWriteDeadline(time.Now().Add(c.Policy.StallTimeout))
	return c.Writer.Write(data)
}

// WriteHeader begins the reply.
func (c *Call) WriteHeader(status int) {
	c.closeAction(nil)
	c.offerRequestID(c.Header()["Cache-Control"], status == http.StatusOK)
	c.Status = status
	c.Writer.WriteHeader(status)
}

// Send writes a whole reply.
func (c *Call) Send(status int, mediaType string, body []byte) {
	c.Header().Set("Content-Type", mediaType)
	c.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.WriteHeader(status)
	_, _ = c.Write(body) // nothing more can be said to a client that has gone
}

// SendPrepared writes a reply that was made earlier.
func (c *Call) SendPrepared(reply *Reply) {
	c.offerRequestID(reply.cacheControl, true)
	c.Status = reply.Write(c.Writer, c.Request, c.Policy)
}

// Reply answers with 200 and a value as JSON.
func (c *Call) Reply(value any) error {
	body, err := Encode(value)
	if err != nil {
		return err
	}
	c.Send(http.StatusOK, types.JSONType, body)
	return nil
}

// Answer replies with what a service has returned.
func (c *Call) Answer(value any, err error) error {
	if err != nil {
		return err
	}
	return c.Reply(value)
}

func (c *Call) refuse(problem *types.Problem) {
	switch problem.Status {
	case http.StatusUnauthorized:
		c.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		c.Header().Set("Retry-After", "1")
	case http.StatusInsufficientStorage:
		c.Header().Set("Retry-After", "30")
	}
	if problem.RetryAfter > 0 {
		seconds := (problem.RetryAfter + time.Second - 1) / time.Second
		c.Header().Set("Retry-After", strconv.FormatInt(int64(seconds), 10))
	}
	c.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	c.Header()["Cache-Control"] = NoStore
	// Many problems are shared between requests.
	own := *problem
	own.RequestID = c.RequestID()
	body, _ := Encode(&own) // it holds only text and numbers
	c.Send(problem.Status, types.ProblemType, body)
}

// encoding writes a nil slice as [] and a nil map as {}, since the OpenAPI document says that neither is null.
var encoding = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false),
	jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false))

// Encode returns a value as one line of JSON.
func Encode(value any) ([]byte, error) {
	text, err := jsonv2.Marshal(value, encoding)
	return append(text, '\n'), err
}

// NewEncoder returns an encoder that writes what Encode returns, except that nil is null.
func NewEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
