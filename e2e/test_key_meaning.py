"""Values compare by what they mean, however each file's writer stored them."""

import math
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import cli


def arrow(kind, **options):
    return lambda path, values: pq.write_table(pa.table({"k": pa.array(values, kind)}), path, **options)


def duck(sql_type):
    def write(path, values):
        texts = [str(value) for value in values]
        duckdb.execute(f"COPY (SELECT unnest(?)::{sql_type} AS k) TO '{path}'", [texts])

    return write


def polars(kind):
    return lambda path, values: pl.DataFrame({"k": values}, {"k": kind}).write_parquet(path)


def decimals(text):
    return [Decimal(word) for word in text.split()]


INT96 = arrow(pa.timestamp("us"), use_deprecated_int96_timestamps=True)
OLD, BEFORE_EPOCH = datetime(1200, 3, 4), datetime(1969, 12, 31, 23, 59, 59, 999000)
NOW, JUST_AFTER = datetime(2027, 1, 4, 9), datetime(2027, 1, 4, 9, 0, 0, 1)

# Two files, each a writer and its keys, and the positions of the first file's keys that the second lacks.
PAIRS = {
    "int8-int64": (arrow(pa.int8()), [-1, 5, 127], duck("BIGINT"), [-1, 127, 261], [1]),
    "int32-uint32": (polars(pl.Int32), [-1, 7], duck("UINTEGER"), [2**32 - 1, 7], [0]),
    "uint32-int64": (arrow(pa.uint32()), [2**32 - 1, 2**32 - 2], duck("BIGINT"), [2**32 - 1, -2], [1]),
    "int64-uint64": (duck("BIGINT"), [-1, 2**63 - 1], polars(pl.UInt64), [2**64 - 1, 2**63 - 1], [0]),
    "decimal-scales": (
        duck("DECIMAL(9, 1)"),
        decimals("1.5 -2.0 0.0 15.0"),
        arrow(pa.decimal128(38, 10)),
        decimals("1.5 -2 0 15.0000000001"),
        [3],
    ),
    "decimal-storage": (
        arrow(pa.decimal128(18, 2), store_decimal_as_integer=True),
        decimals("-1.28 2.56 1234567890123456.78"),
        arrow(pa.decimal256(60, 2)),
        decimals("-1.28 -2.56 1234567890123456.78"),
        [1],
    ),
    "millis-nanos": (
        arrow(pa.timestamp("ms")),
        [-1, 1, 2],
        arrow(pa.timestamp("ns")),
        [-(10**6), 1, 2 * 10**6],
        [1],
    ),
    "int96-millis": (
        INT96,
        [OLD, BEFORE_EPOCH, JUST_AFTER],
        polars(pl.Datetime("ms")),
        [OLD, BEFORE_EPOCH, NOW],
        [2],
    ),
    "int96-micros": (INT96, [NOW, JUST_AFTER], duck("TIMESTAMP"), [JUST_AFTER], [0]),
    "int96-utc": (INT96, [NOW, OLD], arrow(pa.timestamp("us", "UTC")), [NOW.replace(tzinfo=UTC)], [1]),
    "duration-units": (
        arrow(pa.duration("s")),
        [1, 2],
        polars(pl.Duration("ms")),
        [timedelta(seconds=2)],
        [0],
    ),
    "int64-double": (arrow(pa.int64()), [1, 2, 2**53 + 1], duck("DOUBLE"), [2.0, 1.5], [0, 2]),
    "time-units": (arrow(pa.time32("ms")), [1, 2], arrow(pa.time64("us")), [1, 2000], [0]),
    "float-double": (
        polars(pl.Float32),
        [0.1, 0.5, -0.0, math.nan],
        duck("DOUBLE"),
        [0.1, 0.5, 0.0, math.nan],
        [0],
    ),
    "half-double": (
        arrow(pa.float16()),
        [0.1, -1.5, math.inf],
        arrow(pa.float64()),
        [0.1, -1.5, math.inf],
        [0],
    ),
    "nan-signs": (arrow(pa.float64()), [-math.nan, 1.0], arrow(pa.float32()), [math.nan], [1]),
    "text": (duck("VARCHAR"), ["a", "é", "", "x" * 99], polars(pl.String), ["A", "é", "", "x" * 99], [0]),
    "long-text": (
        duck("VARCHAR"),
        ["x" * 99 + "a", "x" * 70],
        arrow(pa.string()),
        ["x" * 99 + "b", "x" * 70],
        [0],
    ),
}


def folders(source, *names):
    for name in names:
        (source / name).mkdir()
    return [source / name / "part.parquet" for name in names]


def read(path):
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()


