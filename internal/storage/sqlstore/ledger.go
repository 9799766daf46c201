package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// Update implements ledger.Store.
func (db *DB) Update(ctx context.Context, sale string, work func(ledger.Tx) error) error {
	unlock, err := db.lockSale(sale)
	if err != nil {
		return err
	}
	defer unlock()
	return db.onSale(ctx, sale, true, work)
}

// View implements ledger.Store.
func (db *DB) View(ctx context.Context, sale string, work func(ledger.Tx) error) error {
	return db.onSale(ctx, sale, false, work)
}

func (db *DB) onSale(ctx context.Context, sale string, writes bool, work func(ledger.Tx) error) error {
	return db.transact(ctx, writes, func(s session, tx *sql.Tx) error {
		now, err := db.Dialect.Begin(s.ctx, tx, sale, writes)
		if err != nil {
			return err
		}
		return work(&ledgerTx{session: s, sale: sale, now: now})
	})
}

// Sales implements ledger.Store.
func (db *DB) Sales(ctx context.Context) ([]string, error) {
	return read(ctx, db, oneColumn[string], "SELECT id FROM sales ORDER BY id")
}

// SaleOf implements ledger.Store.
func (db *DB) SaleOf(ctx context.Context, hold string) (string, error) {
	return firstOf(read(ctx, db, oneColumn[string], "SELECT sale FROM holds WHERE id = $1", hold))
}

// ledgerTx is a ledger.Tx.
type ledgerTx struct {
	session
	sale string
	now  order.Time
	// items are as stored, so that only those that change are written.
	items []ledger.Item
}

// saleFormat writes a sale as all releases have.
var saleFormat = json.JoinOptions(
	json.Deterministic(true), json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true))

func (t *ledgerTx) Now() order.Time { return t.now }

func (t *ledgerTx) Sale() (*ledger.Sale, error) {
	states, err := collect(t.session, oneColumn[[]byte], "SELECT state FROM sales WHERE id = $1", t.sale)
	if len(states) == 0 {
		return nil, err
	}
	sale := &ledger.Sale{ID: t.sale}
	if json.Unmarshal(states[0], sale) != nil {
		return nil, fmt.Errorf("the sale's record %w; restore a backup", stored.ErrDamaged)
	}
	fields := func(i *ledger.Item) []any {
		return []any{&i.SKU, &i.ProductID, &i.Price, &i.Stock, &i.Available, &i.Held, &i.Sold, &i.Cursor}
	}
	t.items, err = collect(t.session, fields, `SELECT sku, product_id, price, stock, available, held, sold, cursor
		FROM items WHERE sale = $1 ORDER BY item`, t.sale)
	if err != nil {
		return nil, err
	}
	sale.Items = slices.Clone(t.items)
	return sale, nil
}

func (t *ledgerTx) PutSale(sale *ledger.Sale) error {
	state, err := json.Marshal(sale, saleFormat)
	if err != nil {
		return err
	}
	err = t.exec("INSERT INTO sales (id, state) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET state = $2",
		t.sale, string(state))
	if err != nil {
		return err
	}
	return t.putItems(sale.Items)
}

func (t *ledgerTx) putItems(items []ledger.Item) error {
	if len(items) != len(t.items) {
		if err := t.exec("DELETE FROM items WHERE sale = $1 AND item >= $2", t.sale, len(items)); err != nil {
			return err
		}
	}
	for index, i := range items {
		if index < len(t.items) && i == t.items[index] {
			continue
		}
		err := t.exec(`INSERT INTO items VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (sale, item) DO UPDATE
			SET sku = $3, product_id = $4, price = $5, stock = $6, available = $7, held = $8, sold = $9, cursor = $10`,
			t.sale, index, i.SKU, i.ProductID, i.Price, i.Stock, i.Available, i.Held, i.Sold, i.Cursor)
		if err != nil {
			return err
		}
	}
	t.items = slices.Clone(items)
	return nil
}

func (t *ledgerTx) Rules() ([]byte, error) {
	return firstOf(collect(t.session, oneColumn[[]byte], "SELECT document FROM rules WHERE sale = $1", t.sale))
}

func (t *ledgerTx) PutRules(document []byte) error {
	return t.exec("INSERT INTO rules (sale, document) VALUES ($1, $2) ON CONFLICT (sale) DO UPDATE SET document = $2",
		t.sale, document)
}

// canLapse is the condition of the index lapsing_holds.
const canLapse = "state = 'held' AND payment_id = ''"

func (t *ledgerTx) lapsingHolds() string { return t.dialect.WithIndex("holds", "lapsing_holds") }

func holdFields(h *ledger.Hold) []any {
	return []any{
		&h.Number, &h.ID, &h.User, &h.Item, &h.Quantity, &h.State,
		&h.ExpiresAt, &h.LapsesAt, &h.PaymentID, &h.IsRestocked,
		&h.GrantedAt, &h.IsUnclaimed, &h.IsMailed, &h.IsSuperseded,
	}
}

