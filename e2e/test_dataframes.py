"""What pandas and Polars keep in footers and dictionaries still means the same after a run."""

import base64
import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import audit, cli

SIZES = ["small", "medium", "large", "huge"]


def sized(ids, sizes):
    return pd.DataFrame({"id": ids, "size": pd.Categorical(sizes, SIZES, ordered=True)})


def test_ordered_categorical_keeps_its_order(source, dest):
    # The order is that of the dictionary: neither alphabetical nor that of first use.
    sized([1, 1, 2, 3, 4], ["small", "huge", "large", "small", "medium"]).to_parquet(source / "a.parquet")

    cli.run(source, dest, "--key", "id")

    want = sized([1, 2, 3, 4], ["huge", "large", "small", "medium"])
    pd.testing.assert_frame_equal(pd.read_parquet(dest), want)


def test_ordered_categorical_keeps_its_order_when_files_merge(source, dest):
    sized([1, 2, 3], ["huge", "medium", "small"]).to_parquet(source / "a.parquet")
    sized([3, 4, 5], ["large", "small", "huge"]).to_parquet(source / "b.parquet")

    cli.run(source, dest, "--key", "id")

    want = sized([1, 2, 3, 4, 5], ["huge", "medium", "large", "small", "huge"])
    pd.testing.assert_frame_equal(pd.read_parquet(cli.only_file(dest)), want)


def test_pandas_files_of_different_lengths_merge(source, dest):
    def frame(ids):
        times = pd.to_datetime(list(ids), unit="D", utc=True).tz_convert("Asia/Tokyo").as_unit("us")
        return pd.DataFrame({"id": ids, "count": pd.array(ids, "Int16"), "at": times})

    for name, ids in {"a": range(5), "b": range(3, 20), "c": range(18, 120)}.items():
        frame(ids).to_parquet(source / f"{name}.parquet")

    cli.run(source, dest, "--key", "id")

    pd.testing.assert_frame_equal(pd.read_parquet(cli.only_file(dest)), frame(range(120)))


def test_files_whose_footers_give_other_meanings_stay_apart(source, dest):
    zones = ["Asia/Tokyo", "Europe/Paris"]
    for key, zone in enumerate(zones):
        table = pa.table({"id": [key, key], "at": pa.array([1, 2], pa.timestamp("us", zone))})
        pq.write_table(table, source / f"{key}.parquet")

    cli.run(source, dest, "--key", "id")

    tables = [pq.read_table(path) for path in cli.data_files(dest)]
    assert sorted((t["id"].to_pylist(), t["at"].type.tz) for t in tables) == [
        ([0], zones[0]),
        ([1], zones[1]),
    ]


def test_polars_enum_keeps_its_variants(source, dest):
    schema = {"id": pl.Int64, "size": pl.Enum(SIZES)}
    pl.DataFrame({"id": [1, 1, 2], "size": ["medium", "huge", "small"]}, schema).write_parquet(source / "a")

    cli.run(source, dest, "--key", "id")

    got = pl.read_parquet(cli.only_file(dest))
    assert (dict(got.schema), got.rows()) == (schema, [(1, "huge"), (2, "small")])


