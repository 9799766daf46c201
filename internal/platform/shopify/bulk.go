package shopify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/platform"
)

const (
	bulkTimeout     = 6 * time.Hour
	downloadTimeout = time.Hour
	maxBulkBytes    = 16 << 30
	maxLineBytes    = 8 << 20
)

// bulkVisitor is given an object of a bulk operation's result, with those of its one connection.
type bulkVisitor func(parent []byte, children [][]byte) error

// withFilter puts a search into a bulk query, which can have no variables.
func withFilter(query, filter string) string {
	return strings.Replace(query, `"FILTER"`, strconv.Quote(filter), 1)
}

// bulk has Shopify run a query in the background, which no throttle limits, and reads the result.
func (c *Client) bulk(ctx context.Context, query string, visit bulkVisitor) error {
	started, err := c.change(ctx, "start_bulk", variables{"query": query})
	if err != nil {
		return err
	}
	link, err := c.awaitBulk(ctx, started.Bulk.ID)
	// A result without any object has no file.
	if err != nil || link == "" {
		return err
	}
	// The visitor may take hours, and a download would not stay open for that long.
	var file source.Spool
	defer file.Close() //nolint:errcheck // only a copy
	if err := download(ctx, link, &file); err != nil {
		return err
	}
	return readGroups(io.NewSectionReader(&file, 0, file.Size()), visit)
}

func (c *Client) awaitBulk(ctx context.Context, id string) (link string, err error) {
	err = c.poll(ctx, bulkTimeout, func() (bool, error) {
		var data struct {
			Bulk struct {
				Status    string `json:"status"`
				ErrorCode string `json:"errorCode"`
				URL       string `json:"url"`
			} `json:"bulkOperation"`
		}
		if err := c.ask(ctx, "bulk_status", variables{"id": id}, &data); err != nil {
			return false, err
		}
		link = data.Bulk.URL
		switch data.Bulk.Status {
		case "COMPLETED":
			return true, nil
		case "CREATED", "RUNNING":
			return false, nil
		}
		if data.Bulk.ErrorCode == "ACCESS_DENIED" {
			return false, errors.New("Shopify denies the app some of its data; give it access to protected customer data, " +
				"with the fields Email and Address")
		}
		return false, fmt.Errorf("Shopify's bulk operation has ended as %.20s %.40s", data.Bulk.Status, data.Bulk.ErrorCode)
	})
	return link, err
}

// download sends no token, since the link is signed and leads to another host.
func download(ctx context.Context, link string, out io.Writer) error {
	if parsed, err := url.Parse(link); err != nil || !platform.IsPrivateChannel(parsed) {
		return errors.New("the link to a bulk operation's result is not HTTPS")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	response, err := (&platform.Request{Method: http.MethodGet, URL: link}).Open(ctx)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	}
	size, err := io.Copy(out, io.LimitReader(response.Body, maxBulkBytes+1))
	if err != nil {
		return fmt.Errorf("a bulk operation's result is cut short: %w", err)
	}
	if size > maxBulkBytes {
		return errors.New("a bulk operation's result is past the limit of 16 GiB")
	}
	return nil
}

// readGroups reads JSON Lines in which each object is followed by its children, as groupObjects has them.
func readGroups(in io.Reader, visit bulkVisitor) error {
	var parent []byte
	var parentID string
	var children [][]byte
	finish := func() error {
		if parent == nil {
			return nil
		}
		return visit(parent, children)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		line := bytes.Clone(lines.Bytes())
		var head struct {
			ID       string `json:"id"`
			ParentID string `json:"__parentId"`
		}
		if platform.Decode(line, &head) != nil || head.ParentID != "" && head.ParentID != parentID {
			return errors.New("a bulk operation's result is not JSON Lines that are grouped by their parents")
		}
		if head.ParentID != "" {
			children = append(children, line)
			continue
		}
		if err := finish(); err != nil {
			return err
		}
		parent = line
		parentID = head.ID
		children = nil
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("a bulk operation's result cannot be read: %w", err)
	}
	return finish()
}

// decodeGroup reads a parent into a value, and returns its children.
func decodeGroup[Child any](parent []byte, into any, children [][]byte) ([]Child, error) {
	if err := platform.Decode(parent, into); err != nil {
		return nil, err
	}
	decoded := make([]Child, len(children))
	for i, text := range children {
		if err := platform.Decode(text, &decoded[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}
