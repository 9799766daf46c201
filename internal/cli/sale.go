package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	salerefusal "github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
)

func salePath(id, rest string) string { return "/v1/sales/" + url.PathEscape(id) + rest }

func newSaleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sale",
		Short: "Create, watch, steer, rehearse and check flash sales",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: create, set, list, status, pause, resume, restock, record, close, delete, " +
				"invite, verify or rehearse")
		},
	}
	defineRemote(command.PersistentFlags())
	command.PersistentFlags().Bool("json", false, "print the result as JSON")

	ofSale := func(name, about string) *cobra.Command {
		return &cobra.Command{Use: name + " ID", Short: about, Args: cobra.ExactArgs(1)}
	}
	steer := func(name, about string, body any) *cobra.Command {
		return callCommand(ofSale(name, about), func(args []string) client.Call {
			return client.JSON(http.MethodPost, salePath(args[0], "/"+name), body)
		}, writeStatus)
	}
	var resuming types.Resuming
	resume := steer("resume", "End a pause", &resuming)
	resume.Flags().BoolVar(&resuming.Recount, "recount", false,
		"set the counters from the holds, after the audit has found a difference")
	resume.Flags().BoolVar(&resuming.Reconciled, "reconciled", false,
		"after a restore: all that was paid since the backup is recorded, or taken from the stock")

	var force bool
	remove := callCommand(ofSale("delete",
		"Delete a sale that is over, with all its data"), func(args []string) client.Call {
		return client.Call{
			Method: http.MethodDelete,
			Path:   salePath(args[0], ""),
			Query:  url.Values{"force": {strconv.FormatBool(force)}},
		}
	}, func(out io.Writer, _ *types.Health) { fmt.Fprintln(out, "The sale is deleted.") })
	remove.Flags().BoolVar(&force, "force", false,
		"delete it even though payments were to be given back, or it cannot be read")

	command.AddCommand(
		newSaleCreateCommand(), newSaleSetCommand(),
		callCommand(&cobra.Command{Use: "list", Short: "List the sales", Args: cobra.NoArgs},
			func([]string) client.Call { return client.JSON(http.MethodGet, "/v1/sales", nil) }, writeSales),
		callCommand(ofSale("status", "Show a sale's stock, line, refusals and audit"),
			func(args []string) client.Call {
				return client.JSON(http.MethodGet, salePath(args[0], "/audit"), nil)
			}, writeAudit),
		steer("pause", "Stop giving holds, and stop the time of open ones", nil), resume, newRestockCommand(),
		newRecordCommand(),
		steer("close", "End entry and allocation for good; open holds run their course", nil),
		remove, newInviteCommand(), newVerifyCommand(), newRehearseCommand(),
	)
	return command
}

func newRestockCommand() *cobra.Command {
	var change operator.Restocking
	var add, total int32
	var command *cobra.Command
	command = callCommand(&cobra.Command{
		Use:   "restock ID",
		Short: "Add units to an item, or take free ones away",
		Args:  cobra.ExactArgs(1),
	}, func(args []string) client.Call {
		change.Quantity = &add
		if command.Flags().Changed("total") {
			change.Quantity = nil
			change.Total = &total
		}
		return client.JSON(http.MethodPost, salePath(args[0], "/restock"), change)
	}, writeStatus)
	restock := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		err := restock(command, args)
		// The server names the field of its request, and the user has a flag.
		if refused, is := errors.AsType[*inputError](err); is {
			problem, is := errors.AsType[*types.Problem](refused.error)
			if is && problem.Code == string(salerefusal.UnknownSKU) {
				return badInput(errors.New("--" + problem.Detail))
			}
		}
		return err
	}
	command.Flags().StringVar(&change.SKU, "sku", "", "the item's `SKU`, where there are several")
	command.Flags().Var(decimalFlag{&add}, "add", "add `N` units, or below zero take them away")
	command.Flags().Var(decimalFlag{&total}, "total", "make the stock `N`, sold units included")
	command.MarkFlagsOneRequired("add", "total")
	command.MarkFlagsMutuallyExclusive("add", "total")
	return command
}

// decimalFlag is a number in base 10, where pflag's own would read 010 as 8.
type decimalFlag struct{ value *int32 }

