package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/storage/kafka"
	"github.com/brisk/brisk/internal/storage/postgres"
)

func (e *Examination) checkPostgres(ctx context.Context) error {
	if err := e.checkPostgresConnection(ctx); err != nil {
		return err
	}
	// The second time, there is no connection to make.
	asked := time.Now()
	f, err := e.Postgres.Facts(ctx)
	took := time.Since(asked)
	version, unread := e.Postgres.Version(ctx)
	if err = cmp.Or(err, unread); err != nil {
		return err
	}
	e.say(fine, "PostgreSQL %s answers in %v; the schema %s has format version %d", f.Version,
		took.Round(100*time.Microsecond), e.cluster.Postgres.Schema, version)
	e.warnIf(f.Fsync == "off" || f.SynchronousCommit == "off",
		"fsync or synchronous_commit is off, so a crash can lose payments that were acknowledged; turn both on")
	e.warnIf(f.Replicas > 0 && f.SynchronousStandbys == "", "its replicas are asynchronous, so a failover can lose "+
		"payments, and pauses every sale until it is reconciled; set synchronous_standby_names")
	e.warnIf(!f.IsEncrypted && !f.IsLocal, "the connection is not encrypted; add sslmode=verify-full to the URL")
	skew := time.UnixMilli(f.NowMs).Sub(asked).Abs()
	e.warnIf(skew > time.Second+took, "its clock is %v from this machine's, and holds go by it; run NTP on both",
		skew.Round(time.Second))
	e.agreed = map[string]string{}
	e.schemaVersion = version
	if version == 0 {
		return nil
	}
	for _, name := range []string{
		membership.AgreedID, membership.AgreedStorage, membership.AgreedLog, membership.AgreedTopic,
		membership.AgreedCurrentTopic,
	} {
		e.agreed[name], err = e.Postgres.Agree(ctx, name, "")
		if err != nil {
			return err
		}
	}
	if err := membership.CheckLayout(e.agreed[membership.AgreedLog], e.cluster); err != nil && e.cluster.SharesRanking() {
		e.say(broken, "%v", err)
	}
	return e.checkMembers(ctx, f.MaxConnections)
}

func (e *Examination) checkMembers(ctx context.Context, maxConnections int) error {
	members, err := e.Postgres.Members(ctx)
	holders, unread := e.Postgres.Holders(ctx)
	if err = cmp.Or(err, unread); err != nil || len(members) == 0 {
		e.warnIf(err == nil, "no server is running on this schema")
		return err
	}
	own := membership.MemberOf(e.settings)
	if len(e.settings.Sales.Keys) == 0 {
		delete(own.Facts, "sales.keys") // it would take the deployment's
	}
	for _, m := range members {
		// A single server may be the very one that these settings are of.
		if err := membership.Agreement(own, &m); err != nil && (!own.IsAlone || !m.IsAlone) {
			e.say(broken, "%v", err)
		}
		e.warnIf(own.Boards != 0 && m.Boards != 0 && own.Boards != m.Boards,
			"%s has other boards or regions than these settings, so lists change with the ranker, and may lack events; "+
				"give all servers one config, and send SIGHUP", m.Name)
		jobs := slices.DeleteFunc(slices.Sorted(maps.Keys(holders)), func(job string) bool {
			return holders[job] != m.Name
		})
		e.say(fine, "%s runs %s as %s, and is doing: %s", m.Name, m.Version, strings.Join(m.Roles, ","),
			cmp.Or(strings.Join(jobs, " "), "-"))
	}
	e.warnIf(len(members)*postgres.Connections > maxConnections,
		"%d servers may open %d connections, and max_connections is %d; raise it", len(members),
		len(members)*postgres.Connections, maxConnections)
	jobs := []string{config.RoleAllocator}
	if e.cluster.SharesRanking() {
		jobs = append(jobs, config.RoleRanker, membership.ShardName(0))
		for shard := 1; shard < e.cluster.Kafka.Partitions && e.Kafka != nil; shard++ {
			jobs = append(jobs, membership.ShardName(shard))
		}
	}
	idle := slices.DeleteFunc(jobs, func(job string) bool { return holders[job] != "" })
	e.warnIf(len(idle) > 0, "no server is doing: %s; unless one is just taking over, start one with that role",
		strings.Join(idle, " "))
	return nil
}

