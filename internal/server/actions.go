package server

import (
	"context"
	"log/slog"
	"net"
	"os"
	"slices"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/logcontext"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// reloadActor stands where a request has its token's name. Anybody who can signal the process can reload it.
const reloadActor = "SIGHUP"

func newActionLog(ctx context.Context, node *membership.Node, wall *clock.Clock) (*action.Log, error) {
	options := action.Options{Store: node.Dir.Actions, Now: wall.Now, Clock: wall, Logger: node.Logger}
	if node.Postgres != nil {
		options.Store = node.Postgres
	}
	options.Server = node.Address
	// The address to listen on is often the same on every server of a cluster.
	if host, err := os.Hostname(); err == nil {
		_, port, _ := net.SplitHostPort(node.Address)
		options.Server = net.JoinHostPort(host, port)
	}
	var err error
	options.Key, err = node.Dir.Keys.Load(ctx, datadir.BuyerKey)
	return action.NewLog(options), err
}

// recordReload comes before the interface gets the new settings.
func (s *server) recordReload(settings *config.Server, failure error) {
	ctx := logcontext.With(context.Background(), slog.String("actor", reloadActor))
	entry := s.actions.Open(action.Action{Actor: reloadActor, Name: "reloadConfig"})
	if failure != nil {
		entry.Close(ctx, action.Refused, "invalid_config")
		return
	}
	old := s.api.Settings()
	entry.Add(action.Details{
		"tokens_added":   s.tokensOnlyIn(&settings.API, old),
		"tokens_removed": s.tokensOnlyIn(old, &settings.API),
	})
	entry.Close(ctx, action.Done, "")
}

// tokensOnlyIn returns the actors of the tokens that some settings have, and that others lack or name otherwise.
func (s *server) tokensOnlyIn(these, others *config.API) []string {
	actors := []string{}
	for scope, tokens := range these.Tokens {
		for i, token := range tokens {
			name := these.TokenName(scope, i)
			if at := slices.Index(others.Tokens[scope], token); at < 0 || others.TokenName(scope, at) != name {
				actors = append(actors, s.actions.Actor(name, scope, token))
			}
		}
	}
	slices.Sort(actors)
	return actors
}
