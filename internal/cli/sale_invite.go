package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/operator"
)

// inviting is one call of brisk sale invite.
type inviting struct {
	count      int32
	page, file string
	request    operator.Inviting
}

func newInviteCommand() *cobra.Command {
	var i inviting
	command := &cobra.Command{
		Use:   "invite ID [USER...]",
		Short: "Sign or mail invitations, which stand in for a shop's accounts",
		Long: "Writes a CSV with a token for each user. Whoever has one has that user's one chance.\n" +
			"With --send, the server mails each address its invitation instead, and later its turn and its result. " +
			"That is safe to repeat.",
		Example: "  brisk sale invite sneaker-001 customer-17 customer-42\n" +
			"  brisk sale invite sneaker-001 --count 500 --page https://shop.example/drop > links.csv\n" +
			"  brisk sale invite sneaker-001 --file customers.csv --send",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return i.run(command, args[0], args[1:]) },
	}
	flags := command.Flags()
	flags.Var(decimalFlag{&i.count}, "count", "also make `N` invitations with ids of their own")
	flags.StringVar(&i.page, "page", "", "write links to the page at this `URL`, with #token=… after it")
	flags.StringVar(&i.file, "file", "", "also invite the addresses in this `FILE`: one a line, or a column email")
	flags.BoolVar(&i.request.Send, "send", false, "mail the invitations")
	flags.BoolVar(&i.request.Again, "again", false, "with --send, also mail those who have been sent one")
	flags.BoolVar(&i.request.AllowsLate, "allow-late", false, "with --send, go on although some would come after the draw")
	return command
}

func (i *inviting) run(command *cobra.Command, id string, users []string) error {
	switch {
	case i.request.Send && (i.count != 0 || i.page != ""):
		return errors.New("--send goes with neither --count nor --page: " +
			"it needs addresses, and its links lead to the sale's waiting room")
	case i.request.Again && !i.request.Send:
		return errors.New("--again needs --send")
	case i.count < 0 || len(users)+int(i.count) > operator.MaxInvitations, len(users)+int(i.count) == 0 && i.file == "":
		return errors.New("name the users, or pass --count, for 1 to 10,000 invitations at a time; --file takes more")
	}
	for range i.count {
		users = append(users, "guest-"+strings.ToLower(rand.Text()[:16]))
	}
	if i.file != "" {
		list, err := readAddresses(i.file, command.InOrStdin())
		if err != nil {
			return badInput(err)
		}
		if list.repeats > 0 {
			fmt.Fprintf(command.ErrOrStderr(), "Passed over %s of a mailbox that is listed already.\n",
				report.Count(list.repeats, "spelling"))
		}
		users = append(users, list.addresses...)
	}
	made, err := i.ask(command, id, users)
	if err != nil {
		return err
	}
	if i.request.Send {
		return badInput(show(command, made, writeMailed))
	}
	return badInput(show(command, made, i.writeTokens))
}

// ask sends as many requests as the users need.
func (i *inviting) ask(command *cobra.Command, id string, users []string) (*operator.Invitations, error) {
	server, err := Connect(command.Flags(), config.ScopeRead)
	if err != nil {
		return nil, err
	}
	all := &operator.Invitations{}
	for some := range slices.Chunk(users, operator.MaxInvitations) {
		i.request.UserIDs = some
		i.request.Following = len(users) - len(all.Invitations) - len(some)
		var made operator.Invitations
		call := client.JSON(http.MethodPost, salePath(id, "/invitations"), i.request)
		if err := server.Do(command.Context(), call, &made); err != nil {
			if all.Queued > 0 {
				fmt.Fprintf(command.ErrOrStderr(), "Queued %s before this failure. Run it again, without --again, for the rest.\n",
					report.Count(all.Queued, "invitation"))
			}
			if problem, is := errors.AsType[*types.Problem](err); is {
				problem.Detail = strings.Replace(problem.Detail, "allow_late", "--allow-late", 1)
			}
			return nil, remoteError(err)
		}
		all.Invitations = append(all.Invitations, made.Invitations...)
		all.Queued += made.Queued
		all.ExpiresAt = made.ExpiresAt
		i.request.ExpiresAt = &made.ExpiresAt
	}
	return all, nil
}

func (i *inviting) writeTokens(out io.Writer, made *operator.Invitations) {
	rows := []byte("user_id,token\n")
	prefix := ""
	if i.page != "" {
		rows = []byte("user_id,link\n")
		prefix = i.page + "#token="
	}
	for _, invitation := range made.Invitations {
		rows = report.AppendCell(report.AppendCell(rows, invitation.UserID), prefix+invitation.Token)
		rows[len(rows)-1] = '\n'
	}
	_, _ = out.Write(rows) // they can be signed again
}

func writeMailed(out io.Writer, made *operator.Invitations) {
	fmt.Fprintf(out, "Queued %s. brisk doctor and the console show how the mail is getting on.\n",
		report.Count(made.Queued, "invitation"))
	if rest := len(made.Invitations) - made.Queued; rest > 0 {
		fmt.Fprintf(out, "Passed over %d whose mailbox has been sent one; --again sends another.\n", rest)
	}
}
