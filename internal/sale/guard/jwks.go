package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	json "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/brisk/brisk/internal/base/refusal"
)

const (
	jwksTimeout  = 5 * time.Second
	maxJWKSBytes = 1 << 20
)

// JWKS is a shop's public keys.
type JWKS struct {
	keys      keyfunc.Keyfunc
	isFailing atomic.Bool
}

// FollowJWKS fetches them, and again every ten minutes and for an unknown key id, until the context ends.
func FollowJWKS(ctx context.Context, address string, logger *slog.Logger) (_ *JWKS, err error) {
	j := &JWKS{}
	j.keys, err = keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		Client: &http.Client{Transport: j}, HTTPTimeout: jwksTimeout, RefreshInterval: 10 * time.Minute,
		// Made-up key ids must not turn into many requests to the shop.
		RefreshUnknownKID: rate.NewLimiter(rate.Every(time.Second), 1), RateLimitWaitMax: jwksTimeout / 2,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				if failure, is := errors.AsType[*url.Error](err); is {
					err = failure.Err
				}
				j.isFailing.Store(true)
				logger.Warn("shop.jwks_url cannot be read, so the keys stay as they were", "error", err)
			}
		},
	})
	return j, err
}

// RoundTrip takes an answer without keys for a failure, where the library would forget those that it has.
func (j *JWKS) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	var set struct{ Keys []json.RawMessage }
	body, err := io.ReadAll(io.LimitReader(response.Body, maxJWKSBytes))
	if err = errors.Join(err, response.Body.Close(), json.Unmarshal(body, &set)); err != nil || len(set.Keys) == 0 {
		return nil, fmt.Errorf("the answer is not a JWKS with keys, of up to %d bytes", maxJWKSBytes)
	}
	j.isFailing.Store(false)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (j *JWKS) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	key, err := j.keys.KeyfuncCtx(ctx)(token)
	if err != nil && j.isFailing.Load() {
		return nil, refusal.After(jwksTimeout, refusal.Unavailable, "the shop's keys cannot be fetched; try again shortly")
	}
	return key, err
}
