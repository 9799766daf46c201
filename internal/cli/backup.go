package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage/datadir"
)

func newBackupCommand() *cobra.Command {
	return copyCommand(&cobra.Command{
		Use:   "backup [flags] FOLDER",
		Short: "Copy the data folder, even while a server uses it",
		Long: "Copies the data folder into a new one, as it is at one moment, checks every checksum, " +
			"and opens the copy as a server would.\n" +
			"The copy has every event that was acknowledged before the command began.\n" +
			"If anything is damaged, it saves all that is sound, names the rest, and exits with 1.",
		Example: "  brisk backup --data /var/lib/brisk /backups/brisk-monday",
	}, func(command *cobra.Command, data, backup string, options datadir.CopyOptions) (datadir.Copied, error) {
		copied, err := datadir.Backup(command.Context(), data, backup, options)
		if err == nil {
			fmt.Fprintf(command.ErrOrStderr(), "Backed up %s to %s (%s).\n", data, backup,
				humanize.Bytes(uint64(copied.Bytes)))
		}
		return copied, err
	})
}

func newRestoreCommand() *cobra.Command {
	return copyCommand(&cobra.Command{
		Use:   "restore [flags] FOLDER",
		Short: "Make a new data folder from a backup",
		Long: "Copies a backup into the data folder, which must be empty or not exist, " +
			"and checks it as brisk backup does.\n" +
			"Flash sales that were selling come back paused.",
		Example: "  brisk restore --data /var/lib/brisk /backups/brisk-monday",
	}, func(command *cobra.Command, data, backup string, options datadir.CopyOptions) (datadir.Copied, error) {
		copied, err := datadir.Restore(command.Context(), backup, data, options)
		if err != nil {
			return copied, err
		}
		fmt.Fprintf(command.ErrOrStderr(), "Restored %s to %s (%s).\n", backup, data, humanize.Bytes(uint64(copied.Bytes)))
		for _, advice := range copied.PausedSales {
			fmt.Fprintln(command.ErrOrStderr(), printable(advice))
		}
		return copied, nil
	})
}

type copyFunc func(command *cobra.Command, data, backup string, options datadir.CopyOptions) (datadir.Copied, error)

func copyCommand(command *cobra.Command, copyData copyFunc) *cobra.Command {
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one folder for the backup, not %d; the data folder goes after --data", len(args))
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := loadSettings(command.Flags())
		if err != nil {
			return err
		}
		cluster := &settings.Cluster
		if cluster.IsShared() {
			return badInput(errors.New("a cluster's data is not in its data folders; " +
				"back PostgreSQL and the object storage up with their own tools"))
		}
		// An interrupted copy then deletes what it has written.
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		command.SetContext(ctx)
		copied, err := copyData(command, settings.Data, args[0], datadir.CopyOptions{
			Blob: cluster.Blob, HasPostgres: cluster.Postgres.URL != "", HasSalesKeys: len(settings.Sales.Keys) > 0,
			Now: order.TimeOf(time.Now()),
		})
		if err != nil {
			return badInput(err)
		}
		if cluster.Postgres.URL != "" {
			fmt.Fprintln(command.ErrOrStderr(), "Flash sales and the outbox are in PostgreSQL, and not in this copy; "+
				"use PostgreSQL's own tools for them.")
		}
		if len(copied.Losses) > 0 {
			return badInput(fmt.Errorf("the copy is finished and has all that was sound, but:\n%w",
				errors.Join(copied.Losses...)))
		}
		return nil
	}
	defineSettings(command.Flags())
	command.Flags().String("blob", "", "the `URL` of the server's object storage, if it has any")
	return command
}
