package valkey

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"

	valkey "github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	// closed is the head of an inbox that takes no more entries.
	closed = "closed"
	// keySeconds outlasts any outage, and is renewed with each entry.
	keySeconds = 7 * 24 * 3600
)

// inbox is one queue's keys in Valkey, which share a hash tag.
type inbox struct {
	client *Client
	// head has a random value, so that a loss of the keys shows.
	head string
	// claims has each account's entry, and each device's account.
	claims string
	// batches has the entries that may not be in the journal yet.
	batches string
}

func (c *Client) inbox(key int64) inbox {
	start := fmt.Sprintf("%sline1:{%d}:", c.prefix, key)
	return inbox{client: c, head: start + "head", claims: start + "claims", batches: start + "batches"}
}

func accountField(account string) string     { return "a" + account }
func deviceField(device queue.Device) string { return "d" + string(device[:]) }

// pushScript takes a batch's id, the keys' life, and each entry's account, device and bytes.
// It returns the head, and for each entry those that stand in its way.
const pushScript = `
	redis.call('SET', KEYS[1], ARGV[1], 'NX')
	local reply, taken = {redis.call('GET', KEYS[1])}, {}
	for i = 3, #ARGV, 3 do
		local claims = redis.call('HMGET', KEYS[2], ARGV[i], ARGV[i + 1])
		local conflicts = (claims[1] or '') .. (claims[2] and redis.call('HGET', KEYS[2], claims[2]) or '')
		if conflicts == '' and reply[1] ~= 'closed' then
			redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 2], ARGV[i + 1], ARGV[i])
			taken[#taken + 1] = ARGV[i + 2]
		end
		reply[#reply + 1] = conflicts
	end
	if #taken > 0 then redis.call('HSET', KEYS[3], ARGV[1], table.concat(taken)) end
	for i = 1, 3 do redis.call('EXPIRE', KEYS[i], ARGV[2]) end
	return reply`

// pushed is the outcome of a push.
type pushed struct {
	// id names the batch in the inbox.
	id   string
	head string
	// conflicts has, for each entry, those that have claimed its account or its device.
	conflicts []string
	// isReplicated is set if a replica has confirmed the push, or there is known to be none.
	isReplicated bool
}

func (in inbox) push(ctx context.Context, entries []queue.Record) (pushed, error) {
	p := pushed{id: rand.Text()}
	args := make([]string, 0, 2+3*len(entries))
	args = append(args, p.id, strconv.Itoa(keySeconds))
	for i := range entries {
		e := &entries[i]
		args = append(args, accountField(e.Account), deviceField(e.Device), valkey.BinaryString(e.Append(nil)))
	}
	err := in.client.do(ctx, func(ctx context.Context, client valkey.Client) error {
		// WAIT covers only its own connection's writes.
		return client.Dedicated(func(own valkey.DedicatedClient) error {
			// The script is sent whole, since a server that has restarted knows none.
			eval := own.B().Eval().Script(pushScript).Numkeys(3).Key(in.head, in.claims, in.batches).Arg(args...)
			results := own.DoMulti(ctx, eval.Build(), own.B().Role().Build())
			reply, err := results[0].AsStrSlice()
			if err != nil || len(reply) != 1+len(entries) {
				return errors.Join(err, errors.New("entries are not taken"))
			}
			p.head = reply[0]
			p.conflicts = reply[1:]
			p.isReplicated, err = in.client.isReplicated(ctx, own, results[1])
			return err
		})
	})
	return p, err
}

// entryOf returns an account's entry, or none if it has no claim.
func (in inbox) entryOf(ctx context.Context, account string) ([]queue.Record, error) {
	var text string
	err := in.client.do(ctx, func(ctx context.Context, client valkey.Client) (err error) {
		text, err = client.Do(ctx, client.B().Hget().Key(in.claims).Field(accountField(account)).Build()).ToString()
		if valkey.IsValkeyNil(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return queue.Parse([]byte(text))
}

// each visits the batches that are there throughout the call, some at a time.
func (in inbox) each(ctx context.Context, visit func(ids []string, entries []queue.Record) error) error {
	var page valkey.ScanEntry
	for {
		err := in.client.do(ctx, func(ctx context.Context, client valkey.Client) (err error) {
			scan := client.B().Hscan().Key(in.batches).Cursor(page.Cursor).Count(200)
			page, err = client.Do(ctx, scan.Build()).AsScanEntry()
			return err
		})
		if err != nil {
			return err
		}
		var ids []string
		var data []byte
		for i := 0; i+1 < len(page.Elements); i += 2 {
			ids = append(ids, page.Elements[i])
			data = append(data, page.Elements[i+1]...)
		}
		entries, err := queue.Parse(data)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			if err := visit(ids, entries); err != nil {
				return err
			}
		}
		if page.Cursor == 0 {
			return nil
		}
	}
}

func (in inbox) run(ctx context.Context, command func(valkey.Builder) valkey.Completed) error {
	return in.client.do(ctx, func(ctx context.Context, client valkey.Client) error {
		return client.Do(ctx, command(client.B())).Error()
	})
}

// forget takes some batches out of the inbox. Their claims stay.
func (in inbox) forget(ctx context.Context, ids []string) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Completed {
		return b.Hdel().Key(in.batches).Field(ids...).Build()
	})
}

// dropClaims deletes what the claims have of an account and its device.
func (in inbox) dropClaims(ctx context.Context, account string) error {
	entries, err := in.entryOf(ctx, account)
	if err != nil || len(entries) == 0 {
		return err
	}
	return in.run(ctx, func(b valkey.Builder) valkey.Completed {
		return b.Hdel().Key(in.claims).Field(accountField(account), deviceField(entries[0].Device)).Build()
	})
}

// close makes the inbox refuse further entries.
func (in inbox) close(ctx context.Context) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Completed {
		return b.Set().Key(in.head).Value(closed).ExSeconds(keySeconds).Build()
	})
}

// empty deletes the personal data.
func (in inbox) empty(ctx context.Context) error {
	return in.run(ctx, func(b valkey.Builder) valkey.Completed {
		return b.Unlink().Key(in.claims, in.batches).Build()
	})
}
