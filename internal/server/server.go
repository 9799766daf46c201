// Package server builds a server from a config, runs it and reloads it. It is the one place that wires stores to
// services.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/topic"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/server/refresh"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/kafka"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/storage/valkey"
	"github.com/brisk/brisk/internal/trending"
)

// steerPriority decides that anew each second, until the context ends.
func (s *server) steerPriority(ctx context.Context) {
	defer parallel.GiveWay(false)
	for seconds, before := time.Tick(time.Second), int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-seconds:
			reads := s.api.Reads()
			parallel.GiveWay(givesWay(reads-before, s.service.BusyFor()))
			before = reads
		}
	}
}

// Serve runs a server until the context ends or a signal stops it. Whenever a store has been replaced beneath the
// server, a new one takes its place on the same address.
func Serve(ctx context.Context, settings *config.Server, options Options) error {
	address := ""
	for {
		if err := settings.Cluster.Check(); err != nil {
			return err
		}
		s := newServer(settings, options)
		s.address = address
		err := s.run(ctx)
		if !errors.Is(err, errStartAgain) {
			return err
		}
		s.logger.Warn("a store has been restored or replaced", "reason", err)
		address = s.address
		if settings, err = options.Reload(); err != nil {
			return err
		}
	}
}

func newServer(settings *config.Server, options Options) *server {
	s := &server{options: options, settings: settings}
	s.logger = makeLogger(options.Stderr, options.IsTerminal, settings.LogFormat, &s.logLevel)
	return s
}

func makeLogger(out io.Writer, isTerminal bool, format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "text" || format == "auto" && isTerminal {
		return slog.New(slog.NewTextHandler(out, options))
	}
	return slog.New(slog.NewJSONHandler(out, options))
}

var processStart = time.Now()

// systemTime is the clock.Source of the real machine.
func systemTime() (time.Time, time.Duration) {
	now := time.Now()
	return now, now.Sub(processStart)
}

// Options are what a server needs beside its settings.
type Options struct {
	// Reload reads the settings again.
	Reload func() (*config.Server, error)
	// Stdout gets the greeting, and Stderr the log.
	Stdout, Stderr io.Writer
	// IsTerminal is set if a person reads Stderr.
	IsTerminal bool
	// ImportCommand returns the command that sends orders to this server, for the greeting.
	ImportCommand func(url string) string
}

// server is one call of brisk serve.
type server struct {
	options  Options
	settings *config.Server
	logger   *slog.Logger
	logLevel slog.LevelVar

	certificate atomic.Pointer[tls.Certificate]
	// hasOwnToken is set where the admin token is the data folder's, and hasMadeToken where it was made now.
	hasOwnToken, hasMadeToken bool
	// front, if not nil, starts what a command adds to the server, and greets in its place.
	front     func(ctx context.Context, url string, background *sync.WaitGroup) (http.Handler, error)
	service   *ranking.Service
	sales     *sale.Service
	webhooks  *outbox.Sender
	hooks     *hooks.Receiver
	trending  *trending.Service
	api       *api.API
	refresher *refresh.Refresher

	clock *clock.Clock

	dir         *datadir.Dir
	shardCopies shardCopies
	BackEnds
	// rush and source are nil where they are not used.
	rush   *valkey.Intake
	source *kafka.Source
	// fail stops the server.
	fail      context.CancelCauseFunc
	startedAt time.Time
	address   string

	// These are of the server among its peers.
	member                    atomic.Pointer[postgres.Member]
	madeSecrets               []datadir.Secret
	hasJoinedBefore, isMember bool
	// logIdentity has the topic's ids, once checkTopic has passed.
	logIdentity ranking.LogIdentity
}

func (s *server) run(ctx context.Context) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal then ends the process at once, which loses nothing either.
	context.AfterFunc(ctx, stop)
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	parallel.LeaveRoom(lowerThreadPriority)

	s.logLevel.Set(s.settings.LogLevel)
	s.fitMemory()
	FitConnections(&s.settings.API, MaxOpenFiles())
	certificate, err := loadCertificate(s.settings)
	if err != nil {
		return err
	}
	s.certificate.Store(certificate)
	s.clock = clock.New(systemTime)
	if s.dir, err = datadir.Open(s.settings.Data, s.clock.Now); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.CloseBackEnds(), s.dir.Close()) }()
	if err := s.clock.Load(ctx, s.dir.Stores.Records); err != nil {
		return fmt.Errorf("%s: %w", s.settings.Data, err)
	}
	listener, err := net.Listen("tcp", cmp.Or(s.address, s.settings.Listen))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close() //nolint:errcheck // the server has, unless it never started

	token, _ := datadir.AdminToken.Read(s.settings.Data) // loadSecrets meets the same error
	s.startedAt, s.address, s.madeSecrets = time.Now(), listener.Addr().String(), secretsToMake(s.settings)
	s.hasMadeToken = token == "" && slices.Contains(s.madeSecrets, datadir.AdminToken)
	if s.BackEnds, err = OpenBackEnds(ctx, &s.settings.Cluster, s.settings.Data, s.logger); err != nil {
		return err
	}
	context.AfterFunc(ctx, s.beginStorageShutdown)
	if err := s.join(ctx); err != nil {
		return err
	}
	saleStores, messages := s.saleStores()
	s.webhooks = outbox.NewSender(messages, &s.settings.Webhooks, s.clock.Now, s.logger)
	s.webhooks.Clock = s.clock
	if s.service, err = s.startRanking(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("%s: %w", s.settings.Data, err)
	}
	defer s.stopService()
	s.trending = trending.New(s.trendingStore(), s.settings.Trending, s.clock.Now, s.logger)
	s.trending.Clock = s.clock
	s.hooks = hooks.New(s.service, messages, &s.settings.Hooks, s.clock.Now, s.logger)
	s.sales, err = sale.Start(context.WithoutCancel(ctx), sale.Options{Stores: saleStores, Settings: &s.settings.Sales, Now: s.clock.Now, Clock: s.clock, Logger: s.logger})
	if err != nil {
		return fmt.Errorf("%s: %w", s.settings.Data, err)
	}
	defer s.stopSales()
	return s.serve(ctx, listener, reloads)
}

