package api

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/guard"
)

var (
	forASecond = []string{"public, max-age=1"}
	forAMinute = []string{"public, max-age=60"}
)

// sharedBy marks a reply as the same for everybody, whatever token they have sent.
func (c *call) sharedBy(cacheControl []string) {
	c.policy.setShared(c.header(), cacheControl)
	delete(c.header(), "Vary")
}

func (a *API) saleStatus(c *call) error {
	status, err := a.sales.Status(c.subject)
	if err == nil {
		c.sharedBy(forASecond)
		c.send(http.StatusOK, jsonType[0], status)
	}
	return err
}

// drawRecord writes as it goes, since a large record has tens of megabytes.
func (a *API) drawRecord(c *call) error {
	drawn, err := a.sales.Draw(c.request.Context(), c.subject)
	if err != nil {
		return err
	}
	summary, err := json.Marshal(drawn.Summary)
	if err != nil {
		return err
	}
	c.sharedBy(forAMinute)
	c.header()["Content-Type"] = jsonType
	if c.writeHeader(http.StatusOK); c.request.Method == http.MethodHead {
		return nil
	}
	out := bufio.NewWriterSize(c, 64<<10)
	text := fmt.Appendf(nil, `%s,"entries":[`, summary[:len(summary)-1])
	for i := 0; i < drawn.List.Len && err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		entry := drawn.List.At(i)
		text, _ = jsontext.AppendQuote(append(append(append(text, "\n"+`{"entry_id":"`...), entry.ID...), `","sku":`...), entry.SKU) // it is valid UTF-8
		_, err = out.Write(append(strconv.AppendInt(append(text, `,"tier":`...), int64(entry.Tier), 10), '}'))
		text = text[:0]
	}
	if _, _ = out.Write(append(text, "]}\n"...)); out.Flush() != nil {
		return context.Canceled // only the connection can fail
	}
	return nil
}

func (c *call) token() string {
	token, _ := bearerToken(c.request)
	return token
}

func (c *call) caller() *sale.Caller {
	header := c.request.Header
	forwardedFor := header["X-Forwarded-For"]
	proxies := guard.Proxies(c.policy.Proxies)
	address := proxies.Client(c.request.RemoteAddr, forwardedFor)
	return &sale.Caller{
		Token: c.token(), Address: address, IsForwarded: proxies.Forwards(address, forwardedFor),
		Headers: guard.Headers{UserAgent: header.Get("User-Agent"), Brands: header.Get("Sec-Ch-Ua"), Platform: header.Get("Sec-Ch-Ua-Platform"), Language: header.Get("Accept-Language")},
	}
}

// readShopperBody counts the request as a read, so that background work gives way to a rush.
func (a *API) readShopperBody(c *call, into any) error {
	a.reads.Add(1)
	err := decodeJSON(c.body, into, leniently)
	if problem, is := errors.AsType[*Problem](err); is {
		a.sales.CountRefusal(c.subject, refusal.Code(problem.Code))
	}
	return err
}

// answerShopper is answer for the rush: it encodes faster, and a store's failure is a 503, which the page waits out.
func (c *call) answerShopper(value any, err error) error {
	if me, _ := value.(*sale.Me); me != nil && me.Hold != nil && strings.HasPrefix(me.Hold.CheckoutURL, "/") {
		me.Hold.CheckoutURL = c.serverURL() + me.Hold.CheckoutURL
	}
	var body []byte
	if err == nil {
		body, err = json.Marshal(value)
	}
	if err == nil {
		c.send(http.StatusOK, jsonType[0], body)
	} else if refusal.CodeOf(err) == "" {
		// The service has logged it, once for all who meet it.
		return refusal.New(refusal.Unavailable, "the sale is paused, and places are safe; try again shortly")
	}
	return err
}

func (a *API) challenge(c *call) error {
	return c.answerShopper(a.sales.Challenge(c.request.Context(), c.subject, c.caller()))
}

func (a *API) admit(c *call) error {
	var request sale.PassRequest
	if err := a.readShopperBody(c, &request); err != nil {
		return err
	}
	return c.answerShopper(a.sales.Admit(c.request.Context(), c.subject, c.caller(), &request))
}

func (a *API) enter(c *call) error {
	var request sale.EntryRequest
	if err := a.readShopperBody(c, &request); err != nil {
		return err
	}
	return c.answerShopper(a.sales.Enter(c.request.Context(), c.subject, c.token(), &request))
}

func (a *API) me(c *call) error {
	return c.answerShopper(a.sales.Me(c.request.Context(), c.subject, c.token()))
}

func (a *API) leave(c *call) error {
	return c.answerShopper(a.sales.Leave(c.request.Context(), c.subject, c.token()))
}
