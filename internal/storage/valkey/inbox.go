package valkey

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	// closed is a head that takes no more entries.
	closed = "closed"
	// keySeconds outlasts any outage, and is renewed with each entry.
	keySeconds = 7 * 24 * 3600
)

// inbox is one line's keys, which share a hash tag. head is random, so that a loss shows.
// claims has each account's entry and each device's account, and batches the entries that may not be in the journal yet.
type inbox struct {
	*Client
	head, claims, batches string
}

func (c *Client) inbox(key int64) inbox {
	start := fmt.Sprintf("%sline1:{%d}:", c.prefix, key)
	return inbox{c, start + "head", start + "claims", start + "batches"}
}

// pushing takes a batch's id, the keys' life, and each entry's account, device and bytes. It returns the head, and for each entry those that stand in its way.
const pushing = `
	redis.call('SET', KEYS[1], ARGV[1], 'NX')
	local reply, taken = {redis.call('GET', KEYS[1])}, {}
	for i = 3, #ARGV, 3 do
		local claims = redis.call('HMGET', KEYS[2], ARGV[i], ARGV[i + 1])
		local rivals = (claims[1] or '') .. (claims[2] and redis.call('HGET', KEYS[2], claims[2]) or '')
		if rivals == '' and reply[1] ~= 'closed' then
			redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 2], ARGV[i + 1], ARGV[i])
			taken[#taken + 1] = ARGV[i + 2]
		end
		reply[#reply + 1] = rivals
	end
	if #taken > 0 then redis.call('HSET', KEYS[3], ARGV[1], table.concat(taken)) end
	for i = 1, 3 do redis.call('EXPIRE', KEYS[i], ARGV[2]) end
	return reply`

// pushed is the outcome of a push.
type pushed struct {
	id, head string
	// rivals has, for each entry, those that have claimed its account or its device.
	rivals []string
	// isSafe is set if a replica has confirmed it, or there is known to be none.
	isSafe bool
}

func (in inbox) push(ctx context.Context, acts []queue.Act) (p pushed, _ error) {
	p.id = rand.Text()
	args := append(make([]string, 0, 2+3*len(acts)), p.id, fmt.Sprint(keySeconds))
	for i := range acts {
		args = append(args, "a"+acts[i].Account, "d"+string(acts[i].Device[:]), valkey.BinaryString(acts[i].Append(nil)))
	}
	err := in.do(ctx, func(ctx context.Context, client valkey.Client) error {
		// WAIT covers only its own connection's writes.
		return client.Dedicated(func(own valkey.DedicatedClient) error {
			// The script is sent whole, since a server that has restarted knows none.
			results := own.DoMulti(ctx, own.B().Eval().Script(pushing).Numkeys(3).Key(in.head, in.claims, in.batches).Arg(args...).Build(), own.B().Role().Build())
			reply, err := results[0].AsStrSlice()
			if err != nil || len(reply) != 1+len(acts) {
				return errors.Join(err, errors.New("entries are not taken"))
			}
			p.head, p.rivals = reply[0], reply[1:]
			p.isSafe, err = in.isReplicated(ctx, own, results[1])
			return err
		})
	})
	return p, err
}

// entryOf returns none for an account that has no claim.
func (in inbox) entryOf(ctx context.Context, account string) ([]queue.Act, error) {
	var text string
	err := in.do(ctx, func(ctx context.Context, client valkey.Client) (err error) {
		if text, err = client.Do(ctx, client.B().Hget().Key(in.claims).Field("a"+account).Build()).ToString(); valkey.IsValkeyNil(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return queue.Parse([]byte(text))
}

// each visits the batches that are there throughout, some at a time.
func (in inbox) each(ctx context.Context, visit func(ids []string, acts []queue.Act) error) error {
	for page, isFirst := (valkey.ScanEntry{}), true; isFirst || page.Cursor != 0; isFirst = false {
		err := in.do(ctx, func(ctx context.Context, client valkey.Client) (err error) {
			page, err = client.Do(ctx, client.B().Hscan().Key(in.batches).Cursor(page.Cursor).Count(200).Build()).AsScanEntry()
			return err
		})
		var ids []string
		var records strings.Builder
		for i := 0; err == nil && i+1 < len(page.Elements); i += 2 {
			ids = append(ids, page.Elements[i])
			records.WriteString(page.Elements[i+1])
		}
		if len(ids) > 0 {
			var acts []queue.Act
			if acts, err = queue.Parse([]byte(records.String())); err == nil {
				err = visit(ids, acts)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in inbox) run(ctx context.Context, commands func(valkey.Builder) valkey.Commands) error {
	return in.do(ctx, func(ctx context.Context, client valkey.Client) error {
		return firstError(client.DoMulti(ctx, commands(client.B())...))
	})
}

func (in inbox) forget(ctx context.Context, ids []string) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Commands {
		return valkey.Commands{b.Hdel().Key(in.batches).Field(ids...).Build()}
	})
}

func (in inbox) close(ctx context.Context) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Commands {
		return valkey.Commands{b.Set().Key(in.head).Value(closed).ExSeconds(keySeconds).Build()}
	})
}

// empty drops the personal data.
func (in inbox) empty(ctx context.Context) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Commands {
		return valkey.Commands{b.Unlink().Key(in.claims, in.batches).Build()}
	})
}
