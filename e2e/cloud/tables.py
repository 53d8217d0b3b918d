"""Source tables, on S3 and in Glue."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cloud.bed.account import Account
from harness.model import Row
from harness.trino import Trino

HIVE = "org.apache.hadoop.hive.ql.io.parquet."
COLUMNS = {"id": "string", "version": "bigint", "n": "bigint"}
FLAGS = ["--key", "id", "--latest", "version"]


def rows(count: int, seed: int = 0) -> pa.Table:
    """Keys repeat at random. No two rows have the same version, or the same `n`."""
    random = np.random.default_rng(seed)
    ids = [f"customer-{number:016}" for number in random.integers(count + 1, size=count)]
    return pa.table(
        {
            "id": pa.array(ids, pa.string()),
            "version": random.permutation(count),
            "n": np.arange(count) + seed * 10**9,
        }
    )


def survivors(table: pa.Table) -> pa.Table:
    latest = table.group_by("id").aggregate([("version", "max")])["version_max"]
    return table.filter(np.isin(table["version"], latest))


def put(account: Account, url: str, table: pa.Table, storage_class: str | None = None) -> None:
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=10_000)
    if storage_class:
        account.s3.put_with_storage_class(url, file.getvalue(), storage_class)
    else:
        account.s3.put(url, file.getvalue())


def storage(location: str, **more: Any) -> dict[str, Any]:
    return {
        "Columns": [{"Name": name, "Type": kind} for name, kind in COLUMNS.items()],
        "Location": location,
        "InputFormat": f"{HIVE}MapredParquetInputFormat",
        "OutputFormat": f"{HIVE}MapredParquetOutputFormat",
        "SerdeInfo": {"SerializationLibrary": f"{HIVE}serde.ParquetHiveSerDe"},
        "NumberOfBuckets": -1,
        **more,
    }


def create(account: Account, name: str, location: str, **more: Any) -> None:
    database, table = name.split(".")
    definition = {
        "Name": table,
        "TableType": "EXTERNAL_TABLE",
        "StorageDescriptor": storage(location),
        **more,
    }
    account.glue("CreateTable", DatabaseName=database, TableInput=definition)


def add_partition(account: Account, name: str, value: str, location: str) -> None:
    database, table = name.split(".")
    partition = {"Values": [value], "StorageDescriptor": storage(location)}
    account.glue("CreatePartition", DatabaseName=database, TableName=table, PartitionInput=partition)


def describe(account: Account, name: str) -> Any:
    database, table = name.split(".")
    return account.glue("GetTable", DatabaseName=database, Name=table)["Table"]


def location(account: Account, name: str) -> str:
    return str(describe(account, name)["StorageDescriptor"]["Location"]).rstrip("/")


def partitions(account: Account, name: str) -> list[Any]:
    database, table = name.split(".")
    found, page = [], {"NextToken": "0"}
    while token := page.get("NextToken"):
        page = account.glue("GetPartitions", DatabaseName=database, TableName=table, NextToken=token)
        found += page["Partitions"]
    return found


def read(account: Account, url: str) -> pa.Table:
    files = [data for key, data in account.s3.contents(url).items() if key.endswith(".parquet")]
    return pa.concat_tables(pq.read_table(pa.BufferReader(data)) for data in files).sort_by("n")


def query(account: Account, trino: Trino, name: str, columns: str = "n") -> list[Row]:
    declared = trino.declare(describe(account, name), partitions(account, name))
    return trino.query(f"SELECT {columns} FROM {declared} ORDER BY 1")
