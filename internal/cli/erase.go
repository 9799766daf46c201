package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
)

func newEraseCommand() *cobra.Command {
	return withRemoteAndJSON(&cobra.Command{
		Use:   "erase [flags] BUYER|- ...",
		Short: "Remove a buyer's id or address from all that a server has stored",
		Long: "Replaces each BUYER with a random pseudonym in the log, the archive, the checkpoints, " +
			"sales and the outbox.\n" +
			"Counts, lists and stock stay as they are. It cannot be undone, and goes on even if this command is stopped.\n" +
			"For - the buyers are read from standard input, one a line, which keeps them out of your shell's history.",
		Example: "  brisk erase ann@example.com 4711\n  brisk erase - < buyers.txt",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			buyers, err := buyersOf(args, command.InOrStdin())
			if err != nil {
				return badInput(err)
			}
			write := func(out io.Writer, erased *types.Erased) { writeErased(out, erased, buyers) }
			return callAndShow(command, longPost("/v1/buyers/erase", types.EraseRequest{Buyers: buyers}), write)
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
		listed, err := listedBuyers(stdin)
		if err != nil {
			return nil, err
		}
		buyers = append(buyers, listed...)
	}
	switch {
	case len(buyers) == 0:
		return nil, errors.New("standard input names no buyer; give it one id or address a line")
	case len(buyers) > types.MaxErasedBuyers:
		return nil, fmt.Errorf("there are more than the limit of %d buyers; erase fewer at a time", types.MaxErasedBuyers)
	}
	return buyers, nil
}

// listedBuyers reads one buyer a line.
func listedBuyers(stdin io.Reader) (buyers []string, _ error) {
	const maxBytes = 1 << 20
	data, err := io.ReadAll(io.LimitReader(stdin, maxBytes+1))
	text := strings.TrimPrefix(string(data), "\ufeff")
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBytes:
		return nil, errors.New("standard input is past the limit of 1 MiB; erase fewer buyers at a time")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return nil, errors.New("standard input is not text in UTF-8; save the list of buyers in that encoding")
	}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		buyer := strings.TrimSpace(strings.Trim(strings.TrimSpace(line), `"`))
		if strings.Contains(buyer, "@") && strings.ContainsAny(buyer, ",;\t<") {
			return nil, fmt.Errorf("buyer %d has more than an address on its line; give each one a line to itself",
				len(buyers)+1)
		}
		if buyer != "" {
			buyers = append(buyers, buyer)
		}
	}
	return buyers, nil
}

func writeErased(out io.Writer, erased *types.Erased, buyers []string) {
	if erased.Events > 0 {
		const done = "Erased from %s, in %s of the archive, and from the log and the checkpoint.\n"
		fmt.Fprintf(out, done, report.Count(erased.Events, "order event"), report.Count(erased.ArchiveFiles, "file"))
	}
	for _, place := range erased.NotInOrders {
		fmt.Fprintf(out, "No stored order event has the buyer %q.\n", buyers[place])
	}
	if len(erased.NotInOrders) > 0 && len(erased.Sales) == 0 {
		fmt.Fprintln(out, "If you expected some, give the id or address just as your shop has sent it, "+
			"letter case included.")
	}
	if len(erased.Sales) > 0 {
		fmt.Fprintf(out, "Erased from %s: %s.\n", report.Count(len(erased.Sales), "flash sale"),
			strings.Join(erased.Sales, ", "))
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
