-- Steps 1 and 2 of docs/concepts/ranking.md: from the archive's rows to one net line for each order and product id.
-- Boards with the same buckets, rates, paid_only and leave_out share a rule set. Each shard has a netting for each, since one may be ahead of another with what they all are sent.
-- Units are in thousandths and money in ten-thousandths from here on, so that all arithmetic is on whole numbers.

-- Files of version 1 have no format. Their events are legacy, and the amounts of their returns and cancels never counted.
CREATE TEMP VIEW known AS
SELECT * FROM (
  SELECT type, unix_millis(ts) AS ms, order_id, coalesce(line_key, product_id) AS sold_id, line_id, event_id, buyer_id, coalesce(region, '') AS region,
    CAST(units * 1000 AS BIGINT) AS units, coalesce(currency, '') AS currency,
    CAST(IF(format IS NULL AND type IN ('return', 'cancel'), 0, coalesce(amount, 0)) * 10000 AS DECIMAL(18, 0)) AS amount,
    version, status = 'cancelled' AS is_cancelled, item, elsewhere, tie_break, buyer_tie_break, shard, traits,
    CASE payment WHEN 'unpaid' THEN 1 WHEN 'due' THEN 2 ELSE 0 END AS payment,
    coalesce(format, 1) = 1 AS is_legacy, type = 'order' AND is_row IS TRUE AS is_row, numbered IS TRUE AS is_numbered, cumulative IS TRUE AS is_cumulative
  FROM events
) JOIN nettings USING (shard) WHERE ms <= cut_ms;

-- An order's whole state is told from its others by tie_break, which its repeats share.
CREATE TEMP VIEW states AS
SELECT netting, order_id, state.* FROM (
  SELECT netting, order_id, min_by(struct(tie_break, is_cancelled), struct(~version, is_legacy, NOT is_cancelled, payment, ms, units, tie_break)) AS state FROM (
    SELECT netting, order_id, version, is_legacy, is_cancelled, payment, ms, tie_break, coalesce(sum(units), 0) AS units
    FROM (SELECT DISTINCT netting, order_id, version, is_legacy, is_cancelled, payment, ms, tie_break, item, units FROM known WHERE type = 'order' AND NOT is_row)
    GROUP BY ALL
  ) GROUP BY ALL
);

-- A revision is an order as an export has shown it. Its rows share a tie_break, and take the buyer of the earliest.
CREATE TEMP VIEW revisions AS
SELECT netting, order_id, tie_break AS stamp, version, first.ms, first.buyer_tie_break, first.buyer_id FROM (
  SELECT netting, order_id, tie_break, max(version) AS version, min(struct(ms, buyer_id IS NULL AS is_nameless, buyer_tie_break, buyer_id)) AS first
  FROM known WHERE is_row GROUP BY ALL
);

CREATE TEMP VIEW newest_revisions AS
SELECT * FROM revisions AS r LEFT ANTI JOIN revisions AS newer ON newer.netting = r.netting AND newer.order_id = r.order_id
  AND (newer.version > r.version OR newer.version = r.version AND newer.stamp < r.stamp) AND is_same_order(newer.buyer_id, newer.ms, r.buyer_id, r.ms);

-- These are the sales, or the items of the order's state if it has one, with the rows of its newest revisions.
CREATE TEMP VIEW copies AS
SELECT k.netting, k.order_id, sold_id, type = 'sale' AS is_sale, r.stamp, coalesce(line_id, CAST(item AS STRING), '0') AS identity,
  is_legacy, is_numbered, payment, k.ms, units, region, amount, currency,
  IF(is_row, r.buyer_id, k.buyer_id) AS buyer_id, IF(is_row, r.buyer_tie_break, k.tie_break) AS tie_break
