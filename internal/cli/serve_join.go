package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/store/datadir"
	"github.com/brisk/brisk/internal/store/postgres"
	"github.com/brisk/brisk/internal/stored"
)

// What a deployment's servers agree on, in PostgreSQL. A server without it keeps them among its own records.
const (
	agreedID      = "id"
	agreedStorage = "storage is marked"
	agreedLog     = "log"
	agreedTopic   = "topic id"
	agreedStart   = "first reading"
	// agreedCurrentTopic is set once another topic has taken the place of the first.
	agreedCurrentTopic = "current topic id"
)

// agree returns the first value that was proposed under a name. An empty one proposes nothing.
func (s *server) agree(ctx context.Context, name, proposed string) (string, error) {
	if s.settings.Cluster.IsShared() {
		return s.postgres.Agree(ctx, name, proposed)
	}
	records := s.dir.Stores.Records
	if value, err := records.Get(ctx, "agreed/"+name); value != nil || proposed == "" || err != nil {
		return string(value), err
	}
	return proposed, records.Put(ctx, "agreed/"+name, []byte(proposed))
}

func isAway(err error) bool { return errors.Is(err, stored.ErrUnreachable) }

// join makes the server one of its deployment's, with its secrets loaded. One that has been so before starts even if nothing can be reached.
func (s *server) join(ctx context.Context) error {
	if err := s.checkKeys(ctx); err != nil {
		return err
	}
	record, err := s.dir.Stores.Records.Get(ctx, datadir.JoinedRecord)
	if s.hasJoinedBefore = record != nil; err != nil {
		return err
	}
	if s.postgres == nil && s.hasJoinedBefore {
		s.logger.Warn("this data folder has served with --postgres, and has none of the sales or rankings that are kept there")
	} else if s.postgres != nil {
		s.postgres.Fence()
		err = s.prepareDatabase(ctx)
	}
	if err != nil && (!isAway(err) || !s.hasJoinedBefore) {
		return err
	}
	isPrepared := err == nil
	if err := s.loadSecrets(s.settings); err != nil {
		return err
	}
	if s.valkey != nil {
		if err := s.valkey.Connect(); err != nil && (!isAway(err) || !s.hasJoinedBefore && s.postgres != nil) {
			return err
		}
	}
	if s.postgres == nil {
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
		shared, err := s.postgres.Agree(ctx, string(secret), proposed)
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

// secretsToMake must see the settings before they are given any.
func secretsToMake(settings *config.Server) []datadir.Secret {
	secrets := []datadir.Secret{datadir.BuyerKey}
	if len(settings.Sales.Keys) == 0 {
		secrets = append(secrets, datadir.SigningKey)
	}
	if len(settings.API.Tokens[api.Admin]) == 0 {
		secrets = append(secrets, datadir.AdminToken)
	}
	return secrets
}

func fingerprints(secrets ...string) (prints []string) {
	for _, secret := range secrets {
		prints = append(prints, fmt.Sprintf("%.8x", sha256.Sum256([]byte("brisk fingerprint\x00"+secret))))
	}
	return prints
}

// describe returns the server as it would be with some settings, of which only the secrets and the boards can change while it runs.
func (s *server) describe(settings *config.Server) *postgres.Member {
	host, _ := os.Hostname()                   // the folder alone will do
	folder, _ := filepath.Abs(s.settings.Data) // it has been opened
	running := *s.settings
	running.Sales, running.Ranking = settings.Sales, settings.Ranking
	member := memberOf(&running)
	member.ID, member.Name = fingerprints(host + "\x00" + folder)[0], host+" "+s.address
	return member
}

func memberOf(settings *config.Server) *postgres.Member {
	c := &settings.Cluster
	member := &postgres.Member{
		Version: buildVersion(), Roles: c.Roles, IsAlone: !c.IsShared(), Facts: map[string][]string{"clock": {settings.Clock}, "the use of --blob": {fmt.Sprint(c.Blob != "")}},
	}
	if c.SharesRanking() {
		member.Boards = settings.Ranking.Digest()
	}
	member.Brokers = fingerprints(fmt.Sprint(slices.Sorted(slices.Values(c.Kafka.Brokers))))[0]
	// A server that only counts or ranks needs no key.
	if c.Has(config.API) || c.Has(config.Allocator) {
		member.Facts["the use of --valkey, or valkey.prefix"] = []string{fmt.Sprint(c.Valkey.URL != "", c.Valkey.Prefix)}
	}
	if c.Has(config.API) {
		member.Facts["sales.keys"] = fingerprints(settings.Sales.Keys...)
		member.Facts["shop.secret"] = fingerprints(settings.Sales.ShopSecrets...)
	}
	return member
}

var errDisagreement = errors.New("another server of this PostgreSQL schema is running")

func agreement(own, other *postgres.Member) error {
	if own.IsAlone || other.IsAlone {
		return fmt.Errorf("%w (%s), and with --postgres alone each would keep rankings of its own; give all --valkey or --blob, or choose another postgres.schema", errDisagreement, other.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(own.Facts)) {
		ours := own.Facts[name]
		theirs, hasIt := other.Facts[name]
		if hasIt && len(ours)+len(theirs) > 0 && (len(ours) == 0 || len(theirs) == 0 || !slices.Contains(theirs, ours[0]) || !slices.Contains(ours, theirs[0])) {
			advice := "give them the same"
			if name == "sales.keys" || name == "shop.secret" {
				advice += ". To replace a key, first add the new one last in every server's list, and then move it to the front, as docs/sales-integration.md shows"
			}
			return fmt.Errorf("%w (%s), and they disagree on %s; %s", errDisagreement, other.Name, name, advice)
		}
	}
	return nil
}

func (s *server) announce(ctx context.Context, member *postgres.Member) error {
	return s.postgres.Join(ctx, member, func(other *postgres.Member) error { return agreement(member, other) })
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
	agreed, err := s.agree(ctx, agreedLog, "")
	return cmp.Or(err, checkLayout(agreed, c))
}
