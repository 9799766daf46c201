package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
)

func withRemoteAndJSON(command *cobra.Command) *cobra.Command {
	defineRemote(command.Flags())
	command.Flags().Bool("json", false, "print the server's reply as JSON")
	return command
}

func longPost(path string, body any) client.Call {
	call := client.JSON(http.MethodPost, path, body)
	call.IsLong = true
	return call
}

func runPath(args []string, action string) string {
	return "/v1/runs/" + url.PathEscape(cmp.Or(append(args, types.LiveRun)...)) + "/" + action
}

func newArchiveCommand() *cobra.Command {
	return withRemoteAndJSON(callCommand(&cobra.Command{
		Use:   "archive",
		Short: "Have a server write all accepted events to its Parquet archive now",
		Long: "A server does this by itself every ranking.archive.every. " +
			"The table sales_hourly is brought up to date too.",
		Args: cobra.NoArgs,
	}, func([]string) client.Call { return longPost("/v1/archive", nil) }, func(out io.Writer, sum *types.Archive) {
		fmt.Fprintf(out, "The archive has %s in %s, up to log position %d.\n", report.Count(sum.Rows, "row"),
			report.Count(sum.Files, "file"), sum.Position)
	}))
}

func newRebuildCommand() *cobra.Command {
	var force bool
	command := withRemoteAndJSON(callCommand(&cobra.Command{
		Use:   "rebuild",
		Short: "Replace a server's counts with new ones from its archive",
		Long: "Corrects what an audit has found. The server keeps serving, taking events and making runs, " +
			"and then makes a run of the new counts.",
		Args: cobra.NoArgs,
	}, func([]string) client.Call {
		return longPost("/v1/rebuild", types.RebuildRequest{Force: force})
	}, func(out io.Writer, r *types.Run) {
		fmt.Fprintln(out, "The counts are rebuilt.")
		writeRun(out, r)
	}))
	command.Flags().BoolVar(&force, "force", false, "give up, for good, the stored events that cannot be read")
	return command
}

func newAuditCommand() *cobra.Command {
	var against string
	command := withRemoteAndJSON(&cobra.Command{
		Use:   "audit [flags] [RUN]",
		Short: "Count a run again from the archive, and report each difference",
		Long: "Has the server count RUN, or else the live run, again from the raw events, at that run's log positions, " +
			"catalog and rules.\n" +
			"The exit status is 1 if anything differs.",
		Example: "  brisk audit\n  brisk audit --against spark-output",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if !command.Flags().Changed("against") {
				return callAndShow(command, longPost(runPath(args, "audit"), nil), writeRunAudit)
			}
			if len(args) > 0 {
				return fmt.Errorf("a job's output names its own run; leave out %s, or name it to brisk runs inputs", args[0])
			}
			return sendJobOutput(command, against, longPost("/v1/runs/audit", nil), writeRunAudit)
		},
	})
	command.Flags().StringVar(&against, "against", "",
		"compare the output of a batch job in `DIR` with the run that gave it its inputs")
	return command
}

func writeRunAudit(out io.Writer, audit *types.RunAudit) {
	var rows [][]string
	for _, d := range audit.Differences {
		where := d.Board
		if d.Region != "" {
			where += ", " + d.Region
		}
		list := d.List
		if d.Window != "" {
			list += " " + d.Window
		}
		product := cmp.Or(d.Run, d.Recomputed).ProductID
		rows = append(rows, []string{
			where, list, d.CategoryID, product, describeEntry(d.Run, product), describeEntry(d.Recomputed, product),
		})
	}
	if len(rows) > 0 {
		fmt.Fprintf(out, "%s\n", terminalOf(out).Grid([]string{
			"Board", "List", "Category", "Product", "In the run", "Recomputed",
		}, rows))
	}
	for _, board := range slices.Sorted(maps.Keys(audit.Skipped)) {
		fmt.Fprintln(out, printable(fmt.Sprintf("The board %q was not compared, since %s.", board, audit.Skipped[board])))
	}
	fmt.Fprintf(out, "Run %s: %s in %s compared entries.\n", printable(audit.RunID),
		report.Count(audit.Differing, "difference"), report.Grouped(strconv.Itoa(audit.Compared)))
	if len(rows) < audit.Differing {
		fmt.Fprintf(out, "The first %s are shown.\n", report.Grouped(strconv.Itoa(len(rows))))
	}
}

func describeEntry(e *types.AuditEntry, product string) string {
	if e == nil {
		return "not listed"
	}
	text := fmt.Sprintf("#%d, units %s, score %s", e.Rank, e.Units, e.Score)
	if e.ProductID != product {
		text = e.ProductID + ": " + text
	}
	if e.Buyers > 0 {
		text += fmt.Sprintf(", buyers %d", e.Buyers)
	}
	if e.NewRank > 0 {
		text += fmt.Sprintf(", gain %s, from #%d to #%d", e.Gain, e.OldRank, e.NewRank)
	}
	return text
}

func auditFailure(audit *types.RunAudit) error {
	switch {
	case audit.Loss != "":
		return fmt.Errorf("the archive is damaged, so the run may be right where they differ: %s. Restore the file from "+
			"a backup if it names one, or send those orders again and run: brisk rebuild --force", audit.Loss)
	case audit.Differing > 0:
		return errors.New("the run and the second count differ. If the run is wrong, " +
			"correct the server's counts with: brisk rebuild")
	case len(audit.Skipped) > 0 && audit.Compared == 0:
		return errors.New("nothing was compared; audit a later run")
	}
	return nil
}
