package woocommerce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/platform"
)

// API is a shop's REST API, with keys that may read.
type API config.WooKeys

const (
	pageSize     = 100
	maxPages     = 100
	maxPageBytes = 16 << 20
)

// A redirect could take the keys to another host.
var wooClient = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// ErrNoOrder means that the shop has deleted an order for good.
var ErrNoOrder = errors.New("WooCommerce no longer has the order")

// Refunds asks for all that has come back of an order. Its errors hold no secret.
func (a *API) Refunds(ctx context.Context, orderID string) (*platform.News, error) {
	all := &platform.News{}
	err := a.eachPage(ctx, "orders/"+url.PathEscape(orderID)+"/refunds", func(text []byte) (int, error) {
		news, count, err := ReadRefunds(orderID, text)
		if err == nil {
			all.Events = append(all.Events, news.Events...)
		}
		return count, err
	})
	return all, err
}

// Categories asks for the shop's tree. Its errors hold no secret.
func (a *API) Categories(ctx context.Context) (Tree, error) {
	tree := Tree{}
	err := a.eachPage(ctx, "products/categories", func(text []byte) (int, error) {
		var page []wooCategory
		err := platform.Decode(text, &page)
		for _, category := range page {
			tree[category.ID] = category
		}
		return len(page), err
	})
	return tree, err
}

// eachPage reads a whole list. read returns the number of a page's entries.
func (a *API) eachPage(ctx context.Context, path string, read func(text []byte) (int, error)) error {
	for page := 1; page <= maxPages; page++ {
		text, err := a.get(ctx, fmt.Sprintf("%s?per_page=%d&page=%d", path, pageSize, page))
		if err != nil {
			return err
		}
		count, err := read(text)
		if err != nil {
			return fmt.Errorf("WooCommerce's list %s cannot be read: %w", path, err)
		}
		if count < pageSize {
			return nil
		}
	}
	return fmt.Errorf("WooCommerce's list %s is past the limit of %d entries", path, maxPages*pageSize)
}

func (a *API) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		strings.TrimSuffix(a.URL, "/")+"/wp-json/wc/v3/"+path, nil)
	if err != nil {
		return nil, errors.New("woocommerce.url is no address to ask")
	}
	request.SetBasicAuth(a.Key, a.Secret)
	response, err := wooClient.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		return nil, fmt.Errorf("WooCommerce does not answer: %w", failure.Err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	if response.StatusCode == http.StatusNotFound && bytes.Contains(text, []byte("woocommerce_rest_invalid_order_id")) {
		return nil, ErrNoOrder
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("WooCommerce answers with status %d; check woocommerce.url, its HTTPS, "+
			"and that the keys may read", response.StatusCode)
	}
	return text, err
}
