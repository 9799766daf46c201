package platform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxReplyBytes = 64 << 20
	// callTimeout allows for a page of orders from a shop on a slow host.
	callTimeout = 2 * time.Minute
)

// A redirect could take the keys to another host.
var webClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Caller makes requests of a shop's API. Its errors hold no secret.
type Caller struct {
	// Pause is the wait before the second try, and then doubles. With 0 a request is tried once.
	Pause time.Duration
}

// Request is one call of a shop's API.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// IsRepeatable is set where it does no harm if the shop carries the request out twice.
	IsRepeatable bool
}

// Reply is a shop's answer, with any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do tries a request again while the shop throttles it and, if it is repeatable, while the shop fails.
func (c Caller) Do(ctx context.Context, request Request) (reply *Reply, err error) {
	attempt := func() (any, error) {
		reply, err = request.send(ctx)
		switch {
		case c.Pause == 0:
			return nil, nil
		case err == nil && reply.Status == http.StatusTooManyRequests:
			return nil, reply.retry()
		case request.IsRepeatable && err != nil:
			return nil, err
		case request.IsRepeatable && reply.Status >= http.StatusInternalServerError:
			return nil, reply.retry()
		}
		return nil, nil
	}
	const tries = 6
	pauses := &backoff.ExponentialBackOff{InitialInterval: c.Pause, Multiplier: 2, MaxInterval: time.Minute}
	// The last attempt's outcome says more than that the tries have run out.
	_, _ = backoff.Retry(ctx, attempt, backoff.WithBackOff(pauses), backoff.WithMaxTries(tries))
	return reply, err
}

// retry returns the error that has package backoff wait for as long as the reply asks.
func (r *Reply) retry() error {
	if seconds, err := strconv.ParseFloat(r.Header.Get("Retry-After"), 64); err == nil {
		return &backoff.RetryAfterError{Duration: time.Duration(seconds * float64(time.Second))}
	}
	return errors.New("the shop is busy")
}

func (r *Request) send(ctx context.Context) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the shop's answer is cut short: %w", err)
	}
	if len(body) > maxReplyBytes {
		return nil, errors.New("the shop's answer is past the limit of 64 MiB")
	}
	return &Reply{Status: response.StatusCode, Header: response.Header, Body: body}, nil
}

// Open sends the request once, for a caller who reads the reply as it comes.
func (r *Request) Open(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, errors.New("the shop's address is no URL")
	}
	maps.Copy(request.Header, r.Header)
	// Hosts' firewalls often refuse Go's own name.
	request.Header.Set("User-Agent", "Brisk")
	response, err := webClient.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		// The URL is left out, since it may have keys in its query.
		return nil, fmt.Errorf("the shop does not answer: %w", failure.Err)
	}
	return response, err
}

// IsLoopback reports whether a URL leads to this machine.
func IsLoopback(link *url.URL) bool {
	return link.Hostname() == "localhost" || net.ParseIP(link.Hostname()).IsLoopback()
}

// IsPrivateChannel reports whether nobody on the way can read what is sent to a URL.
func IsPrivateChannel(link *url.URL) bool {
	return link.Scheme == "https" || link.Scheme == "http" && IsLoopback(link)
}
