package membership

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// secretsToMake must see the settings before they are given any.
func secretsToMake(settings *config.Server) []datadir.Secret {
	secrets := []datadir.Secret{datadir.BuyerKey}
	if len(settings.Sales.Keys) == 0 {
		secrets = append(secrets, datadir.SigningKey)
	}
	if len(settings.API.Tokens[config.ScopeAdmin]) == 0 {
		secrets = append(secrets, datadir.AdminToken)
	}
	return secrets
}

// checkKeys refuses a data folder whose keys are not those that it has had. It comes before a cluster is told of any.
func (s *Secrets) checkKeys(ctx context.Context) error {
	if !slices.Contains(s.made, datadir.SigningKey) {
		if err := s.dir.Keys.ForgetIfDeleted(ctx, datadir.SigningKey); err != nil {
			return err
		}
	}
	for _, secret := range s.made {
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
func (s *Secrets) fetchKey(ctx context.Context, secret datadir.Secret, refusal error) error {
	shared, err := s.postgres.Agree(ctx, string(secret), "")
	if err != nil {
		return fmt.Errorf("%w. No copy could be read from PostgreSQL: %w", refusal, err)
	}
	if !s.dir.Keys.MayBe(secret, shared) {
		return refusal
	}
	return secret.Write(s.folder, shared)
}

// Secrets are those that the config lacks, and that the data folder therefore has. A cluster's servers share them.
type Secrets struct {
	// HasOwnToken is set where the admin token is the data folder's.
	HasOwnToken bool
	// HasMadeToken is set where that token was made in this start.
	HasMadeToken bool

	made   []datadir.Secret
	folder string
	dir    *datadir.Dir
	// postgres may be nil.
	postgres *postgres.DB
	logger   *slog.Logger
}

func newSecrets(settings *config.Server, dir *datadir.Dir, db *postgres.DB, logger *slog.Logger) Secrets {
	s := Secrets{made: secretsToMake(settings), folder: settings.Data, dir: dir, postgres: db, logger: logger}
	token, _ := datadir.AdminToken.Read(settings.Data) // Load meets the same error
	s.HasMadeToken = token == "" && slices.Contains(s.made, datadir.AdminToken)
	return s
}

// agree gives the data folder the deployment's secrets, or the deployment those of its first server.
func (s *Secrets) agree(ctx context.Context) error {
	for _, secret := range s.made {
		own, err := secret.Read(s.folder)
		if err != nil {
			return err
		}
		proposed := cmp.Or(own, rand.Text())
		shared, err := s.postgres.Agree(ctx, string(secret), proposed)
		if secret == datadir.AdminToken && shared != proposed {
			s.HasMadeToken = false
		}
		if err != nil {
			return err
		}
		if own != "" && own != shared {
			return fmt.Errorf("%s is not the key that the servers on this PostgreSQL schema have; "+
				"start with a new --data folder, which takes theirs", secret.Path(s.folder))
		}
		if own == "" {
			if err := secret.Write(s.folder, shared); err != nil {
				return err
			}
		}
	}
	return nil
}

// Load gives some settings an admin token and a signing key, if they lack them.
func (s *Secrets) Load(settings *config.Server) error {
	// The servers agree on the secrets that they make only as they start.
	isNew := func(secret datadir.Secret) bool { return !slices.Contains(s.made, secret) }
	if s.postgres != nil && slices.ContainsFunc(secretsToMake(settings), isNew) {
		return errors.New("in a cluster, tokens.admin and sales.keys can be changed while it runs, " +
			"but removed only with a restart")
	}
	s.warnIfWeak(settings)
	if len(settings.Sales.Keys) == 0 {
		key, err := s.dir.Keys.Load(context.Background(), datadir.SigningKey)
		if err != nil {
			return err
		}
		settings.Sales.Keys = []string{key}
	}
	s.HasOwnToken = len(settings.API.Tokens[config.ScopeAdmin]) == 0
	if !s.HasOwnToken {
		return nil
	}
	token, err := datadir.AdminToken.Ensure(s.folder)
	settings.API.Tokens[config.ScopeAdmin] = []string{token}
	return err
}

func (s *Secrets) warnIfWeak(settings *config.Server) {
	const minTokenBytes, minKeyBytes = 16, 24
	seen := map[string]bool{}
	for scope, tokens := range settings.API.Tokens {
		for _, token := range tokens {
			if len(token) < minTokenBytes || seen[token] {
				s.logger.Warn("a token is short, or serves two scopes; give each scope a long and random one", "scope",
					scope.String())
			}
			seen[token] = true
		}
	}
	isShort := func(secret string) bool { return len(secret) < minKeyBytes }
	if slices.ContainsFunc(slices.Concat(settings.Sales.Keys, settings.Sales.ShopSecrets), isShort) {
		s.logger.Warn("shop.secret or one of sales.keys is short, and any shopper can try guesses against their token; " +
			"make one with: openssl rand -base64 32")
	}
}
