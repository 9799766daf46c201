package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/config"
)

const usualConfig = "brisk.yaml"

// defineSettings defines the flags that find a server's settings and its data.
func defineSettings(flags *pflag.FlagSet) {
	flags.String("config", "", "the YAML `FILE` of the server's settings (default: "+usualConfig+", if there is one)")
	flags.String("data", "", "the server's data `FOLDER` (default: brisk-data)")
}

// loadSettings returns the config's settings, overridden by the environment and then by the flags.
func loadSettings(flags *pflag.FlagSet) (*config.Server, error) {
	path := cmp.Or(flags.Lookup("config").Value.String(), os.Getenv("BRISK_CONFIG"))
	if _, err := os.Stat(usualConfig); path == "" && err == nil {
		path = usualConfig
	}
	settings, err := config.LoadServer(path, os.Environ())
	if err != nil {
		return nil, badInput(err)
	}
	for _, name := range []string{"data", "listen", "clock"} {
		if flags.Changed(name) {
			if err := settings.Set(name, flags.Lookup(name).Value.String()); err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	return settings, nil
}
