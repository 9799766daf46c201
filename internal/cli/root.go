// Package cli is the command line: the only place that wires files, rules and output together.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/base/version"
)

// Exit statuses.
const (
	ExitBadInput  = 1
	ExitWrongCall = 2
)

// Main runs the command that the process was started with, and returns its exit status.
func Main() int { return Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }

// Run is Main for the given arguments and streams.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := NewRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "brisk:", printable(err.Error()))
	if failed := (*inputError)(nil); errors.As(err, &failed) {
		return ExitBadInput
	}
	fmt.Fprintf(stderr, "Run '%s --help' to see how to call it.\n", command.CommandPath())
	return ExitWrongCall
}

// NewRoot returns the command brisk, with all its subcommands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "brisk",
		Short:         "Brisk tells an online shop what is selling best, and sells its scarcest stock fairly",
		Version:       version.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newDemoCommand(), newRankCommand(), newPagesCommand(), newServeCommand(), newInitCommand(),
		NewImportCommand(), newRunsCommand(), newSaleCommand(),
		newArchiveCommand(), newAuditCommand(), newRebuildCommand(), newTrendingCommand(), newBackupCommand(),
		newRestoreCommand(), newReplayCommand(), newDoctorCommand(), newGenerateCommand())
	root.AddCommand(newPurgeNamesCommand(), newImportsCommand(), newEraseCommand(), newReplaceKeyCommand(),
		newDeadLettersCommand())
	root.AddCommand(newConnectCommand(), newDisconnectCommand(), newShopCommand(), newSyncCommand(), newSortCommand(),
		newBadgesCommand(), newOverridesCommand(), newActionsCommand())
	return root
}

// inputError is a failure of a command that was called rightly. Any other error is a wrong call.
type inputError struct{ error }

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &inputError{err}
}

// printable keeps text from files from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
