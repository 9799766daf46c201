package checkout

import (
	"testing"
	"time"
)

func TestRestsOfCheckoutsSettledElsewhereAreDropped(t *testing.T) {
	var c pacer
	now := time.Unix(0, 0)
	c.rest("settled elsewhere", now, false)
	for range 10 {
		now = now.Add(longestRest)
		c.rest("stuck", now, true)
	}
	if len(c.rests) != 1 || c.rests["stuck"].span != longestRest {
		t.Errorf("the rests are %v", c.rests)
	}
}
