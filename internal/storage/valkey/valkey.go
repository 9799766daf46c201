// Package valkey has what Valkey or Redis does for a cluster: it buffers entries, keeps limits and mirrors lists.
// It has the only copy of nothing, so while it is away each job is done in a slower way.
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
	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/config"
)

const (
	callTimeout = time.Second
	// After a failure no call is made, so that few requests wait. A new connection is tried every probeEvery.
	probeEvery = 250 * time.Millisecond
)

// Client is a single server, the one that Sentinel names, or a Cluster.
type Client struct {
	options valkey.ClientOption
	prefix  string
	now     func() time.Time
	logger  *slog.Logger

	connected atomic.Pointer[valkey.Client]
	// isDown is set from a failure until a probe has succeeded.
	isDown   atomic.Bool
	isClosed atomic.Bool
	// Failures counts the times that Valkey has gone away.
	Failures atomic.Int64
	// Losses counts the times that it has lost a queue's keys.
	Losses     atomic.Int64
	failureLog throttle.Throttle
	// skipsWait is set for a while after a WAIT that may have had no replica to wait for.
	skipsWait         atomic.Bool
	hasWarnedOfRights atomic.Bool
}

// ErrURL does not repeat the URL, which may have a password.
var ErrURL = errors.New("is not a URL such as valkey://:password@host:6379, " +
	"with valkeys:// for TLS, ?addr=host:port for more nodes, and master_set=NAME for Sentinel")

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
	options.DisableCache = true
	options.DisableRetry = true
	options.Dialer.Timeout = callTimeout
	options.ConnWriteTimeout = 5 * callTimeout
	if options.Sentinel.MasterSet != "" {
		options.Sentinel.Dialer = options.Dialer
		options.Sentinel.TLSConfig = options.TLSConfig
		parsed, _ := url.Parse(settings.URL) // ParseURL has just taken it
		options.Sentinel.Password = parsed.Query().Get("sentinel_password")
	}
	return &Client{options: options, prefix: settings.Prefix, now: now, logger: logger}, nil
}

// Connect must come first. If the server cannot be reached, it goes on trying after it has returned.
func (c *Client) Connect() error {
	err := c.probe()
	if errors.Is(err, stored.ErrUnreachable) {
		c.markDown(err)
	}
	return err
}

// probe makes a new connection, which also asks Sentinel or the Cluster again.
func (c *Client) probe() error {
	client, err := valkey.NewClient(c.options)
	if err != nil {
		return explain(err)
	}
	old := c.connected.Swap(&client)
	if old != nil {
		go (*old).Close()
	}
	if c.isClosed.Load() {
		client.Close()
	}
	return nil
}

func explain(err error) error {
	answer, is := valkey.IsValkeyErr(err)
	if is && (strings.HasPrefix(answer.Error(), "WRONGPASS") || strings.HasPrefix(answer.Error(), "NOAUTH")) {
		return fmt.Errorf("the user or password in valkey.url is refused: %w", err)
	}
	return fmt.Errorf("%w: %w", errAway, err)
}

// markDown stops all calls until a new connection has succeeded.
func (c *Client) markDown(cause error) {
	wasDown := c.isDown.Swap(true)
	if wasDown {
		return
	}
	c.Failures.Add(1)
	// Valkey may fail again at once, as when it is out of memory, and that must not flood the log.
	if c.failureLog.Allow(c.now(), 10*time.Second) {
		c.logger.Error("Valkey has failed; until it is back, "+
			"entries go straight to the ledger and each server keeps its own limits", "error", cause)
	}
	go c.reconnect()
}

func (c *Client) reconnect() {
	defer c.isDown.Store(false)
	for !c.isClosed.Load() {
		<-time.NewTimer(probeEvery).C
		if err := c.probe(); err == nil {
			return
		}
	}
}

// IsUp reports whether calls are being made.
func (c *Client) IsUp() bool { return !c.isDown.Load() }

var errAway = fmt.Errorf("the Valkey server %w", stored.ErrUnreachable)

func (c *Client) do(ctx context.Context, work func(context.Context, valkey.Client) error) error {
	client := c.connected.Load()
	if client == nil || !c.IsUp() {
		return errAway
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := work(ctx, *client); err != nil {
		c.markDown(err)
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
