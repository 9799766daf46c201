package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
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

	retryAfter time.Duration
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
	return problemOf(http.StatusServiceUnavailable, string(refusal.Overloaded), "%s; try again shortly", what)
}

func statusOf(code refusal.Code) int {
	switch code {
	case refusal.InvalidBody:
		return http.StatusBadRequest
	case refusal.InvalidToken, refusal.TokenExpired, refusal.InvalidPass, refusal.PassExpired:
		return http.StatusUnauthorized
	case refusal.AccountTooNew, refusal.NotInvited, refusal.EarlierWinner, refusal.ChallengeFailed, refusal.HarderChallenge, refusal.WrongDevice, refusal.WrongToken:
		return http.StatusForbidden
	case refusal.UnknownSale, refusal.UnknownHold, refusal.UnknownPayment, refusal.NoEntry, refusal.NoDraw,
		refusal.UnknownRun, refusal.UnknownImport:
		return http.StatusNotFound
	case refusal.SaleErased:
		return http.StatusGone
	case refusal.InvalidRules, refusal.UnknownSKU, refusal.InvalidQuantity, refusal.OverLimit,
		refusal.BadCatalog, refusal.BadBatch:
		return http.StatusUnprocessableEntity
	case refusal.TooManyAttempts, refusal.TooManyAccounts:
		return http.StatusTooManyRequests
	case refusal.Overloaded, refusal.Unavailable, refusal.Recovering, refusal.NoRun, refusal.RankingOff:
		return http.StatusServiceUnavailable
	}
	return http.StatusConflict
}

// asProblem words any error for the caller. isOurs is set for one that the operator must hear of.
func asProblem(err error) (problem *Problem, isOurs bool) {
	var refused *refusal.Error
	switch {
	case errors.As(err, &problem):
		return problem, false
	case errors.As(err, &refused):
		problem = problemOf(statusOf(refused.Code), string(refused.Code), "%s", refused.Message)
		problem.retryAfter = refused.RetryAfter
		return problem, false
	case errors.Is(err, storage.ErrNoSpace):
		return problemOf(http.StatusInsufficientStorage, "disk_full", "the server's disk is full, so nothing was stored; send it again once there is room"), true
	case errors.Is(err, stored.ErrUnreachable):
		return problemOf(http.StatusServiceUnavailable, string(refusal.Unavailable), "one of the server's stores cannot be reached; send the request again shortly"), false
	case errors.Is(err, context.Canceled):
		return problemOf(http.StatusServiceUnavailable, "interrupted", "the server is stopping, or the caller has gone; try again"), false
	}
	return problemOf(http.StatusInternalServerError, "internal", "the server has failed, and its log says why; the request may be sent again"), true
}