def test_polars_reads_a_finished_folder(source, dest):
    for day, ids in {1: [1, 2], 2: [2, 3]}.items():
        (source / f"day={day}").mkdir()
        pl.DataFrame({"id": ids}).write_parquet(source / f"day={day}" / "a.parquet")

    cli.run(source, dest, "--key", "id", "--latest", "day")

    assert (dest / "_SUCCESS").read_bytes() == b""
    assert pl.read_parquet(dest).sort("id").rows() == [(1, 1), (2, 2), (3, 2)]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(101, 200_101, name="id"),
        pd.RangeIndex(2**40, 2**40 - 600_000, -3, name="id"),
        pd.RangeIndex(200_000, name="email"),
    ],
    ids=["ascending", "descending", "named-as-a-column"],
)
def test_named_range_index_becomes_a_column(index, source, dest, light_readers):
    frame = pd.DataFrame({"email": [f"user-{row % 150_001}" for row in range(len(index))]}, index=index)
    frame["size"] = pd.Categorical(["huge", "small"] * (len(index) // 2), SIZES, ordered=True)
    frame.to_parquet(source / "a.parquet", row_group_size=90_000)

    cli.run(source, dest, "--key", "email")

    expected = frame.drop_duplicates("email", keep="last")
    pd.testing.assert_frame_equal(pd.read_parquet(dest), expected, check_index_type=False)
    for reader in light_readers.values():
        assert [row[2] for row in reader.rows([cli.only_file(dest)])] == expected.index.to_list(), reader.name


def test_range_index_merges_with_a_stored_index(source, dest):
    pd.DataFrame({"v": list("ab")}, index=pd.RangeIndex(1, 3, name="id")).to_parquet(source / "a.parquet")
    pd.DataFrame({"v": list("cde")}, index=pd.Index([2, 7, 4], name="id")).to_parquet(source / "b.parquet")

    cli.run(source, dest, "--key", "id")

    assert pd.read_parquet(cli.only_file(dest))["v"].to_dict() == {1: "a", 2: "c", 7: "d", 4: "e"}


def test_range_index_of_a_partitioned_frame_is_rejected(source, dest):
    frame = pd.DataFrame({"day": [1, 2, 1, 2], "v": list("abcd")}, index=pd.RangeIndex(5, 9, name="id"))
    frame.to_parquet(source, partition_cols=["day"])

    assert "index=True" in cli.failure(source, dest, "--key", "v")


def test_distinct_compares_an_unnamed_index_of_timestamps(source, dest):
    times = pd.to_datetime(["2027-01-04", "2027-01-05", "2027-01-05"])
    pd.DataFrame({"price": [1, 1, 1]}, index=times).to_parquet(source / "a.parquet")

    assert cli.run(source, dest, "--distinct") == cli.Report(3, 2)


@pytest.mark.parametrize("ids", [[1, 2], [1, 1]], ids=["no-row-dropped", "row-dropped"])
@pytest.mark.parametrize("sizes", [["huge", "huge"], [None, None]], ids=["values", "nulls"])
def test_ordered_categorical_keeps_its_unused_categories(ids, sizes, source, dest):
    sized(ids, sizes).to_parquet(source / "a.parquet")
    sized([3], ["small"]).to_parquet(source / "b.parquet")

    cli.run(source, dest, "--key", "id")

    assert pd.read_parquet(dest)["size"].dtype == pd.CategoricalDtype(SIZES, ordered=True)
    audit.assert_statistics_true(cli.only_file(dest))


def test_polars_int128_cannot_give_the_order(source, dest):
    pl.DataFrame({"id": [1, 1], "v": [256, 1]}, {"id": pl.Int64, "v": pl.Int128}).write_parquet(source / "a")

    assert "is a 128-bit integer" in cli.failure(source, dest, "--key", "id", "--latest", "v")


def test_ordered_categorical_cannot_give_the_order(source, dest):
    sized([1, 1], ["huge", "small"]).to_parquet(source / "pandas")
    schema = {"id": pl.Int64, "size": pl.Enum(SIZES)}
    pl.DataFrame({"id": [1, 1], "size": ["huge", "small"]}, schema).write_parquet(source / "polars")

    for file in source.iterdir():
        message = cli.failure(file, dest, "--key", "id", "--latest", "size")
        assert f'"size" in {file} is an ordered categorical' in message


@pytest.mark.parametrize("counts", [[2, 3], [100, 100], [2, 300]], ids=str)
@pytest.mark.parametrize("directories", [["."], ["a", "b"]], ids=["one-output", "two-outputs"])
def test_files_with_other_category_counts_merge(counts, directories, source, dest):
    """pandas picks 8-bit indexes for up to 127 categories, and readers fail on a row group with more."""
    expected = []
    for directory in directories:
        (source / directory).mkdir(exist_ok=True)
        for number, count in enumerate([1, 1] if directory == "a" else counts):
            names = [f"{directory}-{number}-{i}" for i in range(count)]
            pd.DataFrame({"name": pd.Categorical(names)}).to_parquet(source / directory / f"{number}.parquet")
            expected += names

    cli.run(source, dest, "--key", "name")

    assert len(cli.data_files(dest)) == len(directories)
    assert pd.read_parquet(dest)["name"].to_list() == expected
    assert pl.read_parquet(cli.data_files(dest))["name"].to_list() == expected


def test_files_with_another_custom_arrow_key_stay_apart(source, dest):
    for key, unit in enumerate([b"EUR", b"USD"]):
        table = pa.Table.from_pandas(pd.DataFrame({"id": [key]}))
        table = table.replace_schema_metadata(table.schema.metadata | {b"unit": unit})
        pq.write_table(table, source / f"{key}.parquet")

    cli.run(source, dest, "--key", "id")

    tables = [pq.read_table(path) for path in cli.data_files(dest)]
    assert [(t["id"].to_pylist(), t.schema.metadata[b"unit"]) for t in tables] == [
        ([0], b"EUR"),
        ([1], b"USD"),
    ]


def test_geoparquet_forgets_its_bounding_box(source, dest):
    for name, corner in (("a", 47.125), ("b", 11.875)):
        column = {"encoding": "WKB", "geometry_types": [], "bbox": [0, 0, corner, corner]}
        geo = {"version": "1.1.0", "primary_column": "shape", "columns": {"shape": column}}
        frame = pd.DataFrame({"id": [1], "shape": [name.encode()]})
        table = pa.Table.from_pandas(frame)
        table = table.replace_schema_metadata(table.schema.metadata | {b"geo": json.dumps(geo)})
        pq.write_table(table, source / f"{name}.parquet")

    cli.run(source, dest, "--key", "id")

    file = pq.ParquetFile(cli.only_file(dest))
    embedded = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(file.metadata.metadata[b"ARROW:schema"])))
    for keys in (file.metadata.metadata, embedded.metadata):
        assert json.loads(keys[b"geo"])["columns"] == {"shape": {"encoding": "WKB", "geometry_types": []}}
