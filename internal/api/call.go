package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
)

// route is one method on one path, with all that the OpenAPI document says of it.
type route struct {
	method, path, name, summary string
	scope                       config.Scope
	// bearer is set where the handler checks a shopper's token or pass itself, and to anyone where it ignores one.
	bearer bearer
	// isSigned is set where the handler checks a signature of the body. redirects is set where a success is a 303.
	isSigned, redirects bool
	parameters          []string
	// ignoresQuery is for a page, a link or a webhook, to whose address others add what they like.
	ignoresQuery bool
	// accepts and produces list media types. reply is a value of the type of a JSON reply, and body of a JSON request.
	accepts, produces []string
	reply, body       any
	handle            func(*call) error
	// render is set for a public read.
	render func(*reading) (any, error)
	// slots, if not nil, bounds how many calls run at once. Such a route may take long.
	slots chan struct{}
	meter *meter
}

// call is one request on its way through a route.
type call struct {
	route   *route
	writer  http.ResponseWriter
	request *http.Request
	// subject is the id in the path.
	subject string
	query   url.Values
	policy  *policy
	scope   config.Scope
	// hasIgnoredParameters is set where the URL has some that query leaves out.
	hasIgnoredParameters bool
	// body is set on a route for shoppers.
	body []byte
	// status is 0 until the reply has begun.
	status int
}

func (a *API) serve(r *route, w http.ResponseWriter, request *http.Request) {
	started := time.Now()
	c := &call{route: r, writer: w, request: request, subject: cmp.Or(request.PathValue("id"), request.PathValue("category")), policy: a.policy.Load()}
	if err := supervise.Catch(c.run); err != nil {
		problem, isOurs := asProblem(err)
		// Paths, queries and details may hold buyers' ids, so none is logged.
		if a.logger.Debug("request refused", "route", r.name, "code", problem.Code); isOurs {
			a.logger.Error("request failed", "route", r.name, "error", err)
		}
		a.metrics.refusals.WithLabelValues(problem.Code).Inc()
		if c.status != 0 {
			panic(http.ErrAbortHandler) // so that a reply that is cut short cannot pass for a whole one
		}
		c.refuse(problem)
	}
	r.meter.count(c.status)
	r.meter.seconds.Observe(time.Since(started).Seconds())
}

func (c *call) run() (err error) {
	c.policy.setCommon(c.header(), c.request)
	c.header()["Cache-Control"] = noStore
	if c.route.bearer == "" && !c.route.isSigned {
		if c.scope, err = c.policy.authorize(c.request, c.route.scope); err != nil {
			return err
		} else if c.scope != 0 && c.route.slots != nil {
			defer c.spare()()
		}
	}
	if c.request.URL.RawQuery != "" && !c.route.ignoresQuery {
		if err := c.readQuery(); err != nil {
			return err
		}
	}
	if (c.route.bearer != "" || c.route.isSigned) && c.request.ContentLength != 0 {
		defer c.chargeBody()()
	}
	if c.route.bearer != "" && c.request.ContentLength != 0 {
		if err := c.takeShopperBody(); err != nil {
			return err
		}
	}
	if c.route.slots != nil {
		select {
		case c.route.slots <- struct{}{}:
			defer func() { <-c.route.slots }()
		default:
			return overloaded(fmt.Sprintf("more than the limit of %d such requests are under way", cap(c.route.slots)))
		}
		// Over HTTP/2 a write deadline ends the request even while nothing is written.
		if _ = http.NewResponseController(c.writer).SetWriteDeadline(time.Time{}); c.request.ContentLength == 0 {
			c.expectNothing()
		}
	}
	return c.route.handle(c)
}

func (c *call) header() http.Header { return c.writer.Header() }

// The deadlines below fail only on a writer that has none, or a connection that is gone.

// expectNothing lets the handler take its time.
func (c *call) expectNothing() {
	controller := http.NewResponseController(c.writer)
	_, _ = controller.SetReadDeadline(time.Time{}), controller.SetWriteDeadline(time.Time{})
}

// Read reads the body, for as long as the client keeps sending.
func (c *call) Read(buffer []byte) (int, error) {
	_ = http.NewResponseController(c.writer).SetReadDeadline(time.Now().Add(c.policy.StallTimeout))
	n, err := c.request.Body.Read(buffer)
	if err == io.EOF {
		c.expectNothing()
	} else if err != nil {
		err = errIncompleteBody
	}
	return n, err
}

// Write writes the reply, for as long as the client keeps reading.
func (c *call) Write(data []byte) (int, error) {
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(c.policy.StallTimeout))
	return c.writer.Write(data)
}

func (c *call) writeHeader(status int) {
	c.status = status
	c.writer.WriteHeader(status)
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

func (c *call) send(status int, mediaType string, body []byte) {
	c.header().Set("Content-Type", mediaType)
	c.header().Set("Content-Length", strconv.Itoa(len(body)))
	c.writeHeader(status)
	_, _ = c.Write(body) // nothing more can be said to a client that has gone
}

// reply answers with 200 and a value as JSON.
func (c *call) reply(value any) error {
	body, err := encode(value)
	if err == nil {
		c.send(http.StatusOK, jsonType[0], body)
	}
	return err
}

func (c *call) refuse(problem *Problem) {
	switch problem.Status {
	case http.StatusUnauthorized:
		c.header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		c.header().Set("Retry-After", "1")
	case http.StatusInsufficientStorage:
		c.header().Set("Retry-After", "30")
	}
	if problem.retryAfter > 0 {
		c.header().Set("Retry-After", strconv.FormatInt(int64((problem.retryAfter+time.Second-1)/time.Second), 10))
	}
	c.header().Set("Access-Control-Expose-Headers", "Retry-After")
	body, _ := encode(problem) // it holds only text and numbers
	c.send(problem.Status, "application/problem+json", body)
}

// number returns a parameter that is a whole number.
func (c *call) number(name string, usual, least, most int) (int, error) {
	text := c.query.Get(name)
	if text == "" {
		return usual, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		return 0, badParameter("%s takes a whole number from %d to %d", name, least, most)
	}
	return value, nil
}
