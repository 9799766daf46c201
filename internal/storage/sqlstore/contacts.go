package sqlstore

import (
	"context"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
)

func (t *ledgerTx) Contacts(filter ledger.ContactFilter) ([]ledger.Contact, error) {
	where := t.ofSale(filter.ID != "")
	if filter.ID != "" {
		where.add("id =", filter.ID)
	} else {
		where.addOneOf("account", filter.Accounts)
	}
	fields := func(c *ledger.Contact) []any { return []any{&c.ID, &c.Account, &c.Address, &c.InvitedUntil, &c.Told} }
	query := "SELECT id, account, address, invited_ms, told FROM contacts" + where.clause("account", 0)
	return collect(t.session, fields, query, where.args...)
}

func (t *ledgerTx) PutContact(c *ledger.Contact) error {
	return t.exec(`INSERT INTO contacts VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (sale, account) DO UPDATE SET address = $3, invited_ms = $5, told = $6`,
		t.sale, c.Account, c.Address, c.ID, c.InvitedUntil, c.Told)
}

func (t *ledgerTx) SignIns(filter ledger.SignInFilter) ([]ledger.SignIn, error) {
	var where conditions
	if filter.ID != "" {
		where.add("id =", filter.ID)
	} else {
		where.add("account =", filter.Account)
	}
	fields := func(s *ledger.SignIn) []any {
		return []any{&s.ID, &s.Sale, &s.Account, &s.Address, &s.CreatedAt, &s.UsedBy}
	}
	query := "SELECT id, sale, account, address, created_ms, used_by FROM sign_ins" + where.clause("created_ms", 0)
	return collect(t.session, fields, query, where.args...)
}

func (t *ledgerTx) PutSignIn(s *ledger.SignIn) error {
	return t.exec("INSERT INTO sign_ins VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET used_by = $6",
		s.ID, t.sale, s.Account, s.Address, s.CreatedAt, s.UsedBy)
}

// TrimSignIns implements ledger.Store. It works in small steps, so that a sale never waits long.
func (db *DB) TrimSignIns(ctx context.Context, before order.Time) error {
	for ctx.Err() == nil {
		ids, err := read(ctx, db, oneColumn[string], "SELECT id FROM sign_ins WHERE created_ms < $1 LIMIT 500", before)
		if len(ids) == 0 {
			return err
		}
		var where conditions
		where.addOneOf("id", ids)
		err = db.write(ctx, func(s session) error {
			return s.exec("DELETE FROM sign_ins WHERE "+where.terms[0], where.args...)
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// eraseAddresses deletes all of the sale's, and its mail, sent or not.
func (t *ledgerTx) eraseAddresses() error {
	for _, table := range []string{"contacts", "sign_ins"} {
		if err := t.exec("DELETE FROM "+table+" WHERE sale = $1", t.sale); err != nil {
			return err
		}
	}
	for _, queue := range outbox.MailQueues {
		if err := t.exec("DELETE FROM outbox WHERE sale = $1 AND queue = $2", t.sale, queue); err != nil {
			return err
		}
	}
	return nil
}

// eraseAddress leaves the account's mail in the outbox, where it has only ids that then lead nowhere.
func (t *ledgerTx) eraseAddress(account string) error {
	for _, table := range []string{"contacts", "sign_ins"} {
		if err := t.exec("DELETE FROM "+table+" WHERE sale = $1 AND account = $2", t.sale, account); err != nil {
			return err
		}
	}
	return nil
}
