// Package client calls a Brisk server, for the commands that work on one.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/types"
)

const (
	// maxReplyBytes has room for the largest draw.
	maxReplyBytes = 2 << 30
	// replyTimeout bounds one attempt once it is sent, and allows for a run or the largest catalog.
	replyTimeout = 30 * time.Minute
)

// Client calls one server.
type Client struct {
	// Server is its URL, without a final slash.
	Server, Token string
	// OnRetry, if not nil, is told of each failure that is tried again.
	OnRetry func(error)
}

// Call is one request.
type Call struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Type         string
	Body         *Body
	// RetryFor is how long to keep trying after failures that may pass. It is only for a call that is safe to repeat.
	RetryFor time.Duration
	// IsLong waits for the reply however long it takes.
	IsLong bool
}

// Body is content that can be sent again.
type Body = io.SectionReader

// Bytes returns some content as a Call's Body.
func Bytes(content []byte) *Body {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// JSON returns a call with a value as its body, or without one for nil.
func JSON(method, path string, value any) Call {
	call := Call{Method: method, Path: path}
	if value != nil {
		body, err := json.Marshal(value)
		if err != nil {
			panic(err) // the values are the commands' own
		}
		call.Type, call.Body = "application/json", Bytes(body)
	}
	return call
}

var httpClient, patientClient = newHTTPClient(replyTimeout), newHTTPClient(0)

func newHTTPClient(timeout time.Duration) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = timeout
	transport.MaxIdleConns = 256
	transport.MaxIdleConnsPerHost = 256
	// A redirect would turn a POST into a GET, whose success would pass for the POST's.
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Do makes a call, and reads its reply into a value, or copies it to an io.Writer. A refusal is an *types.Problem.
func (c *Client) Do(ctx context.Context, call Call, reply any) error {
	var lastErr error
	attempt := func() (any, error) {
		var mayPass bool
		mayPass, lastErr = c.try(ctx, &call, reply)
		if lastErr != nil && (!mayPass || call.RetryFor == 0) {
			return nil, backoff.Permanent(lastErr)
		}
		return nil, lastErr
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond,
		Multiplier:      2,
		MaxInterval:     5 * time.Second,
	}
	onRetry := func(err error, _ time.Duration) {
		if c.OnRetry != nil {
			c.OnRetry(err)
		}
	}
	// The call's own error says more than that of a context which has ended.
	_, _ = backoff.Retry(ctx, attempt,
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(call.RetryFor), backoff.WithNotify(onRetry))
	return lastErr
}

func (c *Client) try(ctx context.Context, call *Call, reply any) (mayPass bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, call.Method,
		strings.TrimSuffix(c.Server+call.Path+"?"+call.Query.Encode(), "?"), nil)
	if err != nil {
		return false, err
	}
	maps.Copy(request.Header, call.Header)
	if call.Body != nil && call.Body.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(call.Body, 0,
			call.Body.Size())), call.Body.Size()
		request.Header.Set("Content-Type", call.Type)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	sender := httpClient
	if call.IsLong {
		sender = patientClient
	}
	response, err := sender.Do(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		if out, isCopied := reply.(io.Writer); isCopied && response.StatusCode == http.StatusOK {
			_, err = io.Copy(out, response.Body)
			if err != nil {
				err = fmt.Errorf("the reply is cut short: %w", err)
			}
			return false, err
		}
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	}
	if err != nil {
		if failure := (*url.Error)(nil); errors.As(err, &failure) {
			err = failure.Err
		}
		return true, fmt.Errorf("no answer from %s (%w); check that brisk serve runs there, "+
			"or name another server with --server", c.Server, err)
	}
	if response.StatusCode == http.StatusOK && json.Unmarshal(body, reply) == nil {
		return false, nil
	}
	mayPass = response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests
	if problem := (&types.Problem{}); json.Unmarshal(body, problem) == nil && problem.Code != "" {
		return mayPass, problem
	}
	return mayPass, fmt.Errorf("%s answers with status %d, and not as Brisk does; check --server", c.Server,
		response.StatusCode)
}
