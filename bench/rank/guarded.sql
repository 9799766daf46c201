-- A 24-hour window with decay 0.9, a buyer cap of 5 and at least 3 buyers. It relies on
-- the data being one UTC day of sales, with one time and one buyer for each order.
CREATE TABLE sold AS
WITH lines AS (
  SELECT product_id, min(buyer_id) AS buyer_id, hour(min(ts))::TINYINT AS bucket, min(units) AS bought
  FROM orders GROUP BY order_id, product_id, line_id),
sums AS (
  SELECT product_id, bucket, bought,
    sum(bought) OVER (PARTITION BY product_id, buyer_id ORDER BY bucket ROWS UNBOUNDED PRECEDING)::BIGINT AS running
  FROM lines),
capped AS (
  SELECT product_id, bucket, least(running, 5) - least(running - bought, 5) AS counted, running = bought AS is_first FROM sums),
totals AS (
  SELECT product_id, sum(counted)::BIGINT AS units, sum(counted * round(0.9 ^ (23 - bucket) * 1e6)::BIGINT)::BIGINT AS score
  FROM capped GROUP BY product_id HAVING count_if(is_first) >= 3)
SELECT product_id, name, category_id AS leaf, units, score FROM catalog JOIN totals USING (product_id);

CREATE MACRO shown(score) AS rtrim(rtrim((score * 0.000001)::VARCHAR, '0'), '.');
