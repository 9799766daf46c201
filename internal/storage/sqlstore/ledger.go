package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// ledgerTx is a ledger.Tx.
type ledgerTx struct {
	tx   session
	sale string
	now  order.Time
	// items are as stored, so that only those that change are written.
	items []ledger.Item
}

// Update implements ledger.Store.
func (db *DB) Update(ctx context.Context, sale string, work func(ledger.Tx) error) error {
	leave, err := db.awaitTurn(sale)
	if err != nil {
		return err
	}
	defer leave()
	return db.onSale(ctx, sale, true, work)
}

// View implements ledger.Store.
func (db *DB) View(ctx context.Context, sale string, work func(ledger.Tx) error) error {
	return db.onSale(ctx, sale, false, work)
}

func (db *DB) onSale(ctx context.Context, sale string, writes bool, work func(ledger.Tx) error) error {
	return db.transact(ctx, writes, func(s session, tx *sql.Tx) error {
		now, err := db.Begin(s.ctx, tx, sale, writes)
		if err != nil {
			return err
		}
		return work(&ledgerTx{tx: s, sale: sale, now: now})
	})
}

// Sales implements ledger.Store.
func (db *DB) Sales(ctx context.Context) ([]string, error) {
	return read(ctx, db, whole[string], "SELECT id FROM sales ORDER BY id")
}

// SaleOf implements ledger.Store.
func (db *DB) SaleOf(ctx context.Context, hold string) (string, error) {
	sales, err := read(ctx, db, whole[string], "SELECT sale FROM holds WHERE id = ?", hold)
	return append(sales, "")[0], err
}

// exec runs a statement whose ?1 is the sale.
func (t *ledgerTx) exec(statement string, args ...any) error {
	return t.tx.exec(statement, append([]any{t.sale}, args...)...)
}

func (t *ledgerTx) Now() order.Time { return t.now }

func (t *ledgerTx) Sale() (*ledger.Sale, error) {
	states, err := collect(t.tx, whole[[]byte], "SELECT state FROM sales WHERE id = ?", t.sale)
	if len(states) == 0 {
		return nil, err
	}
	sale := &ledger.Sale{ID: t.sale}
	if json.Unmarshal(states[0], sale) != nil {
		return nil, fmt.Errorf("the sale's record %w; restore a backup", stored.ErrDamaged)
	}
	t.items, err = collect(t.tx, func(i *ledger.Item) []any {
		return []any{&i.SKU, &i.ProductID, &i.Price, &i.Stock, &i.Available, &i.Held, &i.Sold, &i.Cursor}
	}, "SELECT sku, product_id, price, stock, available, held, sold, cursor FROM items WHERE sale = ? ORDER BY item", t.sale)
	if err != nil {
		return nil, err
	}
	sale.Items = slices.Clone(t.items)
	return sale, nil
}

func (t *ledgerTx) PutSale(sale *ledger.Sale) error {
	state, err := json.Marshal(sale)
	if err == nil {
		err = t.exec("INSERT INTO sales (id, state) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET state = ?2", string(state))
	}
	if err == nil && len(sale.Items) != len(t.items) {
		err = t.exec("DELETE FROM items WHERE sale = ?1 AND item >= ?2", len(sale.Items))
	}
	for index, i := range sale.Items {
		if err == nil && (index >= len(t.items) || i != t.items[index]) {
			err = t.exec(`INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (sale, item)
				DO UPDATE SET sku = ?3, product_id = ?4, price = ?5, stock = ?6, available = ?7, held = ?8, sold = ?9, cursor = ?10`,
				index, i.SKU, i.ProductID, i.Price, i.Stock, i.Available, i.Held, i.Sold, i.Cursor)
		}
	}
	t.items = slices.Clone(sale.Items)
	return err
}

func (t *ledgerTx) Rules() ([]byte, error) {
	documents, err := collect(t.tx, whole[[]byte], "SELECT document FROM rules WHERE sale = ?", t.sale)
	return append(documents, nil)[0], err
}

func (t *ledgerTx) PutRules(document []byte) error {
	return t.exec("INSERT INTO rules (sale, document) VALUES (?1, ?2) ON CONFLICT (sale) DO UPDATE SET document = ?2", document)
}

const canLapse = "state = 'held' AND payment_id = ''"

