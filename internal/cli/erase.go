package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/report"
)

func newEraseCommand() *cobra.Command {
	return withRemoteAndJSON(&cobra.Command{
		Use:   "erase [flags] BUYER|- ...",
		Short: "Remove a buyer's id or address from all that a server has stored",
		Long: "Replaces each BUYER with a random pseudonym in the log, the archive, the checkpoints, sales and the outbox.\n" +
			"Counts, lists and stock stay as they are. It cannot be undone, and goes on even if this command is stopped.\n" +
			"For - the buyers are read from standard input, one a line, which keeps them out of your shell's history.",
		Example: "  brisk erase ann@example.com 4711\n  brisk erase - < buyers.txt",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			buyers, err := buyersOf(args, command.InOrStdin())
			if err != nil {
				return badInput(err)
			}
			return callAndShow(command, longPost("/v1/buyers/erase", api.EraseRequest{Buyers: buyers}), writeErased)
		},
	})
}

// buyersOf returns the arguments, with the lines of standard input in the place of "-".
func buyersOf(args []string, stdin io.Reader) (buyers []string, _ error) {
	for _, arg := range args {
		if arg != "-" {
			buyers = append(buyers, strings.TrimSpace(arg))
			continue
		}
		lines := bufio.NewScanner(stdin)
		for len(buyers) <= api.MaxErasedBuyers && lines.Scan() {
			buyer := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff"))
			if !utf8.ValidString(buyer) || strings.ContainsRune(buyer, 0) {
				return nil, errors.New("standard input is not text in UTF-8; save the list of buyers in that encoding")
			}
			if buyer != "" {
				buyers = append(buyers, buyer)
			}
		}
		if err := lines.Err(); err != nil {
			return nil, fmt.Errorf("standard input must have one buyer a line: %w", err)
		}
	}
	switch {
	case len(buyers) == 0:
		return nil, errors.New("standard input names no buyer; give it one id or address a line")
	case len(buyers) > api.MaxErasedBuyers:
		return nil, fmt.Errorf("there are more than the limit of %d buyers; erase fewer at a time", api.MaxErasedBuyers)
	}
	return buyers, nil
}

func writeErased(out io.Writer, erased *api.Erased) {
	if erased.Events == 0 {
		fmt.Fprintln(out, "No stored order event has such a buyer.")
		fmt.Fprintln(out, "If you expected some, give the id or address just as your shop has sent it.")
	} else {
		const done = "Erased from %s, in %s of the archive, and from the log and the checkpoint.\n"
		fmt.Fprintf(out, done, report.Count(erased.Events, "order event"), report.Count(erased.ArchiveFiles, "file"))
	}
	if len(erased.Sales) > 0 {
		fmt.Fprintf(out, "Erased from %s: %s.\n", report.Count(len(erased.Sales), "flash sale"), strings.Join(erased.Sales, ", "))
	}
	if erased.Webhooks > 0 {
		fmt.Fprintf(out, "Erased from %s.\n", report.Count(erased.Webhooks, "stored webhook"))
	}
	for _, left := range erased.Unreached {
		fmt.Fprintf(out, "Not erased from sale %s: %s.\n", left.Sale, printable(left.Reason))
	}
	fmt.Fprintln(out, "\nBrisk cannot reach these:")
	for _, place := range erased.OutOfReach {
		fmt.Fprintln(out, "  -", printable(place))
	}
}
