package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/brisk/brisk/internal/ranking"
)

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"A stable name for the problem."`
	Detail string `json:"detail"`
	// Errors name each bad event.
	Errors []Fault `json:"errors,omitempty"`
}

// Fault is what is wrong with one event.
type Fault struct {
	Line    int    `json:"line,omitempty" doc:"The line of the body that the event starts on, from 1."`
	Index   *int   `json:"index,omitempty" doc:"The event's place in a body of JSON, from 0."`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Detail }

func problemOf(status int, code, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func badParameter(format string, args ...any) *Problem {
	return problemOf(http.StatusBadRequest, "invalid_parameter", format, args...)
}

func overloaded(what string) *Problem {
	return problemOf(http.StatusServiceUnavailable, string(ranking.Overloaded), "%s; try again shortly", what)
}

var refusalStatuses = map[ranking.Code]int{
	ranking.Overloaded: http.StatusServiceUnavailable, ranking.Recovering: http.StatusServiceUnavailable, ranking.NoRun: http.StatusServiceUnavailable,
	ranking.UnknownRun: http.StatusNotFound, ranking.OverLimit: http.StatusUnprocessableEntity, ranking.BadCatalog: http.StatusUnprocessableEntity,
}

// asProblem words any error for the caller. isOurs is set for one that the operator must hear of.
func asProblem(err error) (problem *Problem, isOurs bool) {
	var refusal *ranking.Refusal
	switch {
	case errors.As(err, &problem):
		return problem, false
	case errors.As(err, &refusal):
		return problemOf(refusalStatuses[refusal.Code], string(refusal.Code), "%s", refusal.Message), false
	case errors.Is(err, ranking.ErrNoSpace):
		return problemOf(http.StatusInsufficientStorage, "disk_full", "the server's disk is full, so nothing was stored; send it again once there is room"), true
	case errors.Is(err, context.Canceled):
		return problemOf(http.StatusServiceUnavailable, "interrupted", "the server is stopping, or the caller has gone; try again"), false
	}
	return problemOf(http.StatusInternalServerError, "internal", "the server has failed, and its log says why; the request may be sent again"), true
}
