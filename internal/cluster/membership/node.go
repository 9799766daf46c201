// Package membership makes a server one of its deployment's. It agrees with the others on secrets and on where the data
// is, refuses stores that are another deployment's, holds leases, and notices when a store has been restored.
//
// PostgreSQL decides all of that, and Brisk has no consensus of its own. A server without PostgreSQL is a deployment by
// itself, and keeps what it has agreed among its own records.
package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// Node is one server among its deployment's.
type Node struct {
	// Settings are those that the server has started with.
	Settings *config.Server
	BackEnds
	Dir    *datadir.Dir
	Logger *slog.Logger
	// Address is where the server listens.
	Address string
	// Fail stops the server.
	Fail func(cause error)

	Secrets Secrets
	// member is how the server appears to the others.
	member          atomic.Pointer[postgres.Member]
	hasJoinedBefore bool
	isMember        bool
	// topic has the ids of Brisk's topic, once checkTopic has passed.
	topic archive.LogIdentity
}

// ShardName names a shard's lease, and its folder in object storage.
func ShardName(index int) string { return fmt.Sprint("shards/", index) }

func isUnreachable(err error) bool { return errors.Is(err, stored.ErrUnreachable) }

// Join makes the server one of its deployment's, and gives its settings their secrets.
// A server that has joined before starts even if nothing can be reached. Rejoin then finishes the work.
func (n *Node) Join(ctx context.Context) error {
	n.Secrets = newSecrets(n.Settings, n.Dir, n.Postgres, n.Logger)
	if err := n.Secrets.checkKeys(ctx); err != nil {
		return err
	}
	joined, err := n.Dir.Stores.Records.Get(ctx, datadir.JoinedRecord)
	if err != nil {
		return err
	}
	n.hasJoinedBefore = joined != nil
	if n.Postgres == nil {
		return n.standAlone()
	}

	n.Postgres.Fence()
	databaseErr := n.prepareDatabase(ctx)
	if n.isFatal(databaseErr) {
		return databaseErr
	}
	if err := n.Secrets.Load(n.Settings); err != nil {
		return err
	}
	if err := n.connectValkey(); n.isFatal(err) {
		return err
	}
	n.Adopt(n.Settings)
	if databaseErr == nil {
		err := n.joinMembers(ctx)
		if n.isFatal(err) {
			return err
		}
		n.isMember = err == nil
	}
	if n.hasJoinedBefore {
		return nil
	}
	return n.finishFirstJoin(ctx)
}

// isFatal reports whether an error keeps the server from starting.
func (n *Node) isFatal(err error) bool {
	return err != nil && (!isUnreachable(err) || !n.hasJoinedBefore)
}

func (n *Node) connectValkey() error {
	if n.Valkey == nil {
		return nil
	}
	return n.Valkey.Connect()
}

func (n *Node) standAlone() error {
	if n.hasJoinedBefore {
		n.Logger.Warn("this data folder has served with --postgres, and has none of the sales or rankings that " +
			"are kept there")
	}
	if err := n.Secrets.Load(n.Settings); err != nil {
		return err
	}
	if err := n.connectValkey(); !isUnreachable(err) {
		return err
	}
	return nil
}

func (n *Node) finishFirstJoin(ctx context.Context) error {
	if err := n.checkRanking(ctx); err != nil {
		return err
	}
	if sales, _ := n.Dir.Sales.Ledger.Sales(ctx); len(sales) > 0 {
		n.Logger.Warn("the data folder has sales, which are not served with --postgres; "+
			"their personal data is deleted after sales.keep", "sales", len(sales))
	}
	return n.Dir.Stores.Records.Put(ctx, datadir.JoinedRecord, []byte("true"))
}

func (n *Node) prepareDatabase(ctx context.Context) error {
	if err := n.openDatabase(ctx); err != nil {
		return fmt.Errorf("--postgres: %w", err)
	}
	return n.Secrets.agree(ctx)
}

// Rejoin waits for a database that Join could not reach. It reports whether the server is then a member.
func (n *Node) Rejoin(ctx context.Context) bool {
	return n.isMember || n.UntilReached(ctx, func(ctx context.Context) error {
		if err := n.prepareDatabase(ctx); err != nil {
			return err
		}
		return n.joinMembers(ctx)
	})
}

// AwaitLog waits until the object storage and the topic are known to be the deployment's. It reports whether they are.
func (n *Node) AwaitLog(ctx context.Context) (archive.LogIdentity, bool) {
	if n.hasJoinedBefore && !n.UntilReached(ctx, n.checkRanking) {
		return archive.LogIdentity{}, false
	}
	identity := n.topic
	identity.Restored = n.Postgres.Witness().Restored
	return identity, true
}

// UntilReached repeats a check while what it needs cannot be reached, and reports whether it has passed.
// Any other error stops the server.
func (n *Node) UntilReached(ctx context.Context, check func(context.Context) error) bool {
	const attemptsPerReport = 30
	for attempt := 0; ctx.Err() == nil; attempt++ {
		switch err := check(ctx); {
		case err == nil:
			return true
		case !isUnreachable(err) && ctx.Err() == nil:
			n.Fail(err)
			return false
		case attempt%attemptsPerReport == 0:
			n.Logger.Error("the server waits for a store, and serves the last run meanwhile", "error", err)
		}
		wait.Sleep(ctx, time.Second)
	}
	return false
}

// Stay keeps the server among the members until the context ends.
func (n *Node) Stay(ctx context.Context) { n.Postgres.Stay(ctx, n.member.Load) }

// Hold does some work whenever this server has the lease of a name, until the context ends.
func (n *Node) Hold(ctx context.Context, name string, work func(context.Context, *postgres.Lease) error) {
	n.Postgres.Hold(ctx, name, n.member.Load().Name, n.Logger, work)
}
