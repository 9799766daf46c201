package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

func newRunsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "runs",
		Short: "List, compare, roll back and resume a server's runs",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: list, diff, now, publish, resume, inputs or load")
		},
	}
	defineRemote(command.PersistentFlags())
	command.PersistentFlags().Bool("json", false, "print the server's reply as JSON")

	post := func(path string) client.Call { return client.Call{Method: http.MethodPost, Path: path} }
	list := callCommand(&cobra.Command{Use: "list", Short: "List the kept runs, newest first", Args: cobra.NoArgs},
		func([]string) client.Call { return client.Call{Method: http.MethodGet, Path: "/v1/runs"} }, writeRuns)
	publish := callCommand(&cobra.Command{
		Use:   "publish RUN",
		Short: "Make a kept run live and pin it, to roll back or to override a hold",
		Args:  cobra.ExactArgs(1),
	},
		func(args []string) client.Call { return post("/v1/runs/" + url.PathEscape(args[0]) + "/publish") }, writeRun)
	resume := callCommand(&cobra.Command{Use: "resume", Short: "Lift the pin, and make a run", Args: cobra.NoArgs},
		func([]string) client.Call { return post("/v1/runs/resume") }, writeRun)

	var force bool
	now := callCommand(&cobra.Command{
		Use:   "now",
		Short: "Make a run of all accepted events",
		Args:  cobra.NoArgs,
	}, func([]string) client.Call {
		return client.JSON(http.MethodPost, "/v1/runs", types.RunRequest{Force: force})
	}, writeRun)
	now.Flags().BoolVar(&force, "force", false, "pass the shift check, and lift a pin")

	command.AddCommand(list, newDiffCommand(), now, publish, resume, newInputsCommand(), newLoadCommand())
	return command
}

func newDiffCommand() *cobra.Command {
	var category, board, region string
	var top int
	command := callCommand(&cobra.Command{
		Use:   "diff [[OLD] RUN]",
		Short: "Show how a top list differs between two runs",
		Long: "Compares RUN, or else the newest run, with OLD, or else the live run. " +
			"The live run is compared with the one published before it.",
		Args: cobra.MaximumNArgs(2),
	}, func(args []string) client.Call {
		id := types.NewestRun
		query := url.Values{"category": {category}, "board": {board}, "region": {region}, "limit": {strconv.Itoa(top)}}
		if len(args) > 0 {
			id = args[len(args)-1]
		}
		if len(args) > 1 {
			query.Set("against", args[0])
		}
		return client.Call{Method: http.MethodGet, Path: "/v1/runs/" + url.PathEscape(id) + "/diff", Query: query}
	}, writeDiff)
	flags := command.Flags()
	flags.StringVar(&category, "category", "all", "the `ID` of the category to compare")
	flags.StringVar(&board, "board", "", "the `NAME` of the board")
	flags.StringVar(&region, "region", "", "compare this `REGION`'s list")
	flags.IntVar(&top, "top", 20, "compare `N` ranks, up to 100")
	return command
}

func describeRun(r *types.Run) string {
	failed := run.Failed(r.Checks)
	switch {
	case r.Pinned:
		return fmt.Sprintf("Run %s is live, and pinned. New runs are held until: brisk runs resume", r.RunID)
	case r.State == run.Held:
		return fmt.Sprintf("Run %s is held: %s%s", r.RunID, details(failed), shiftAdvice(r, failed))
	}
	var boards []string
	for _, b := range r.Boards {
		if _, isHeld := r.HeldBoards[b.Name]; !isHeld {
			boards = append(boards, fmt.Sprintf("%s in %q", report.Count(b.Products, "product"), b.Name))
		}
	}
	text := fmt.Sprintf("Run %s is live: %s", r.RunID, strings.Join(boards, ", "))
	if len(failed) > 0 {
		text += fmt.Sprintf(". Held: %s%s", details(failed), shiftAdvice(r, failed))
	}
	return text
}

// shiftAdvice says how to get past the failed checks, if force can.
func shiftAdvice(r *types.Run, failed []run.Check) string {
	isOther := func(check run.Check) bool { return check.Name != run.ShiftCheck }
	if len(failed) == 0 || slices.ContainsFunc(failed, isOther) {
		return ""
	}
	advice := ". See how with: brisk runs diff"
	if len(r.Boards) > 1 {
		advice += " --board " + failed[0].Board
	}
	if r.LoadedFor != "" {
		return advice + "; to publish it, load it again with --force"
	}
	return advice + "; publish it with: brisk runs now --force"
}

func details(checks []run.Check) string {
	var all []string
	for _, check := range checks {
		all = append(all, check.Detail)
	}
	return strings.Join(all, "; ")
}

func writeRun(out io.Writer, r *types.Run) { fmt.Fprintln(out, printable(describeRun(r))) }

func writeRuns(out io.Writer, list *types.Runs) {
	var rows [][]string
	for _, r := range list.Runs {
		state := string(r.State)
		products := []string{}
		if r.Live {
			state = "live"
		}
		for _, b := range r.Boards {
			text := b.Name + " " + report.Grouped(strconv.Itoa(b.Products))
			if _, isHeld := r.HeldBoards[b.Name]; isHeld {
				text = b.Name + " (held)"
			} else if b.Incomplete {
				text += " (incomplete)"
			}
			products = append(products, text)
		}
		if r.Pinned {
			state += ", pinned"
		}
		if r.Partial {
			state += ", partial"
		}
		when := strings.Replace(r.ComputedAt, "T", " ", 1)
		rows = append(rows, []string{
			r.RunID, state, when[:min(len(when), len("2006-01-02 15:04:05"))], strings.Join(products, ", "),
			details(run.Failed(r.Checks)),
		})
	}
	fmt.Fprintf(out, "%s", terminalOf(out).Grid([]string{"Run", "State", "Ranked at (UTC)", "Products", "Failed checks"},
		rows))
}

func writeDiff(out io.Writer, diff *types.Diff) {
	var rows [][]string
	rank := func(rank *int) string {
		if rank == nil {
			return "-"
		}
		return report.Grouped(strconv.Itoa(*rank))
	}
	for _, item := range append(diff.Items, diff.Left...) {
		change := "new"
		if item.Rank == nil {
			change = "gone"
		} else if item.OldRank != nil {
			change = strings.TrimSuffix(fmt.Sprintf("%+d", *item.OldRank-*item.Rank), "+0")
		}
		rows = append(rows, []string{rank(item.Rank), rank(item.OldRank), change, item.ProductID, item.Name})
	}
	fmt.Fprintln(out, printable(fmt.Sprintf("From run %s to run %s, board %q, category %q: %d left the top\n",
		diff.Against, diff.RunID, diff.Board, diff.CategoryID, len(diff.Left))))
	fmt.Fprintf(out, "%s", terminalOf(out).Grid([]string{">Now", ">Was", ">Change", "Id", "Product"}, rows))
}
