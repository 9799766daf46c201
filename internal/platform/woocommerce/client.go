package woocommerce

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/platform"
)

// Client calls a shop's REST API. Its errors hold no secret.
type Client struct {
	Keys   config.WooKeys
	Caller platform.Caller
}

// apiError is an answer that is no success.
type apiError struct {
	status int
	// code is WooCommerce's name for the fault. It is empty where something in front of the shop has answered.
	code string
	// movedTo is the address that a redirect leads to.
	movedTo string
}

func (e *apiError) Error() string {
	answer := strings.TrimSpace(fmt.Sprintf("WooCommerce answers with status %d %.80s", e.status, e.code))
	switch {
	case e.movedTo != "":
		return fmt.Sprintf("the shop leads on to %s; connect it under that address", e.movedTo)
	case e.isDenial():
		return answer + "; check the key and its secret, and that the key belongs to an administrator or a shop manager"
	case e.status >= http.StatusInternalServerError || e.status == http.StatusTooManyRequests:
		return answer
	}
	return answer + "; check the shop's address, and that no firewall or plug-in blocks its REST API"
}

func (e *apiError) isDenial() bool {
	return e.status == http.StatusUnauthorized || e.status == http.StatusForbidden && e.code != ""
}

func isDenial(err error) bool {
	refused, is := errors.AsType[*apiError](err)
	return is && refused.isDenial()
}

// codeOf returns WooCommerce's name for a fault, if it has given one.
func codeOf(err error) string {
	if refused, is := errors.AsType[*apiError](err); is {
		return refused.code
	}
	return ""
}

// isUnknownID reports whether WooCommerce itself has said that it lacks an order or a product.
// A bare 404 may come from a shop that is only misconfigured.
func isUnknownID(err error) bool {
	refused, is := errors.AsType[*apiError](err)
	return is && isUnknownIDCode(refused.code)
}

func isUnknownIDCode(code string) bool {
	return strings.HasPrefix(code, "woocommerce_rest_") && strings.Contains(code, "invalid_") && strings.HasSuffix(code, "_id")
}

func (c *Client) link(path string, query url.Values) string {
	all := url.Values{}
	maps.Copy(all, query)
	if c.Keys.NeedsKeysInQuery {
		all.Set("consumer_key", c.Keys.Key)
		all.Set("consumer_secret", c.Keys.Secret)
	}
	root := strings.TrimSuffix(c.Keys.URL, "/")
	if !c.Keys.HasPlainLinks {
		return root + "/wp-json/wc/v3/" + path + "?" + all.Encode()
	}
	// WooCommerce looks at the keys only if it finds its usual path somewhere in the URL.
	return root + "/?rest_route=/wc/v3/" + path + "&_path=wp-json/wc/&" + all.Encode()
}

func (c *Client) call(ctx context.Context, request platform.Request) (*platform.Reply, error) {
	request.Header = http.Header{"Accept": {"application/json"}, "Cache-Control": {"no-cache"}}
	if request.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if !c.Keys.NeedsKeysInQuery {
		pair := base64.StdEncoding.EncodeToString([]byte(c.Keys.Key + ":" + c.Keys.Secret))
		request.Header.Set("Authorization", "Basic "+pair)
	}
	reply, err := c.Caller.Do(ctx, request)
	if err != nil || reply.Status == http.StatusOK || reply.Status == http.StatusCreated {
		return reply, err
	}
	var fault struct {
		Code string `json:"code"`
	}
	_ = platform.Decode(reply.Body, &fault) // the status is enough to go by
	refused := &apiError{status: reply.Status, code: fault.Code}
	if moved, err := url.Parse(reply.Header.Get("Location")); err == nil && moved.Host != "" {
		refused.movedTo = moved.Scheme + "://" + moved.Host
	}
	return nil, refused
}

func (c *Client) get(ctx context.Context, path string, query url.Values) (*platform.Reply, error) {
	return c.call(ctx, platform.Request{Method: http.MethodGet, URL: c.link(path, query), IsRepeatable: true})
}

// read gets a document.
func (c *Client) read(ctx context.Context, path string, query url.Values, into any) error {
	reply, err := c.get(ctx, path, query)
	if err == nil && platform.Decode(reply.Body, into) != nil {
		return unreadable(path)
	}
	return err
}

// write posts a change once, and reads the answer. Some hosts let no other method through.
func (c *Client) write(ctx context.Context, path string, change object, into any) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	reply, err := c.call(ctx, platform.Request{Method: http.MethodPost, URL: c.link(path, nil), Body: body})
	if err == nil && platform.Decode(reply.Body, into) != nil {
		return unreadable(path)
	}
	return err
}

// batch is a request that changes several products or webhooks.
type batch struct {
	Create []object      `json:"create,omitempty"`
	Update []object      `json:"update,omitempty"`
	Delete []platform.ID `json:"delete,omitempty"`
}

type object = map[string]any

// send makes the changes. It passes over those of anything that has been deleted meanwhile.
func (c *Client) send(ctx context.Context, path string, changes batch) error {
	body, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	reply, err := c.call(ctx, platform.Request{
		Method: http.MethodPost, URL: c.link(path+"/batch", nil), Body: body, IsRepeatable: len(changes.Create) == 0,
	})
	if err != nil || len(changes.Create)+len(changes.Update)+len(changes.Delete) == 0 {
		return err
	}
	var results map[string][]struct {
		Error struct {
			Code string `json:"code"`
		} `json:"error"`
	}
	if err := platform.Decode(reply.Body, &results); err != nil {
		return unreadable(path)
	}
	for _, kind := range results {
		for _, result := range kind {
			if code := result.Error.Code; code != "" && !isUnknownIDCode(code) {
				return fmt.Errorf("WooCommerce refuses a change of its %s: %.80s", path, code)
			}
		}
	}
	return nil
}

func unreadable(path string) error {
	return fmt.Errorf("the shop's answer about its %s is not WooCommerce's JSON; check the shop's address, and that no "+
		"plug-in or cache changes the answers of its REST API", path)
}

// Probe finds the way to reach a shop's API, and returns the keys with it.
func Probe(ctx context.Context, keys config.WooKeys, caller platform.Caller) (config.WooKeys, error) {
	try := func() error {
		_, _, err := (&Client{Keys: keys, Caller: caller}).page(ctx, "orders", url.Values{"_fields": {"id"}}, 0)
		return err
	}
	err := try()
	if err != nil && !isDenial(err) {
		keys.HasPlainLinks = true
		if other := try(); other == nil || isDenial(other) {
			err = other
		}
	}
	// A query ends up in the host's logs, so the keys go there only if they must.
	if isDenial(err) {
		keys.NeedsKeysInQuery = true
		err = try()
	}
	return keys, err
}

// Check returns what the keys allow, or an error if they may not read.
func (c *Client) Check(ctx context.Context) (platform.Access, error) {
	access := platform.Access{Address: platform.Address(c.Keys.URL)}
	_, _, productsErr := c.page(ctx, "products", url.Values{"_fields": {"id"}}, 0)
	if productsErr != nil {
		return access, productsErr
	}
	// An empty batch changes nothing.
	err := c.send(ctx, "products", batch{})
	if isDenial(err) {
		access.ReadOnly = "the key may only read; make one with Read/Write, and connect again"
		return access, nil
	}
	return access, cmp.Or(ctx.Err(), err)
}
