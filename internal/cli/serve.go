package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/hooks"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/refresh"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/store/datadir"
	"github.com/brisk/brisk/internal/store/kafka"
	"github.com/brisk/brisk/internal/store/postgres"
	"github.com/brisk/brisk/internal/store/valkey"
	"github.com/brisk/brisk/internal/supervise"
	"github.com/brisk/brisk/internal/trending"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve fresh lists and badges from a shop's orders, and run its flash sales",
		Long: "Runs the best sellers and the flash sales. It needs nothing installed, and keeps all its data in one folder.\n" +
			"Given PostgreSQL, and Valkey or object storage, several run as a cluster.\n" +
			"SIGINT and SIGTERM stop it cleanly, and SIGHUP makes it read its config again.",
		Example: "  brisk serve\n  brisk serve --config brisk.yaml --data /var/lib/brisk --listen :8080\n  brisk serve --clock events\n" +
			"  brisk serve --kafka kafka:9092 --postgres postgres://brisk@db/shop --valkey valkey://cache --blob s3://bucket/brisk",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runServer(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	defineSettings(flags)
	flags.String("listen", "", "the `ADDRESS` to serve on (default: 127.0.0.1:8080)")
	flags.String("clock", "", "rank at the time of the `wall|events`; events suits history and replays (default: wall)")
	defineBackEnds(flags)
	return command
}

// runServer runs a server, and a new one in its place whenever a store has been replaced beneath it.
func runServer(command *cobra.Command) error {
	for address := ""; ; {
		settings, err := loadSettings(command.Flags())
		if err != nil {
			return err
		}
		if err := settings.Cluster.Check(); err != nil {
			return badInput(err)
		}
		s := &server{flags: command.Flags(), settings: settings, stdout: command.OutOrStdout(), address: address}
		s.logger = newLogger(command.ErrOrStderr(), settings.LogFormat, &s.logLevel)
		err = s.run(command.Context())
		if !errors.Is(err, errStartAgain) {
			return badInput(err)
		}
		s.logger.Warn("a store has been restored or replaced", "reason", err)
		address = s.address
	}
}

func newLogger(out io.Writer, format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "text" || format == "auto" && terminalOf(out).Width > 0 {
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

// server is one call of brisk serve.
type server struct {
	flags    *pflag.FlagSet
	settings *config.Server
	stdout   io.Writer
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
	backEnds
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
	fitConnections(&s.settings.API, maxOpenFiles())
	certificate, err := loadCertificate(s.settings)
	if err != nil {
		return err
	}
	s.certificate.Store(certificate)
	s.clock = clock.New(systemTime)
	if s.dir, err = datadir.Open(s.settings.Data, s.clock.Now); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.closeBackEnds(), s.dir.Close()) }()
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
	if s.backEnds, err = openBackEnds(ctx, &s.settings.Cluster, s.settings.Data, s.logger); err != nil {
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
	if cluster.Kafka.Topic != "" && cluster.Has(config.Counter) {
		s.source = &kafka.Source{Client: s.kafka, Logger: s.logger, Take: s.takeMessages}
	}
	s.api, err = api.New(api.Options{
		Service: s.service, Sales: s.sales, Webhooks: s.webhooks, Hooks: s.hooks, Trending: s.trending, Settings: &s.settings.API, Logger: s.logger, Version: buildVersion(),
		IsRefreshFailing: s.refresher.IsFailing.Load, Measure: s.measure, Clock: s.clock, HasOnlyProbes: !cluster.Has(config.API),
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
	settings, err := loadSettings(s.flags)
	if err == nil {
		fitConnections(&settings.API, maxOpenFiles())
		certificate, err = loadCertificate(settings)
	}
	if err == nil {
		err = s.loadSecrets(settings)
	}
	if err == nil && s.postgres != nil {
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