func (e *Examination) checkValkey(ctx context.Context) error {
	if err := e.Valkey.Connect(); err != nil {
		return err
	}
	f, err := e.Valkey.Facts(ctx)
	e.checkValkeyRights(f.Refused)
	for _, address := range slices.Sorted(maps.Keys(f.Nodes)) {
		info := f.Nodes[address]
		if info["role"] != "master" && f.Mode == "cluster" {
			continue
		}
		e.say(fine, "%s is version %s, reached as %s", address, cmp.Or(info["valkey_version"], info["redis_version"]),
			f.Mode)
		if info["role"] != "master" {
			e.say(broken, "%s is not a primary; name that one or, for a Sentinel, add ?master_set=NAME", address)
			continue
		}
		e.warnIf(info["connected_slaves"] == "0", "%s is unreplicated: if it fails together with a server, "+
			"that one's last entries are lost; add a replica", address)
		e.warnIf(info["maxmemory"] != "0" &&
			info["maxmemory_policy"] != "noeviction",
			"%s evicts keys when it is full, which weakens the limits; set maxmemory-policy noeviction", address)
	}
	e.warnIf(f.NoticesAfter > 5*time.Second, "failover is slow: a dead primary goes unnoticed for %v; "+
		"set down-after-milliseconds, or cluster-node-timeout, to about 1000", f.NoticesAfter)
	return err
}

func (e *Examination) checkStorage() error {
	const folder = "doctor"
	files, err := e.Storage.Area("", []string{folder})
	if err != nil {
		return err
	}
	name := folder + "/" + rand.Text()
	began := time.Now()
	if err := files.Put(name, func(out io.Writer) error { _, err := io.WriteString(out, name); return err }); err != nil {
		return err
	}
	listed, err := files.List()
	if err = cmp.Or(err, e.Storage.Forget(folder)); err == nil {
		var scope refcount.Scope
		defer scope.Release()
		_, err = files.Open(name, &scope)
	}
	if err = cmp.Or(err, files.Delete([]string{name})); err != nil {
		return err
	}
	if listed[name] == 0 {
		return fmt.Errorf("a new file is not listed at once, which Brisk relies on")
	}
	e.say(fine, "a file is written, listed, read and deleted in %v", time.Since(began).Round(time.Millisecond))
	e.checkUploads()
	e.warnIf(strings.HasPrefix(e.cluster.Blob, "file:") &&
		e.cluster.IsShared(), "file:// serves only the servers of this machine")
	marks, err := e.Storage.Area("", []string{membership.OwnerFolder})
	if err != nil || e.agreed == nil {
		return err
	}
	found, err := marks.List()
	return cmp.Or(err, membership.CheckOwner(found, e.agreed[membership.AgreedID],
		e.agreed[membership.AgreedStorage] != ""))
}

func (e *Examination) checkKafka(ctx context.Context, messages int) error {
	k := &e.cluster.Kafka
	brokers, own, err := e.Kafka.Describe(ctx, k.EventsTopic())
	if err != nil {
		return err
	}
	e.say(fine, "the cluster has %s", report.Count(brokers, "broker"))
	e.warnIf(k.SASL == "plain" && !k.UsesTLS(), "SASL plain without TLS sends the password in the clear; set kafka.tls")
	e.warnIf(k.SASL == config.OAuthBearer && !k.UsesTLS(),
		"SASL oauthbearer without TLS sends the token in the clear; set kafka.tls")
	if own != nil && e.cluster.SharesRanking() {
		e.say(fine, "%s has %s", k.EventsTopic(), report.Count(own.Partitions, "partition"))
		if err := kafka.CheckEvents(k, own); err != nil {
			e.say(broken, "%v", err)
		}
		e.warnIf(len(own.Config) > 0 && (own.Config["retention.ms"] != "-1" || own.Config["retention.bytes"] != "-1" ||
			own.Config["cleanup.policy"] != "delete"),
			"Kafka may drop events of %s before they are archived; set retention.ms and retention.bytes to -1, "+
				"and cleanup.policy to delete", k.EventsTopic())
	}
	if err := e.checkOwnTopics(ctx, brokers, own); err != nil || k.Topic == "" {
		return err
	}
	if err := e.checkShopTopic(ctx); err != nil {
		return err
	}
	return e.checkMessages(ctx, messages)
}