func (s *server) serve(ctx context.Context, listener net.Listener, reloads <-chan os.Signal) (err error) {
	cluster := &s.settings.Cluster
	s.refresher = &refresh.Refresher{Settings: s.settings.Catalog, Service: s.service, Logger: s.logger}
	if cluster.Kafka.Topic != "" && cluster.Has(config.RoleCounter) {
		s.source = &kafka.Source{Client: s.Kafka, Logger: s.logger, Take: s.takeMessages}
	}
	s.api, err = api.New(api.Options{
		Service: s.service, Sales: s.sales, Webhooks: s.webhooks, Hooks: s.hooks, Trending: s.trending, Settings: &s.settings.API, Logger: s.logger, Version: Version(),
		IsRefreshFailing: s.refresher.IsFailing.Load, Measure: s.measure, Clock: s.clock, HasOnlyProbes: !cluster.Has(config.RoleAPI),
		Faults: s.faults,
	})
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer background.Wait()
	stopping := ctx
	ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	context.AfterFunc(ctx, s.beginStorageShutdown) // a failure stops the server too
	background.Go(func() { s.work(ctx) })

	web, failed := s.api.Server(), make(chan error, 1)
	if s.front != nil {
		if web.Handler, err = s.front(ctx, s.urlAt(listener.Addr()), &background); err != nil {
			return err
		}
	}
	go func() { failed <- s.listen(web, listener.(*net.TCPListener)) }()
	if s.front == nil {
		s.greet(listener.Addr())
	}
	for {
		select {
		case err := <-failed:
			return err
		case <-reloads:
			supervise.Once(s.logger, "reload", s.reload)
		case <-ctx.Done():
			if stopping.Err() == nil {
				return errors.Join(context.Cause(ctx), web.Close())
			}
			s.logger.Info("stopping")
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.settings.ShutdownTimeout)
			defer cancel()
			if web.Shutdown(ctx) != nil {
				s.logger.Warn("requests that are still under way are cut off")
			}
			return web.Close()
		}
	}
}

func (s *server) listen(web *http.Server, listener *net.TCPListener) error {
	if s.settings.TLSCert == "" {
		return web.Serve(s.api.Limit(listener))
	}
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }
	return s.api.ServeTLS(web, listener, &tls.Config{GetCertificate: current})
}

// reload takes on the settings that can change while running. A faulty config changes nothing.
func (s *server) reload() {
	if s.front != nil {
		return
	}
	var certificate *tls.Certificate
	settings, err := s.options.Reload()
	if err == nil {
		FitConnections(&settings.API, MaxOpenFiles())
		certificate, err = loadCertificate(settings)
	}
	if err == nil {
		err = s.loadSecrets(settings)
	}
	if err == nil && s.Postgres != nil {
		err = s.announce(context.Background(), s.describe(settings))
	}
	if err == nil {
		err = s.sales.Reconfigure(&settings.Sales)
	}
	s.api.NoteReload(err)
	if err != nil {
		s.logger.Error("the config was not reloaded", "error", err)
		return
	}
	if certificate != nil {
		s.certificate.Store(certificate)
	}
	s.member.Store(s.describe(settings))
	s.logLevel.Set(settings.LogLevel)
	s.api.Reconfigure(&settings.API)
	s.service.Reconfigure(&settings.Ranking)
	s.webhooks.Reconfigure(&settings.Webhooks)
	s.trending.Reconfigure(settings.Trending)
	s.hooks.Reconfigure(&settings.Hooks)
	s.logger.Info("config reloaded")
	if names := settings.NeedRestart(s.settings); len(names) > 0 {
		s.logger.Warn("some changes take effect only after a restart", "settings", names)
	}
}

func (s *server) stopSales() {
	if s.rush != nil {
		if err := s.rush.Flush(context.Background()); err != nil {
			s.logger.Warn("some entries are only in Valkey, from where another server copies them", "error", err)
		}
	}
	s.sales.Close()
}

func (s *server) stopService() {
	ctx, cancel := context.WithTimeout(context.Background(), s.settings.ShutdownTimeout)
	defer cancel()
	if err := s.service.Close(ctx); err != nil {
		s.logger.Warn("there is no last checkpoint, so the next start counts more of the log", "error", err)
	}
	s.logger.Info("stopped")
}

