package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/report"
)

// The levels of a finding.
const fine, risky, broken = "ok", "warning", "failed"

type finding struct {
	Subject string `json:"subject"`
	Level   string `json:"level"`
	Text    string `json:"text"`
}

// Examination is one call of brisk doctor.
type Examination struct {
	membership.BackEnds
	settings *config.Server
	cluster  *config.Cluster
	// agreed has what the deployment has agreed on, once PostgreSQL has been asked.
	agreed map[string]string
	// schemaVersion is 0 for a new deployment.
	schemaVersion int
	subject       string
	Findings      []finding `json:"findings"`
}

func (e *Examination) say(level, format string, args ...any) {
	e.Findings = append(e.Findings, finding{e.subject, level, fmt.Sprintf(format, args...)})
}

func (e *Examination) warnIf(isRisky bool, format string, args ...any) {
	if isRisky {
		e.say(risky, format, args...)
	}
}

func (e *Examination) failures() (count int) {
	for _, f := range e.Findings {
		if f.Level == broken {
			count++
		}
	}
	return count
}

func newDoctorCommand() *cobra.Command {
	var messages int
	command := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Check a deployment's connections and risky settings",
		Long: "Takes the settings of brisk serve, reaches each server that they name, " +
			"and shows how the newest messages of the shop's topic are read.\n" +
			"It asks the running server about its certificate, its proxies, its sales, its mail and its shop's sync, " +
			"and tries those sales at Stripe.\n" +
			"It changes nothing but for one file in the object storage, which it deletes again, and trial checkouts, " +
			"which it ends.\n" +
			"It exits with 1 if a check fails, and not for a warning.",
		Example: "  brisk doctor --config brisk.yaml\n  brisk doctor --valkey 'valkey://sentinel:26379?master_set=sales'",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if messages < 0 || messages > 1000 {
				return fmt.Errorf("--messages takes 0 to 1000, not %d", messages)
			}
			settings, err := loadSettings(command.Flags())
			if err != nil {
				return err
			}
			return badInput(examine(command, settings, messages))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	defineRemote(flags)
	flags.String("clock", "", "the servers' clock, `wall|events` (default: wall)")
	defineBackEnds(flags)
	flags.IntVar(&messages, "messages", 5, "preview the newest `N` messages of kafka.topic")
	flags.Bool("json", false, "print the result as JSON")
	return command
}

func examine(command *cobra.Command, settings *config.Server, messages int) (err error) {
	copies, err := os.MkdirTemp("", "brisk-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(copies) //nolint:errcheck // only copies
	ctx := command.Context()
	e := &Examination{settings: settings, cluster: &settings.Cluster, subject: "settings"}
	e.BackEnds, err = membership.OpenBackEnds(ctx, e.cluster, copies, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer e.CloseBackEnds() //nolint:errcheck // it has only read
	e.checkSettings()
	running, err := runningServer(command.Flags())
	if err != nil {
		return err
	}
	for _, check := range []struct {
		subject string
		isUsed  bool
		run     func() error
	}{
		{"postgres", e.Postgres != nil, func() error { return e.checkPostgres(ctx) }},
		{"valkey", e.Valkey != nil, func() error { return e.checkValkey(ctx) }},
		{"blob", e.Storage != nil, e.checkStorage},
		{"kafka", e.Kafka != nil, func() error { return e.checkKafka(ctx, messages) }},
		{"restore", e.Postgres != nil, func() error { return e.checkRestore(ctx) }},
		{"https", true, func() error { e.checkHTTPS(ctx, running); return nil }},
		{"sales", true, func() error { return e.checkSales(ctx, running) }},
		{"shop", true, func() error { e.checkShop(ctx, running); return nil }},
		{"mail", settings.Sales.Mail.IsSet(), func() error { e.checkMail(ctx, running); return nil }},
		{"stripe", settings.Sales.Stripe.SecretKey != "", func() error { return e.checkStripe(ctx, running) }},
	} {
		e.subject = check.subject
		if check.isUsed {
			if err := check.run(); err != nil {
				e.say(broken, "%v", err)
			}
		}
	}
	failures := e.failures()
	if err := show(command, e, writeFindings); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%s failed", report.Count(failures, "check"))
}

func writeFindings(out io.Writer, e *Examination) {
	for _, f := range e.Findings {
		fmt.Fprintf(out, "%-8s %-9s %s\n", f.Level, f.Subject, printable(f.Text))
	}
}

func (e *Examination) checkSettings() {
	switch err := e.settings.Check(); {
	case err != nil:
		e.say(broken, "%v", err)
	case e.cluster.SharesRanking():
		e.say(fine, "one of several servers, for rankings and sales")
		e.warnIf(e.Valkey == nil, "without --valkey, each server keeps a sale's limits by address and account for itself")
	case e.cluster.IsShared():
		e.say(fine, "one of several servers, for sales; ranking is off, since there is no --blob")
	default:
		e.say(fine, "a single server")
	}
}
