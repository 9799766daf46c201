package config

import (
	"errors"
	"slices"
)

// The roles.
const (
	RoleAPI       = "api"
	RoleCounter   = "counter"
	RoleRanker    = "ranker"
	RoleAllocator = "allocator"
)

// Roles lists them.
var Roles = []string{RoleAPI, RoleCounter, RoleRanker, RoleAllocator}

// Cluster says which other servers one runs on. Each is off where it is empty.
type Cluster struct {
	Roles    []string
	Kafka    Kafka
	Postgres Postgres
	Valkey   Valkey
	Blob     string
}

// Has reports whether the server has a role.
func (c *Cluster) Has(role string) bool { return slices.Contains(c.Roles, role) }

// IsShared reports whether other servers may run beside this one.
func (c *Cluster) IsShared() bool { return c.Postgres.URL != "" && c.Valkey.URL+c.Blob != "" }

// SharesRanking reports whether the servers rank together. Shared ones that do not have no ranking.
func (c *Cluster) SharesRanking() bool { return c.Postgres.URL != "" && c.Blob != "" }

// Check refuses a combination that is unsafe, or that would not do what it seems to.
func (c *Cluster) Check() error {
	k := &c.Kafka
	hasKafka := len(c.Kafka.Brokers) > 0
	switch {
	case !c.IsShared() && len(c.Roles) < len(Roles):
		return errors.New("--role divides the work among servers, which need --postgres, " +
			"and with it --valkey for sales or --blob for ranking; on one server, leave it out")
	case c.IsShared() && !c.SharesRanking() && (hasKafka || c.Valkey.RunsFor > 0 ||
		!c.Has(RoleAPI) && !c.Has(RoleAllocator)):
		return errors.New("servers on --postgres and --valkey rank only with --blob, which --kafka, " +
			"valkey.runs_for and the roles counter and ranker need; add it")
	case hasKafka && !c.SharesRanking() && k.Topic == "":
		return errors.New("on one server --kafka reads the shop's topic, so set kafka.topic; " +
			"a cluster needs both --postgres and --blob")
	case !hasKafka && k.Topic != "":
		return errors.New("kafka.topic needs --kafka, the brokers")
	case k.Topic == k.EventsTopic() || k.Topic == k.DeadLetterTopic():
		return errors.New("kafka.topic is the shop's own, and cannot be one of Brisk's; change it, or kafka.prefix")
	case k.Spread > k.Partitions:
		return errors.New("kafka.spread cannot be more than kafka.partitions")
	case c.Valkey.URL == "" && c.Valkey.RunsFor > 0:
		return errors.New("valkey.runs_for needs --valkey")
	}
	return k.checkCredentials()
}

func (s *Kafka) checkCredentials() error {
	r := &s.Registry
	takesPassword := s.SASL != OAuthBearer && s.SASL != MSKIAM
	needsOAuth := s.SASL == OAuthBearer || r.UsesOAuth
	switch {
	case takesPassword && ((s.SASL == "") != (s.User == "") || (s.User == "") != (s.Password == "")):
		return errors.New("kafka.sasl, kafka.user and kafka.password go together; set all, or none")
	case !takesPassword && s.User+s.Password != "":
		return errors.New("kafka.sasl " + s.SASL + " takes no kafka.user or kafka.password; remove them")
	case needsOAuth && (s.OAuth.TokenURL == "" || s.OAuth.ClientID == "" || s.OAuth.ClientSecret == ""):
		return errors.New("OAuth needs kafka.oauth.token_url, kafka.oauth.client_id and kafka.oauth.client_secret")
	case !needsOAuth && s.OAuth.TokenURL != "":
		return errors.New("nothing uses kafka.oauth; set kafka.sasl to oauthbearer, or kafka.registry.oauth to true")
	case r.URL == "" && (r.HasCredentials() || r.CA+r.Cert != ""):
		return errors.New("the registry's credentials and certificates need kafka.registry.url")
	case (r.User == "") != (r.Password == ""):
		return errors.New("kafka.registry.user and kafka.registry.password go together; set both, or neither")
	case r.User != "" && r.Token != "" || r.User+r.Token != "" && r.UsesOAuth:
		return errors.New("set only one of kafka.registry.user, kafka.registry.token and kafka.registry.oauth")
	}
	return nil
}