func (t *ledgerTx) Holds(filter ledger.HoldFilter) ([]ledger.Hold, error) {
	var where conditions
	where.add("sale =", t.sale)
	addIfSet(&where, "id =", filter.ID)
	if filter.User != "" {
		where.add("user_id =", filter.User)
		where.addFixed("superseded = 0")
	}
	addIfSet(&where, "state =", filter.State)
	addIfSet(&where, "number >", filter.After)
	if filter.Item != nil {
		where.add("item =", *filter.Item)
	}
	table := "holds"
	orderBy := "number"
	if filter.LapsedAt != 0 {
		where.addFixed(canLapse)
		where.add("lapses_ms <=", filter.LapsedAt)
		table = t.lapsingHolds()
		orderBy = "lapses_ms, number"
	}
	holds, err := collect(t.session, holdFields, `SELECT number, id, coalesce(user_id, ''), item, quantity, state,
		expires_ms, lapses_ms, payment_id, restocked, granted_ms, unclaimed, mailed, superseded > 0
		FROM `+table+where.clause(orderBy, filter.Limit), where.args...)
	for i := range holds {
		if t.items != nil && (holds[i].Item < 0 || holds[i].Item >= len(t.items)) {
			return nil, fmt.Errorf("hold %s %w: its item is not one of the sale's", holds[i].ID, stored.ErrDamaged)
		}
	}
	return holds, err
}

func (t *ledgerTx) PutHold(h *ledger.Hold) error {
	// The column has the hold's own number in place of true, so that one unique index allows any number of those.
	var superseded int64
	if h.IsSuperseded {
		superseded = h.Number
	}
	return t.exec(`INSERT INTO holds
		VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (sale, number) DO UPDATE
		SET state = $7, expires_ms = $8, lapses_ms = $9, payment_id = $10, restocked = $11,
			unclaimed = $13, superseded = $15`,
		t.sale, h.Number, h.ID, h.User, h.Item, h.Quantity, h.State,
		h.ExpiresAt, h.LapsesAt, h.PaymentID, h.IsRestocked,
		h.GrantedAt, h.IsUnclaimed, h.IsMailed, superseded)
}

func (t *ledgerTx) Postpone(ms int64) error {
	return t.exec("UPDATE "+t.lapsingHolds()+` SET expires_ms = expires_ms + $2, lapses_ms = lapses_ms + $2
		WHERE sale = $1 AND `+canLapse, t.sale, ms)
}

func (t *ledgerTx) Units() (map[ledger.UnitsKey]int, error) {
	type group struct {
		ledger.UnitsKey
		units int
	}
	fields := func(g *group) []any { return []any{&g.Item, &g.State, &g.IsRestocked, &g.units} }
	groups, err := collect(t.session, fields,
		"SELECT item, state, restocked, sum(quantity) FROM holds WHERE sale = $1 GROUP BY 1, 2, 3", t.sale)
	units := map[ledger.UnitsKey]int{}
	for _, g := range groups {
		units[g.UnitsKey] = g.units
	}
	return units, err
}

// ofSale begins the conditions on the sale's rows. isNarrow says that another condition picks far fewer rows, so
// that the database must not read all of the sale's to find them.
func (t *ledgerTx) ofSale(isNarrow bool) *conditions {
	column := "sale"
	if isNarrow {
		column = t.dialect.WithoutIndex(column)
	}
	where := &conditions{}
	where.add(column+" =", t.sale)
	return where
}

func (t *ledgerTx) Payments(filter ledger.PaymentFilter) ([]ledger.Payment, error) {
	where := t.ofSale(filter.HoldID != "")
	addIfSet(where, "hold =", filter.HoldID)
	addIfSet(where, "id =", filter.ID)
	addIfSet(where, "number >", filter.After)
	if filter.IsToRefund {
		where.addFixed("outcome IN ('hold_expired', 'already_paid')")
	}
	fields := func(p *ledger.Payment) []any { return []any{&p.Number, &p.ID, &p.HoldID, &p.Outcome} }
	return collect(t.session, fields,
		"SELECT number, id, hold, outcome FROM payments"+where.clause("number", filter.Limit), where.args...)
}

func (t *ledgerTx) PutPayment(p *ledger.Payment) error {
	return t.exec(`INSERT INTO payments (sale, id, hold, outcome) VALUES ($1, $2, $3, $4)
		ON CONFLICT (sale, id) DO UPDATE SET outcome = $4`, t.sale, p.ID, p.HoldID, p.Outcome)
}

func (t *ledgerTx) Checkouts(filter ledger.CheckoutFilter) ([]ledger.Checkout, error) {
	where := t.ofSale(filter.ID != "" || filter.HoldID != "")
	addIfSet(where, "id =", filter.ID)
	addIfSet(where, "hold =", filter.HoldID)
	if filter.IsOpen {
		where.add("settled =", false)
	}
	fields := func(c *ledger.Checkout) []any {
		return []any{&c.ID, &c.HoldID, &c.URL, &c.CreatedAt, &c.ExpiresAt, &c.IsSettled}
	}
	query := "SELECT id, hold, url, created_ms, expires_ms, settled FROM checkouts" + where.clause("created_ms, id", 0)
	return collect(t.session, fields, query, where.args...)
}

func (t *ledgerTx) PutCheckout(c *ledger.Checkout) error {
	return t.exec(`INSERT INTO checkouts VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET url = $4, settled = $7`,
		c.ID, t.sale, c.HoldID, c.URL, c.CreatedAt, c.ExpiresAt, c.IsSettled)
}

func (t *ledgerTx) AddMessage(message *outbox.Message) error { return putMessage(t.session, message) }

func (t *ledgerTx) Delete() error { return t.exec("DELETE FROM sales WHERE id = $1", t.sale) }