// faults returns what keeps the server from doing all its work.
func (s *server) faults() (faults []api.Outage) {
	if s.Postgres == nil {
		return nil
	}
	switch err := s.Postgres.Fault(); {
	case errors.Is(err, postgres.ErrReadOnly):
		faults = append(faults, api.PostgresReadOnly)
	case err != nil:
		faults = append(faults, api.PostgresUnreachable)
	}
	return faults
}

// fitMemory has garbage collected sooner as the heap nears its share of the container's memory, or else the machine's. GOMEMLIMIT overrides it.
func (s *server) fitMemory() {
	available := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	if _, err := memlimit.Set(memlimit.WithProvider(available), memlimit.WithRatio(heapShare)); err != nil {
		s.logger.Warn("the size of the memory is not known; set GOMEMLIMIT to about 60% of it", "error", err)
	}
}

func (s *server) urlAt(address net.Addr) string {
	host, _, _ := net.SplitHostPort(s.settings.Listen)
	return s.settings.URLOf(net.JoinHostPort(host, strconv.Itoa(address.(*net.TCPAddr).Port)))
}

func (s *server) greet(address net.Addr) {
	bound, url := address.(*net.TCPAddr), s.urlAt(address)
	s.logger.Info("serving", "url", url, "data", s.settings.Data, "clock", s.settings.Clock, "version", Version())
	if !bound.IP.IsLoopback() && s.settings.TLSCert == "" {
		s.logger.Warn("tokens cross the network in the clear; set tls.cert and tls.key, or put a proxy with HTTPS in front")
	}
	send := s.options.ImportCommand(url)
	fmt.Fprintf(s.options.Stdout, "Brisk is serving on %s\n", url)
	if c := &s.settings.Cluster; !c.Has(config.RoleAPI) {
		fmt.Fprintf(s.options.Stdout, "  Roles:        %s; without api it answers only /healthz, /readyz and /metrics\n", strings.Join(c.Roles, ", "))
		return
	} else if s.service.IsOff() {
		s.logger.Warn("ranking is off, since there is no --blob; sales are served")
		fmt.Fprintln(s.options.Stdout, "  Ranking is off, since there is no --blob. Sales are served.")
	} else {
		fmt.Fprintf(s.options.Stdout, "  Send orders:  %s\n  Read a list:  curl %s/v1/rankings/all\n  Best sellers: %[2]s/bestsellers\n", send, url)
	}
	// Later starts are a service's, whose output goes to a log.
	console := url + "/admin"
	if s.hasMadeToken {
		console += "#token=" + s.settings.API.Tokens[config.ScopeAdmin][0]
	}
	fmt.Fprintf(s.options.Stdout, "  Console:      %s\n", console)
	if s.hasOwnToken {
		fmt.Fprintf(s.options.Stdout, "  Admin token:  in %s\n", datadir.AdminToken.Path(s.settings.Data))
	}
}

// together runs jobs side by side, and returns when all have. One that panics is run again.
func (s *server) together(ctx context.Context, jobs ...job) {
	var running sync.WaitGroup
	for _, work := range jobs {
		running.Go(func() { supervise.Restart(ctx, s.logger, "job", work) })
	}
	running.Wait()
}

// work does all that the server's roles call for, until the context ends.
func (s *server) work(ctx context.Context) {
	c := &s.settings.Cluster
	jobs := []job{s.steerPriority, s.watchClock, s.abortAbandonedUploads}
	if c.Has(config.RoleAPI) || c.Has(config.RoleAllocator) {
		jobs = append(jobs, s.sales.Run)
	}
	if c.Has(config.RoleAPI) {
		jobs = append(jobs, s.trending.Run)
	}
	if !c.IsShared() {
		jobs = append(jobs, s.refresher.Run, s.mirror, s.readTopic)
	} else if c.SharesRanking() && c.Has(config.RoleAPI) {
		jobs = append(jobs, s.service.Follow)
	}
	if s.Postgres == nil {
		jobs = append(jobs, s.deliver)
	} else {
		jobs = append(jobs, s.workAsMember, s.sales.RetireLeftBehind, s.watchForRestore, func(ctx context.Context) { s.Postgres.Watch(ctx, s.logger) })
	}
	s.together(ctx, jobs...)
}

func (s *server) watchClock(ctx context.Context) { s.clock.Watch(ctx, s.dir.Stores.Records, s.logger) }

// deliver works off the outbox, which only one server may.
func (s *server) deliver(ctx context.Context) {
	s.together(ctx, s.webhooks.Run, s.hooks.Run, s.feedRankings)
}

func (s *server) mirror(ctx context.Context) {
	if life := s.settings.Cluster.Valkey.RunsFor; life > 0 {
		s.Valkey.Mirror(ctx, life, s.service.Live, func() run.BadgeRules { return s.api.Settings().Badge })
	}
}

func (s *server) workAsMember(ctx context.Context) {
	rejoin := func(ctx context.Context) error {
		if err := s.prepareDatabase(ctx); err != nil {
			return err
		}
		return s.joinMembers(ctx)
	}
	if !s.isMember && !s.untilReached(ctx, rejoin) {
		return
	}
	jobs := []job{func(ctx context.Context) { s.Postgres.Stay(ctx, s.member.Load) }}
	if s.settings.Cluster.Has(config.RoleAllocator) {
		jobs = append(jobs, s.holding(config.RoleAllocator, func(ctx context.Context, _ *postgres.Lease) error {
			s.together(ctx, s.sales.Allocate, s.deliver)
			return nil
		}))
	}
	if s.settings.Cluster.SharesRanking() {
		jobs = append(jobs, s.rankAsMember)
	}
	s.together(ctx, jobs...)
}

