"""Ranks the generated shop with Polars: units over all time, without repeats.

It writes the top 100 of every category to polars.csv. Its one argument is the file of orders.
"""

import sys

import polars as pl

TOP = 100
# The types that suit Polars best, of the only columns that this data needs.
LINES: dict[str, type[pl.DataType]] = {"order_id": pl.Int64, "line_id": pl.Int32, "product_id": pl.String, "units": pl.Int32}


def scan_orders(path: str) -> pl.LazyFrame:
    """Returns the order lines of a file in any of the benchmark's forms."""
    if path.endswith(".parquet"):
        return pl.scan_parquet(path)
    if path.endswith(".jsonl"):
        return pl.scan_ndjson(path, schema=LINES)
    return pl.scan_csv(path, infer_schema=False, schema_overrides=LINES)


def ancestors_of(categories: pl.DataFrame) -> pl.DataFrame:
    """Returns a row for each category and each of its ancestors, itself and the root among them."""
    parents = categories.select("category_id", pl.col("parent_id").fill_null("all"))
    levels = [categories.select("category_id", leaf="category_id")]
    while not levels[-1].is_empty():
        levels.append(levels[-1].join(parents, on="category_id").select(category_id="parent_id", leaf="leaf"))
    return pl.concat(levels)


def main() -> None:
    """Sorts all products once, and then takes each category's first positions."""
    totals = scan_orders(sys.argv[1]).select(list(LINES)).unique(subset=["order_id", "line_id", "product_id"]).group_by("product_id").agg(pl.col("units").sum())
    catalog = pl.scan_csv("catalog.csv", infer_schema=False).select("product_id", "name", leaf="category_id")
    ranked = catalog.join(totals, on="product_id").sort("units", "product_id", descending=[True, False]).with_row_index("position").collect(engine="streaming")
    # Numbers in the order of the ids make the large join and the last sort much quicker than text does.
    categories = pl.read_csv("categories.csv", infer_schema=False)
    ids = pl.Enum(sorted([*categories["category_id"], "all"]))
    ancestors = ancestors_of(categories).cast(ids)
    places = (
        ranked.lazy()
        .select("position", pl.col("leaf").cast(ids))
        .join(ancestors.lazy(), on="leaf", maintain_order="left")
        .group_by("category_id")
        .agg(pl.col("position").head(TOP))
        .sort("category_id")
        .with_columns(rank=pl.int_ranges(1, pl.col("position").list.len() + 1))
        .explode("position", "rank")
        .collect()
    )
    products = ranked.select("product_id", "name", "units", score="units")[places["position"]]
    places.select("category_id", "rank").hstack(products).write_csv("polars.csv")


if __name__ == "__main__":
    main()
