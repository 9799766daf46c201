package sales

import (
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/guard"
)

// sharedBy marks a reply as the same for everybody, whatever token they have sent.
func sharedBy(c *route.Call, cacheControl []string) {
	c.Policy.SetShared(c.Header(), cacheControl)
	delete(c.Header(), "Vary")
}

func (h *Handler) saleStatus(c *route.Call) error {
	status, err := h.sales.Live.Status(c.ID)
	if err == nil {
		sharedBy(c, route.ForASecond)
		c.Send(http.StatusOK, types.JSONType, status)
	}
	return err
}

func token(c *route.Call) string {
	token, _ := route.BearerToken(c.Request)
	return token
}

func caller(c *route.Call) *admission.Caller {
	header := c.Request.Header
	forwardedFor := header["X-Forwarded-For"]
	proxies := guard.Proxies(c.Policy.Proxies)
	address := proxies.Client(c.Request.RemoteAddr, forwardedFor)
	return &admission.Caller{
		Token: token(c), Address: address, IsForwarded: proxies.Forwards(address, forwardedFor),
		Headers: guard.Headers{
			UserAgent: header.Get("User-Agent"),
			Brands:    header.Get("Sec-Ch-Ua"),
			Platform:  header.Get("Sec-Ch-Ua-Platform"),
			Language:  header.Get("Accept-Language"),
		},
	}
}

// readShopperBody counts the request as a read, so that background work gives way to a rush.
func (h *Handler) readShopperBody(c *route.Call, into any) error {
	h.countRead()
	err := route.DecodeJSON(c.Body, into, route.Leniently)
	if problem, is := errors.AsType[*types.Problem](err); is {
		h.sales.Live.CountRefusal(c.ID, refusal.Code(problem.Code))
	}
	return err
}

// answerShopper is answer for the rush: it encodes faster, and a store's failure is a 503, which the page waits out.
func answerShopper(c *route.Call, value any, err error) error {
	if me, _ := value.(*entry.Me); me != nil && me.Hold != nil && strings.HasPrefix(me.Hold.CheckoutURL, "/") {
		me.Hold.CheckoutURL = serverURL(c) + me.Hold.CheckoutURL
	}
	var body []byte
	if err == nil {
		body, err = json.Marshal(value)
	}
	if err == nil {
		c.Send(http.StatusOK, types.JSONType, body)
	} else if refusal.CodeOf(err) == "" {
		// The service has logged it, once for all who meet it.
		return refusal.New(refusal.Unavailable, "the sale is paused, and places are safe; try again shortly")
	}
	return err
}

func (h *Handler) challenge(c *route.Call) error {
	reply, err := h.sales.Admission.Challenge(c.Request.Context(), c.ID, caller(c))
	return answerShopper(c, reply, err)
}

func (h *Handler) admit(c *route.Call) error {
	var request admission.PassRequest
	if err := h.readShopperBody(c, &request); err != nil {
		return err
	}
	reply, err := h.sales.Admission.Admit(c.Request.Context(), c.ID, caller(c), &request)
	return answerShopper(c, reply, err)
}

func (h *Handler) enter(c *route.Call) error {
	var request entry.EntryRequest
	if err := h.readShopperBody(c, &request); err != nil {
		return err
	}
	reply, err := h.sales.Entries.Enter(c.Request.Context(), c.ID, token(c), &request)
	return answerShopper(c, reply, err)
}

func (h *Handler) me(c *route.Call) error {
	reply, err := h.sales.Entries.Me(c.Request.Context(), c.ID, token(c))
	return answerShopper(c, reply, err)
}

func (h *Handler) leave(c *route.Call) error {
	keepsHold := c.Query.Get("keep_hold") == "true"
	reply, err := h.sales.Entries.Leave(c.Request.Context(), c.ID, token(c), keepsHold)
	return answerShopper(c, reply, err)
}
