package shopify

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/platform"
)

// APIVersion is that of the Admin API which the documents are written for.
const APIVersion = "2026-10"

//go:embed graphql/*.graphql
var documents embed.FS

func document(name string) string {
	text, err := documents.ReadFile("graphql/" + name + ".graphql")
	if err != nil {
		panic(err) // the names are this package's own
	}
	return string(text)
}

// Client calls a shop's Admin GraphQL API. Its errors hold no secret. Check must not run beside another call.
type Client struct {
	// URL is as ShopURL returns it.
	URL string
	// Key is an app's client id, or else an older app's fixed token. Secret is the app's.
	Key, Secret string
	Caller      platform.Caller
	Now         func() time.Time

	// mutex guards the token, and lets one call at a time renew it.
	mutex   sync.Mutex
	token   string
	renewAt time.Time
	// scopes are those of the app, once Check has read them.
	scopes []string
}

var (
	shopName  = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	adminPath = regexp.MustCompile(`^/store/([^/]+)`)
)

// ShopURL takes a shop's name, its myshopify.com domain or a link to its admin. It refuses any other host but this
// machine, so that a slip cannot send the keys to a stranger.
func ShopURL(text string) (string, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	link, err := url.Parse(text)
	if err != nil {
		link = &url.URL{}
	}
	if platform.IsLoopback(link) {
		return link.Scheme + "://" + link.Host, nil
	}
	name := strings.TrimSuffix(link.Host, ".myshopify.com")
	if match := adminPath.FindStringSubmatch(link.Path); match != nil && link.Host == "admin.shopify.com" {
		name = match[1]
	}
	if !shopName.MatchString(name) {
		return "", errors.New("a Shopify shop goes by its address that ends in .myshopify.com; Settings > Domains shows it")
	}
	return "https://" + name + ".myshopify.com", nil
}

// IsToken reports whether a key is a fixed access token, and no client id.
func IsToken(key string) bool { return strings.HasPrefix(key, "shp") }

func (c *Client) accessToken(ctx context.Context) (string, error) {
	if IsToken(c.Key) {
		return c.Key, nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.Now().Before(c.renewAt) {
		return c.token, nil
	}
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {c.Key}, "client_secret": {c.Secret}}
	reply, err := c.Caller.Do(ctx, platform.Request{
		Method: http.MethodPost, URL: c.URL + "/admin/oauth/access_token", Body: []byte(form.Encode()), IsRepeatable: true,
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}},
	})
	if err != nil {
		return "", err
	}
	if reply.Status >= http.StatusInternalServerError || reply.Status == http.StatusNotFound {
		return "", statusError(reply.Status)
	}
	var grant struct {
		Token   string `json:"access_token"`
		Seconds int64  `json:"expires_in"`
	}
	if platform.Decode(reply.Body, &grant) != nil || grant.Token == "" {
		return "", fmt.Errorf("Shopify refuses the client id and secret with status %d; check both, and that the app "+
			"is installed in this shop and belongs to its organisation", reply.Status)
	}
	c.token = grant.Token
	c.renewAt = c.Now().Add(time.Duration(grant.Seconds) * time.Second * 9 / 10)
	return c.token, nil
}

// dropToken has the next call get a new one.
func (c *Client) dropToken() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.renewAt = time.Time{}
}

func statusError(status int) error {
	advice := map[int]string{
		http.StatusUnauthorized:    "; it does not take the token, so check it and that the app is still installed",
		http.StatusPaymentRequired: "; the shop is frozen until its bill is paid",
		http.StatusNotFound:        "; check the shop's address",
	}
	return fmt.Errorf("Shopify answers with status %d%s", status, advice[status])
}

type variables = map[string]any

// response is GraphQL's, with the state of the bucket from which Shopify takes each query's cost.
type response struct {
	Data   jsontext.Value `json:"data"`
	Errors []struct {
		Message    string `json:"message"`
		Extensions struct {
			Code string `json:"code"`
		} `json:"extensions"`
	} `json:"errors"`
	Extensions struct {
		Cost struct {
			Requested float64 `json:"requestedQueryCost"`
			Bucket    struct {
				Available float64 `json:"currentlyAvailable"`
				PerSecond float64 `json:"restoreRate"`
			} `json:"throttleStatus"`
		} `json:"cost"`
	} `json:"extensions"`
}

// refillTime returns how long it takes until the bucket holds the query's cost.
func (r *response) refillTime() time.Duration {
	cost := &r.Extensions.Cost
	return time.Duration((cost.Requested - cost.Bucket.Available) / max(cost.Bucket.PerSecond, 1) * float64(time.Second))
}

