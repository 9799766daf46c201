package valkey

import (
	"context"
	"strconv"
	"strings"
	"time"

	valkey "github.com/valkey-io/valkey-go"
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

// Facts asks every node about itself, and changes nothing.
func (c *Client) Facts(ctx context.Context) (Facts, error) {
	facts := Facts{Nodes: map[string]map[string]string{}, Refused: map[string]bool{}}
	err := c.do(ctx, func(ctx context.Context, client valkey.Client) error {
		facts.Mode = string(client.Mode())
		for address, node := range client.Nodes() {
			if err := facts.addNode(ctx, address, node); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && c.options.Sentinel.MasterSet != "" {
		facts.NoticesAfter = c.sentinelDelay(ctx)
	}
	return facts, err
}

func (f *Facts) addNode(ctx context.Context, address string, node valkey.Client) error {
	if isForbidden(node.Do(ctx, node.B().Wait().Numreplicas(0).Timeout(1).Build()).Error()) {
		f.Refused["WAIT"] = true
	}
	if isForbidden(node.Do(ctx, node.B().Role().Build()).Error()) {
		f.Refused["ROLE"] = true
	}
	text, err := node.Do(ctx, node.B().Info().Build()).ToString()
	if isForbidden(err) {
		f.Refused["INFO"] = true
		return nil
	}
	if err != nil {
		return err
	}
	f.Nodes[address] = map[string]string{}
	for row := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(row), ":")
		f.Nodes[address][name] = value
	}
	if f.Mode == string(valkey.ClientModeCluster) {
		const setting = "cluster-node-timeout"
		f.NoticesAfter = millisecondsIn(node.Do(ctx, node.B().ConfigGet().Parameter(setting).Build()), setting)
	}
	return nil
}

// sentinelDelay returns how long Sentinel takes to give a primary up, or 0 if it does not tell.
func (c *Client) sentinelDelay(ctx context.Context) time.Duration {
	set := c.options.Sentinel
	sentinel, err := valkey.NewClient(valkey.ClientOption{
		InitAddress:       c.options.InitAddress,
		Password:          set.Password,
		TLSConfig:         set.TLSConfig,
		Dialer:            set.Dialer,
		ForceSingleClient: true,
		DisableCache:      true,
	})
	if err != nil {
		return 0
	}
	defer sentinel.Close()
	reply := sentinel.Do(ctx, sentinel.B().Arbitrary("SENTINEL", "MASTER", set.MasterSet).Build())
	return millisecondsIn(reply, "down-after-milliseconds")
}

// millisecondsIn returns a setting from a reply, or 0 where the user may not ask for it.
func millisecondsIn(result valkey.ValkeyResult, name string) time.Duration {
	values, _ := result.AsStrMap()
	ms, _ := strconv.Atoi(values[name])
	return time.Duration(ms) * time.Millisecond
}
