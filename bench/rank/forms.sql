-- The same orders as other programs write them.
SET preserve_insertion_order = true;
COPY (FROM read_csv('orders.csv', all_varchar = true)) TO 'quoted.csv' (FORCE_QUOTE *);
COPY (SELECT * REPLACE (amount::DOUBLE AS amount, strftime(ts, '%Y-%m-%dT%H:%M:%SZ') AS ts) FROM orders) TO 'orders.jsonl' (FORMAT json);
COPY orders TO 'orders.parquet';
