package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/config/configfile"
)

const usualConfig = "brisk.yaml"

// defineSettings defines the flags that find a server's settings and its data.
func defineSettings(flags *pflag.FlagSet) {
	flags.String("config", "", "the YAML `FILE` of the server's settings (default: "+usualConfig+", if there is one)")
	flags.String("data", "", "the server's data `FOLDER` (default: brisk-data)")
}

// defineBackEnds defines the flags that name other servers.
func defineBackEnds(flags *pflag.FlagSet) {
	flags.String("kafka", "", "Kafka's `BROKERS`, as host:port with commas between")
	flags.String("postgres", "", "PostgreSQL's `URL`; to keep its password off the command line, set $BRISK_POSTGRES_URL")
	flags.String("valkey", "", "the `URL` of Valkey or Redis, or $BRISK_VALKEY_URL")
	flags.String("blob", "", "the `URL` of object storage: s3://bucket/folder, or file:///folder")
	flags.String("role", "", "this server's `ROLES` in a cluster: some of api,counter,ranker,allocator (default: all)")
}

var settingOfFlag = map[string]string{
	"data":         "data",
	"listen":       "listen",
	"admin-listen": "admin_listen",
	"domain":       "domain",
	"clock":        "clock",
	"kafka":        "kafka.brokers",
	"postgres":     "postgres.url",
	"valkey":       "valkey.url",
	"blob":         "blob",
	"role":         "roles",
}

// loadSettingsWithoutFlags returns the config's settings, overridden by the environment.
func loadSettingsWithoutFlags(flags *pflag.FlagSet) (*config.Server, error) {
	path := cmp.Or(flags.Lookup("config").Value.String(), os.Getenv("BRISK_CONFIG"))
	if _, err := os.Stat(usualConfig); path == "" && err == nil {
		path = usualConfig
	}
	settings, err := configfile.LoadServer(path, os.Environ())
	return settings, badInput(err)
}

// loadSettings returns the config's settings, overridden by the environment and then by the flags.
func loadSettings(flags *pflag.FlagSet) (*config.Server, error) {
	settings, err := loadSettingsWithoutFlags(flags)
	if err != nil {
		return nil, err
	}
	for flag, name := range settingOfFlag {
		if flags.Changed(flag) {
			if err := configfile.Set(settings, name, flags.Lookup(flag).Value.String()); err != nil {
				return nil, fmt.Errorf("--%s: %w", flag, err)
			}
		}
	}
	return settings, nil
}
