package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
)

func newActionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "actions",
		Short:   "List what was done with admin tokens, and by whom, newest first",
		Example: "  brisk actions\n  brisk actions --subject sneaker-001 --action restockSale",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	defineRemote(flags)
	flags.Bool("json", false, "print the server's reply as JSON, with each action's server and request id")
	filters := map[string]*string{
		"actor":   flags.String("actor", "", "list only those of the token with this `NAME`"),
		"action":  flags.String("action", "", "list only this `OPERATION`, such as restockSale"),
		"subject": flags.String("subject", "", "list only those on the sale, run or import with this `ID`"),
		"limit":   flags.String("limit", "", "list this `NUMBER` of actions, up to 100 (default: 50)"),
		"after":   flags.String("after", "", "go on from the `PLACE` that the page before has named"),
	}
	return callCommand(command, func([]string) client.Call {
		call := client.Call{Method: http.MethodGet, Path: "/v1/actions", Query: url.Values{}}
		for name, value := range filters {
			if *value != "" {
				call.Query.Set(name, *value)
			}
		}
		return call
	}, writeActions)
}

// writeActions writes no table, since an action's details may fill many lines of one.
func writeActions(out io.Writer, page *types.Actions) {
	if len(page.Actions) == 0 {
		fmt.Fprintln(out, "There are no such actions.")
	}
	for _, a := range page.Actions {
		who := a.Actor
		if a.Address != "" {
			who += " from " + a.Address
		}
		what := strings.TrimSpace(a.Action + " " + a.Subject)
		outcome := strings.TrimSpace(string(a.Outcome) + " " + a.Code)
		fmt.Fprintln(out, oneLine(fmt.Sprintf("%s  %s: %s (%s)", a.At, who, what, outcome)))
		if len(a.Details) > 0 {
			details, _ := json.Marshal(a.Details, json.Deterministic(true)) // it has come as JSON
			fmt.Fprintln(out, "    "+oneLine(string(details)))
		}
	}
	if page.Next != nil {
		fmt.Fprintf(out, "For older ones, add --after %s.\n", oneLine(*page.Next))
	}
	if page.Unsaved > 0 {
		fmt.Fprintf(out, "The server has yet to store %d more, which its log has.\n", page.Unsaved)
	}
	fmt.Fprintf(out, "Your token is recorded as %s.\n", oneLine(page.You))
}

// oneLine keeps an id with a line break from passing for another action.
func oneLine(text string) string { return strings.ReplaceAll(printable(text), "\n", "\ufffd") }
