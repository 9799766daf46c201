package sqlstore

func (t *ledgerTx) HasContact(account string) (bool, error) {
	const query = "SELECT 1 FROM contacts WHERE sale = $1 AND account = $2"
	found, err := collect(t.session, oneColumn[int], query, t.sale, account)
	return len(found) > 0, err
}