// ask runs a document, and reads its data. A reply with any error counts as a failure, since its data has holes.
func (c *Client) ask(ctx context.Context, name string, values variables, data any) error {
	const maxThrottled = 20
	query := document(name)
	body, err := json.Marshal(map[string]any{"query": query, "variables": values})
	if err != nil {
		return err
	}
	for throttled := 0; ; throttled++ {
		answer, err := c.post(ctx, body, strings.HasPrefix(query, "query"))
		switch {
		case err != nil:
			return err
		case len(answer.Errors) == 0 && answer.Data.Kind() == '{':
			return platform.Decode(answer.Data, data)
		case len(answer.Errors) == 0:
			return errors.New("Shopify answers without data")
		case answer.Errors[0].Extensions.Code != "THROTTLED" || throttled == maxThrottled:
			return fmt.Errorf("Shopify refuses a request: %.300s", answer.Errors[0].Message)
		}
		if !wait.Sleep(ctx, min(max(answer.refillTime(), c.Caller.Pause/10), time.Minute)) {
			return ctx.Err()
		}
	}
}

// post gets a new token once if Shopify has ended the old one early.
func (c *Client) post(ctx context.Context, body []byte, isRepeatable bool) (*response, error) {
	for isRenewed := false; ; isRenewed = true {
		token, err := c.accessToken(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := c.Caller.Do(ctx, platform.Request{
			Method: http.MethodPost, URL: c.URL + "/admin/api/" + APIVersion + "/graphql.json", Body: body,
			Header:       http.Header{"Content-Type": {"application/json"}, "X-Shopify-Access-Token": {token}},
			IsRepeatable: isRepeatable,
		})
		if err != nil {
			return nil, err
		}
		if reply.Status == http.StatusUnauthorized && !isRenewed && !IsToken(c.Key) {
			c.dropToken()
			continue
		}
		answer := &response{}
		if reply.Status != http.StatusOK || platform.Decode(reply.Body, answer) != nil {
			return nil, statusError(reply.Status)
		}
		return answer, nil
	}
}

type node struct {
	ID string `json:"id"`
}

// mutationResult has what any mutation returns. Each document calls it "result".
type mutationResult struct {
	Job        node      `json:"job"`
	Bulk       node      `json:"bulkOperation"`
	Draft      draftNode `json:"draftOrder"`
	UserErrors []struct {
		Message string `json:"message"`
	} `json:"userErrors"`
}

// errRefused is wrapped where Shopify has understood a change, and will not make it.
var errRefused = errors.New("Shopify refuses a change")

// change runs a mutation, and waits for the job that it starts, if any.
func (c *Client) change(ctx context.Context, name string, values variables) (*mutationResult, error) {
	var data struct {
		Result mutationResult `json:"result"`
	}
	if err := c.ask(ctx, name, values, &data); err != nil {
		return nil, err
	}
	result := &data.Result
	if len(result.UserErrors) > 0 {
		return nil, fmt.Errorf("%w: %.300s", errRefused, result.UserErrors[0].Message)
	}
	if result.Job.ID == "" {
		return result, nil
	}
	return result, c.poll(ctx, 10*time.Minute, func() (bool, error) {
		var status struct {
			Job struct {
				IsDone bool `json:"done"`
			} `json:"job"`
		}
		err := c.ask(ctx, "job", variables{"id": result.Job.ID}, &status)
		return status.Job.IsDone, err
	})
}

// poll asks less and less often whether Shopify has finished some work.
func (c *Client) poll(ctx context.Context, timeout time.Duration, isDone func() (bool, error)) error {
	deadline := c.Now().Add(timeout)
	for pause := c.Caller.Pause / 4; ; pause = min(2*pause, 10*c.Caller.Pause) {
		if done, err := isDone(); done || err != nil {
			return err
		}
		if !wait.Sleep(ctx, pause) || c.Now().After(deadline) {
			return cmp.Or(ctx.Err(), fmt.Errorf("Shopify has not finished a job within %v", timeout))
		}
	}
}

// page is one page of a connection.
type page[Node any] struct {
	Nodes []Node `json:"nodes"`
	Info  struct {
		HasNext bool   `json:"hasNextPage"`
		End     string `json:"endCursor"`
	} `json:"pageInfo"`
}

// next sets the variable "after" to the following page, and reports whether there is one.
func (p *page[Node]) next(values variables) bool {
	values["after"] = p.Info.End
	return p.Info.HasNext && len(p.Nodes) > 0
}

func globalID(kind string, id any) string { return fmt.Sprintf("gid://shopify/%s/%v", kind, id) }
