package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/tools/rehearsal"
)

func newRehearseCommand() *cobra.Command {
	var plan rehearsal.Plan
	var orders []string
	command := &cobra.Command{
		Use:   "rehearse [flags]",
		Short: "Run a practice sale on your server, with a crowd of people and bots",
		Long: "The bots enter first and always pay. The sale sends no webhooks, feeds no list, " +
			"and is deleted afterwards.\n" +
			"The crowd is real load, so do not rehearse beside a real sale.",
		Example: "  brisk sale rehearse\n  brisk sale rehearse --people 50000 --bots 10000 --stock 1000 --order lottery",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := plan.Check(); err != nil {
				return err
			}
			if len(orders) == 0 || slices.ContainsFunc(orders, func(order string) bool {
				return order != rule.Lottery &&
					order != rule.FIFO
			}) {
				return errors.New("--order takes lottery, fifo, or both with a comma between")
			}
			server, err := Connect(command.Flags(), config.ScopeAdmin)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt)
			defer stop()
			var reports []*rehearsal.Report
			var faults error
			for _, plan.Order = range orders {
				fmt.Fprintf(command.ErrOrStderr(), "Rehearsing %s: %s people and %s bots for %s units\n", plan.Order,
					grouped(plan.People), grouped(plan.Bots), grouped(plan.Stock))
				outcome, err := rehearsal.Run(ctx, server, plan)
				if err != nil {
					return remoteError(err)
				}
				reports, faults = append(reports, outcome), errors.Join(faults, outcome.Fault())
			}
			return badInput(errors.Join(show(command, &reports, writeRehearsals), faults))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&plan.People, "people", 1600, "`N` people")
	flags.IntVar(&plan.Bots, "bots", 400, "`N` bots, with accounts and behaviour as good as the people's")
	flags.IntVar(&plan.Stock, "stock", 100, "`N` units")
	flags.StringSliceVar(&orders, "order", []string{rule.Lottery, rule.FIFO},
		"the `ORDERS` to rehearse, each with the same crowd")
	flags.IntVar(&plan.Rate, "rate", 200, "give at most `N` holds a second")
	flags.DurationVar(&plan.Hold, "hold", 3*time.Second, "the `SPAN` of a hold; it must be fetched within half of it")
	flags.Float64Var(&plan.Decliners, "decliners", 0.1,
		"the `SHARE` of people whose card is declined, so that their hold expires")
	flags.Float64Var(&plan.Leavers, "leavers", 0.1, "the `SHARE` of people who leave, half of them without a word")
	flags.StringVar(&plan.Challenge, "challenge", rule.NoChallenge,
		"`altcha|none`; with altcha this machine solves one for each shopper")
	flags.IntVar(&plan.Connections, "connections", 64, "make `N` requests at once")
	flags.DurationVar(&plan.Timeout, "timeout", 10*time.Minute, "give up a rehearsal after this `SPAN`")
	flags.StringVar(&plan.ShoppersURL, "shoppers-url", "",
		"send the crowd to this `URL`, such as the public port beside admin_listen (default: the server's)")
	flags.BoolVar(&plan.Keep, "keep", false, "keep the practice sale, to look at or to verify")
	return command
}

func writeRehearsals(out io.Writer, reports *[]*rehearsal.Report) {
	seconds := func(value *float64) string {
		if value == nil {
			return "never"
		}
		return fmt.Sprintf("%.1f s", *value)
	}
	percent := func(part, whole int) string { return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1))) }
	titles := []string{""}
	rows := [][]string{
		{"Passes a second"}, {"Entries a second"}, {"Entries too late for the draw"}, {"Came after the sell-out"},
		{"Time to pay"}, {"All held after"}, {"All paid after"}, {"Holds given"}, {"  sold"}, {"  expired"}, {"  released"},
		{"Bots' share of the crowd"}, {"Bots' share of the holds"}, {"Speed was an advantage"}, {"Sold beyond the stock"},
		{"Audit's divergence"}, {"Sale"},
	}
	for _, r := range *reports {
		titles = append(titles, ">"+r.Order)
		late := grouped(r.Late)
		advantage := "no"
		kept := "deleted"
		if r.Order == rule.FIFO {
			late = "-"
		}
		if r.SpeedHasWon {
			advantage = "yes"
		}
		if r.IsKept {
			kept = r.SaleID
		}
		for i, cell := range []string{
			grouped(r.PassesPerSec), grouped(r.EntriesPerSec), late, grouped(r.Crowd - r.Entries), seconds(&r.HoldSec),
			seconds(r.AllHeldSec), seconds(r.AllPaidSec), grouped(r.Holds), grouped(r.Sold), grouped(r.Expired),
			grouped(r.Released),
			percent(r.Bots, r.Crowd), percent(r.BotHolds, r.Holds), advantage, grouped(max(r.Sold-r.Stock, 0)),
			grouped(r.Divergence), kept,
		} {
			rows[i] = append(rows[i], cell)
		}
	}
	fmt.Fprintf(out, "%s", terminalOf(out).Grid(titles, rows))
}
