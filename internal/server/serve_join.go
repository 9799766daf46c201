package server

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// What a deployment's servers agree on, in PostgreSQL. A server without it keeps them among its own records.
const (
	AgreedID      = "id"
	AgreedStorage = "storage is marked"
	AgreedLog     = "log"
	AgreedTopic   = "topic id"
	agreedStart   = "first reading"
	// AgreedCurrentTopic is set once another topic has taken the place of the first.
	AgreedCurrentTopic = "current topic id"
)

func isAway(err error) bool { return errors.Is(err, stored.ErrUnreachable) }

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

func fingerprints(secrets ...string) (prints []string) {
	for _, secret := range secrets {
		prints = append(prints, fmt.Sprintf("%.8x", sha256.Sum256([]byte("brisk fingerprint\x00"+secret))))
	}
	return prints
}

// MemberOf describes a server with some settings to its peers.
func MemberOf(settings *config.Server) *postgres.Member {
	c := &settings.Cluster
	member := &postgres.Member{
		Version: Version(), Roles: c.Roles, IsAlone: !c.IsShared(), Facts: map[string][]string{"clock": {settings.Clock}, "the use of --blob": {fmt.Sprint(c.Blob != "")}},
	}
	if c.SharesRanking() {
		member.Boards = settings.Ranking.Digest()
	}
	member.Brokers = fingerprints(fmt.Sprint(slices.Sorted(slices.Values(c.Kafka.Brokers))))[0]
	// A server that only counts or ranks needs no key.
	if c.Has(config.RoleAPI) || c.Has(config.RoleAllocator) {
		member.Facts["the use of --valkey, or valkey.prefix"] = []string{fmt.Sprint(c.Valkey.URL != "", c.Valkey.Prefix)}
	}
	if c.Has(config.RoleAPI) {
		member.Facts["sales.keys"] = fingerprints(settings.Sales.Keys...)
		member.Facts["shop.secret"] = fingerprints(settings.Sales.ShopSecrets...)
	}
	return member
}

var errDisagreement = errors.New("another server of this PostgreSQL schema is running")

// Agreement returns an error if two servers cannot run together.
func Agreement(own, other *postgres.Member) error {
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
