package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// ErrRefused is wrapped by the error of a token endpoint that does not take the client's credentials.
var ErrRefused = errors.New("the token endpoint refuses the client")

// OAuth says how to get tokens by the client credentials grant.
type OAuth struct{ TokenURL, ClientID, ClientSecret, Scope, CA string }

// Tokens keeps a token, and gets the next before it expires.
type Tokens struct {
	grant  clientcredentials.Config
	client *http.Client
	now    func() time.Time

	mutex               sync.Mutex
	token               string
	renewAt, validUntil time.Time
}

// NewTokens sends no request. Its error names a setting in the section.
func NewTokens(section string, o OAuth) (*Tokens, error) {
	config, err := TLS(section, o.CA, "", "")
	if err != nil {
		return nil, err
	}
	grant := clientcredentials.Config{
		TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: strings.Fields(o.Scope),
	}
	//nolint:forbidigo // a token expires by the real clock, whatever the server takes the time to be
	return &Tokens{grant: grant, client: HTTPClient(config), now: time.Now}, nil
}

// Get renews a token after half of its life. While that fails, the token serves for the other half.
func (t *Tokens) Get(ctx context.Context) (string, error) {
	t.mutex.Lock()
	token, renewAt, validUntil := t.token, t.renewAt, t.validUntil
	t.mutex.Unlock()
	asked := t.now()
	if asked.Before(renewAt) {
		return token, nil
	}
	next, err := t.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil && t.now().Before(validUntil) {
		return token, nil
	}
	if err != nil {
		return "", explain(err)
	}
	life := time.Minute
	if !next.Expiry.IsZero() {
		life = time.Until(next.Expiry) //nolint:forbidigo // the library has added the life to the real time
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.token, t.renewAt, t.validUntil = next.AccessToken, asked.Add(life/2), asked.Add(life)
	return t.token, nil
}

// Forget drops a token that a server has refused.
func (t *Tokens) Forget() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.renewAt, t.validUntil = time.Time{}, time.Time{}
}

// explain leaves out the reply's body, which may quote the request.
func explain(err error) error {
	reply, isReply := errors.AsType[*oauth2.RetrieveError](err)
	if !isReply {
		return fmt.Errorf("the token endpoint gives no token: %w", err)
	}
	status := reply.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return fmt.Errorf("the token endpoint answers with status %d", status)
	}
	return fmt.Errorf("%w, with status %d and error %.40q", ErrRefused, status, reply.ErrorCode)
}
