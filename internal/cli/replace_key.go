package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/storage/datadir"
)

func newReplaceKeyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replace-key [flags] buyer-key|signing-key",
		Short: "Let a data folder go on without a key that is lost for good",
		Long: "A server does not start if one of its data folder's keys is missing or has changed. " +
			"First look for the key in a backup.\n" +
			"Failing that, this makes the folder go on with the key that is in the file now, or else with a new one.",
		Example: "  brisk replace-key --data /var/lib/brisk buyer-key",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || datadir.Secret(args[0]).CostOfReplacing() == "" {
				return errors.New("name one key: buyer-key or signing-key")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			settings, err := loadSettings(command.Flags())
			if err != nil {
				return err
			}
			if err := datadir.CheckExists(settings.Data); err != nil {
				return badInput(err)
			}
			dir, err := datadir.Open(settings.Data, time.Now)
			if err != nil {
				return badInput(err)
			}
			secret := datadir.Secret(args[0])
			message := fmt.Sprintf("%s is not lost, so it stays as it is", secret.Path(settings.Data))
			if dir.Keys.Check(secret) != nil {
				message = fmt.Sprintf("Replaced %s. Now %s", secret.Path(settings.Data), secret.CostOfReplacing())
				err = dir.Keys.Replace(command.Context(), secret)
			}
			if err := errors.Join(err, dir.Close()); err != nil {
				return badInput(err)
			}
			fmt.Fprintf(command.ErrOrStderr(), "%s.\n", message)
			return nil
		},
	}
	defineSettings(command.Flags())
	return command
}