FROM known AS k
LEFT JOIN states AS s ON s.netting = k.netting AND s.order_id = k.order_id
LEFT JOIN newest_revisions AS r ON is_row AND r.netting = k.netting AND r.order_id = k.order_id AND r.stamp = k.tie_break
WHERE sold_id IS NOT NULL AND elsewhere IS NOT TRUE
  AND IF(s.tie_break IS NULL, type = 'sale' OR r.stamp IS NOT NULL, type = 'order' AND NOT is_row AND k.tie_break = s.tie_break);

-- Of the copies of one line the first in this order counts. Numbered sales replace legacy ones, and revisions replace all sales but credit lines.
CREATE TEMP VIEW lines AS
SELECT l.* FROM (
  SELECT netting, order_id, sold_id, is_sale, line.*, bool_or(is_numbered) OVER (PARTITION BY netting, order_id, sold_id, is_sale) AS is_resent FROM (
    SELECT netting, order_id, sold_id, is_sale, stamp, identity, bool_or(is_numbered) AS is_numbered,
      min(struct(is_legacy, payment, ms, units, buyer_id IS NULL AS is_nameless, tie_break, region, -amount AS minus_amount, currency, buyer_id)) AS line
    FROM copies GROUP BY ALL
  )
) AS l
LEFT ANTI JOIN revisions AS r ON is_sale AND l.units >= 0 AND r.netting = l.netting AND r.order_id = l.order_id AND is_same_order(r.buyer_id, r.ms, l.buyer_id, l.ms)
WHERE NOT (is_sale AND is_legacy AND is_resent);

-- An order's lines of one product take the time, buyer and region of the earliest.
CREATE TEMP VIEW purchases AS
SELECT netting, order_id, sold_id, sum(units) AS units, CAST(sum(converted(-minus_amount, currency, rate, has_money, has_rates)) AS DECIMAL(38, 0)) AS amount,
  max(currency) AS usual_currency, min(struct(ms, is_nameless, tie_break, region, buyer_id)) AS origin
FROM lines JOIN nettings USING (netting) LEFT JOIN rates USING (rule_set, currency)
WHERE (payment = 0 OR payment = 2 AND NOT paid_only) AND NOT (leaves_out_free AND minus_amount = 0)
GROUP BY ALL;

-- Each return and cancel stands here once. One without units takes back all of its product, and a return without a product is money on the whole order.
CREATE TEMP VIEW take_backs AS
WITH every_copy AS (
  SELECT netting, order_id, sold_id, type, ms, event_id, currency, abs(units) AS units, abs(amount) AS amount,
    IF(sold_id IS NULL, '', coalesce(line_id, '0')) AS line_id, sold_id IS NOT NULL AND units IS NULL AS is_void, is_numbered,
    sold_id IS NOT NULL AND is_legacy AS is_legacy, sold_id IS NOT NULL AND is_cumulative AS is_cumulative
  FROM known WHERE type = 'return' OR type = 'cancel' AND sold_id IS NOT NULL
), winners AS (
  SELECT netting, order_id, sold_id, is_void, min(struct(
    is_legacy, NOT is_cumulative AS is_single, IF(is_cumulative, -units, 0) AS most_units, IF(is_cumulative, -amount, 0) AS most_money,
    ms, coalesce(units, 0) AS units, -amount AS minus_amount, currency)) AS back
  FROM every_copy
  GROUP BY netting, order_id, sold_id, is_void, line_id, event_id,
    IF(event_id IS NULL, struct(type, ms, coalesce(units, 0), IF(coalesce(units, 0) = 0, amount, 0)), NULL)
)
SELECT netting, order_id, sold_id, is_void, back.units, -back.minus_amount AS amount, back.currency FROM winners AS w
LEFT ANTI JOIN (SELECT * FROM every_copy WHERE is_numbered AND NOT is_void) AS resent ON back.is_legacy AND NOT w.is_void
  AND resent.netting = w.netting AND resent.order_id = w.order_id AND resent.sold_id = w.sold_id AND resent.ms = back.ms;

