package server

import (
	"context"
	"crypto/tls"

	"github.com/brisk/brisk/internal/config"
)

// reload takes on the settings that can change while the server runs. A faulty config changes nothing.
func (s *server) reload() {
	if s.front != nil {
		return
	}
	settings, certificate, err := s.readNewSettings()
	if err == nil {
		// This is the only change that can fail, so it comes first.
		err = s.sales.Reconfigure(&settings.Sales)
	}
	s.api.NoteReload(err)
	s.recordReload(settings, err)
	if err != nil {
		s.logger.Error("the config was not reloaded", "error", err)
		return
	}
	if certificate != nil {
		s.certificate.Store(certificate)
	}
	s.node.Adopt(settings)
	s.logLevel.Set(settings.LogLevel)
	s.api.Reconfigure(&settings.API)
	s.ranking.Reconfigure(&settings.Ranking)
	s.webhooks.Reconfigure(&settings.Webhooks)
	s.trending.Reconfigure(settings.Trending)
	s.hooks.Reconfigure(&settings.Hooks)
	s.connector.Reconfigure(settings)
	s.logger.Info("config reloaded")
	if names := settings.NeedRestart(s.settings); len(names) > 0 {
		s.logger.Warn("some changes take effect only after a restart", "settings", names)
	}
}

func (s *server) readNewSettings() (*config.Server, *tls.Certificate, error) {
	settings, err := s.options.Reload()
	if err != nil {
		return nil, nil, err
	}
	FitConnections(&settings.API, MaxOpenFiles())
	certificate, err := loadCertificate(settings)
	if err != nil {
		return nil, nil, err
	}
	return settings, certificate, s.node.Propose(context.Background(), settings)
}
