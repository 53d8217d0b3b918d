"""The published definition reads back the files' values in Trino, or the run fails before it writes."""

import datetime
import decimal

import numpy as np
import pyarrow as pa
import pytest

from cloud import tables
from cloud.conftest import either_command

INDEX_ACCESS = "parquet.column.index.access"


def create_source(account, name, location, columns, **storage_fields):
    declared = [{"Name": column, "Type": column_type} for column, column_type in columns.items()]
    storage = tables.storage(location, Columns=declared, **storage_fields)
    tables.create(account, f"raw.{name}", location, StorageDescriptor=storage)


@either_command
def test_declared_columns_are_reconciled(account, lakededup, trino_server, name, raw, clean, command):
    row = {"id": 2**40, "price": decimal.Decimal("12.55"), "home": {"floor": 2**33, "city": "Oslo"}}
    tables.put(account, f"{raw}/0.parquet", pa.Table.from_pylist([row]))
    tables.put(account, f"{raw}/1.parquet", pa.table({"id": pa.array([1], pa.int32()), "added": ["new"]}))
    create_source(account, name, raw, {"id": "int", "price": "decimal(9,1)", "home": "struct<floor:int>"})

    lakededup(command, f"glue://raw/{name}", clean, "--key=id", f"--publish=clean.{name}")

    columns = "id, price, home.floor, home.city, added"
    assert tables.query(account, trino_server, f"clean.{name}", columns) == [
        (1, None, None, None, "new"),
        (2**40, "12.55", 2**33, "Oslo", None),
    ]


def test_unsigned_time_and_null_columns_read_back(account, lakededup, trino_server, name, raw, clean):
    columns = {
        "u16": pa.array([2**16 - 1], pa.uint16()),
        "u32": pa.array([2**31 - 1], pa.uint32()),
        "u64": pa.array([2**63 - 1], pa.uint64()),
        "opens": pa.array([datetime.time(0, 0, 9)], pa.time64("us")),
        "empty": pa.nulls(1),
    }
    tables.put(account, f"{raw}/0.parquet", pa.table(columns))

    lakededup("run", raw, clean, "--key=u16", f"--publish=clean.{name}")

    assert tables.query(account, trino_server, f"clean.{name}", ", ".join(columns)) == [
        (2**16 - 1, 2**31 - 1, 2**63 - 1, 9_000_000, None)
    ]


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ([pa.array([1, 4_000_000_000], pa.uint32())], "uint32 and holds 4000000000"),
        ([pa.array([[2**64 - 2]], pa.list_(pa.uint64()))], f"uint64 and holds {2**64 - 2}"),
        ([pa.array([1000], pa.time32("ms"))], "a time of day in milliseconds"),
        ([pa.array(np.array([1.5], np.float16))], "a 16-bit float"),
        ([pa.array(["text"]), pa.nulls(1)], "Parquet's null type"),
    ],
    ids=["uint32", "uint64", "time", "float16", "null"],
)
def test_unreadable_column_fails_before_any_write(account, lakededup, name, raw, clean, arrays, expected):
    for index, array in enumerate(arrays):
        tables.put(account, f"{raw}/{index}.parquet", pa.table({"id": range(len(array)), "v": array}))

    message = lakededup.failure("run", raw, clean, "--key=id", f"--publish=clean.{name}")

    assert "cannot publish column v: " in message
    assert f"{expected} in {raw}/{len(arrays) - 1}.parquet" in message
    assert account.s3.keys(clean) == []


def test_positional_table_is_read_only_if_names_agree(account, lakededup, name, raw, clean):
    serde = tables.storage(raw)["SerdeInfo"] | {"Parameters": {INDEX_ACCESS: "true"}}
    create_source(account, name, raw, tables.COLUMNS, SerdeInfo=serde)
    rows, source = tables.rows(100), f"glue://raw/{name}"
    tables.put(account, f"{raw}/0.parquet", rows)

    location = lakededup.json("run", source, clean, *tables.FLAGS, f"--publish=clean.{name}")["location"]

    assert tables.read(account, location) == tables.survivors(rows)
    published = tables.describe(account, f"clean.{name}")
    assert INDEX_ACCESS not in published["StorageDescriptor"]["SerdeInfo"]["Parameters"]

    tables.put(account, f"{raw}/1.parquet", rows.select(["id", "n", "version"]))

    message = lakededup.failure("check", source, *tables.FLAGS)
    assert f'column "version" (position 2) as the column "n" of {raw}/1.parquet' in message


def test_partitions_follow_columns_in_reused_prefix(account, lakededup, name, raw, clean):
    day = [{"Name": "day", "Type": "int"}]
    tables.create(account, f"raw.{name}", raw, PartitionKeys=day)
    tables.add_partition(account, f"raw.{name}", "1", f"{raw}/day=1")
    tables.put(account, f"{raw}/day=1/0.parquet", tables.rows(10))
    arguments = ["run", f"glue://raw/{name}", clean, *tables.FLAGS, f"--publish=clean.{name}"]
    location = lakededup.json(*arguments)["location"]
    storage = tables.storage(raw)
    storage["Columns"].append({"Name": "planned", "Type": "date"})
    definition = {"Name": name, "StorageDescriptor": storage, "PartitionKeys": day}
    account.glue("UpdateTable", DatabaseName="raw", TableInput=definition)

    assert lakededup.json(*arguments)["location"] == location

    (partition,) = tables.partitions(account, f"clean.{name}")
    assert partition["StorageDescriptor"]["Columns"] == storage["Columns"]
