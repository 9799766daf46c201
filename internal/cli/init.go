package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/config/configfile"
)

func newInitCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "init [flags] [FILE|-]",
		Short: "Write a config file that explains every setting",
		Long: "Writes " + usualConfig + ", or the file named, with every setting of brisk serve explained and " +
			"at its default.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := append(args, usualConfig)[0]
			if path == "-" {
				_, err := io.WriteString(command.OutOrStdout(), configfile.Template())
				return badInput(err)
			}
			if _, err := os.Stat(path); !force && !errors.Is(err, fs.ErrNotExist) {
				return badInput(fmt.Errorf("%s exists; pass --force to replace it, or name another file", path))
			}
			// It may come to hold tokens.
			if err := os.WriteFile(path, []byte(configfile.Template()), 0o600); err != nil {
				return badInput(err)
			}
			fmt.Fprintf(command.ErrOrStderr(), "Wrote %s. Edit it, and then run: brisk serve --config %s\n", path, path)
			return nil
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return command
}
