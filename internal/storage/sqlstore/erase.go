package sqlstore

import (
	"context"

	"github.com/brisk/brisk/internal/outbox"
)

// webhooksAtOnce keeps a step of EditWebhooks short, so that a sale never waits long.
const webhooksAtOnce = 1000

func (t *ledgerTx) EraseUsers(dropsPending bool) (bool, error) {
	pending, err := collect(t.session, oneColumn[int],
		"SELECT 1 FROM outbox WHERE queue = $1 AND state = $2 AND sale = $3 LIMIT 1",
		outbox.Webhooks, outbox.Pending, t.sale)
	if err != nil || len(pending) > 0 && !dropsPending {
		return false, err
	}
	if err := t.exec("UPDATE holds SET user_id = NULL WHERE sale = $1", t.sale); err != nil {
		return false, err
	}
	if err := t.eraseAddresses(); err != nil {
		return false, err
	}
	return true, t.exec("DELETE FROM outbox WHERE sale = $1 AND queue = $2", t.sale, outbox.Webhooks)
}

func (t *ledgerTx) EraseUser(user string) error {
	if err := t.eraseAddress(user); err != nil {
		return err
	}
	return t.exec("UPDATE holds SET user_id = NULL WHERE sale = $1 AND user_id = $2", t.sale, user)
}

func (t *ledgerTx) ReplaceBatch(key, position int64, batch []byte) error {
	return t.exec("UPDATE journal SET batch = $1 WHERE line = $2 AND position = $3", batch, key, position)
}

// EditWebhooks implements ledger.Store.
func (db *DB) EditWebhooks(ctx context.Context, edit func(sale string, body []byte) []byte) (edited int, _ error) {
	filter := outbox.Filter{Queue: outbox.Webhooks, Limit: webhooksAtOnce}
	for {
		messages, err := db.Messages(ctx, filter)
		if err != nil || len(messages) == 0 {
			return edited, err
		}
		filter.After = messages[len(messages)-1].Number
		bodies := map[int64][]byte{}
		for _, message := range messages {
			if body := edit(message.Sale, message.Body); body != nil {
				bodies[message.Number] = body
			}
		}
		if err := db.replaceBodies(ctx, bodies); err != nil {
			return edited, err
		}
		edited += len(bodies)
	}
}

// replaceBodies takes the new bodies of messages by their numbers.
func (db *DB) replaceBodies(ctx context.Context, bodies map[int64][]byte) error {
	if len(bodies) == 0 {
		return nil
	}
	return db.write(ctx, func(s session) error {
		for number, body := range bodies {
			if err := s.exec("UPDATE outbox SET body = $1 WHERE number = $2", body, number); err != nil {
				return err
			}
		}
		return nil
	})
}

// Scrub implements ledger.Store. It does nothing, which suits a database server that looks after its own files.
func (db *DB) Scrub(context.Context) error { return nil }
