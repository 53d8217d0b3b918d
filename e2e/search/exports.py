"""Run the export, and read its table."""

import json
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

from harness import cli

Row = dict[str, Any]


def command(url: str, dest: Path | str, *flags: str) -> list[str]:
    return [str(cli.BINARY), "export", url, str(dest), *flags]


def run(url: str, dest: Path | str, *flags: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(cli.execute(command(url, dest, *flags, "--json")).stdout)
    return report


def failure(url: str, dest: Path, *flags: str, status: int = 1) -> str:
    """The error message of an export that must fail, and leave nothing behind."""
    message = cli.execute(command(url, dest, *flags), status).stderr
    assert not dest.exists()
    return message


def query(dest: Path, sql: str) -> Any:
    """DuckDB's answer as an Arrow table, where `t` is the export."""
    assert len({str(pq.read_schema(file)) for file in cli.data_files(dest)}) == 1
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        connection.read_parquet(f"{dest}/*.parquet").create_view("t")
        return connection.execute(sql).to_arrow_table()


def rows(dest: Path) -> dict[str, Row]:
    """By id, without `_index` and null columns, and with `_extra` parsed."""
    by_id = {}
    for row in query(dest, "SELECT * EXCLUDE (_index) FROM t").to_pylist():
        name = row.pop("_id")
        assert name not in by_id
        row["_extra"] = row["_extra"] and json.loads(row["_extra"])
        by_id[name] = {column: value for column, value in row.items() if value is not None}
    return by_id


def properties(**types: str | dict[str, Any]) -> dict[str, Any]:
    return {"properties": {name: {"type": t} if isinstance(t, str) else t for name, t in types.items()}}
