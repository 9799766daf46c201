package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/store/datadir"
)

// loadCertificate returns nil where TLS is off.
func loadCertificate(settings *config.Server) (*tls.Certificate, error) {
	if settings.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("tls.cert and tls.key must be a certificate chain and its key, as PEM files: %w", err)
	}
	return &certificate, nil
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
		if errors.Is(err, datadir.ErrKeyMissing) && s.postgres != nil {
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
	shared, err := s.postgres.Agree(ctx, string(secret), "")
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
	if s.postgres != nil && slices.ContainsFunc(secretsToMake(settings), func(secret datadir.Secret) bool { return !slices.Contains(s.madeSecrets, secret) }) {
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
	if s.hasOwnToken = len(settings.API.Tokens[api.Admin]) == 0; !s.hasOwnToken {
		return nil
	}
	token, err := datadir.AdminToken.Ensure(s.settings.Data)
	settings.API.Tokens[api.Admin] = []string{token}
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