// holding returns a job that is done whenever this server has its lease.
func (s *server) holding(name string, work func(context.Context, *postgres.Lease) error) job {
	return func(ctx context.Context) { s.Postgres.Hold(ctx, name, s.member.Load().Name, s.logger, work) }
}

func (s *server) rankAsMember(ctx context.Context) {
	if s.hasJoinedBefore && !s.untilReached(ctx, s.checkRanking) {
		return
	}
	identity := s.logIdentity
	identity.Restored = s.Postgres.Witness().Restored
	s.service.IdentifyLog(identity)
	dropIdleShards := func(shards int) error { return s.shardCopies.dropIdle(shards, s.Storage.Forget) }
	jobs := []job{func(ctx context.Context) { s.service.FollowErasures(ctx, dropIdleShards) }}
	if s.Kafka != nil {
		jobs = append(jobs, s.watchTopic)
	}
	if s.settings.Cluster.Has(config.RoleRanker) {
		jobs = append(jobs, s.holding(config.RoleRanker, s.lead))
	}
	if s.settings.Cluster.Has(config.RoleCounter) {
		jobs = append(jobs, s.countShards, s.readTopic)
	}
	s.together(ctx, jobs...)
}

func (s *server) lead(ctx context.Context, lease *postgres.Lease) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	jobs := []job{s.refresher.Run, s.mirror, func(ctx context.Context) {
		defer stop()
		err = supervise.Catch(func() error { return s.service.Lead(ctx, lease.Records("")) })
	}}
	// The leader too must hear of a run that is published by hand.
	if !s.settings.Cluster.Has(config.RoleAPI) {
		jobs = append(jobs, s.service.Follow)
	}
	s.together(ctx, jobs...)
	return err
}

func (s *server) countShards(serving context.Context) {
	count := func(ctx context.Context, index int) {
		name := ShardName(index)
		s.holding(name, func(ctx context.Context, lease *postgres.Lease) error {
			release := s.shardCopies.use(index)
			defer release()
			blobs, err := s.Storage.Area(name, ranking.ShardFolders)
			tables, failure := s.Storage.Area("", ranking.TableFoldersOf(index))
			if err = errors.Join(err, failure); err == nil {
				err = s.service.CountShard(ctx, index, lease.Records(name), blobs, tables)
			}
			// After a restart the server may well get the shard again.
			if serving.Err() == nil && ctx.Err() != nil {
				err = errors.Join(err, s.Storage.Forget(name))
			}
			return err
		})(ctx)
	}
	if s.Kafka == nil {
		count(serving, 0)
	} else if err := s.Kafka.Share(serving, s.logger, count); err != nil {
		s.fail(err)
	}
}

func (s *server) shardCount() int {
	if s.Kafka == nil {
		return 1
	}
	return s.settings.Cluster.Kafka.Partitions
}

// measure adds the metrics of the other servers that this one runs on.
func (s *server) measure(add func(name, help string, value float64)) {
	oneIf := map[bool]float64{true: 1}
	if s.settings.Cluster.SharesRanking() {
		add("cluster_shards", "The shards that the cluster has, each of which needs a counter.", float64(s.shardCount()))
		add("boards_digest", "A number that is the same on servers with the same boards and regions.", float64(s.member.Load().Boards))
	}
	if s.Postgres != nil {
		status := s.service.Status()
		add("postgres_up", "0 while no PostgreSQL takes writes, so that sales are paused.", oneIf[s.Postgres.Fault() == nil])
		add("allocator", "1 on the server that makes holds and sends webhooks.", oneIf[s.sales.IsAllocator()])
		add("leader", "1 on the server that makes a cluster's runs.", oneIf[status.IsLeader])
		add("shards", "The shards that this server counts.", float64(status.Shards))
	}
	if s.Valkey != nil {
		add("valkey_up", "0 while Valkey is being done without.", oneIf[s.Valkey.IsUp()])
		add("valkey_losses_total", "Times that Valkey was found to have lost a sale's keys.", float64(s.Valkey.Losses.Load()))
	}
	if s.source != nil {
		add("topic_messages_total", "Messages of the shop's topic that were read.", float64(s.source.Read.Load()))
		add("topic_dead_letters_total", "Those of them that went to the dead-letter topic.", float64(s.source.Dead.Load()))
		add("topic_lag_messages", "Those that were waiting, as of the last read.", float64(s.source.Lag.Load()))
		add("topic_expired_messages_total", "Those that Kafka deleted before they were read.",
			float64(s.source.Expired.Load()))
		add("topic_failing", "1 while the shop's topic cannot be read or stored.", oneIf[s.source.IsFailing.Load()])
	}
}

// agree returns the first value that was proposed under a name. An empty one proposes nothing.
func (s *server) agree(ctx context.Context, name, proposed string) (string, error) {
	if s.settings.Cluster.IsShared() {
		return s.Postgres.Agree(ctx, name, proposed)
	}
	records := s.dir.Stores.Records
	if value, err := records.Get(ctx, "agreed/"+name); value != nil || proposed == "" || err != nil {
		return string(value), err
	}
	return proposed, records.Put(ctx, "agreed/"+name, []byte(proposed))
}

