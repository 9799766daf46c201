package membership

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/version"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/postgres"
)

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
		Version: version.Version(),
		Roles:   c.Roles,
		IsAlone: !c.IsShared(),
		Facts:   map[string][]string{"clock": {settings.Clock}, "the use of --blob": {fmt.Sprint(c.Blob != "")}},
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

func (n *Node) announce(ctx context.Context, member *postgres.Member) error {
	return n.Postgres.Join(ctx, member, func(other *postgres.Member) error { return Agreement(member, other) })
}

func (n *Node) joinMembers(ctx context.Context) error {
	err := n.announce(ctx, n.member.Load())
	if errors.Is(err, errDisagreement) {
		// One that has just been killed still seems to run.
		time.Sleep(postgres.LeaseLife)
		err = n.announce(ctx, n.member.Load())
	}
	c := &n.Settings.Cluster
	if err != nil || !c.SharesRanking() {
		return err
	}
	// The first server proposes only what checkRanking has found to work.
	agreed, err := n.Agree(ctx, AgreedLog, "")
	if err != nil {
		return err
	}
	return CheckLayout(agreed, c)
}

// Agreement returns an error if two servers cannot run together.
func Agreement(own, other *postgres.Member) error {
	if own.IsAlone || other.IsAlone {
		return fmt.Errorf("%w (%s), and with --postgres alone each would keep rankings of its own; "+
			"give all --valkey or --blob, or choose another postgres.schema", errDisagreement, other.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(own.Facts)) {
		theirs, hasIt := other.Facts[name]
		if !hasIt || acceptEachOther(own.Facts[name], theirs) {
			continue
		}
		advice := "give them the same"
		if name == "sales.keys" || name == "shop.secret" {
			advice += ". To replace a key, first add the new one last in every server's list, " +
				"and then move it to the front, as docs/guides/sales-integration.md shows"
		}
		return fmt.Errorf("%w (%s), and they disagree on %s; %s", errDisagreement, other.Name, name, advice)
	}
	return nil
}

// acceptEachOther reports whether each list has the other's first value, which is the one that a server signs with.
func acceptEachOther(ours, theirs []string) bool {
	if len(ours) == 0 || len(theirs) == 0 {
		return len(ours) == len(theirs)
	}
	return slices.Contains(theirs, ours[0]) && slices.Contains(ours, theirs[0])
}

// describe returns the server as it would be with some settings. Only its secrets and boards can change while it runs.
func (n *Node) describe(settings *config.Server) *postgres.Member {
	host, _ := os.Hostname()                   // the folder alone will do
	folder, _ := filepath.Abs(n.Settings.Data) // it has been opened
	running := *n.Settings
	running.Sales = settings.Sales
	running.Ranking = settings.Ranking
	member := MemberOf(&running)
	member.ID = fingerprints(host + "\x00" + folder)[0]
	member.Name = host + " " + n.Address
	return member
}

// Propose gives new settings their secrets, and refuses them if another server could not run with them.
func (n *Node) Propose(ctx context.Context, settings *config.Server) error {
	if err := n.Secrets.Load(settings); err != nil || n.Postgres == nil {
		return err
	}
	return n.announce(ctx, n.describe(settings))
}

// Adopt makes the server appear to the others with some settings.
func (n *Node) Adopt(settings *config.Server) { n.member.Store(n.describe(settings)) }

// BoardsDigest returns a number that is the same on the servers of a cluster that have the same boards and regions.
func (n *Node) BoardsDigest() float64 { return float64(n.member.Load().Boards) }
