"""A one-node Trino, which is Athena's engine, as a reader and a writer of Hive tables."""

import contextlib
import http.client
import itertools
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from harness.dialect import Dialect, select, tally
from harness.model import Row
from harness.process import JAVA_HOME, LOOPBACK, QUICK_JVM, free_ports, server
from harness.readers import Filter, Reader, Tally

INSTALLATION = Path(sys.prefix, "opt", "trino-server")

# Hive has no unsigned types.
DIALECT = Dialect(
    quote='"',
    array="array({})",
    map="map({}, {})",
    struct="row({})",
    scalars={
        "bool": "boolean",
        "int8": "tinyint",
        "int16": "smallint",
        "int32": "integer",
        "int64": "bigint",
        "float": "real",
        "double": "double",
        "string": "varchar",
        "binary": "varbinary",
        "fixed_size_binary": "varbinary",
        "date32": "date",
        "timestamp": "timestamp(9)",
        "nanoseconds": "timestamp(9)",
    },
)

# Where Trino spells a type otherwise than Hive does.
HIVE_WORDS = {
    "<": "(",
    ">": ")",
    "binary": "varbinary",
    "float": "real",
    "string": "varchar",
    "struct": "row",
    "timestamp": "timestamp(9)",
}


class QueryError(OSError):
    pass


class Trino(Reader):
    name = "trino"
    nan_is_greatest = False
    errors = (QueryError, pa.ArrowException)

    def __init__(self, home: Path, port: int) -> None:
        self.home, self.port = home, port
        self.names = (f"t{number}" for number in itertools.count())

    def copy(self, source: Path, folder: Path, settings: Mapping[str, str]) -> None:
        """Add the rows of `source` to `folder`, under the given session properties."""
        table, _ = self._load([source])
        name = next(self.names)
        properties = f"format = 'PARQUET', external_location = '{(self.home / name).as_uri()}'"
        self.query(f"CREATE TABLE {name} WITH ({properties}) AS SELECT * FROM {table}", settings)
        shutil.copytree(self.home / name, folder, dirs_exist_ok=True)

    def declare(self, table: Mapping[str, Any], partitions: Sequence[Mapping[str, Any]]) -> str:
        """Declare a table as Glue describes it, and return its name here. Athena's requirements apply."""
        assert "PartitionKeys" in table, "Athena requires PartitionKeys, even if it is empty"
        for described in [table, *partitions]:
            assert described["StorageDescriptor"]["SerdeInfo"].get("Parameters"), "no SerDe parameters"
        name, storage, keys = next(self.names), table["StorageDescriptor"], table["PartitionKeys"]
        columns = {column["Name"]: _from_hive(column["Type"]) for column in storage["Columns"] + keys}
        by = _texts(key["Name"] for key in keys)
        properties = (
            f"format = 'PARQUET', external_location = {_text(storage['Location'])}, partitioned_by = {by}"
        )
        self.query(f"CREATE TABLE {name} ({DIALECT.definitions(columns)}) WITH ({properties})")
        for partition in partitions:
            values, location = _texts(partition["Values"]), _text(partition["StorageDescriptor"]["Location"])
            self.query(f"CALL system.register_partition('test', '{name}', {by}, {values}, {location})")
        return name

    def tally(self, files: Sequence[Path], filters: Sequence[Filter]) -> dict[Filter, Tally]:
        return tally(self.query, *self._load(files), filters)

    def query(self, sql: str, settings: Mapping[str, str] | None = None) -> list[Row]:
        headers = {
            "X-Trino-User": "test",
            "X-Trino-Catalog": "hive",
            "X-Trino-Schema": "test",
            "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME",
            "X-Trino-Session": ",".join(f"{name}={value}" for name, value in (settings or {}).items()),
        }
        rows: list[Row] = []
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=120)) as connection:
            connection.request("POST", "/v1/statement", sql.encode(), headers)
            while True:
                response = connection.getresponse()
                if response.status != http.HTTPStatus.OK:
                    raise QueryError(f"HTTP {response.status}: {response.read()!r}")
                # As text, a float keeps the sign of its zero.
                page = json.loads(response.read(), parse_float=str)
                if "error" in page:
                    cause = page["error"]["failureInfo"].get("cause", {})
                    raise QueryError(f"{page['error']['message']}: {cause.get('message')}")
                rows += map(_frozen, page.get("data", []))
                if "nextUri" not in page:
                    return rows
                connection.request("GET", urlsplit(page["nextUri"]).path, headers=headers)

    def _rows(self, files: Sequence[Path], where: Filter | None) -> list[Row]:
        return self.query(select(*self._load(files), where))

    def _load(self, files: Sequence[Path]) -> tuple[str, dict[str, str]]:
        name, columns = next(self.names), DIALECT.columns(files[0])
        folder = self.home / name
        folder.mkdir()
        for number, file in enumerate(files):
            shutil.copyfile(file, folder / f"{number}-{file.name}")
        properties = f"format = 'PARQUET', external_location = '{folder.as_uri()}'"
        self.query(f"CREATE TABLE {name} ({DIALECT.definitions(columns)}) WITH ({properties})")
        return name, columns


