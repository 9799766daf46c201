package coordinator

import (
	"testing"

	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/testenv"
)

func TestWhichResultsStandIn(t *testing.T) {
	for _, c := range []struct {
		name    string
		isCopy  bool
		request shard.CountRequest
		serves  bool
	}{
		{name: "a later time", isCopy: true, request: shard.CountRequest{At: 2}, serves: true},
		{name: "a purge since", isCopy: true, request: shard.CountRequest{At: 2, NamesPurgedAt: 2}},
		{name: "another region", isCopy: true, request: shard.CountRequest{Regions: []string{"fr"}}},
		{name: "other boards", isCopy: true, request: shard.CountRequest{Boards: []map[string]string{{"window": "7d"}}}},
		{name: "a local shard's", request: shard.CountRequest{At: 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			last := &shardResult{request: &shard.CountRequest{At: 1}, scores: shard.Scores{IsCopy: c.isCopy}}
			testenv.Same(t, last.serves(&c.request), c.serves)
		})
	}
}

func TestRegionsPastTheLimitAreEachShardsLargest(t *testing.T) {
	testenv.Same(t, interleave([][]string{{"a", "b", "c"}, nil, {"d", "a"}}), []string{"a", "d", "b", "c"})
}
