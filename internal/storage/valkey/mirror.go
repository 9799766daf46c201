package valkey

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

const (
	// mirroredRanks is how much of each list is written.
	mirroredRanks = 100
	mirrorEvery   = 500 * time.Millisecond
	pipelined     = 500
)

// Mirror writes the live run for shops that read Valkey themselves, until the context ends.
// It writes it again if it is lost, and before it expires.
func (c *Client) Mirror(ctx context.Context, life time.Duration, runs *serving.Store, rules func() run.BadgeRules) {
	ticker := time.NewTicker(mirrorEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		c.mirrorLive(ctx, life, runs, rules())
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// mirrorLive does nothing if there is no run, or its default board has no lists.
func (c *Client) mirrorLive(ctx context.Context, life time.Duration, runs *serving.Store, rules run.BadgeRules) {
	var scope refcount.Scope
	defer scope.Release()
	live, err := runs.Open("", &scope)
	if err != nil {
		return
	}
	board := live.Board("")
	if board != nil && board.Visible != nil && c.lacks(ctx, board.Visible.Revision(), life/2) {
		_ = c.writeRun(ctx, board, rules, life) // the client logs Valkey's faults, and the next look is the retry
	}
}

func (c *Client) lacks(ctx context.Context, id string, leastLeft time.Duration) (lacks bool) {
	key := c.prefix + "current_run"
	err := c.do(ctx, func(ctx context.Context, client valkey.Client) error {
		results := client.DoMulti(ctx, client.B().Get().Key(key).Build(), client.B().Pttl().Key(key).Build())
		current, _ := results[0].ToString()
		leftMs, _ := results[1].AsInt64()
		lacks = current != id || leftMs < leastLeft.Milliseconds()
		return firstError(results)
	})
	return lacks && err == nil
}

// writeRun names the run last, so that a reader never sees part of one.
func (c *Client) writeRun(ctx context.Context, board *serving.Board, rules run.BadgeRules, life time.Duration) error {
	r := board.Visible
	name := board.Visible.Revision()
	client := c.connected.Load()
	sheet, err := r.View(board.Name, "")
	if err != nil || client == nil {
		return err
	}
	var commands valkey.Commands
	b := (*client).B()
	began := c.now()
	tree := r.Tree()
	send := func(least int) {
		if len(commands) >= least && err == nil {
			err = c.do(ctx, func(ctx context.Context, client valkey.Client) error {
				return firstError(client.DoMulti(ctx, commands...))
			})
			commands, err = nil, cmp.Or(err, ctx.Err())
		}
	}
	add := func(key string, command valkey.Completed) {
		commands = append(commands, command, b.Pexpire().Key(key).Milliseconds(life.Milliseconds()).Build())
		send(pipelined)
	}
	for _, category := range tree.ByID() {
		if list := sheet.Best(category); list.Len() > 0 && err == nil {
			key := c.prefix + "rank:" + name + ":" + tree.ID(category)
			ranks := b.Zadd().Key(key).ScoreMember()
			for i := range min(list.Len(), mirroredRanks) {
				ranks = ranks.ScoreMember(float64(i+1), list.Item(i).ID)
			}
			add(key, ranks.Build())
		}
	}
	sheet.EachProduct(func(product run.Product) bool {
		if best, has := sheet.Badge(product, rules); has {
			key := c.prefix + "badge:" + name + ":" + product.ID
			add(key, b.Hset().Key(key).FieldValue().FieldValue("rank", strconv.Itoa(best.Rank)).
				FieldValue("category_id", tree.ID(best.Category)).FieldValue("category_name", tree.Name(best.Category)).Build())
		}
		return err == nil
	})
	send(1)
	// The name expires before any key that it leads to.
	commands = append(commands,
		b.Set().Key(c.prefix+"current_run").Value(name).Px(max(life-c.now().Sub(began)-time.Second,
			time.Millisecond)).Build())
	send(1)
	return err
}
