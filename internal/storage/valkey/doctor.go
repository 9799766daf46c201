package valkey

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

// Facts are what brisk doctor asks of the server.
type Facts struct {
	// Mode is standalone, sentinel or cluster.
	Mode string
	// Nodes has each one's INFO, by its address. It is empty if that command is refused.
	Nodes map[string]map[string]string
	// Refused has those of INFO, ROLE and WAIT that the user may not run.
	Refused map[string]bool
	// NoticesAfter is how long a dead primary goes unnoticed, or 0 if that is not known.
	NoticesAfter time.Duration
}

// Facts changes nothing.
func (c *Client) Facts(ctx context.Context) (f Facts, _ error) {
	err := c.do(ctx, func(ctx context.Context, client valkey.Client) error {
		f = Facts{Mode: string(client.Mode()), Nodes: map[string]map[string]string{}, Refused: map[string]bool{}}
		for address, node := range client.Nodes() {
			if isForbidden(node.Do(ctx, node.B().Wait().Numreplicas(0).Timeout(1).Build()).Error()) {
				f.Refused["WAIT"] = true
			}
			if isForbidden(node.Do(ctx, node.B().Role().Build()).Error()) {
				f.Refused["ROLE"] = true
			}
			text, err := node.Do(ctx, node.B().Info().Build()).ToString()
			if isForbidden(err) {
				f.Refused["INFO"] = true
				continue
			} else if err != nil {
				return err
			}
			f.Nodes[address] = map[string]string{}
			for row := range strings.Lines(text) {
				name, value, _ := strings.Cut(strings.TrimSpace(row), ":")
				f.Nodes[address][name] = value
			}
			if client.Mode() == valkey.ClientModeCluster {
				f.NoticesAfter = spanIn(node.Do(ctx, node.B().ConfigGet().Parameter("cluster-node-timeout").Build()), "cluster-node-timeout")
			}
		}
		return nil
	})
	if set := c.options.Sentinel; set.MasterSet != "" && err == nil {
		options := valkey.ClientOption{InitAddress: c.options.InitAddress, Password: set.Password, TLSConfig: set.TLSConfig, Dialer: set.Dialer, ForceSingleClient: true, DisableCache: true}
		if sentinel, err := valkey.NewClient(options); err == nil {
			defer sentinel.Close()
			f.NoticesAfter = spanIn(sentinel.Do(ctx, sentinel.B().Arbitrary("SENTINEL", "MASTER", set.MasterSet).Build()), "down-after-milliseconds")
		}
	}
	return f, err
}

// spanIn returns 0 where the user may not ask.
func spanIn(result valkey.ValkeyResult, name string) time.Duration {
	values, _ := result.AsStrMap()
	ms, _ := strconv.Atoi(values[name])
	return time.Duration(ms) * time.Millisecond
}
