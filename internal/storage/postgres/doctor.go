package postgres

import "context"

// Facts are what brisk doctor asks of the server.
type Facts struct {
	Version, Fsync, SynchronousCommit, SynchronousStandbys string
	IsEncrypted, IsLocal                                   bool
	MaxConnections, Replicas                               int
	NowMs                                                  int64
}

// Facts changes nothing.
func (db *DB) Facts(ctx context.Context) (f Facts, _ error) {
	_, err := one(ctx, db.control,
		[]any{
			&f.Version, &f.Fsync, &f.SynchronousCommit, &f.SynchronousStandbys, &f.IsEncrypted, &f.IsLocal,
			&f.MaxConnections, &f.Replicas, &f.NowMs,
		}, `
		SELECT current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit'), current_setting('synchronous_standby_names'),
			coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), false), coalesce(inet_client_addr() = inet_server_addr(), true),
			current_setting('max_connections')::integer, (SELECT count(*) FROM pg_stat_replication), `+nowMs)
	return f, err
}
