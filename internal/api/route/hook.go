package route

import (
	"io"
	"net/http"
	"regexp"

	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/types"
)

const maxHookBytes = 8 << 20

// Hook says how the incoming webhooks of one sender are checked and taken.
type Hook struct {
	// Name is the last part of the path.
	Name string
	// Setting names the secrets in the config.
	Setting         string
	SignatureHeader string
	// Secrets returns the current ones. Without any, the hook is off.
	Secrets  func() []string
	IsSigned func(body []byte, signature string, secrets []string) bool
	// Ping, if not nil, matches a body that the sender does not sign, and that is ignored.
	Ping *regexp.Regexp
	// Take is given only bodies with a right signature.
	Take func(c *Call, body []byte) (*types.HookReceipt, error)
}

// Route returns the route that the sender posts to.
func (h *Hook) Route() *Route {
	return &Route{
		Method: http.MethodPost, Path: "/v1/hooks/" + h.Name, Name: h.Name + "Hook",
		Summary:      "Take a webhook that is signed in " + h.SignatureHeader,
		IsSigned:     true,
		IgnoresQuery: true,
		Accepts:      []string{types.JSONType},
		Reply:        types.HookReceipt{},
		Handle:       func(c *Call) error { return c.Answer(h.receive(c)) },
	}
}

func (h *Hook) receive(c *Call) (*types.HookReceipt, error) {
	secrets := h.Secrets()
	if len(secrets) == 0 {
		return nil, NewProblem(http.StatusNotFound, "hook_off", "this hook is off; set %s", h.Setting)
	}
	// Anybody can send a body, so it has the server's own deadline, and gets memory only as its bytes come.
	body, err := io.ReadAll(io.LimitReader(c.Request.Body, maxHookBytes+1))
	switch {
	case err != nil:
		return nil, ErrIncompleteBody
	case len(body) > maxHookBytes:
		return nil, TooLarge("the webhook is past the limit of 8 MiB")
	case h.Ping != nil && h.Ping.Match(body):
		return &types.HookReceipt{Status: "ignored"}, nil
	case !h.IsSigned(body, c.Request.Header.Get(h.SignatureHeader), secrets):
		return nil, NewProblem(http.StatusUnauthorized, "invalid_signature",
			"%s is missing or wrong; check %s, and that nothing changes the body on its way", h.SignatureHeader, h.Setting)
	}
	done := listener.Protect(c.Request)
	defer done()
	return h.Take(c, body)
}