@pytest.mark.parametrize("pair", PAIRS)
def test_keys_match_across_types(pair, source, dest):
    write_first, first_keys, write_second, second_keys, unmatched = PAIRS[pair]
    first, second = folders(source, "a", "b")
    write_first(first, first_keys)
    write_second(second, second_keys)

    report = cli.run(source, dest, "--key", "k")

    assert report == cli.Report(len(first_keys) + len(second_keys), len(unmatched) + len(second_keys))
    assert read(cli.only_file(dest / "a")) == read(first).take(unmatched)


@pytest.mark.parametrize(
    ("write_high", "high", "write_low", "low"),
    [
        (arrow(pa.uint64()), 2**63, duck("BIGINT"), 2**63 - 1),
        (arrow(pa.uint8()), 0, polars(pl.Int64), -1),
        (duck("DECIMAL(4, 1)"), Decimal("-1.2"), arrow(pa.decimal128(30, 6)), Decimal("-1.200001")),
        (arrow(pa.timestamp("ms")), 2, arrow(pa.timestamp("ns")), 1_999_999),
        (duck("TIMESTAMP"), BEFORE_EPOCH, INT96, OLD),
        (arrow(pa.float32()), 0.1, duck("DOUBLE"), 0.1),
    ],
    ids=["uint64-int64", "uint8-int64", "decimal-scales", "millis-nanos", "micros-int96", "float-double"],
)
@pytest.mark.parametrize(("flag", "winner"), [("--latest", "high"), ("--earliest", "low")])
def test_order_compares_across_types(write_high, high, write_low, low, flag, winner, source, dest):
    # The loser's path sorts last, so that a false tie would go to it.
    names = {name: f"{'a' if name == winner else 'b'}/id=1" for name in ("high", "low")}
    for name, write, value in [("high", write_high, high), ("low", write_low, low)]:
        (source / names[name]).mkdir(parents=True)
        write(source / names[name] / "part.parquet", [value])

    assert cli.run(source, dest, "--key", "id", flag, "k") == cli.Report(2, 1)

    assert cli.only_file(dest).parent == dest / names[winner]


@pytest.mark.parametrize("other", ["VARCHAR", "BOOLEAN"])
def test_kinds_that_cannot_compare_are_refused(other, source, dest):
    pq.write_table(pa.table({"account": [1]}), source / "first.parquet")
    duckdb.execute(f"COPY (SELECT 1::{other} AS account) TO '{source}/second.parquet'")

    message = cli.failure(source, dest, "--key", "account")

    assert [word for word in ("account", "first.parquet", "second.parquet") if word not in message] == []


def test_all_null_column_without_statistics_has_no_type(source, dest):
    for name, column in {"a": pa.array(["x"]), "b": pa.array([None], pa.float64())}.items():
        pq.write_table(pa.table({"id": [1], "note": column}), source / name, write_statistics=False)

    assert cli.run(source, dest, "--key", "id", "--latest", "note") == cli.Report(2, 1)

    assert read(cli.only_file(dest))["note"].to_pylist() == ["x"]


def test_maps_compare_without_their_entry_order(source, dest):
    """Random maps of maps, structs and lists, within a list, against Python's dict equality."""
    generator = random.Random(1)

    def create_map(create_value):
        keys = generator.sample(["a", "b", "c" * 70], generator.randrange(3))
        return None if generator.random() < 0.1 else [(key, create_value()) for key in keys]

    def create_struct():
        inner = create_map(lambda: generator.choice([None, -1.5]))
        return generator.choice(
            [None, {"items": generator.choice([None, [1, -300], [-300, 1]]), "inner": inner}]
        )

    def normalize(entries, normalize_value):
        return None if entries is None else frozenset((key, normalize_value(value)) for key, value in entries)

    def normalize_struct(value):
        return value and (str(value["items"]), normalize(value["inner"], str))

    struct = pa.struct({"items": pa.list_(pa.int32()), "inner": pa.map_(pa.string(), pa.float64())})
    rows = [
        [create_map(create_struct) for _ in range(generator.choice([0, 1, 1, 1, 2]))] for _ in range(20_000)
    ]
    maps = pa.array(rows, pa.list_(pa.map_(pa.string(), struct)))
    pq.write_table(pa.table({"row": range(len(rows)), "maps": maps, "one": [1] * len(rows)}), source / "a")

    cli.run(source, dest, "--key", "maps,one")

    keys = [tuple(normalize(entries, normalize_struct) for entries in row) for row in rows]
    expected = sorted({key: row for row, key in enumerate(keys)}.values())
    assert len(expected) < len({str(row) for row in rows})
    assert read(cli.only_file(dest))["row"].to_pylist() == expected
