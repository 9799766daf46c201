// Package valkey has what Valkey or Redis does for a cluster. It is the record of nothing, so each of its jobs has a slower way round it.
package valkey

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
)

const (
	// patience bounds a call. After a failure none is made for restAfterFailure, so that few requests wait.
	patience         = time.Second
	restAfterFailure = 250 * time.Millisecond
)

// Client is a single server, the one that Sentinel names, or a Cluster.
type Client struct {
	options valkey.ClientOption
	prefix  string
	now     func() time.Time
	logger  *slog.Logger

	connected atomic.Pointer[valkey.Client]
	// isResting is set from a failure until a probe has succeeded.
	isResting, isClosed atomic.Bool
	// Failures counts the times that it has gone away, and Losses those that a line's keys have.
	Failures, Losses atomic.Int64
	loggedIn         atomic.Int64
	// skipsWait is set for a while after a WAIT that may have had no replica to wait for.
	skipsWait, hasWarnedOfRights atomic.Bool
}

// ErrURL does not repeat the URL, which may have a password.
var ErrURL = errors.New("is not a URL such as valkey://:password@host:6379, with valkeys:// for TLS, ?addr=host:port for more nodes, and master_set=NAME for Sentinel")

// CheckURL returns ErrURL or nil.
func CheckURL(address string) error {
	if _, err := valkey.ParseURL(address); err != nil {
		return ErrURL
	}
	return nil
}

// Open does not connect.
func Open(settings config.Valkey, now func() time.Time, logger *slog.Logger) (*Client, error) {
	options, err := valkey.ParseURL(settings.URL)
	if err != nil {
		return nil, ErrURL
	}
	options.DisableCache, options.DisableRetry, options.Dialer.Timeout, options.ConnWriteTimeout = true, true, patience, 5*patience
	if options.Sentinel.MasterSet != "" {
		options.Sentinel.Dialer, options.Sentinel.TLSConfig = options.Dialer, options.TLSConfig
		query, _ := url.Parse(settings.URL) // it has just been
		options.Sentinel.Password = query.Query().Get("sentinel_password")
	}
	return &Client{options: options, prefix: settings.Prefix, now: now, logger: logger}, nil
}

// Connect must come first. If the server cannot be reached, it goes on trying after it has returned.
func (c *Client) Connect() error {
	err := c.probe()
	if errors.Is(err, stored.ErrUnreachable) {
		c.rest(err)
	}
	return err
}

// probe makes a new connection, which also asks Sentinel or the Cluster again.
func (c *Client) probe() error {
	client, err := valkey.NewClient(c.options)
	if err != nil {
		return explain(err)
	}
	if old := c.connected.Swap(&client); old != nil {
		go (*old).Close()
	}
	if c.isClosed.Load() {
		client.Close()
	}
	return nil
}

func explain(err error) error {
	if answer, is := valkey.IsValkeyErr(err); is && (strings.HasPrefix(answer.Error(), "WRONGPASS") || strings.HasPrefix(answer.Error(), "NOAUTH")) {
		return fmt.Errorf("the user or password in valkey.url is refused: %w", err)
	}
	return fmt.Errorf("%w: %w", errAway, err)
}

func (c *Client) rest(cause error) {
	if c.isResting.Swap(true) {
		return
	}
	// While it keeps failing at once, as when it is out of memory, there is a line every few seconds.
	c.Failures.Add(1)
	if period := c.now().Unix() / 10; c.loggedIn.Swap(period) != period {
		c.logger.Error("Valkey has failed; until it is back, entries go straight to the ledger and each server keeps its own limits", "error", cause)
	}
	go func() {
		for isBack := false; !isBack && !c.isClosed.Load(); isBack = c.probe() == nil {
			<-time.NewTimer(restAfterFailure).C
		}
		c.isResting.Store(false)
	}()
}

// IsUp reports whether calls are being made.
func (c *Client) IsUp() bool { return !c.isResting.Load() }

var errAway = fmt.Errorf("the Valkey server %w", stored.ErrUnreachable)

func (c *Client) do(ctx context.Context, work func(context.Context, valkey.Client) error) error {
	client := c.connected.Load()
	if client == nil || !c.IsUp() {
		return errAway
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := work(ctx, *client); err != nil {
		c.rest(err)
		return explain(err)
	}
	return nil
}

func firstError(results []valkey.ValkeyResult) error {
	for _, result := range results {
		if err := result.Error(); err != nil && !valkey.IsValkeyNil(err) {
			return err
		}
	}
	return nil
}

// Close ends the connections.
func (c *Client) Close() {
	c.isClosed.Store(true)
	if client := c.connected.Load(); client != nil {
		(*client).Close()
	}
}