// join makes the server one of its deployment's, with its secrets loaded. One that has been so before starts even if nothing can be reached.
func (s *server) join(ctx context.Context) error {
	if err := s.checkKeys(ctx); err != nil {
		return err
	}
	record, err := s.dir.Stores.Records.Get(ctx, datadir.JoinedRecord)
	if s.hasJoinedBefore = record != nil; err != nil {
		return err
	}
	if s.Postgres == nil && s.hasJoinedBefore {
		s.logger.Warn("this data folder has served with --postgres, and has none of the sales or rankings that are kept there")
	} else if s.Postgres != nil {
		s.Postgres.Fence()
		err = s.prepareDatabase(ctx)
	}
	if err != nil && (!isAway(err) || !s.hasJoinedBefore) {
		return err
	}
	isPrepared := err == nil
	if err := s.loadSecrets(s.settings); err != nil {
		return err
	}
	if s.Valkey != nil {
		if err := s.Valkey.Connect(); err != nil && (!isAway(err) || !s.hasJoinedBefore && s.Postgres != nil) {
			return err
		}
	}
	if s.Postgres == nil {
		return nil
	}
	s.member.Store(s.describe(s.settings))
	if isPrepared {
		if err = s.joinMembers(ctx); err != nil && (!isAway(err) || !s.hasJoinedBefore) {
			return err
		}
		s.isMember = err == nil
	}
	if s.hasJoinedBefore {
		return nil
	}
	if err := s.checkRanking(ctx); err != nil {
		return err
	}
	if sales, _ := s.dir.Sales.Ledger.Sales(ctx); len(sales) > 0 {
		s.logger.Warn("the data folder has sales, which are not served with --postgres; "+
			"their personal data is deleted after sales.keep", "sales", len(sales))
	}
	return s.dir.Stores.Records.Put(ctx, datadir.JoinedRecord, []byte("true"))
}

