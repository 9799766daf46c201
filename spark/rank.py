"""Computes Brisk's lists from its Parquet archive, in Spark SQL. docs/guides/audits.md says how to run it.

This file only turns the inputs into tables. The rules are in the SQL files beside it.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import product
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as f

VERSION = 3
MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

INPUT_COLUMNS = """
    kind STRING, version INT, run_id STRING, at_ms BIGINT, since_ms BIGINT, regions ARRAY<STRING>,
    boards ARRAY<STRUCT<name STRING, rules MAP<STRING, STRING>>>,
    shards ARRAY<STRUCT<position BIGINT, from BIGINT, through BIGINT, rows BIGINT>>,
    id STRING, within ARRAY<STRING>, ranked_as STRING, name STRING, categories ARRAY<STRING>,
    hidden BOOLEAN, out_of_stock BOOLEAN, released_ms BIGINT"""
ARCHIVE_COLUMNS = """
    type STRING, ts TIMESTAMP, order_id STRING, product_id STRING, line_id STRING, event_id STRING, buyer_id STRING,
    region STRING, units DECIMAL(18, 3), amount DECIMAL(18, 4), currency STRING, version BIGINT, status STRING,
    item BIGINT, elsewhere BOOLEAN, line_key STRING, tie_break BIGINT, position BIGINT, shard INT,
    format BIGINT, payment STRING, is_row BOOLEAN, numbered BOOLEAN, cumulative BOOLEAN, buyer_tie_break BIGINT,
    traits STRING"""
BOARD_COLUMNS = """
    board STRING, at_ms BIGINT, bucket_ms BIGINT, metric STRING, in_stock_only BOOLEAN, min_buyers INT,
    cap BIGINT, fallback_below BIGINT, fallback_below_top BIGINT, region_below BIGINT, movers_min_units BIGINT"""
STEP_COLUMNS = "board STRING, view STRING, step INT, is_last BOOLEAN"
NETTING_COLUMNS = """
    netting INT, shard INT, rule_set INT, bucket_ms BIGINT, cut_ms BIGINT, has_money BOOLEAN, has_rates BOOLEAN, paid_only BOOLEAN,
    left_out_traits ARRAY<STRING>, leaves_out_free BOOLEAN"""
# These views are computed once. A cache would keep their plans, which grow so large that planning takes minutes.
REUSED = {"states", "revisions", "purchases", "flagged", "net", "totals", "ranks", "sources"}


class BadInputError(Exception):
    """Its message names the cause and the fix."""


def span_ms(text: str) -> int:
    return int(text[:-1]) * {"m": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS}[text[-1]]


def scaled(text: str, places: int) -> int:
    return int(Decimal(text).scaleb(places))


def weight(decay: Decimal, age_ms: int) -> int:
    """Returns decay to the power of an age in hours, in millionths, rounded half up."""
    with localcontext() as context:
        context.prec = 70
        power = decay ** (Decimal(age_ms) / HOUR_MS)
        # An age such as a third of an hour is not exact, and must not move a power that lies on a half.
        context.prec = 50
        return int((+power).scaleb(6).to_integral_value(ROUND_HALF_UP))


@dataclass(frozen=True)
class View:
    """A window of a board, in bucket numbers."""

    name: str
    first: int
    last: int
    decay: Decimal


@dataclass(frozen=True)
class RuleSet:
    """All of a board that its net lines depend on."""

    bucket_ms: int
    rates: tuple[tuple[str, int], ...]
    paid_only: bool
    left_out_traits: tuple[str, ...]
    leaves_out_free: bool


@dataclass(frozen=True)
class Board:
    name: str
    rules: dict[str, str]
    at_ms: int

    @property
    def bucket_ms(self) -> int:
        return span_ms(self.rules["bucket"])

    def rule_set(self) -> RuleSet:
        rates = [(rule.removeprefix("rates."), scaled(rate, 9)) for rule, rate in self.rules.items() if rule.startswith("rates.")]
        paid_only = "paid_only" in self.rules
        return RuleSet(self.bucket_ms, tuple(sorted(rates)), paid_only, tuple(self.left_out_traits()), "leave_out.free_lines" in self.rules)

    def left_out_traits(self) -> Iterator[str]:
        for kind in ["channel", "tag"]:
            names = self.rules.get(f"leave_out.{kind}s", "")
            yield from (f"{kind}:{name}" for name in names.split(",") if name)
        if "leave_out.renewals" in self.rules:
            yield "renewal"

    def row(self) -> list[object]:
        """Returns the values of BOARD_COLUMNS."""
        rules = self.rules
        in_units = ["buyer_cap", "fallback.below_units", "fallback.below_top_units", "region_fallback", "movers_min_units"]
        units = [scaled(rules.get(rule, "0"), 3) for rule in in_units]
        return [self.name, self.at_ms, self.bucket_ms, rules["metric"], rules["in_stock_only"] == "true", int(rules["min_buyers"]), *units]

    def views(self) -> Iterator[View]:
        def view(name: str, window: str, decay: str, ago_ms: int = 0) -> View:
            last = (self.at_ms - ago_ms) // self.bucket_ms
            first = 0 if window == "all" else last - span_ms(window) // self.bucket_ms + 1
            return View(name, first, last, Decimal(decay))

        yield view("main", self.rules["window"], self.rules["decay"])
        yield view("earlier", self.rules["window"], self.rules["decay"], DAY_MS)
        for name, window in self.fallbacks().items():
            yield view(name, window, "1")

    def fallbacks(self) -> dict[str, str]:
        """Returns the fallback windows in order, by the names of their views."""
        windows = self.rules["fallback.window"].split(",") if "fallback.window" in self.rules else []
        return {"fallback" if number == 1 else f"fallback{number}": window for number, window in enumerate(windows, 1)}

    def window_steps(self) -> list[list[object]]:
        """Returns the values of STEP_COLUMNS for each view that a category tries."""
        names = ["main", *self.fallbacks()]
        return [[self.name, name, step, name == names[-1]] for step, name in enumerate(names)]

    def first_day_bucket(self) -> int:
        """Returns the first bucket that any view needs, since a cap counts from the start of a day."""
        first = min(view.first for view in self.views())
        return first - first % (DAY_MS // self.bucket_ms)


def read_inputs(spark: SparkSession, path: str) -> Row:
    """Makes the tables categories and products, and returns the run."""
    lines = spark.read.json(path, schema=INPUT_COLUMNS).cache()
    ends = lines.where("kind IN ('run', 'end')").orderBy(f.desc("kind")).collect()
    if [line.kind for line in ends] != ["run", "end"]:
        raise BadInputError(f"{path} is not all of what brisk runs inputs writes; write it again")
    if ends[0].version > VERSION:
        raise BadInputError(f"{path} has version {ends[0].version}; run the job that came with that release of Brisk")
    lines.where("kind = 'category'").select("id", "within").createTempView("categories")
    columns = ["id", "ranked_as", "name", "categories", "hidden", "out_of_stock", "released_ms"]
    lines.where("kind = 'product'").select(*columns).createTempView("products")
    return ends[0]


def read_archive(spark: SparkSession, path: str, run: Row) -> DataFrame:
    """Returns the events that the run has counted: those up to its log positions, from its horizon on."""
    if not any(shard.through for shard in run.shards):
        return small_table(spark, ARCHIVE_COLUMNS, [])
    if not all("/accepted_hour=" in file for file in spark.read.text(path, recursiveFileLookup=True).inputFiles()):
        raise BadInputError(f"{path} has other files than the archive's; name the server's folder archive")
    rows = spark.read.schema(ARCHIVE_COLUMNS).parquet(path).withColumn("shard", f.coalesce("shard", f.lit(0)))
    shards = [(number, *shard) for number, shard in enumerate(run.shards)]
    rows = rows.join(small_table(spark, "shard INT, counted BIGINT, first BIGINT, last BIGINT, rows BIGINT", shards), "shard")
    checked = rows.where(f.col("position") >= min(shard["from"] for shard in run.shards)).where("position BETWEEN first AND last")
    found = {row.shard: row["count"] for row in checked.groupBy("shard").count().collect()}
    if any(found.get(number, 0) < shard.rows for number, shard in enumerate(run.shards)):
        raise BadInputError(f"{path} lacks some of the run's events; name the server's folder archive, or copy all of it again")
    # Flags on buyers never expire, and neither does what takes a sale back without a date.
    return rows.where(f"""
        position <= counted AND (type NOT IN ('description', 'remark') OR traits IS NOT NULL) AND (
            ts >= timestamp_millis({run.since_ms}) OR type IN ('flag', 'unflag') AND order_id IS NULL
            OR ts = timestamp_millis(0) AND (type IN ('return', 'cancel') OR status = 'cancelled'))""")


def run_sql(spark: SparkSession, name: str) -> None:
    for statement in re.split(r";\n", Path(__file__).with_name(name).read_text(encoding="utf-8")):
        if statement.strip():
            spark.sql(statement)
        if (created := re.search(r"CREATE TEMP VIEW (\w+)", statement)) and created[1] in REUSED:
            spark.table(created[1]).localCheckpoint().createOrReplaceTempView(created[1])


def small_table(spark: SparkSession, columns: str, rows: Sequence[Sequence[object]]) -> DataFrame:
    """Returns a constant, so that the executors need no Python."""
    names = re.findall(r"(\w+) [A-Z]", columns)
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    return spark.range(1).select(f.inline(f.from_json(f.lit(text), f"ARRAY<STRUCT<{columns}>>")))


def make_rule_tables(spark: SparkSession, run: Row, boards: list[Board]) -> None:
    numbers = {rules: number for number, rules in enumerate(dict.fromkeys(board.rule_set() for board in boards))}
    with_money = {board.rule_set() for board in boards if board.rules["metric"] == "revenue"}
    nettings = []
    for netting, (shard, rules) in enumerate(product(range(len(run.shards)), numbers)):
        # A run counts all of the bucket that holds its time.
        cut_ms = (run.at_ms // rules.bucket_ms + 1) * rules.bucket_ms - 1
        choices = (rules in with_money, bool(rules.rates), rules.paid_only, rules.left_out_traits, rules.leaves_out_free)
        nettings.append((netting, shard, numbers[rules], rules.bucket_ms, cut_ms, *choices))
    rates = [(number, *rate) for rules, number in numbers.items() for rate in rules.rates]
    scopes = [(board.name, numbers[board.rule_set()], region, board.first_day_bucket()) for board in boards for region in ["", *run.regions]]
    small_table(spark, BOARD_COLUMNS, [board.row() for board in boards]).createTempView("boards")
    small_table(spark, STEP_COLUMNS, [step for board in boards for step in board.window_steps()]).createTempView("window_steps")
    small_table(spark, NETTING_COLUMNS, nettings).createTempView("nettings")
    small_table(spark, "rule_set INT, currency STRING, rate BIGINT", rates).createTempView("rates")
    small_table(spark, "board STRING, rule_set INT, region STRING, first_day_bucket BIGINT", scopes).createTempView("scopes")


def make_weights(spark: SparkSession, boards: list[Board]) -> None:
    buckets = [row.bucket for row in spark.sql("SELECT DISTINCT bucket FROM net").collect()]
    weights = [
        (board.name, view.name, bucket, weight(view.decay, (view.last - bucket) * board.bucket_ms))
        for board in boards
        for view in board.views()
        for bucket in buckets
        if view.first <= bucket <= view.last
    ]
    small_table(spark, "board STRING, view STRING, bucket BIGINT, weight INT", weights).createTempView("weights")


def compute(spark: SparkSession, run: Row) -> None:
    """Makes the views written_totals and written_lists."""
    boards = [Board(board.name, board.rules, run.at_ms) for board in run.boards]
    make_rule_tables(spark, run, boards)
    run_sql(spark, "functions.sql")
    run_sql(spark, "net.sql")
    make_weights(spark, boards)
    run_sql(spark, "score.sql")
    run_sql(spark, "lists.sql")


def write(spark: SparkSession, out: str, run: Row, top: int) -> None:
    """Writes batch/ last, with the counts that show the rest to be whole."""
    lists = spark.table("written_lists")
    head = [VERSION, run.run_id, top]
    for name, rows in {"totals": spark.table("written_totals"), "lists": lists.where(f"rank <= {top}") if top else lists}.items():
        rows.write.json(f"{out}/{name}")
        head.append(spark.read.text(f"{out}/{name}").count())
    small_table(spark, "version INT, run_id STRING, top INT, totals BIGINT, lists BIGINT", [head]).coalesce(1).write.json(f"{out}/batch")


def main() -> int:
    parser = argparse.ArgumentParser(description="Computes Brisk's lists from its archive.")
    parser.add_argument("--archive", required=True, help="the folder archive, in a data folder or in object storage")
    parser.add_argument("--inputs", required=True, help="the file that brisk runs inputs has written")
    parser.add_argument("--out", required=True, help="a new folder for the result")
    parser.add_argument("--top", type=int, default=100, help="the length of each list; 0 for all ranks (default: 100)")
    args = parser.parse_args()
    if args.top < 0:
        parser.error("--top takes 0 or more")
    # With ANSI rules an overflow is an error, and not a null.
    spark = SparkSession.builder.appName("brisk-rank").config("spark.sql.ansi.enabled", "true").getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    try:
        run = read_inputs(spark, args.inputs)
        read_archive(spark, args.archive, run).createTempView("events")
        compute(spark, run)
        write(spark, args.out, run, args.top)
        print(f"Run {run.run_id} is counted. Next: brisk audit --against {args.out}, or brisk runs load {args.out}", file=sys.stderr)
    except BadInputError as error:
        print(f"rank.py: {error}", file=sys.stderr)
        return 1
    except AnalysisException as error:
        advice = {"PATH_NOT_FOUND": "check --archive and --inputs", "PATH_ALREADY_EXISTS": "name a new folder with --out"}
        if error.getCondition() not in advice:
            raise
        print(f"rank.py: {(error.getMessageParameters() or {}).popitem()[1]}: {advice[str(error.getCondition())]}", file=sys.stderr)
        return 1
    finally:
        spark.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
