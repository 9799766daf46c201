package cli

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv"
)

func TestRunsCommandsTellOfAHeldBoard(t *testing.T) {
	made := types.Run{
		RunID: "new", State: run.Published, Live: true, HeldBoards: map[string]string{"hour": "old"},
		Boards: []run.BoardManifest{{Name: "default", Products: 30}, {Name: "hour", Products: 12}},
		Checks: []run.Check{run.FailedBy("hour", run.ShiftCheck, "it has shifted")},
	}
	testenv.Same(t, describeRun(&made), `Run new is live: 30 products in "default". Held: board "hour": it has shifted. `+
		"See how with: brisk runs diff --board hour; publish it with: brisk runs now --force")
	testenv.Same(t, failureIn(made) != nil, true)
	var list strings.Builder
	writeRuns(&list, &types.Runs{Runs: []types.Run{made}})
	testenv.Contains(t, list.String(), "default 30, hour (held)")
}
