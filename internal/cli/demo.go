package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/server"
	"github.com/brisk/brisk/internal/tools/demo"
)

func newDemoCommand() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "demo [--listen ADDRESS]",
		Short: "Run an example shop, with live orders and a drop that you can join",
		Long: "Its shoppers, its sign-in, its mail and its money are pretend. " +
			"It reads no config, and deletes its data when it stops.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			settings, err := configfile.LoadServer("", demo.Environment())
			if err != nil {
				return err
			}
			if err := configfile.Set(settings, "listen", listen); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			settings.Data, err = os.MkdirTemp("", "brisk-demo-")
			if err != nil {
				return badInput(err)
			}
			settings.LogLevel = slog.LevelError
			err = server.ServeDemo(command.Context(), settings, serverOptions(command))
			return badInput(errors.Join(err, os.RemoveAll(settings.Data)))
		},
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	return command
}
