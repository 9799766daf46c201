-- Steps 3 to 6: from net lines to each product's totals, in each view of each board and region. The region '' is all of them.

-- A line key that the inputs lack is ranked under its SKU, or else its name. An order counts for a product once, at its earliest line above zero.
CREATE TEMP VIEW rolled_up AS
SELECT *, units > 0 AND row_number() OVER (PARTITION BY rule_set, order_id, product_id ORDER BY units <= 0, bucket, sold_id) = 1 AS counts_order FROM (
  SELECT *, coalesce(ranked_as, IF(sold_id RLIKE '^\\x1f[^\\x1f]*\\x1f[^\\x1f]*\\z', regexp_extract(sold_id, '^\\x1f+([^\\x1f]*)'), sold_id)) AS product_id
  FROM net LEFT JOIN (SELECT id AS sold_id, ranked_as FROM products WHERE ranked_as IS NOT NULL) USING (sold_id)
);

CREATE TEMP VIEW steps AS
SELECT board, s.region, product_id, buyer, bucket, sum(units) AS units, CAST(sum(amount) AS DECIMAL(38, 0)) AS amount,
  1000 * count_if(counts_order) AS orders, bool_or(units > 0) AS has_bought
FROM rolled_up AS n JOIN scopes AS s ON s.rule_set = n.rule_set AND s.region IN ('', n.region) AND bucket >= s.first_day_bucket
GROUP BY ALL;

-- A bucket counts the change of a buyer's running sum of the day, held within the cap.
CREATE TEMP VIEW capped AS
SELECT *, clamped(units_so_far, cap) - clamped(units_so_far - units, cap) AS counted, clamped(orders_so_far, cap) - clamped(orders_so_far - orders, cap) AS counted_orders
FROM (
  SELECT *, sum(units) OVER day AS units_so_far, sum(orders) OVER day AS orders_so_far
  FROM steps JOIN boards USING (board) WHERE cap > 0
  WINDOW day AS (PARTITION BY board, region, product_id, buyer, bucket DIV (86400000 DIV bucket_ms) ORDER BY bucket)
);

CREATE TEMP VIEW counted AS
SELECT board, region, product_id, IF(has_bought, buyer, NULL) AS buyer, bucket, units,
  CAST(CASE metric WHEN 'units' THEN 10 * units WHEN 'orders' THEN 10 * counted_orders ELSE amount END AS DECIMAL(30, 0)) AS value
FROM (
  SELECT board, metric, region, product_id, buyer, bucket, has_bought, counted_orders, counted AS units, IF(units = 0, 0, rounded(amount * counted, units)) AS amount FROM capped
  UNION ALL
  SELECT board, metric, region, product_id, buyer, bucket, has_bought, orders, units, amount FROM steps JOIN boards USING (board) WHERE cap = 0
);

-- weights has a row for each view that sees a bucket.
CREATE TEMP VIEW totals AS
SELECT board, region, view, product_id, sum(units) AS units, sum(value * CAST(weight AS DECIMAL(7, 0))) AS score, count(DISTINCT buyer) AS buyers
FROM counted JOIN weights USING (board, bucket)
GROUP BY ALL;

CREATE TEMP VIEW written_totals AS
SELECT board, region, view, product_id, written(units, 3) AS units, written(score, 10) AS score, buyers FROM totals;
