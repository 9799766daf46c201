package cli

import (
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/operator"
)

func newRecordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "record ID FILE",
		Short: "Record the purchases that a restored sale lacks",
		Long: "Reads a table with a row for each paid purchase.\n" +
			"Its columns are payment_id, hold_id, user_id, sku, quantity and status; give all that you have.\n" +
			"Purchases that the sale has are passed over, so it is safe to repeat.",
		Example: "  brisk sale record sneaker-001 paid.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := Connect(command.Flags(), config.ScopeAdmin)
			if err != nil {
				return err
			}
			purchases, err := readPurchases(args[1], command.InOrStdin(), newLog(command.ErrOrStderr(), false))
			if err != nil {
				return badInput(err)
			}
			var total operator.Recorded
			for some := range slices.Chunk(purchases, operator.MaxPurchases) {
				var reply operator.Recorded
				call := client.JSON(http.MethodPost, salePath(args[0], "/purchases"), operator.Recording{Purchases: some})
				if err := server.Do(command.Context(), call, &reply); err != nil {
					return remoteError(err)
				}
				total.Added += reply.Added
				total.Known += reply.Known
			}
			var audit audit.Audit
			if err := server.Do(command.Context(), client.JSON(http.MethodGet, salePath(args[0], "/audit"), nil),
				&audit); err != nil {
				return remoteError(err)
			}
			return badInput(show(command, &total, func(out io.Writer, total *operator.Recorded) {
				fmt.Fprintf(out, "Recorded %s; the sale had %s already.\n",
					report.Count(total.Added, "purchase"), grouped(total.Known))
				for _, item := range audit.Items {
					fmt.Fprintf(out, "%s: %s of %s sold\n", printable(item.SKU), grouped(item.Sold), grouped(item.Stock))
				}
			}))
		},
	}
}
