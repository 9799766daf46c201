package types

// Outage is something that keeps a server from part of its work. Probes are public, so it has no details.
type Outage string

// The outages.
const (
	PostgresReadOnly    Outage = "postgres_read_only"
	PostgresUnreachable Outage = "postgres_unreachable"
)

// Health is the reply of a probe.
type Health struct {
	Status  string   `json:"status" enum:"ok,degraded"`
	Ranking string   `json:"ranking,omitempty" enum:"off" doc:"Set on a server that has only sales."`
	Faults  []Outage `json:"faults,omitempty" doc:"Why the status of /readyz is degraded."`
}
