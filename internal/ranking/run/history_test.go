package run

import (
	"maps"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/order"
)

func TestAHistoryWithOneTimeOfShiftGivesItToEachBoard(t *testing.T) {
	const stored = `{"live": "a", "shifted_since": 7, "runs": [
		{"id": "b", "state": "held", "boards": [{"name": "day"}, {"name": "week"}], "checks": [{"name": "shift"}]},
		{"id": "a", "state": "published", "compare": "z", "boards": [{"name": "day"}]}]}`
	var history History
	if err := json.Unmarshal([]byte(stored), &history); err != nil {
		t.Fatal(err)
	}
	if want := map[string]order.Time{"day": 7, "week": 7}; !maps.Equal(history.Shifted, want) {
		t.Errorf("the boards have shifted since %v, want %v", history.Shifted, want)
	}
	if source := history.Find(history.Live).SourceOf("day"); source != (Source{Run: "a", Compare: "z"}) {
		t.Errorf("the live run's board is read from %v, want the run itself", source)
	}
}
