-- Steps 7 to 9, and the further lists: from totals to the ranks in each category.

CREATE TEMP VIEW qualified AS
SELECT board, region, view, product_id, units, score, name, categories,
  released_ms BETWEEN at_ms - 30 * 86400000L AND at_ms AS is_new
FROM totals JOIN boards USING (board) LEFT JOIN products ON id = product_id AND ranked_as IS NULL
WHERE units > 0 AND score >= 0 AND (min_buyers <= 1 OR buyers >= min_buyers) AND hidden IS NOT TRUE AND (in_stock_only AND out_of_stock) IS NOT TRUE;

-- A product stands once in each of its categories and their ancestors.
CREATE TEMP VIEW ranks AS
SELECT *, row_number() OVER (PARTITION BY board, region, view, category_id ORDER BY score DESC, units DESC, product_id) AS rank FROM (
  SELECT DISTINCT board, region, view, product_id, units, score, name, is_new, category_id
  FROM (SELECT *, explode(coalesce(categories, array('all'))) AS id FROM qualified) JOIN (SELECT id, explode(within) AS category_id FROM categories) USING (id)
);

-- Where a category's list comes from in each region: the first window in which it has enough units, or else the last.
-- If it has too few for a region even there, it takes the list of all regions.
CREATE TEMP VIEW sources AS
WITH shelves AS (
  SELECT board, region, category_id, view, sum(units) AS units, max(units) AS top_units FROM ranks GROUP BY ALL
), windows AS (
  SELECT board, region, category_id, region_below, min_by(view, step) AS view, coalesce(min_by(units, step), 0) AS units
  FROM (SELECT DISTINCT board, category_id FROM shelves) JOIN scopes USING (board) JOIN boards USING (board) JOIN window_steps USING (board)
  LEFT JOIN shelves USING (board, region, category_id, view)
  WHERE is_last OR (coalesce(units, 0) >= fallback_below AND coalesce(top_units, 0) >= fallback_below_top)
  GROUP BY ALL
)
SELECT board, category_id, own.region AS listed_region, IF(own.units >= own.region_below, own.region, '') AS region,
  IF(own.units >= own.region_below, own.view, everywhere.view) AS view
FROM windows AS own JOIN (SELECT * FROM windows WHERE region = '') AS everywhere USING (board, category_id);

CREATE TEMP VIEW best AS SELECT * FROM ranks JOIN sources USING (board, region, view, category_id);

-- Two gains that differ do so within 63 decimals, so long division orders them exactly.
CREATE TEMP VIEW risers AS
SELECT board, region, product_id, written(rounded(rise * 1000000, base), 6) AS gain, quotient(rise, base) AS whole_gain,
  aggregate(sequence(1, 7), named_struct('rest', CAST(rise % base AS DECIMAL(38, 0)), 'digits', ''), (so_far, step) -> named_struct(
    'rest', CAST(so_far.rest * 1000000000 % base AS DECIMAL(38, 0)), 'digits', concat(so_far.digits, lpad(so_far.rest * 1000000000 DIV base, 9, '0')))).digits AS gain_digits
FROM (
  SELECT board, region, product_id, now.score - coalesce(earlier.score, 0) AS rise, greatest(earlier.score, 10000000000) AS base
  FROM (SELECT * FROM totals WHERE view = 'main') AS now JOIN boards USING (board) LEFT JOIN (SELECT * FROM totals WHERE view = 'earlier') AS earlier USING (board, region, product_id)
  WHERE now.units >= movers_min_units
) WHERE rise > 0;

CREATE TEMP VIEW movers AS
SELECT * FROM (SELECT * FROM ranks WHERE view = 'main')
JOIN (SELECT board, region, category_id, listed_region FROM sources) USING (board, region, category_id)
JOIN risers USING (board, region, product_id)
LEFT JOIN (SELECT board, region, category_id, product_id, rank AS old_rank FROM ranks WHERE view = 'earlier') USING (board, region, category_id, product_id);

CREATE TEMP VIEW written_lists AS
SELECT board, listed_region AS region, list, category_id, rank, product_id, name, written(units, 3) AS units, written(score, 10) AS score, gain, old_rank, new_rank FROM (
  SELECT board, listed_region, 'best' AS list, category_id, rank, product_id, name, units, score, NULL AS gain, NULL AS old_rank, NULL AS new_rank FROM best
  UNION ALL
  SELECT board, listed_region, 'new', category_id, row_number() OVER (PARTITION BY board, listed_region, category_id ORDER BY rank), product_id, name, units, score, NULL, NULL, NULL
  FROM best WHERE is_new
  UNION ALL
  SELECT board, listed_region, 'movers', category_id, row_number() OVER (PARTITION BY board, listed_region, category_id ORDER BY whole_gain DESC, gain_digits DESC, rank),
    product_id, name, units, score, gain, old_rank, rank
  FROM movers
);
