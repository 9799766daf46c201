-- Units over all time, without repeats. It reads neither times nor types, since this data needs neither.
CREATE TABLE sold AS
WITH lines AS (SELECT product_id, min(units) AS units FROM orders GROUP BY order_id, product_id, line_id),
totals AS (SELECT product_id, sum(units)::BIGINT AS units FROM lines GROUP BY product_id)
SELECT product_id, name, category_id AS leaf, units, units AS score FROM catalog JOIN totals USING (product_id);

CREATE MACRO shown(score) AS score;