-- A refund that names no currency is in that of its sale.
CREATE TEMP VIEW taken_back AS
SELECT netting, order_id, sold_id, bool_or(is_void) AS is_void,
  sum(IF(is_own AND amount != 0, units, 0)) AS units_with_amount, sum(IF(is_own AND amount = 0, units, 0)) AS units_without_amount,
  CAST(sum(IF(is_own, converted(amount, currency, rate, has_money, has_rates), 0)) AS DECIMAL(38, 0)) AS refunded,
  CAST(sum(IF(is_own, 0, converted(amount, currency, rate, has_money, has_rates))) AS DECIMAL(38, 0)) AS order_refund
FROM (
  SELECT p.netting, p.order_id, p.sold_id, t.sold_id IS NOT NULL AS is_own, is_void, t.units, t.amount, IF(currency = '', usual_currency, currency) AS currency
  FROM purchases AS p JOIN take_backs AS t ON t.netting = p.netting AND t.order_id = p.order_id AND coalesce(t.sold_id, p.sold_id) = p.sold_id
) JOIN nettings USING (netting) LEFT JOIN rates USING (rule_set, currency)
GROUP BY ALL;

-- The later of a flag and an unflag stands, and on a tie the flag.
CREATE TEMP VIEW flagged AS
SELECT netting, order_id, IF(order_id IS NULL, buyer_id, NULL) AS buyer_id FROM known WHERE type IN ('flag', 'unflag')
GROUP BY ALL HAVING max(struct(ms, type = 'flag' AS is_flag)).is_flag;

-- A trait counts if it has no version, or that of the order's state, or else that of its newest revision.
CREATE TEMP VIEW left_out AS
SELECT netting, order_id FROM known WHERE type IN ('order', 'remark') GROUP BY ALL
HAVING arrays_overlap(
  collect_set(IF(arrays_overlap(split(traits, '\n'), left_out_traits), coalesce(version, 0), NULL)),
  array(0, coalesce(max(IF(is_row, NULL, version)), max(version), 0)));

CREATE TEMP VIEW void_orders AS
SELECT netting, order_id FROM known WHERE type = 'cancel' AND sold_id IS NULL
UNION SELECT netting, order_id FROM states WHERE is_cancelled
UNION SELECT netting, order_id FROM left_out
UNION SELECT netting, order_id FROM flagged WHERE order_id IS NOT NULL;

-- Returns with an amount come first. The others then take their units' share of the money that is left.
CREATE TEMP VIEW after_returns AS
SELECT rule_set, order_id, sold_id, origin.region, origin.ms DIV bucket_ms AS bucket, kept AS units, order_refund,
  coalesce(concat('buyer ', origin.buyer_id), concat('order ', order_id)) AS buyer,
  IF(kept = units_left, money_left, rounded(money_left * kept, units_left)) AS amount
FROM (
  SELECT netting, order_id, sold_id, origin, coalesce(order_refund, 0) AS order_refund, less(amount, refunded) AS money_left,
    CAST(less(units, units_with_amount) AS BIGINT) AS units_left, CAST(less(less(units, units_with_amount), units_without_amount) AS BIGINT) AS kept
  FROM purchases LEFT JOIN taken_back USING (netting, order_id, sold_id) LEFT ANTI JOIN void_orders USING (netting, order_id)
  WHERE is_void IS NOT TRUE
) AS p
JOIN nettings USING (netting)
WHERE NOT EXISTS (SELECT 1 FROM flagged AS f WHERE f.netting = p.netting AND f.buyer_id = p.origin.buyer_id);

-- Money that was given back on the whole order is shared over its lines, on whichever shards they lie.
CREATE TEMP VIEW net AS
SELECT rule_set, order_id, sold_id, region, bucket, units, buyer,
  IF(shares_refund, rounded(amount * less(order_total, order_refund), order_total), amount) AS amount
FROM (
  SELECT *, CAST(sum(IF(shares_refund, amount, 0)) OVER (PARTITION BY rule_set, order_id) AS DECIMAL(38, 0)) AS order_total
  FROM (SELECT *, order_refund > 0 AND amount > 0 AS shares_refund FROM after_returns)
);