func (f decimalFlag) Type() string   { return "int" }
func (f decimalFlag) String() string { return strconv.Itoa(int(*f.value)) }

func (f decimalFlag) Set(text string) error {
	number, err := strconv.ParseInt(text, 10, 32)
	*f.value = int32(number)
	if err != nil {
		return errors.New("write a whole number in digits alone")
	}
	return nil
}

func grouped[N int | int64](number N) string {
	return report.Grouped(strconv.FormatInt(int64(number), 10))
}

func inUTC(t time.Time) string { return t.UTC().Format(time.DateTime) }

func writeStatus(out io.Writer, status *live.Status) {
	available := 0
	for _, item := range status.Items {
		available += item.Available
	}
	fmt.Fprintln(out, printable(fmt.Sprintf("Sale %s is %s, with %s available.", status.ID, spaced(status.State),
		report.Count(available, "unit"))))
}

func spaced[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

func writeSales(out io.Writer, list *types.Sales) {
	if len(list.Sales) == 0 {
		fmt.Fprintln(out, "There are no sales. Make one with: brisk sale create")
		return
	}
	var rows [][]string
	var remarks []string
	for _, a := range list.Sales {
		if a.IsUnreadable {
			rows = append(rows, []string{a.ID, "unreadable", "", "", "", "", "", ""})
			remarks = append(remarks, fmt.Sprintf("Sale %s cannot be read; the server's log says why.", a.ID))
			continue
		}
		if a.Restored != nil {
			remarks = append(remarks,
				fmt.Sprintf("Sale %[1]s was restored, and waits to be reconciled: brisk sale status %[1]s", a.ID))
		}
		var stock, held, sold int
		for _, item := range a.Items {
			stock += item.Stock
			held += item.Held
			sold += item.Sold
		}
		rows = append(rows, []string{
			a.ID, spaced(a.State), inUTC(a.OpensAt), grouped(a.Entries), grouped(stock), grouped(held), grouped(sold), a.Name,
		})
	}
	fmt.Fprintf(out, "%s", terminalOf(out).Grid([]string{
		"Sale", "State", "Opens (UTC)", ">Entries", ">Stock", ">Held", ">Sold", "Name",
	}, rows))
	for _, remark := range remarks {
		fmt.Fprintln(out, printable(remark))
	}
}

func writeAudit(out io.Writer, a *audit.Audit) {
	fmt.Fprintln(out, printable(fmt.Sprintf("Sale %s is %s. Opening: %s UTC. Passes: %s. Entries: %s.\n", a.ID,
		spaced(a.State), inUTC(a.OpensAt), grouped(a.Passes), grouped(a.Entries))))
	var rows [][]string
	for _, item := range a.Items {
		rows = append(rows, []string{
			item.SKU, grouped(item.Stock), grouped(item.Available), grouped(item.Held), grouped(item.Sold),
		})
	}
	fmt.Fprintln(out, terminalOf(out).Grid([]string{"SKU", ">Stock", ">Available", ">Held", ">Sold"}, rows))
	var refusals []string
	for _, code := range slices.Sorted(maps.Keys(a.Refusals)) {
		refusals = append(refusals, string(code)+" "+grouped(a.Refusals[code]))
	}
	for _, remark := range []struct {
		applies bool
		text    string
	}{
		{len(refusals) > 0, "Refusals: " + strings.Join(refusals, ", ")},
		{
			a.RefundsRequired > 0,
			fmt.Sprintf("Payments that got no unit: %s. GET %s lists them.", grouped(a.RefundsRequired),
				salePath(a.ID, "/refused-payments")),
		},
		{a.GivenBack > 0, "Payments that got no unit, which Brisk gives back: " + grouped(a.GivenBack) + "."},
		{a.OpenCheckouts > 0, "Open checkouts: " + grouped(a.OpenCheckouts) + "."},
		{a.IsErased, "Its personal data is deleted."},
		{a.IsFailing, "Its store is failing; the server's log says why."},
		{a.Divergence == 0, "Audit: the counters match the holds."},
	} {
		if remark.applies {
			fmt.Fprintln(out, printable(remark.text))
		}
	}
	writeBeacon(out, a.Beacon)
	if a.Restored != nil {
		fmt.Fprintln(out, "\n"+printable(a.Restored.Advice))
	}
}
