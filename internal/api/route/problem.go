package route

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

// NewProblem returns a refusal with a status and a stable code.
func NewProblem(status int, code, format string, args ...any) *types.Problem {
	return &types.Problem{
		Type:   "about:blank",
		Title:  http.StatusText(status),
		Status: status,
		Code:   code,
		Detail: fmt.Sprintf(format, args...),
	}
}

// BadParameter refuses a parameter of the query or the path.
func BadParameter(format string, args ...any) *types.Problem {
	return NewProblem(http.StatusBadRequest, "invalid_parameter", format, args...)
}

// InvalidBody refuses a body that is not what the route takes.
func InvalidBody(format string, args ...any) *types.Problem {
	return NewProblem(http.StatusBadRequest, string(refusal.InvalidBody), format, args...)
}

// TooLarge refuses a body that is past a limit.
func TooLarge(format string, args ...any) *types.Problem {
	return NewProblem(http.StatusRequestEntityTooLarge, "too_large", format, args...)
}

// Overloaded sheds a request, and says which limit was reached.
func Overloaded(what string) *types.Problem {
	return NewProblem(http.StatusServiceUnavailable, string(refusal.Overloaded), "%s; try again shortly", what)
}

func statusOf(code refusal.Code) int {
	switch code {
	case refusal.InvalidBody:
		return http.StatusBadRequest
	case refusal.InvalidToken, refusal.TokenExpired, refusal.InvalidPass, refusal.PassExpired,
		refusal.LinkUsed, refusal.LinkExpired:
		return http.StatusUnauthorized
	case refusal.AccountTooNew, refusal.NotInvited, refusal.EarlierWinner, refusal.ChallengeFailed,
		refusal.HarderChallenge, refusal.WrongDevice, refusal.WrongToken:
		return http.StatusForbidden
	case refusal.UnknownSale, refusal.UnknownHold, refusal.UnknownPayment, refusal.NoEntry, refusal.NoDraw,
		refusal.UnknownRun, refusal.UnknownImport, refusal.UnknownOverride, refusal.NotPushed:
		return http.StatusNotFound
	case refusal.SaleErased:
		return http.StatusGone
	case refusal.InvalidRules, refusal.UnknownSKU, refusal.InvalidQuantity, refusal.OverLimit,
		refusal.BadCatalog, refusal.BadBatch, refusal.ShopRefuses, refusal.InvalidEmail:
		return http.StatusUnprocessableEntity
	case refusal.TooManyAttempts, refusal.TooManyAccounts, refusal.TooManyMails:
		return http.StatusTooManyRequests
	case refusal.Overloaded, refusal.Unavailable, refusal.Recovering, refusal.NoRun, refusal.RankingOff:
		return http.StatusServiceUnavailable
	}
	return http.StatusConflict
}

// AsProblem words any error for the caller. isServerFault is set for an error that the operator must hear of.
func AsProblem(err error) (problem *types.Problem, isServerFault bool) {
	var refused *refusal.Error
	switch {
	case errors.As(err, &problem):
		return problem, false
	case errors.As(err, &refused):
		problem = NewProblem(statusOf(refused.Code), string(refused.Code), "%s", refused.Message)
		problem.RetryAfter = refused.RetryAfter
		return problem, false
	case errors.Is(err, storage.ErrNoSpace):
		return NewProblem(http.StatusInsufficientStorage, "disk_full",
			"the server's disk is full, so nothing was stored; send it again once there is room"), true
	case errors.Is(err, stored.ErrUnreachable):
		return NewProblem(http.StatusServiceUnavailable, string(refusal.Unavailable),
			"one of the server's stores cannot be reached; send the request again shortly"), false
	case errors.Is(err, context.Canceled):
		return NewProblem(http.StatusServiceUnavailable, "interrupted",
			"the server is stopping, or the caller has gone; try again"), false
	}
	return NewProblem(http.StatusInternalServerError, "internal",
		"the server has failed, and its log says why; the request may be sent again"), true
}
