package shard

import (
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/cluster"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// RecountPrefix begins the name of the file that carries a recount's scores.
const RecountPrefix = storage.RunsFolder + "/recount"

// Transport is how requests reach a shard on another server, and how its results come back.
type Transport struct {
	Calls cluster.Calls
	// Scores carries the files of counts. The coordinator empties it at each run.
	Scores storage.Blobs
	// Shared has the catalogs and the runs. It also carries the files of recounts, which must outlast a run.
	Shared storage.Blobs
}

func address(index int) string { return fmt.Sprint("shard/", index) }

// request has at most one of its fields. With none it is a ping.
type request struct {
	CatchUp     *time.Duration  `json:"catch_up,omitempty"`
	Count       *CountRequest   `json:"count,omitempty"`
	Recount     *CountRequest   `json:"recount,omitempty"`
	KnownOrders *OrdersRequest  `json:"known_orders,omitempty"`
	LineKeys    *AsOf           `json:"line_keys,omitempty"`
	Explain     *ExplainRequest `json:"explain,omitempty"`
	Archive     *ArchiveRequest `json:"archive,omitempty"`
	Rebuild     *bool           `json:"rebuild,omitempty"`
	Rewrite     string          `json:"rewrite,omitempty"`
	ResetClock  bool            `json:"reset_clock,omitempty"`
}

// scoresReply names files in place of the parts of Scores that are too large for a call.
type scoresReply struct {
	Scores
	// At most one of these two is set.
	PartialsFile string `json:"partials_file"`
	ChangesFile  string `json:"changes_file"`

	DescriptionsFile string `json:"descriptions_file"`
}

type evidenceReply struct {
	Position int64          `json:"position"`
	Buckets  []count.Bucket `json:"buckets"`
	// Lines is a file of partial scores.
	Lines []byte `json:"lines"`
}
