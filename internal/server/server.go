// Package server builds a server from a config, runs it and reloads it. It is the one place that wires stores to
// services.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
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
	"github.com/brisk/brisk/internal/server/certificates"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// Serve runs a server until the context ends or a signal stops it. Whenever a store has been replaced beneath the
// server, a new one takes its place on the same addresses.
func Serve(ctx context.Context, settings *config.Server, options Options) error {
	var earlier ports
	for {
		if err := settings.Check(); err != nil {
			return err
		}
		s := newServer(settings, options)
		s.ports = earlier
		err := s.run(ctx)
		if !errors.Is(err, membership.ErrStartAgain) {
			return err
		}
		s.logger.Warn("a store has been restored or replaced", "reason", err)
		earlier = s.ports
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
	// ports are at first those of the server that this one replaces, if any.
	ports     ports
	startedAt time.Time
	// certificate is that of tls.cert, and certificates has those of domain. Either may be nil.
	certificate  atomic.Pointer[tls.Certificate]
	certificates *certificates.Manager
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
	s.ports, err = openPorts(s.settings, s.ports)
	if err != nil {
		return err
	}
	defer s.ports.release()
	s.startedAt = time.Now()

	s.node.Address = s.ports[mainPort].listener.Addr().String()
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
	return s.serve(ctx, reloads)
}

func (s *server) serve(ctx context.Context, reloads <-chan os.Signal) (err error) {
	mainURL := ""
	if s.ports[adminPort] != nil {
		mainURL = s.ports[mainPort].url()
	}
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
		Actions:          s.actions,
		Faults:           s.faults,
		HasAdminPort:     s.ports[adminPort] != nil,
		MainURL:          mainURL,
		AdminConnections: adminConnections(MaxOpenFiles()),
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

	failed, err := s.servePorts(ctx, &background)
	if err != nil {
		return err
	}
	if s.front == nil {
		s.greet()
	}
	for {
		select {
		case err := <-failed:
			return errors.Join(err, s.ports.cutOff())
		case <-reloads:
			supervise.Once(s.logger, "reload", s.reload)
		case <-ctx.Done():
			if signalled.Err() == nil {
				return errors.Join(context.Cause(ctx), s.ports.cutOff())
			}
			return s.shutDown()
		}
	}
}

// servePorts starts to answer on every port, and returns where their failures go.
func (s *server) servePorts(ctx context.Context, background *sync.WaitGroup) (_ <-chan error, err error) {
	answers := map[string]*api.Port{mainPort: s.api.Port, adminPort: s.api.Admin, localPort: s.api.Admin}
	if s.settings.ACME.IsOn() {
		s.certificates, err = certificates.New(ctx, &s.settings.ACME, s.settings.Data, s.logger)
		if err != nil {
			return nil, err
		}
	}
	if s.ports[challengePort] != nil {
		answers[challengePort] = s.api.WithHandler(s.certificates.HTTPHandler())
	}
	for setting, p := range s.ports {
		p.web = answers[setting].Server()
	}
	if main := s.ports[mainPort]; s.front != nil {
		main.web.Handler, err = s.front(ctx, main.url(), background)
		if err != nil {
			return nil, err
		}
	}
	failed := make(chan error, len(s.ports))
	for setting, p := range s.ports {
		p.serve(answers[setting], s.tlsConfig(), failed)
	}
	if s.certificates != nil {
		s.certificates.Start(ctx)
	}
	return failed, nil
}

func (s *server) shutDown() error {
	s.logger.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), s.settings.ShutdownTimeout)
	defer cancel()
	if !s.ports.drain(ctx) {
		s.logger.Warn("requests that are still under way are cut off")
	}
	return s.ports.cutOff()
}
