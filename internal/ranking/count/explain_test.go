package count_test

import (
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAnExplanationShowsACreditLineAsReturned(t *testing.T) {
	credit := sale("mug", "0", -5, 0)
	credit.OrderID = "C1001"
	shard := count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil))
	writer := shard.NewWriter()
	testenv.Must(t, writer.Add(new(sale("mug", "0", 7, 0))))
	testenv.Must(t, writer.Add(&credit))
	testenv.Must(t, writer.Flush())

	request := rank.Request{Board: new(board.Default()), At: noon}
	job := request.Job()
	ids := []string{"mug"}
	buckets, _ := count.Explain(job, "mug", ids, shard.Stack().Evidence(job, ids))
	testenv.Same(t, len(buckets), 1)
	got := []order.Units{buckets[0].Sold, buckets[0].Returned, buckets[0].Counted}
	testenv.Same(t, got, []order.Units{7 * order.Unit, 5 * order.Unit, 2 * order.Unit})
}
