package admin

import (
	"cmp"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/storage"
)

func (m *Monitor) collect(s route.Sampler) {
	status := m.Service.Status()
	m.collectIngest(s, &status)
	m.collectRuns(s, &status)
	m.collectStorage(s, &status)
	collectAudit(s, &status)
	m.collectProcess(s)
}

func (m *Monitor) collectProcess(s route.Sampler) {
	connections := m.Connections.Stats()
	s.Add("connections", "Open connections.", float64(connections.Open))
	s.Add("connections_closed_total", "Connections that were closed to keep within max_connections.",
		float64(connections.Evicted))
	s.Add("connections_over_budget_total", "Connections that were closed since unfinished requests held too much memory.",
		float64(connections.OverBudget))
	s.Add("config_reload_failing", "1 if the last reload of the config was refused.",
		route.OneIf(m.isReloadFailing.Load()))
	s.Add("clock_jump_seconds", "How far the system's clock has jumped, while Brisk does not follow it.",
		m.Clock.Jump().Seconds())
	s.Add("panics_total", "Panics that were caught.", float64(supervise.Panics()))
}

func (m *Monitor) collectIngest(s route.Sampler, status *ranking.Status) {
	s.Add("events_accepted_total", "Events that were stored.", float64(status.Accepted))
	dropped := m.RefusedEvents()
	dropped["late"] = status.Late
	dropped["over_limit"] = status.Uncounted
	for reason, count := range dropped {
		s.Add("events_dropped_total", "Events that were refused, or stored but not ranked.", float64(count), "reason",
			reason)
	}
	for reason, count := range map[string]int64{
		"repeat": status.Ignored.Repeats, "conflict": status.Ignored.Conflicts, "ahead": status.Ignored.AfterCut,
		"unmatched_return": status.Ignored.Unmatched, "stray_cancel": status.Ignored.StrayCancels,
	} {
		s.Add("lines_ignored", "Remembered lines that had no effect on the last run.", float64(count), "reason", reason)
	}
	for stage, position := range map[string]int64{
		"accepted":     status.Appended,
		"counted":      status.Counted,
		"checkpointed": status.Checkpointed,
		"archived":     status.Archived,
	} {
		s.Add("log_position", "The last batch that has reached each stage.", float64(position), "stage", stage)
	}
	s.Add("lag_seconds", "How long the oldest batch that is not yet counted has waited.", status.Lag.Seconds())
	s.Add("backlog_bytes", "Accepted events that wait to be counted.", float64(status.BacklogBytes))
	s.Add("lines_remembered", "Lines and facts within the horizon.", float64(status.RememberedRows))
	s.Add("rebuilding", "1 while a longer window is being rebuilt.", route.OneIf(status.IsRebuilding))
}

func (m *Monitor) collectRuns(s route.Sampler, status *ranking.Status) {
	for _, state := range []run.State{run.Published, run.Held} {
		s.Add("runs_total", "Runs that were made.", float64(status.Runs[state]), "state", string(state))
	}
	s.Add("run_duration_seconds", "The time that the last run took.", status.LastRunTime.Seconds())
	s.Add("run_stale_after_seconds", "The setting ranking.stale_after.", status.StaleAfter.Seconds())
	s.Add("run_pinned", "1 while a run is pinned.", route.OneIf(status.IsPinned))
	hasFailed := status.Newest != nil && len(run.Failed(status.Newest.Checks)) > 0
	s.Add("run_held", "1 if the newest run or one of its boards is held, and no run is pinned.", route.OneIf(hasFailed &&
		!status.IsPinned))
	s.Add("ready", "1 once a run is loaded.", route.OneIf(status.Live != nil || m.Service.IsOff() || m.HasOnlyProbes))
	if status.Live == nil || m.HasOnlyProbes && !status.IsLeader {
		return
	}
	s.Add("run_age_seconds", "The time since the live run was made.", time.Since(status.Live.Created.UTC()).Seconds())
	s.Add("run_partial", "1 if the live run lacks events that had been accepted.", route.OneIf(status.Live.Partial))
	if live := m.Service.Runs.Live(); live != nil {
		for _, name := range live.BoardNames() {
			collectBoard(s, live.Board(name))
		}
	}
	// A currency that holds a run is only in that run, which is not the live one.
	for _, b := range cmp.Or(status.Newest, status.Live).Boards {
		unrated := route.OneIf(hasRates(b.Rules) || b.Withheld != "") * float64(len(b.Unrated))
		s.Add("unrated_currencies", "Currencies whose revenue is not ranked, for want of a rate.", unrated, "board", b.Name)
	}
}

func collectBoard(s route.Sampler, b *serving.Board) {
	s.Add("board_held", "1 while a board's newest lists have failed a check.", route.OneIf(b.IsHeld), "board", b.Name)
	served := &run.BoardManifest{}
	if b.Source != nil {
		served = b.Source.Board(b.Name)
		age := time.Since(b.Source.Created.UTC())
		s.Add("board_age_seconds", "The time since the lists that a board serves were made.", age.Seconds(), "board",
			b.Name)
	}
	s.Add("ranked_products", "Products in the lists that a board serves, as they were made.", float64(served.Products),
		"board", b.Name)
	s.Add("unlisted_products", "Those of them that the catalog lacks.", float64(served.Unlisted), "board", b.Name)
}

func collectAudit(s route.Sampler, status *ranking.Status) {
	s.Add("audit_max_drift_ratio", "The setting ranking.audit.max_drift.", status.MaxDrift)
	if audit := status.Audit; audit != nil {
		if status.IsAuditedNightly {
			s.Add("audit_age_seconds", "The time since the last audit against the archive.",
				time.Since(audit.Ended.UTC()).Seconds())
		}
		s.Add("audit_duration_seconds", "The time that the last audit took.", float64(audit.Ended-audit.Started)/1000)
		s.Add("audit_differences", "The entries that differed in it.", float64(audit.Differing))
		s.Add("audit_drift_ratio", "Their share of all that were compared.", audit.Drift())
	}
}

func hasRates(rules map[string]string) bool {
	for rule := range rules {
		if strings.HasPrefix(rule, "rates.") {
			return true
		}
	}
	return false
}

func (m *Monitor) collectStorage(s route.Sampler, status *ranking.Status) {
	if m.Measure != nil {
		m.Measure(func(name, help string, value float64) { s.Add(name, help, value) })
	}
	s.Add("build_info", "1, with the version.", 1, "version", m.Version)
	s.Add("catalog_products", "Products in the catalog.", float64(status.CatalogProducts))
	s.Add("catalog_refresh_failing", "1 if the catalog's last refresh has failed.", route.OneIf(m.IsRefreshFailing()))
	s.Add("damaged_total", "Stored files and records that were found damaged or missing.", float64(status.Damaged))
	s.Add("lost_batches", "Accepted batches that could not be read back.", float64(status.LostBatches))
	for _, task := range env.Tasks {
		s.Add("task_failures_total", "Failures of background work.", float64(status.Failures[task]), "task", string(task))
	}
	for _, folder := range storage.Folders {
		s.Add("disk_bytes", "The size of each of the data folder's subfolders.", float64(status.DiskBytes[folder]),
			"folder", folder)
	}
}
