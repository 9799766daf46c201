// Package server builds a server from a config, runs it and reloads it. It is the one place that wires stores to
// services.
package server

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
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/version"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/storage/datadir"
)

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
		if !errors.Is(err, membership.ErrStartAgain) {
			return err
		}
		s.logger.Warn("a store has been restored or replaced", "reason", err)
		address = s.address
		settings, err = options.Reload()
		if err != nil {
			return err
		}
	}
}

func newServer(settings *config.Server, options Options) *server {
	s := &server{options: options, settings: settings}
	s.logger = makeLogger(options.Stderr, options.IsTerminal, settings.LogFormat, &s.logLevel)
	return s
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

// beginStorageShutdown leaves the object storage the time that a stop has for requests, and then for the last
// checkpoint.
func (s *server) beginStorageShutdown() {
	if s.node.Storage != nil {
		s.node.Storage.BeginShutdown(2 * s.settings.ShutdownTimeout)
	}
}

// server is one call of brisk serve.
type server struct {
	options  Options
	settings *config.Server
	logger   *slog.Logger
	logLevel slog.LevelVar
	clock    *clock.Clock
	// address is where to listen, in place of that in the settings.
	address     string
	startedAt   time.Time
	certificate atomic.Pointer[tls.Certificate]
	// front, if not nil, starts what a command adds to the server, and greets in its place.
	front func(ctx context.Context, url string, background *sync.WaitGroup) (http.Handler, error)
	// mailTransport, if not nil, takes the place of the SMTP server.
	mailTransport mail.Transport

	// node has the data folder and the back ends.
	node *membership.Node
	*services
	api *api.API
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
	fitMemory(s.logger)
	FitConnections(&s.settings.API, MaxOpenFiles())
	certificate, err := loadCertificate(s.settings)
	if err != nil {
		return err
	}
	s.certificate.Store(certificate)
	s.clock = clock.New(systemTime)
	dir, err := datadir.Open(s.settings.Data, s.clock.Now)
	if err != nil {
		return err
	}
	s.node = &membership.Node{Settings: s.settings, Dir: dir, Logger: s.logger}
	defer func() { err = errors.Join(err, s.node.CloseBackEnds(), dir.Close()) }()
	if err := s.clock.Load(ctx, dir.Stores.Records); err != nil {
		return fmt.Errorf("%s: %w", s.settings.Data, err)
	}
	listener, err := net.Listen("tcp", cmp.Or(s.address, s.settings.Listen))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close() //nolint:errcheck // the server has, unless it never started
	s.startedAt = time.Now()
	s.address = listener.Addr().String()

	s.node.Address = s.address
	s.node.BackEnds, err = membership.OpenBackEnds(ctx, &s.settings.Cluster, s.settings.Data, s.logger)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, s.beginStorageShutdown)
	if err := s.node.Join(ctx); err != nil {
		return err
	}
	s.services, err = startServices(context.WithoutCancel(ctx), s.node, s.clock, s.mailTransport)
	if err != nil {
		return fmt.Errorf("%s: %w", s.settings.Data, err)
	}
	defer s.closeAll(s.logger, s.settings.ShutdownTimeout)
	return s.serve(ctx, listener, reloads)
}

func (s *server) serve(ctx context.Context, listener net.Listener, reloads <-chan os.Signal) (err error) {
	s.api, err = api.New(api.Options{
		Service:          s.ranking,
		Sales:            s.sales,
		Webhooks:         s.webhooks,
		Hooks:            s.hooks,
		Connector:        s.connector,
		Trending:         s.trending,
		Settings:         &s.settings.API,
		Logger:           s.logger,
		Version:          version.Version(),
		IsRefreshFailing: s.refresher.IsFailing.Load,
		Measure:          s.measure,
		Clock:            s.clock,
		HasOnlyProbes:    !s.settings.Cluster.Has(config.RoleAPI),
		Faults:           s.faults,
	})
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer background.Wait()
	signalled := ctx
	ctx, s.node.Fail = context.WithCancelCause(ctx)
	defer s.node.Fail(nil)
	context.AfterFunc(ctx, s.beginStorageShutdown) // a failure stops the server too
	background.Go(func() { (&roles{server: s}).work(ctx) })

	web := s.api.Server()
	if s.front != nil {
		web.Handler, err = s.front(ctx, s.urlAt(listener.Addr()), &background)
		if err != nil {
			return err
		}
	}
	failed := make(chan error, 1)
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
			if signalled.Err() == nil {
				return errors.Join(context.Cause(ctx), web.Close())
			}
			return s.shutDown(web)
		}
	}
}

func (s *server) shutDown(web *http.Server) error {
	s.logger.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), s.settings.ShutdownTimeout)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		s.logger.Warn("requests that are still under way are cut off")
	}
	return web.Close()
}
