package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve fresh lists and badges from a shop's orders, and run its flash sales",
		Long: "Runs the best sellers and the flash sales. It needs nothing installed, " +
			"and keeps all its data in one folder.\n" +
			"Given PostgreSQL, and Valkey or object storage, several run as a cluster.\n" +
			"SIGINT and SIGTERM stop it cleanly, and SIGHUP makes it read its config again.",
		Example: "  brisk serve\n  brisk serve --domain brisk.shop.example\n" +
			"  brisk serve --config brisk.yaml --data /var/lib/brisk --listen :8080\n  brisk serve " +
			"--clock events\n" +
			"  brisk serve --kafka kafka:9092 --postgres postgres://brisk@db/shop --valkey valkey://cache --blob " +
			"s3://bucket/brisk",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runServer(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	defineSettings(flags)
	flags.String("listen", "", "the `ADDRESS` to serve on (default: 127.0.0.1:8080, or :443 with --domain)")
	flags.String("admin-listen", "", "move the console, the metrics and all that needs a token to this `ADDRESS`")
	flags.String("domain", "", "serve HTTPS for this `NAME` by a certificate of Let's Encrypt, whose terms you accept")
	flags.String("clock", "", "rank at the time of the `wall|events`; events suits history and replays (default: wall)")
	defineBackEnds(flags)
	return command
}

func runServer(command *cobra.Command) error {
	settings, err := loadSettings(command.Flags())
	if err != nil {
		return err
	}
	return badInput(server.Serve(command.Context(), settings, serverOptions(command)))
}

func serverOptions(command *cobra.Command) server.Options {
	flags := command.Flags()
	return server.Options{
		Reload:        func() (*config.Server, error) { return loadSettings(flags) },
		Stdout:        command.OutOrStdout(),
		Stderr:        command.ErrOrStderr(),
		IsTerminal:    terminalOf(command.ErrOrStderr()).Width > 0,
		ImportCommand: func(url string) string { return importCommand(flags, url) },
	}
}

// importCommand repeats the flags that brisk import needs in order to find this server.
func importCommand(flags *pflag.FlagSet, url string) string {
	command := "brisk import orders.csv --catalog products.csv"
	for _, name := range []string{"config", "data"} {
		if flags.Changed(name) {
			command += " --" + name + " " + flags.Lookup(name).Value.String()
		}
	}
	// Other commands go by the config, which knows nothing of this server's flags.
	if settings, err := loadSettingsWithoutFlags(flags); err != nil || settings.AdminURL() != url {
		command += " --server " + url
	}
	return command
}
