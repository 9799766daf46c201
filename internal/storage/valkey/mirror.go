package valkey

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

const (
	// mirroredRanks is how much of each list is written.
	mirroredRanks = 100
	mirrorEvery   = 500 * time.Millisecond
	pipelined     = 500
	// restPerWrite is how many times as long as its writing has taken a run stands in for newer ones.
	restPerWrite = 60
)

// Mirror writes the live run for shops that read Valkey themselves, until the context ends.
// It writes it again if it is lost, and before it expires.
func (c *Client) Mirror(ctx context.Context, life time.Duration, runs *serving.Store, rules func() run.BadgeRules) {
	ticker := time.NewTicker(mirrorEvery)
	defer ticker.Stop()
	var last mirrored
	for ctx.Err() == nil {
		c.mirrorLive(ctx, life, runs, rules(), &last)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// mirrored is the run that was written last.
type mirrored struct {
	id, revision string
	created      order.Time
	// Until restsUntil it stands in for newer runs. Each is written whole, and stays for long, so that a large one every
	// few seconds would fill Valkey.
	restsUntil time.Time
}

// standsInFor is false where a run has been rolled back to, or products have been hidden or shown.
func (m *mirrored) standsInFor(r *run.Run, now time.Time) bool {
	hidesTheSame := strings.TrimPrefix(r.Revision(), r.ID) == strings.TrimPrefix(m.revision, m.id)
	return now.Before(m.restsUntil) && r.Created >= m.created && hidesTheSame
}

// mirrorLive does nothing if there is no run, or its default board has no lists.
func (c *Client) mirrorLive(
	ctx context.Context, life time.Duration, runs *serving.Store, rules run.BadgeRules, last *mirrored,
) {
	var scope refcount.Scope
	defer scope.Release()
	live, err := runs.Open("", &scope)
	if err != nil {
		return
	}
	board := live.Board("")
	if board == nil || board.Visible == nil {
		return
	}
	r := board.Visible
	began := c.now()
	wanted := r.Revision()
	if last.standsInFor(r, began) {
		wanted = last.revision
	}
	// The client logs Valkey's faults, and the next look is the retry.
	if c.lacks(ctx, wanted, life/2) && c.writeRun(ctx, board, rules, life) == nil {
		rest := min(restPerWrite*c.now().Sub(began), time.Minute)
		*last = mirrored{id: r.ID, revision: r.Revision(), created: r.Created, restsUntil: began.Add(rest)}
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
	view, err := r.View(board.Name, "")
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
		if list := view.Best(category); list.Len() > 0 && err == nil {
			key := c.prefix + "rank:" + name + ":" + tree.ID(category)
			ranks := b.Zadd().Key(key).ScoreMember()
			for item := range list.Items(0, mirroredRanks) {
				ranks = ranks.ScoreMember(float64(item.Rank), item.ID)
			}
			add(key, ranks.Build())
		}
	}
	view.EachProduct(func(product run.Product) bool {
		if best, has := view.Badge(product, rules); has {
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
