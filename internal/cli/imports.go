package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
)

func newImportsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "imports",
		Short: "List the files that a server was sent, and take one back",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("say what to do: list or undo") },
	}
	defineRemote(command.PersistentFlags())
	command.PersistentFlags().Bool("json", false, "print the server's reply as JSON")

	list := callCommand(&cobra.Command{Use: "list", Short: "List the last imports, newest first", Args: cobra.NoArgs},
		func([]string) client.Call { return client.Call{Method: http.MethodGet, Path: "/v1/imports"} }, writeImports)
	command.AddCommand(list, newUndoCommand())
	return command
}

func newUndoCommand() *cobra.Command {
	var request types.UndoRequest
	command := callCommand(&cobra.Command{
		Use:   "undo ID|latest",
		Short: "Take back the orders and the catalog of an import, for good",
		Long: "Deletes the import's orders from the server, puts back the catalog that it has changed, and makes a run.\n" +
			"It is safe to repeat: latest is the newest import, even if that is undone.",
		Example: "  brisk imports undo latest",
		Args:    cobra.ExactArgs(1),
	}, func(args []string) client.Call {
		return longPost("/v1/imports/"+url.PathEscape(args[0])+"/undo", request)
	}, writeUndone)
	command.Flags().BoolVar(&request.KeepCatalog, "keep-catalog", false, "take back only the orders")
	command.Flags().BoolVar(&request.Force, "force", false,
		"go back to the earlier catalog even though that loses later patches")
	return command
}

func writeImports(out io.Writer, list *types.Imports) {
	if len(list.Imports) == 0 {
		fmt.Fprintln(out, "Nothing has been imported.")
		return
	}
	var rows [][]string
	for _, i := range list.Imports {
		catalog := ""
		if i.Catalog {
			catalog = "yes"
		}
		rows = append(rows, []string{
			i.ID, i.SentAt, string(i.State), grouped(i.Events), catalog, strings.Join(i.Files, ", "),
		})
	}
	fmt.Fprintf(out, "%s", terminalOf(out).Grid([]string{"Import", "Sent", "State", ">Events", "Catalog", "Files"}, rows))
}

func writeUndone(out io.Writer, undone *types.Undone) {
	name := printable(fmt.Sprintf("Import %s (%s)", undone.Import.ID, strings.Join(undone.Import.Files, ", ")))
	if undone.AlreadyUndone {
		fmt.Fprintf(out, "%s was undone before. To undo an earlier one, give its id from: brisk imports list\n", name)
	} else {
		fmt.Fprintf(out, "%s is undone.\n", name)
	}
	if !undone.AlreadyUndone && undone.Import.Events > 0 {
		fmt.Fprintf(out, "Deleted its %s. An order that has also come another time, or by another way, still counts.\n",
			report.Count(undone.Import.Events, "event"))
	}
	switch {
	case undone.CatalogRestored:
		fmt.Fprintln(out, "The catalog is as it was before the import.")
	case undone.Import.Catalog && !undone.AlreadyUndone:
		fmt.Fprintln(out, "The catalog stays as it is now. If it is wrong, "+
			"send the right one with: brisk import --catalog FILE")
	}
	writeRun(out, &undone.Run)
}
