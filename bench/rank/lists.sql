-- One sort, then each category's 100 lowest positions. This is half again as fast
-- as a window function over every pair of a product and an ancestor.
CREATE TABLE ranked AS
SELECT (row_number() OVER (ORDER BY score DESC, units DESC, product_id))::INTEGER AS position, * FROM sold;
DROP TABLE sold;

COPY (
  WITH tops AS (SELECT category_id, min(position, 100) AS positions FROM ranked JOIN ancestors USING (leaf) GROUP BY category_id),
  places AS (SELECT category_id, unnest(positions) AS position, generate_subscripts(positions, 1) AS rank FROM tops)
  SELECT category_id, rank, product_id, name, units, shown(score) AS score
  FROM places JOIN ranked USING (position) ORDER BY category_id, rank
) TO 'duckdb.csv';
