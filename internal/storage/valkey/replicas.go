package valkey

import (
	"context"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	replicaTimeoutMs = 250
	// waitPause spaces the attempts to get a confirmation from a replica that may not exist.
	waitPause = 5 * time.Second
)

// isReplicated reports whether a replica has all that a connection has written, or there is known to be no replica.
// role is the primary's reply to ROLE, which is in the ACL category @dangerous. A user who may not ask cannot know
// that there is none, and so always needs a confirmation. Entries that get none are acknowledged by the journal.
func (c *Client) isReplicated(ctx context.Context, own valkey.DedicatedClient, role valkey.ValkeyResult) (bool, error) {
	replicas, isKnown := replicasIn(role)
	if isKnown && replicas == 0 {
		return true, nil
	}
	if c.skipsWait.Load() {
		return false, nil
	}
	confirmed, err := own.Do(ctx, own.B().Wait().Numreplicas(1).Timeout(replicaTimeoutMs).Build()).AsInt64()
	if isForbidden(err) || err == nil && confirmed == 0 && !isKnown {
		c.pauseWaiting()
		return false, nil
	}
	return confirmed > 0, err
}

// pauseWaiting keeps each call from waiting in vain.
func (c *Client) pauseWaiting() {
	c.skipsWait.Store(true)
	time.AfterFunc(waitPause, func() { c.skipsWait.Store(false) })
	hasWarned := c.hasWarnedOfRights.Swap(true)
	if !hasWarned {
		c.logger.Warn("Valkey cannot confirm that a replica has the entries, so they wait for PostgreSQL; " +
			"let the user in valkey.url run ROLE and WAIT")
	}
}

func replicasIn(role valkey.ValkeyResult) (count int, isKnown bool) {
	parts, err := role.ToArray()
	if err != nil || len(parts) < 3 {
		return 0, false
	}
	replicas, err := parts[2].ToArray()
	return len(replicas), err == nil
}

// isForbidden tells the refusal of a command that an ACL denies, or that a managed service has taken away.
func isForbidden(err error) bool {
	answer, is := valkey.IsValkeyErr(err)
	return is && (strings.HasPrefix(answer.Error(), "NOPERM") || strings.Contains(answer.Error(), "unknown command"))
}
