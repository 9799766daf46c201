package types

import (
	"time"
)

// RequestIDHeader names a request in its reply and in the server's log.
const RequestIDHeader = "X-Request-Id"

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"A stable name for the problem."`
	Detail string `json:"detail"`
	// RequestID is set as the problem is sent.
	RequestID string `json:"request_id,omitempty" doc:"The same as the header X-Request-Id, and as in the server's log."`
	// Errors name each bad event.
	Errors []Fault `json:"errors,omitempty"`

	// RetryAfter, if not 0, is sent as a header.
	RetryAfter time.Duration `json:"-"`
}

// Fault is what is wrong with one event.
type Fault struct {
	Line    int    `json:"line,omitempty" doc:"The line of the body that the event starts on, from 1."`
	Index   *int   `json:"index,omitempty" doc:"The event's place in a body of JSON, from 0."`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Detail }