// untilReached repeats a check while what it needs is away, and reports whether it has passed. A refusal stops the server.
func (s *server) untilReached(ctx context.Context, check func(context.Context) error) bool {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		switch err := check(ctx); {
		case err == nil:
			return true
		case !isAway(err) && ctx.Err() == nil:
			s.fail(err)
			return false
		case attempt%30 == 0:
			s.logger.Error("the server waits for a store, and serves the last run meanwhile", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return false
}

// prepareDatabase also gives the data folder those of the deployment's secrets that the config lacks.
func (s *server) prepareDatabase(ctx context.Context) error {
	if err := s.openDatabase(ctx); err != nil {
		return fmt.Errorf("--postgres: %w", err)
	}
	for _, secret := range s.madeSecrets {
		own, err := secret.Read(s.settings.Data)
		if err != nil {
			return err
		}
		proposed := cmp.Or(own, rand.Text())
		shared, err := s.Postgres.Agree(ctx, string(secret), proposed)
		if secret == datadir.AdminToken && shared != proposed {
			s.hasMadeToken = false
		}
		if err == nil && own == "" {
			err = secret.Write(s.settings.Data, shared)
		} else if err == nil && own != shared {
			err = fmt.Errorf("%s is not the key that the servers on this PostgreSQL schema have; start with a new --data folder, which takes theirs", secret.Path(s.settings.Data))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe returns the server as it would be with some settings, of which only the secrets and the boards can change while it runs.
func (s *server) describe(settings *config.Server) *postgres.Member {
	host, _ := os.Hostname()                   // the folder alone will do
	folder, _ := filepath.Abs(s.settings.Data) // it has been opened
	running := *s.settings
	running.Sales, running.Ranking = settings.Sales, settings.Ranking
	member := MemberOf(&running)
	member.ID, member.Name = fingerprints(host + "\x00" + folder)[0], host+" "+s.address
	return member
}

func (s *server) announce(ctx context.Context, member *postgres.Member) error {
	return s.Postgres.Join(ctx, member, func(other *postgres.Member) error { return Agreement(member, other) })
}

func (s *server) joinMembers(ctx context.Context) error {
	err := s.announce(ctx, s.member.Load())
	if errors.Is(err, errDisagreement) {
		// One that has just been killed still seems to run.
		time.Sleep(postgres.LeaseLife)
		err = s.announce(ctx, s.member.Load())
	}
	c := &s.settings.Cluster
	if err != nil || !c.SharesRanking() {
		return err
	}
	// The first server proposes only what checkRanking has found to work.
	agreed, err := s.agree(ctx, AgreedLog, "")
	return cmp.Or(err, CheckLayout(agreed, c))
}

// checkRanking makes sure that the storage and the topic are the deployment's own.
func (s *server) checkRanking(ctx context.Context) error {
	c := &s.settings.Cluster
	if !c.SharesRanking() {
		return nil
	}
	if err := s.markStorage(ctx); err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	if s.Kafka != nil {
		if err := s.checkTopic(ctx); err != nil {
			return fmt.Errorf("--kafka: %w", err)
		}
	}
	agreed, err := s.agree(ctx, AgreedLog, layoutOf(c))
	return cmp.Or(err, CheckLayout(agreed, c))
}

// checkTopic takes on a topic that has replaced the deployment's. Each shard then goes on from its archive.
func (s *server) checkTopic(ctx context.Context) error {
	topic, err := s.Kafka.EnsureEvents(ctx)
	if err != nil {
		return err
	}
	first, err := s.agree(ctx, AgreedTopic, topic.ID)
	if err != nil {
		return err
	}
	current, err := s.agree(ctx, AgreedCurrentTopic, "")
	if err != nil {
		return err
	}
	if topic.ID != cmp.Or(current, first) {
		if err := CheckSameBrokers(ctx, s.Postgres, s.member.Load()); err != nil {
			return err
		}
		if err := s.Postgres.Replace(ctx, AgreedCurrentTopic, topic.ID); err != nil {
			return err
		}
		s.logger.Warn("the topic is not the one that the events were in, so counting goes on from the archive",
			"topic", s.settings.Cluster.Kafka.EventsTopic())
	}
	s.Kafka.PinEvents(topic.ID)
	s.logIdentity = ranking.LogIdentity{Topic: topic.ID, FirstTopic: first}
	return nil
}

// markStorage refuses storage that is another deployment's, whose files would be swept, and storage that is new to one that has had some.
func (s *server) markStorage(ctx context.Context) error {
	marks, err := s.Storage.Area("", []string{OwnerFolder})
	if err != nil {
		return err
	}
	id, err := s.agree(ctx, AgreedID, rand.Text())
	wasMarked, unread := s.agree(ctx, AgreedStorage, "")
	found, unlisted := marks.List()
	if err = cmp.Or(err, unread, unlisted); err != nil {
		return err
	}
	if err = CheckOwner(found, id, wasMarked != ""); err == nil && len(found) == 0 {
		err = marks.Put(OwnerFolder+"/"+id, func(out io.Writer) error { _, err := fmt.Fprintln(out, id); return err })
	}
	if err == nil {
		_, err = s.agree(ctx, AgreedStorage, "true")
	}
	return err
}

// checkOwnStorage keeps a single server from taking files for lost that are only somewhere else.
func (s *server) checkOwnStorage(ctx context.Context) error {
	wasMarked, err := s.agree(ctx, AgreedStorage, "")
	if err != nil || s.Storage == nil && wasMarked == "" {
		return err
	} else if s.Storage == nil {
		return errors.New("its files are in object storage; start with the same --blob as before")
	}
	if wasMarked == "" {
		blobs, err := s.Storage.Area("", ranking.Folders)
		if err != nil {
			return err
		}
		used, unread := ranking.FilesInUse(ctx, s.dir.Stores.Records)
		there, err := blobs.List()
		if err = cmp.Or(err, unread); err != nil {
			return fmt.Errorf("--blob: %w", err)
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(used)), func(name string) bool { return there[name] == 0 }) {
			return fmt.Errorf("--blob lacks its files; first copy the folders %v there", ranking.Folders)
		}
	}
	if err := s.markStorage(ctx); err != nil && (!isAway(err) || wasMarked == "") {
		return fmt.Errorf("--blob: %w", err)
	}
	return nil
}

// openDatabase checks and migrates the database, and pauses its sales if it has been restored.
// Only then can the rest of the server connect, so this has connections of its own.
func (s *server) openDatabase(ctx context.Context) (err error) {
	if s.Postgres.Witness() != nil {
		return nil
	}
	db, err := postgres.Open(s.settings.Cluster.Postgres, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.CheckConnection(ctx); err != nil {
		return err
	}
	if err := db.Migrate(ctx); err != nil {
		return err
	}
	witness, err := s.loadWitness(ctx)
	if err != nil {
		return err
	}
	witness, err = db.HandleRestore(ctx, witness, func(restore *postgres.Restore) error {
		s.logger.Warn("the database has been restored, so sales that could have sold since are paused until they are reconciled",
			"cause", restore.Cause, "data_from", restore.LastBeat.Format(time.RFC3339))
		if advice := ResendAdvice(&s.settings.Cluster, restore); advice != "" {
			s.logger.Error(advice)
		}
		return (&ledger.Ledger{Store: db}).MarkRestored(ctx)
	})
	if err != nil {
		return err
	}
	s.Postgres.Trust(witness)
	return nil
}

func (s *server) loadWitness(ctx context.Context) (witness postgres.Witness, _ error) {
	data, err := s.dir.Stores.Records.Get(ctx, witnessRecord)
	if data == nil || err != nil {
		return witness, err
	}
	if err := json.Unmarshal(data, &witness); err != nil {
		return witness, fmt.Errorf("the record %s of the data folder is damaged; start with a new folder: %w", witnessRecord, err)
	}
	return witness, nil
}

func (s *server) saveWitness(witness *postgres.Witness) error {
	data, err := json.Marshal(witness)
	if err != nil {
		return err
	}
	return s.dir.Stores.Records.Put(context.Background(), witnessRecord, data)
}

// watchForRestore keeps the last heartbeat in the data folder, and starts the server again after a restore.
func (s *server) watchForRestore(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for wasSaved := true; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		witness := s.Postgres.Witness()
		if witness == nil {
			continue
		}
		err := s.saveWitness(witness)
		if err != nil && wasSaved {
			s.logger.Warn("the database's heartbeat cannot be kept in the data folder", "error", err)
		}
		wasSaved = err == nil
		if witness.IsFenced {
			s.fail(fmt.Errorf("%w: %w", errStartAgain, postgres.ErrRestored))
		}
	}
}

// watchTopic starts the server again once Brisk's topic has been replaced. It makes one that has been deleted.
func (s *server) watchTopic(ctx context.Context) {
	const every = 5 * time.Second
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Those who use the brokers report their failures.
		topic, err := s.Kafka.EnsureEvents(ctx)
		if err == nil && topic.ID != s.logIdentity.Topic {
			s.fail(fmt.Errorf("%w: the topic %s has been replaced", errStartAgain, s.settings.Cluster.Kafka.EventsTopic()))
		}
	}
}

// feedRankings is where the two wings meet: it carries purchases and refunds from the outbox to the order log.
func (s *server) feedRankings(ctx context.Context) {
	relay := outbox.Relay{
		Store: s.webhooks.Store, Queue: outbox.Rankings, Now: s.clock.Now, Logger: s.logger,
		Wait: func(attempts int) time.Duration { return min(time.Duration(attempts)*time.Second, time.Minute) },
		// Purchases that are stored together share one write to the log.
		Deliver: s.deliverPurchase, AtOnce: 64,
	}
	relay.Run(ctx)
}

func (s *server) deliverPurchase(ctx context.Context, message *outbox.Message) error {
	if s.service.IsOff() {
		return outbox.ErrUnwanted
	}
	err := s.acceptBatch(ctx, message.Body)
	if err != nil && message.Attempts == 0 && ctx.Err() == nil {
		s.logger.Warn("a purchase has not reached the lists, and is tried again", "error", err)
	}
	return err
}

func (s *server) acceptBatch(ctx context.Context, batch []byte) error {
	intake, err := s.service.NewIntake()
	if err == nil {
		err = order.ReadBatch(batch, intake.Add, func(*order.Description) error { return nil })
	}
	if err == nil {
		_, err = s.service.Accept(ctx, intake)
	}
	return err
}

// checkKeys refuses a data folder whose keys are not those that it has had. It comes before a cluster is told of any.
func (s *server) checkKeys(ctx context.Context) error {
	if !slices.Contains(s.madeSecrets, datadir.SigningKey) {
		if err := s.dir.Keys.ForgetIfDeleted(ctx, datadir.SigningKey); err != nil {
			return err
		}
	}
	for _, secret := range s.madeSecrets {
		err := s.dir.Keys.Check(secret)
		if errors.Is(err, datadir.ErrKeyMissing) && s.Postgres != nil {
			err = s.fetchKey(ctx, secret, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchKey takes a missing key from PostgreSQL. It returns the refusal if the same key is not there.
func (s *server) fetchKey(ctx context.Context, secret datadir.Secret, refusal error) error {
	shared, err := s.Postgres.Agree(ctx, string(secret), "")
	if err != nil {
		return fmt.Errorf("%w. No copy could be read from PostgreSQL: %w", refusal, err)
	}
	if !s.dir.Keys.MayBe(secret, shared) {
		return refusal
	}
	return secret.Write(s.settings.Data, shared)
}

// loadSecrets gives the settings an admin token and a signing key if they lack them.
func (s *server) loadSecrets(settings *config.Server) error {
	// The servers agree on the secrets that they make only as they start.
	if s.Postgres != nil && slices.ContainsFunc(secretsToMake(settings), func(secret datadir.Secret) bool { return !slices.Contains(s.madeSecrets, secret) }) {
		return errors.New("in a cluster, tokens.admin and sales.keys can be changed while it runs, but removed only with a restart")
	}
	s.warnOfWeakSecrets(settings)
	if len(settings.Sales.Keys) == 0 {
		key, err := s.dir.Keys.Load(context.Background(), datadir.SigningKey)
		if err != nil {
			return err
		}
		settings.Sales.Keys = []string{key}
	}
	if s.hasOwnToken = len(settings.API.Tokens[config.ScopeAdmin]) == 0; !s.hasOwnToken {
		return nil
	}
	token, err := datadir.AdminToken.Ensure(s.settings.Data)
	settings.API.Tokens[config.ScopeAdmin] = []string{token}
	return err
}

func (s *server) warnOfWeakSecrets(settings *config.Server) {
	const leastTokenBytes, leastKeyBytes = 16, 24
	seen := map[string]bool{}
	for scope, tokens := range settings.API.Tokens {
		for _, token := range tokens {
			if len(token) < leastTokenBytes || seen[token] {
				s.logger.Warn("a token is short, or serves two scopes; give each scope a long and random one", "scope", scope.String())
			}
			seen[token] = true
		}
	}
	if slices.ContainsFunc(slices.Concat(settings.Sales.Keys, settings.Sales.ShopSecrets), func(secret string) bool { return len(secret) < leastKeyBytes }) {
		s.logger.Warn("shop.secret or one of sales.keys is short, and any shopper can try guesses against their token; make one with: openssl rand -base64 32")
	}
}

// abortAbandonedUploads clears abandoned uploads until the context ends.
func (s *server) abortAbandonedUploads(ctx context.Context) {
	if s.Storage != nil {
		s.Storage.AbortAbandoned(ctx, s.logger)
	}
}

// beginStorageShutdown leaves the object storage the time that a stop has for requests, and then for the last checkpoint.
func (s *server) beginStorageShutdown() {
	if s.Storage != nil {
		s.Storage.BeginShutdown(2 * s.settings.ShutdownTimeout)
	}
}

func (s *server) saleStores() (sale.Stores, outbox.Store) {
	stores, messages := s.dir.Sales, s.dir.Outbox
	if s.Valkey != nil {
		stores.Limiter = valkey.Limiter{Client: s.Valkey, Spare: stores.Limiter}
	}
	if s.Postgres == nil {
		return stores, messages
	}
	stores.LeftBehind = &s.dir.Sales
	journal := memory.NewSharedIntake(s.Postgres)
	if stores.Intake, stores.Ledger, stores.Peers = journal, s.Postgres, s.Postgres; s.Valkey != nil {
		s.rush = valkey.NewIntake(s.Valkey, journal)
		stores.Intake = s.rush
	}
	return stores, s.Postgres
}

func (s *server) trendingStore() trending.Store {
	if s.Postgres != nil {
		return s.Postgres
	}
	return s.dir.Trending
}

func (s *server) startRanking(ctx context.Context) (_ *ranking.Service, err error) {
	c := &s.settings.Cluster
	options := ranking.Options{
		Stores: s.dir.Stores, Settings: &s.settings.Ranking, EventClock: s.settings.Clock == "events", Now: s.clock.Now, Clock: s.clock, Logger: s.logger,
		Announce: func(notice ranking.Notice) { s.webhooks.Announce(notice.Type, notice) },
	}
	if options.BuyerKey, err = s.dir.Keys.Load(ctx, datadir.BuyerKey); err != nil {
		return nil, err
	}
	if s.Postgres == nil {
		options.SaveBuyerKey = func(ctx context.Context, key string) error {
			return s.dir.Keys.Adopt(ctx, datadir.BuyerKey, key)
		}
	}
	switch {
	case c.SharesRanking():
		cluster := &ranking.Cluster{Placement: count.Placement{Shards: 1, Spread: 1}, Logs: s.Postgres.Log(), Records: s.Postgres.Records(""), Calls: s.Postgres}
		if s.Kafka != nil {
			cluster.Placement, cluster.Logs = count.Placement{Shards: c.Kafka.Partitions, Spread: c.Kafka.Spread}, s.Kafka
		}
		var failures [2]error
		cluster.Blobs, failures[0] = s.Storage.Area("", ranking.SharedFolders)
		cluster.Handovers, failures[1] = s.Storage.Area("", ranking.HandoverFolders)
		if err := errors.Join(failures[:]...); err != nil {
			return nil, err
		}
		return ranking.StartMember(ctx, options, cluster)
	case c.IsShared():
		return ranking.StartOff(ctx, options), nil
	case s.Storage != nil:
		if options.Stores.Blobs, err = s.Storage.Area("", ranking.OwnFolders); err == nil {
			options.Stores.Tables, err = s.Storage.Area("", ranking.TableFolders)
		}
	}
	if err == nil {
		err = s.checkOwnStorage(ctx)
	}
	if err != nil {
		return nil, err
	}
	return ranking.Start(ctx, options)
}

// readTopic takes events from the shop's own topic, if there is one.
func (s *server) readTopic(ctx context.Context) {
	var first time.Time
	askStart := func(ctx context.Context) error {
		agreed, err := s.agree(ctx, agreedStart+" of "+s.settings.Cluster.Kafka.Topic, s.startedAt.Format(time.RFC3339Nano))
		if err == nil {
			first, err = time.Parse(time.RFC3339Nano, agreed)
		}
		return err
	}
	if s.source == nil || !s.untilReached(ctx, askStart) {
		return
	}
	// Kafka keeps a group's commits for days, and a new deployment's other servers may not have made theirs yet.
	s.source.HasReadBefore = s.startedAt.Sub(first) > 24*time.Hour
	if err := s.source.Run(ctx, first); err != nil {
		s.fail(err)
	}
}

// takeMessages is a kafka.Source's Take. Where messages are past a limit together, it halves them until it finds those that are by themselves.
func (s *server) takeMessages(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	intake, err := s.service.NewIntake()
	if err != nil {
		return nil, err
	}
	k, faults := &s.settings.Cluster.Kafka, make([]error, len(messages))
	reader := topic.NewReader(k.Map, k.Types, intake.Latest, intake)
	reader.CheckShop = func(address string) (fault, err error) {
		err = s.hooks.CheckShop(ctx, platform.WooCommerce, address)
		if errors.As(err, new(*hooks.OtherShopError)) {
			return err, nil
		}
		return nil, err
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		faults[i], err = reader.Read(MessageOf(messages[i]))
	}
	if err == nil {
		_, err = s.service.Accept(ctx, intake)
	}
	if refused, is := errors.AsType[*refusal.Error](err); !is || refused.Code != refusal.OverLimit {
		return faults, err
	} else if len(messages) == 1 {
		return []error{err}, nil
	}
	front, err := s.takeMessages(ctx, messages[:len(messages)/2])
	if err != nil {
		return nil, err
	}
	back, err := s.takeMessages(ctx, messages[len(messages)/2:])
	return append(front, back...), err
}
