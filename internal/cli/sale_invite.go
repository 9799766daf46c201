package cli

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/operator"
)

func newInviteCommand() *cobra.Command {
	var count int32
	var page string
	command := &cobra.Command{
		Use:   "invite ID [USER...]",
		Short: "Sign invitations, which stand in for a shop's accounts",
		Long:  "Writes a CSV with a token for each user. Whoever has one has that user's one chance.",
		Example: "  brisk sale invite sneaker-001 customer-17 customer-42\n  brisk sale invite sneaker-001 --count 500 " +
			"--page https://shop.example/drop > links.csv",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			request := operator.Inviting{UserIDs: args[1:]}
			if total := len(request.UserIDs) + int(count); count < 0 || total == 0 || total > operator.MaxInvitations {
				return errors.New("name the users, or pass --count, for 1 to 10,000 invitations at a time")
			}
			for range count {
				request.UserIDs = append(request.UserIDs, "guest-"+strings.ToLower(rand.Text()[:16]))
			}
			return callAndShow(command, client.JSON(http.MethodPost, salePath(args[0], "/invitations"),
				request), func(out io.Writer, made *operator.Invitations) {
				rows := []byte("user_id,token\n")
				prefix := ""
				if page != "" {
					rows = []byte("user_id,link\n")
					prefix = page + "#token="
				}
				for _, invitation := range made.Invitations {
					rows = report.AppendCell(report.AppendCell(rows, invitation.UserID), prefix+invitation.Token)
					rows[len(rows)-1] = '\n'
				}
				_, _ = out.Write(rows) // they can be signed again
			})
		},
	}
	command.Flags().Var(decimalFlag{&count}, "count", "also make `N` invitations with ids of their own")
	command.Flags().StringVar(&page, "page", "", "write links to the page at this `URL`, with #token=… after it")
	return command
}
