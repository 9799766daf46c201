-- The generated shop, with the types that suit DuckDB best and no sniffing.
SET preserve_insertion_order = false;
CREATE VIEW catalog AS FROM read_csv('catalog.csv', header = true, auto_detect = false, columns = {
  product_id: 'VARCHAR', name: 'VARCHAR', category_id: 'VARCHAR', released: 'DATE'});
CREATE TABLE categories AS FROM read_csv('categories.csv', all_varchar = true);

CREATE TABLE ancestors AS
WITH RECURSIVE up(leaf, category_id) AS (
  SELECT category_id, category_id FROM categories
  UNION ALL
  SELECT up.leaf, coalesce(parent_id, 'all') FROM up JOIN categories USING (category_id))
FROM up;
