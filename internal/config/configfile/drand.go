package configfile

import (
	"errors"
	"fmt"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/beacon"
)

const maxRelays = 16

var drandSettings = []setting{
	{
		"drand.chain", "quicknet", "",
		"For sales with beacon: drand. quicknet, or a file with another chain's info, as a relay serves it.", setChain,
	},
	{
		"drand.relays",
		"[https://api.drand.sh, https://api2.drand.sh, https://api3.drand.sh, https://drand.cloudflare.com]",
		"", "Where a round is fetched. All are asked, and none is trusted.", setRelays,
	},
	{
		"drand.delay", "10s", "", "The time from a sale's opening to its round, in which the list's hash is published.",
		into(drandDelay, func(s *loader) *time.Duration { return &s.Sales.Drand.Delay }),
	},
}

func setChain(s *loader, value *yaml.Node) error {
	parse := func(name string) (config.DrandChain, error) {
		if name == "quicknet" {
			return config.DrandChain(beacon.Quicknet), nil
		}
		file, err := os.Open(s.resolve(name))
		if err != nil {
			return config.DrandChain{}, fmt.Errorf("takes quicknet or a file: %w", err)
		}
		defer file.Close()
		chain, err := beacon.ReadChain(file)
		return config.DrandChain(chain), err
	}
	return into(parse, func(s *loader) *config.DrandChain { return &s.Sales.Drand.Chain })(s, value)
}

func setRelays(s *loader, value *yaml.Node) error {
	relays, err := list(value)
	if err != nil {
		return err
	}
	if len(relays) == 0 || len(relays) > maxRelays {
		return fmt.Errorf("takes 1 to %d URLs", maxRelays)
	}
	for _, relay := range relays {
		if _, err := webAddress(relay); err != nil {
			return err
		}
	}
	s.Sales.Drand.Relays = relays
	return nil
}

func drandDelay(text string) (time.Duration, error) {
	delay, err := span(text)
	if err == nil && (delay < 2*time.Second || delay > time.Hour) {
		return 0, errors.New("takes a time from 2s to 1h")
	}
	return delay, err
}
