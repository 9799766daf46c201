package sqlstore

import (
	"context"
	"database/sql"

	"github.com/brisk/brisk/internal/outbox"
)

// webhooksAtOnce keeps a step of EditWebhooks short, so that a sale never waits long.
const webhooksAtOnce = 1000

func (t *ledgerTx) EraseUsers(dropsPending bool) (bool, error) {
	pending, err := collect(t.tx, whole[int],
		"SELECT 1 FROM outbox WHERE queue = ? AND state = ? AND sale = ? LIMIT 1", outbox.Webhooks, outbox.Pending, t.sale)
	if err != nil || len(pending) > 0 && !dropsPending {
		return false, err
	}
	if err := t.exec("UPDATE holds SET user_id = NULL WHERE sale = ?1"); err != nil {
		return false, err
	}
	return true, t.exec("DELETE FROM outbox WHERE sale = ?1 AND queue = ?2", outbox.Webhooks)
}

func (t *ledgerTx) EraseUser(user string) error {
	return t.exec("UPDATE holds SET user_id = NULL WHERE sale = ?1 AND user_id = ?2", user)
}

func (t *ledgerTx) ReplaceBatch(key, position int64, batch []byte) error {
	return t.tx.exec("UPDATE journal SET batch = ? WHERE line = ? AND position = ?", batch, key, position)
}

// EditWebhooks implements ledger.Store.
func (db *DB) EditWebhooks(ctx context.Context, edit func(sale string, body []byte) []byte) (edited int, _ error) {
	for filter := (outbox.Filter{Queue: outbox.Webhooks, Limit: webhooksAtOnce}); ; {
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
		if len(bodies) == 0 {
			continue
		}
		err = db.transact(ctx, true, func(s session, _ *sql.Tx) error {
			for number, body := range bodies {
				if err := s.exec("UPDATE outbox SET body = ? WHERE number = ?", body, number); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return edited, err
		}
		edited += len(bodies)
	}
}

// Scrub implements ledger.Store for a database whose files are its own server's to clean.
func (db *DB) Scrub(context.Context) error { return nil }
