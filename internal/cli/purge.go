package cli

import (
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
)

func newPurgeNamesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "purge-names",
		Short: "Make a server forget the product names that sales have supplied",
		Long: "Takes the names that all sales so far have given their products out of every list, " +
			"also of older runs, for good.\n" +
			"Counts, categories and the catalog's names stay. Later sales, and orders that are sent again, " +
			"name their products anew.",
		Args: cobra.NoArgs,
	}
	call := func([]string) client.Call {
		return client.Call{Method: http.MethodPost, Path: "/v1/names/purge", IsLong: true}
	}
	return withRemoteAndJSON(callCommand(command, call, func(out io.Writer, r *types.Run) {
		fmt.Fprintln(out, "The names that sales have supplied are purged.")
		writeRun(out, r)
	}))
}
