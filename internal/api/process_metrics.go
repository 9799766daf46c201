package api

import "github.com/brisk/brisk/internal/base/supervise"

// NoteReload takes the outcome of reading the config again, for the metrics.
func (a *API) NoteReload(err error) { a.metrics.isReloadFailing.Store(err != nil) }

func (m *metrics) collectProcess(s sampler) {
	s.add("config_reload_failing", "1 if the last reload of the config was refused.", oneIf(m.isReloadFailing.Load()))
	s.add("clock_jump_seconds", "How far the system's clock has jumped, while Brisk does not follow it.", m.Clock.Jump().Seconds())
	s.add("panics_total", "Panics that were caught.", float64(supervise.Panics()))
}