func (t *ledgerTx) Holds(filter ledger.HoldFilter) ([]ledger.Hold, error) {
	var where conditions
	where.add(true, "sale = ?", t.sale)
	where.add(filter.ID != "", "id = ?", filter.ID)
	where.add(filter.User != "", "user_id = ?", filter.User)
	where.add(filter.State != "", "state = ?", filter.State)
	where.add(filter.After > 0, "number > ?", filter.After)
	where.add(filter.LapsedAt != 0, canLapse+" AND lapses_ms <= ?", filter.LapsedAt)
	if filter.Item != nil {
		where.add(true, "item = ?", *filter.Item)
	}
	from, by := "holds", "number"
	if filter.LapsedAt != 0 {
		from, by = "holds INDEXED BY lapsing_holds", "lapses_ms, number"
	}
	holds, err := collect(t.tx, func(h *ledger.Hold) []any {
		return []any{&h.Number, &h.ID, &h.User, &h.Item, &h.Quantity, &h.State, &h.ExpiresAt, &h.LapsesAt, &h.PaymentID, &h.IsRestocked}
	}, "SELECT number, id, coalesce(user_id, ''), item, quantity, state, expires_ms, lapses_ms, payment_id, restocked FROM "+from+where.clause(by, filter.Limit), where.args...)
	for i := range holds {
		if t.items != nil && (holds[i].Item < 0 || holds[i].Item >= len(t.items)) {
			return nil, fmt.Errorf("hold %s %w: its item is not one of the sale's", holds[i].ID, stored.ErrDamaged)
		}
	}
	return holds, err
}

func (t *ledgerTx) PutHold(h *ledger.Hold) error {
	return t.exec(`INSERT INTO holds VALUES (?1, ?2, ?3, nullif(?4, ''), ?5, ?6, ?7, ?8, ?9, ?10, ?11)
		ON CONFLICT (sale, number) DO UPDATE SET state = ?7, expires_ms = ?8, lapses_ms = ?9, payment_id = ?10, restocked = ?11`,
		h.Number, h.ID, h.User, h.Item, h.Quantity, h.State, h.ExpiresAt, h.LapsesAt, h.PaymentID, h.IsRestocked)
}

func (t *ledgerTx) Postpone(ms int64) error {
	return t.exec("UPDATE holds INDEXED BY lapsing_holds SET expires_ms = expires_ms + ?2, lapses_ms = lapses_ms + ?2 WHERE sale = ?1 AND "+canLapse, ms)
}

func (t *ledgerTx) Units() (map[ledger.UnitsKey]int, error) {
	type group struct {
		ledger.UnitsKey
		units int
	}
	groups, err := collect(t.tx, func(g *group) []any { return []any{&g.Item, &g.State, &g.IsRestocked, &g.units} },
		"SELECT item, state, restocked, sum(quantity) FROM holds WHERE sale = ? GROUP BY 1, 2, 3", t.sale)
	units := map[ledger.UnitsKey]int{}
	for _, g := range groups {
		units[g.UnitsKey] = g.units
	}
	return units, err
}

func (t *ledgerTx) Payments(filter ledger.PaymentFilter) ([]ledger.Payment, error) {
	var where conditions
	// The plus keeps SQLite from reading all of a sale's payments to find one hold's.
	where.add(filter.HoldID != "", "hold = ? AND +sale = ?", filter.HoldID, t.sale)
	where.add(filter.HoldID == "", "sale = ?", t.sale)
	where.add(filter.ID != "", "id = ?", filter.ID)
	where.add(filter.IsToRefund, "outcome IN ('hold_expired', 'already_paid')")
	where.add(filter.After > 0, "number > ?", filter.After)
	return collect(t.tx, func(p *ledger.Payment) []any { return []any{&p.Number, &p.ID, &p.HoldID, &p.Outcome} },
		"SELECT number, id, hold, outcome FROM payments"+where.clause("number", filter.Limit), where.args...)
}

func (t *ledgerTx) PutPayment(p *ledger.Payment) error {
	return t.exec("INSERT INTO payments (sale, id, hold, outcome) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (sale, id) DO UPDATE SET outcome = ?4", p.ID, p.HoldID, p.Outcome)
}

func (t *ledgerTx) Checkouts(filter ledger.CheckoutFilter) ([]ledger.Checkout, error) {
	var where conditions
	isNarrow := filter.ID+filter.HoldID != ""
	where.add(isNarrow, "+sale = ?", t.sale)
	where.add(!isNarrow, "sale = ?", t.sale)
	where.add(filter.ID != "", "id = ?", filter.ID)
	where.add(filter.HoldID != "", "hold = ?", filter.HoldID)
	where.add(filter.IsOpen, "settled = ?", false)
	return collect(t.tx, func(c *ledger.Checkout) []any {
		return []any{&c.ID, &c.HoldID, &c.URL, &c.CreatedAt, &c.ExpiresAt, &c.IsSettled}
	},
		"SELECT id, hold, url, created_ms, expires_ms, settled FROM checkouts"+where.clause("created_ms, id", 0), where.args...)
}

func (t *ledgerTx) PutCheckout(c *ledger.Checkout) error {
	return t.exec("INSERT INTO checkouts VALUES (?2, ?1, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE SET url = ?4, settled = ?7", c.ID, c.HoldID, c.URL, c.CreatedAt, c.ExpiresAt, c.IsSettled)
}

func (t *ledgerTx) Queue(message *outbox.Message) error { return putMessage(t.tx, message) }

func (t *ledgerTx) Delete() error { return t.exec("DELETE FROM sales WHERE id = ?1") }
