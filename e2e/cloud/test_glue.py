"""Glue tables as sources, `--publish` and `promote`."""

import datetime
import decimal
import json
import re

import pyarrow as pa

from cloud import tables
from cloud.conftest import either_command

DAY = [{"Name": "day", "Type": "int"}]


def numbers(table):
    return [(n,) for n in sorted(table["n"].to_pylist())]


@either_command
def test_a_partitioned_table_is_published_and_switched(
    account, lakededup, trino_server, name, raw, clean, command
):
    rows, source, published = tables.rows(300), f"raw.{name}", f"clean.{name}"
    tables.create(account, source, raw, PartitionKeys=DAY, Parameters={"team": "billing", "numRows": "300"})
    for day, folder in enumerate(["day=0", "day=1", "backfill/2"]):
        tables.put(account, f"{raw}/{folder}/0.parquet", rows.slice(100 * day, 100))
        tables.add_partition(account, source, str(day), f"{raw}/{folder}")
    # Athena would not read these rows, so they must not win.
    tables.put(account, f"{raw}/day=9/0.parquet", tables.rows(1000, 1))
    original = tables.describe(account, source)
    arguments = [command, f"glue://raw/{name}", clean, *tables.FLAGS, "--publish", published]

    first = lakededup.json(*arguments)["location"]

    expected = [(n, n // 100) for (n,) in numbers(tables.survivors(rows))]
    assert tables.query(account, trino_server, published, "n, day") == expected
    parameters = tables.describe(account, published)["Parameters"]
    assert (parameters["team"], parameters.get("numRows")) == ("billing", None)

    account.glue("DeletePartition", DatabaseName="raw", TableName=name, PartitionValues=["0"])
    second = lakededup.json(*arguments, "--max-shrink=25%")["location"]

    assert first != second == tables.location(account, published)
    assert tables.query(account, trino_server, published) == numbers(tables.survivors(rows.slice(100)))
    assert "_SUCCESS" in account.s3.keys(first)
    assert tables.describe(account, source) == original


@either_command
def test_a_projection_moves_with_the_table(account, lakededup, name, raw, clean, command):
    rows = tables.rows(200)
    projection = {
        "projection.enabled": "true",
        "projection.day.type": "integer",
        "projection.day.range": "0,1",
        "storage.location.template": f"{raw}/days/${{day}}/",
    }
    tables.create(account, f"raw.{name}", raw, PartitionKeys=DAY, Parameters=projection)
    for day, part in enumerate([rows.slice(0, 100), rows.slice(100), tables.rows(1000, 1)]):
        tables.put(account, f"{raw}/days/{day}/0.parquet", part)

    location = lakededup.json(command, f"glue://raw/{name}", clean, *tables.FLAGS, f"--publish=clean.{name}")[
        "location"
    ]

    parameters = tables.describe(account, f"clean.{name}")["Parameters"]
    template = parameters["storage.location.template"]
    assert template.startswith(f"{location}/")
    assert parameters.items() >= (projection | {"storage.location.template": template}).items()
    projected = [tables.read(account, template.replace("${day}", day)) for day in "01"]
    assert pa.concat_tables(projected) == tables.survivors(rows)


@either_command
def test_a_definition_is_derived_from_the_files(account, lakededup, trino_server, name, raw, clean, command):
    row = {
        "ID": 1,
        "price": decimal.Decimal("12.50"),
        "seen": datetime.datetime(2027, 1, 2, 3, 4, 5),
        "born": datetime.date(1990, 5, 6),
        "tags": ["a", "b"],
        "home": {"city": "Oslo", "floor": 3},
    }
    tables.put(account, f"{raw}/country=a%2Fb/0.parquet", pa.Table.from_pylist([row, row]))
    tables.put(account, f"{raw}/country=no/0.parquet", pa.table({"ID": [2], "added": [True]}))

    lakededup(command, raw, clean, "--key=id", f"--publish=clean.{name}")

    columns = "id, country, price, cast(seen AS timestamp(0)), born, tags[2], home.city, added"
    assert tables.query(account, trino_server, f"clean.{name}", columns) == [
        (1, "a/b", "12.50", "2027-01-02 03:04:05", "1990-05-06", "b", "Oslo", None),
        (2, "no", None, None, None, None, None, True),
    ]


def test_more_partitions_than_a_batch_holds(account, lakededup, name, raw, clean):
    for day in range(130):
        tables.put(account, f"{raw}/day={day}/0.parquet", pa.table({"id": [day]}))

    for days, flags in [
        (range(130), []),
        (range(20, 130), ["--exclude=day=?", "--exclude=day=1?"]),
        (range(10), ["--exclude=day=??*", "--max-shrink=100%"]),
    ]:
        location = lakededup.json("run", raw, clean, "--key=id", f"--publish=clean.{name}", *flags)[
            "location"
        ]

        found = {
            p["Values"][0]: p["StorageDescriptor"]["Location"]
            for p in tables.partitions(account, f"clean.{name}")
        }
        assert found == {str(day): f"{location}/day={day}/" for day in days}


@either_command
def test_tables_that_are_refused_by_name(account, lakededup, small, name, clean, command):
    bucketed = tables.storage(small.source, NumberOfBuckets=4, BucketColumns=["id"])
    tables.create(account, f"raw.{name}_a", small.source, StorageDescriptor=bucketed)
    tables.create(account, f"raw.{name}_b", small.source, PartitionKeys=DAY)
    tables.add_partition(account, f"raw.{name}_b", "7", "s3://lake/raw/elsewhere")
    tables.create(account, f"clean.{name}", "s3://lake/clean/by-hand")
    by_hand = tables.describe(account, f"clean.{name}")

    assert f"raw.{name}_a is bucketed" in lakededup.failure(
        command, f"glue://raw/{name}_a", clean, "--key=id"
    )
    message = lakededup.failure(command, f"glue://raw/{name}_b", clean, "--key=id")
    assert "day=7 is at s3://lake/raw/elsewhere" in message
    message = lakededup.failure(command, small.source, clean, "--key=id", f"--publish=clean.{name}")
    assert "lakededup did not create it" in message

    assert tables.describe(account, f"clean.{name}") == by_hand
    assert account.s3.keys(clean) == []


def test_a_table_that_changes_during_publish_is_read_again(account, lakededup, small, name, clean):
    lakededup("run", small.source, clean, *tables.FLAGS, f"--publish=clean.{name}")
    by_hand = {"Name": name, "StorageDescriptor": tables.storage("s3://lake/clean/by-hand")}

    def edit_first(call, proceed):
        if call.operation == "UpdateTable":
            account.glue("UpdateTable", DatabaseName="clean", TableInput=by_hand)
        return proceed(call)

    with account.faults(edit_first):
        message = lakededup.failure("run", small.source, clean, *small.flags, f"--publish=clean.{name}")

    assert "lakededup did not create it" in message
    assert tables.location(account, f"clean.{name}") == "s3://lake/clean/by-hand"


@either_command
def test_promote_points_the_source_at_the_result(account, lakededup, trino_server, name, raw, clean, command):
    rows, table = tables.rows(200), f"glue://raw/{name}"
    tables.put(account, f"{raw}/0.parquet", rows)
    tables.create(account, f"raw.{name}", raw, Description="Customers")
    lakededup(command, table, clean, *tables.FLAGS)

    with account.recording() as calls:
        printed = lakededup("promote", clean, table).stdout

    assert [call.operation for call in calls if call.writes] == ["UpdateTable"]
    assert tables.query(account, trino_server, f"raw.{name}") == numbers(tables.survivors(rows))
    assert tables.describe(account, f"raw.{name}")["Description"] == "Customers"
    assert re.search(rf"ALTER TABLE `raw`.`{name}` SET LOCATION '{raw}/'", printed)
    assert "already points at" in lakededup("promote", clean, table).stdout


def test_promote_refuses_a_source_that_has_changed(account, lakededup, name, raw, clean):
    tables.put(account, f"{raw}/0.parquet", tables.rows(200))
    tables.create(account, f"raw.{name}", raw)
    lakededup("run", raw, clean, *tables.FLAGS)
    tables.put(account, f"{raw}/1.parquet", tables.rows(1, 1))

    assert "has changed" in lakededup.failure("promote", clean, f"glue://raw/{name}")

    assert tables.location(account, f"raw.{name}") == raw


def test_promote_reports_files_changed_during_switch(account, lakededup, name, raw, clean):
    for index in range(2):
        tables.put(account, f"{raw}/{index}.parquet", tables.rows(10, index))
    tables.create(account, f"raw.{name}", raw)
    lakededup("run", raw, clean, *tables.FLAGS)

    def write_before_switch(call, proceed):
        if call.operation == "UpdateTable":
            for index in (1, 2):
                tables.put(account, f"{raw}/{index}.parquet", tables.rows(10, 9))
        return proceed(call)

    with account.faults(write_before_switch):
        done = lakededup("promote", clean, f"glue://raw/{name}", "--json", status=1)

    report = json.loads(done.stdout)
    assert report["changedFiles"] == [f"{raw}/1.parquet", f"{raw}/2.parquet"]
    assert report["undo"] == [f"ALTER TABLE `raw`.`{name}` SET LOCATION '{raw}/'"]
    assert "was switched, but it lacks the changes" in done.stderr
    assert tables.location(account, f"raw.{name}") == clean


@either_command
def test_archived_files_are_skipped_and_counted(account, lakededup, name, raw, clean, command):
    rows, source = tables.rows(100), f"glue://raw/{name}"
    tables.put(account, f"{raw}/0.parquet", rows)
    tables.put(account, f"{raw}/1.parquet", tables.rows(1000, 1), storage_class="GLACIER")
    tables.create(account, f"raw.{name}", raw)

    report = lakededup.json(command, source, clean, *tables.FLAGS)

    assert (report["filesIn"], report["filesArchived"]) == (1, 1)
    assert tables.read(account, clean) == tables.survivors(rows)
    assert re.search(r"archived files +1 ", lakededup("check", source, *tables.FLAGS, status=3).stdout)
    assert lakededup.json("promote", clean, source)["to"] == clean
