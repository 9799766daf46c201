package woocommerce

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/platform"
)

// pageSize is the most that WooCommerce gives.
const pageSize = 100

// entry is one object of a list.
type entry struct {
	id   int64
	text []byte
}

// page returns the entries from an offset on, by their ids, and the length of the whole list.
func (c *Client) page(ctx context.Context, path string, filter url.Values, offset int) ([]entry, int, error) {
	query := url.Values{
		"per_page": {strconv.Itoa(pageSize)}, "offset": {strconv.Itoa(offset)}, "orderby": {"id"}, "order": {"asc"},
	}
	maps.Copy(query, filter)
	reply, err := c.get(ctx, path, query)
	if err != nil {
		return nil, 0, err
	}
	total, err := strconv.Atoi(reply.Header.Get("X-WP-Total"))
	var objects []jsontext.Value
	if err != nil || platform.Decode(reply.Body, &objects) != nil {
		return nil, 0, unreadable(path)
	}
	entries := make([]entry, len(objects))
	for i, text := range objects {
		var head struct {
			ID int64 `json:"id"`
		}
		if platform.Decode(text, &head) != nil {
			return nil, 0, unreadable(path)
		}
		entries[i] = entry{id: head.ID, text: text}
	}
	return entries, total, nil
}

// each visits every entry that is in a list from the first page until the last, once.
//
// WooCommerce pages by offset, so a deletion shifts the rest forward, and a plain reader would miss one. Here each page
// begins with the last entry of the page before. If it begins with a later one, the reader steps back.
func (c *Client) each(ctx context.Context, path string, filter url.Values, visit func(text []byte) error) error {
	// A cache that ignores the query gives the same page for ever.
	const maxIdlePages = 20
	var last int64
	for offset, idle := 0, 0; idle < maxIdlePages; idle++ {
		entries, total, err := c.page(ctx, path, filter, offset)
		if err != nil {
			return err
		}
		if offset > 0 && (len(entries) == 0 || entries[0].id > last) {
			offset = max(offset-pageSize, 0)
			continue
		}
		for _, e := range entries {
			if e.id <= last {
				continue
			}
			if err := visit(e.text); err != nil {
				return err
			}
			last = e.id
			idle = 0
		}
		if offset+len(entries) >= total {
			return nil
		}
		offset += max(len(entries)-1, 0)
	}
	return fmt.Errorf("the pages of the shop's %s do not follow one another; keep its REST API out of every cache", path)
}

// eachPage reads a short list by its page numbers. read returns the number of a page's entries.
func (c *Client) eachPage(ctx context.Context, path string, read func(text []byte) (int, error)) error {
	const maxPages = 100
	for page := 1; page <= maxPages; page++ {
		reply, err := c.get(ctx, path, url.Values{"per_page": {strconv.Itoa(pageSize)}, "page": {strconv.Itoa(page)}})
		if err != nil {
			return err
		}
		count, err := read(reply.Body)
		if err != nil {
			return fmt.Errorf("WooCommerce's list %s cannot be read: %w", path, err)
		}
		if count < pageSize {
			return nil
		}
	}
	return fmt.Errorf("WooCommerce's list %s is past the limit of %d entries", path, maxPages*pageSize)
}