def _text(value: str) -> str:
    return "'{}'".format(value.replace("'", "''"))


def _texts(values: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(map(_text, values))}]"


def _from_hive(kind: str) -> str:
    def translate(token: re.Match[str]) -> str:
        return f'"{token[1]}" ' if token[1] else HIVE_WORDS.get(token[0], token[0])

    return re.sub(r"(\w+):|\w+|[<>]", translate, kind)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        value = sorted(value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _write_properties(path: Path, properties: Mapping[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


@contextlib.contextmanager
def start(home: Path) -> Iterator[Trino]:
    (port,) = free_ports(1)
    # Loading all the plugins would take most of a minute.
    (home / "plugin").mkdir()
    (home / "plugin" / "hive").symlink_to(INSTALLATION / "plugin" / "hive")
    config = {
        "node.environment": "test",
        "node.bind-ip": LOOPBACK,
        "node.internal-address": LOOPBACK,
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{LOOPBACK}:{port}",
        "plugin.dir": home / "plugin",
        "web-ui.enabled": "false",
        # One thread per stage keeps a file's rows in order.
        "task.concurrency": 1,
        "query.max-history": 10,
        "query.min-expire-age": "10s",
    }
    catalog = {
        "connector.name": "hive",
        "hive.metastore": "file",
        "hive.metastore.catalog.dir": (home / "metastore").as_uri(),
        "hive.security": "allow-all",
        "hive.allow-register-partition-procedure": "true",
        "hive.non-managed-table-writes-enabled": "true",
        "hive.collect-column-statistics-on-write": "false",
        "hive.timestamp-precision": "NANOSECONDS",
    }
    if "LAKEDEDUP_TEST_BUCKET" in os.environ:
        catalog |= {
            "hive.s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
            "hive.s3.path-style-access": "true",
            "hive.s3.aws-access-key": os.environ["AWS_ACCESS_KEY_ID"],
            "hive.s3.aws-secret-key": os.environ["AWS_SECRET_ACCESS_KEY"],
        }
    _write_properties(home / "etc" / "config.properties", config)
    _write_properties(home / "etc" / "catalog" / "hive.properties", catalog)
    command = [
        str(JAVA_HOME / "bin" / "java"),
        *QUICK_JVM,
        "-Xmx2G",
        "-XX:+UseG1GC",
        "-Djdk.attach.allowAttachSelf=true",
        "-Duser.timezone=UTC",
        f"-Djava.io.tmpdir={home}",
        f"-Dconfig={home}/etc/config.properties",
        f"-Dcatalog.config-dir={home}/etc/catalog",
        f"--class-path={INSTALLATION}/lib/*",
        "io.trino.server.TrinoServer",
    ]
    trino = Trino(home, port)

    def probe() -> None:
        trino.query("CREATE SCHEMA IF NOT EXISTS test")
        trino.query("SELECT count(*) FROM system.runtime.nodes")

    with server(command, os.environ, home / "server.log", probe):
        yield trino
