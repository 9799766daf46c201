package ranking

import (
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAResultFromBeforeAPurgeDoesNotStandIn(t *testing.T) {
	last := &shardResult{request: &countRequest{At: 1}}
	testenv.Same(t, last.serves(&countRequest{At: 2}), true)
	testenv.Same(t, last.serves(&countRequest{At: 2, NamesPurgedAt: 2}), false)
}

func TestShardsAreAskedAgainOnlyAtTheFirstNewsOfALineKey(t *testing.T) {
	var source familySource
	var told []bool
	ask := func() []*shardReply {
		told = append(told, source.HasLineKeys)
		return []*shardReply{{}, nil, {HasLineKeys: true}}
	}
	countKnowingLineKeys(&source, ask)
	countKnowingLineKeys(&source, ask)
	testenv.Same(t, told, []bool{false, true, true})
}
