"""The guards fail an execution as they fail a run, and leave the published table as it was."""

from pathlib import Path

import pyarrow as pa
import pytest

from cloud import tables
from cloud.conftest import either_command

CASES = Path(__file__).resolve().parents[2] / "cmd" / "lakededup" / "testdata" / "cases"


@pytest.mark.parametrize(
    ("case", "flags", "expected"),
    [
        ("text_order_numbers", "--latest position", "position:number"),
        (
            "delete_with_null_order",
            "--latest updated_at,ts --delete-when Op=D",
            "b.parquet: row 1 is a delete",
        ),
        ("dms_reload", "--latest ts --delete-when Op=D --base LOAD*", "20270102-100000000.parquet"),
        ("debezium_placeholder", "--latest __lsn --delete-when __deleted=true", "--allow-placeholders"),
        ("text_order_numbers", "--latest v:number", 'row 1 has "new"'),
        ("uncommitted_file", "", "is not committed"),
    ],
    ids=["text-order", "null-order", "stale-changes", "placeholder", "unparsed", "uncommitted"],
)
def test_guard_fails_the_execution(account, lakededup, raw, clean, case, flags, expected):
    for file in (CASES / case).iterdir():
        account.s3.put(f"{raw}/{file.name}", file.read_bytes())

    message = lakededup.failure("start", raw, clean, "--key", "id", *flags.split())

    assert "Lakededup.BadInput" in message
    assert expected in message
    assert [key for key in account.s3.keys(clean) if "_lakededup/" not in key] == []


def test_column_references_and_delete_lists_reach_the_workflow(account, lakededup, raw, clean):
    account.s3.put(f"{raw}/a.parquet", (CASES / "delete_key_in_before" / "a.parquet").read_bytes())
    flags = [
        "--key",
        "after.id|before.id",
        "--latest",
        "lsn",
        "--delete-when",
        "op=x",
        "--delete-when",
        "before",
    ]

    report = lakededup.json("start", raw, clean, *flags)

    assert report["deleteWhen"] == [{"column": "op", "equals": "x"}, {"column": "before"}]
    assert (report["rowsOut"], report["deleted"]) == (1, 1)


def test_plan_sees_metadata_above_the_prefixes_that_it_may_use(account, lakededup, name):
    source, destination = f"s3://lake/raw/{name}", f"s3://lake/clean/{name}"
    tables.put(account, f"{source}/0.parquet", tables.rows(10))

    for marker, expected in [
        ("_delta_log/0.json", "a Delta table"),
        ("_lakededup-" + "0" * 20, "inside the output"),
    ]:
        account.s3.put(f"s3://lake/{marker}", b"x")
        try:
            assert expected in lakededup.failure("start", source, destination, *tables.FLAGS)
        finally:
            account.s3.delete(f"s3://lake/{marker.split('/')[0]}")


@either_command
def test_expired_source_files_do_not_shrink_a_published_table(account, lakededup, name, raw, clean, command):
    for day in range(4):
        ids = pa.array([f"customer-{day}"])
        tables.put(account, f"{raw}/day={day}/0.parquet", pa.table({"id": ids, "version": [1]}))
    arguments = [command, raw, clean, *tables.FLAGS, "--publish", f"clean.{name}", "--keep=1"]
    lakededup(*arguments)
    before, keys = tables.describe(account, f"clean.{name}"), account.s3.keys(clean)
    account.s3.delete(f"{raw}/day=0/0.parquet")

    assert "3 rows instead of the 4" in lakededup.failure(*arguments)
    assert (tables.describe(account, f"clean.{name}"), account.s3.keys(clean)) == (before, keys)

    report = lakededup.json(*arguments, "--max-shrink", "25%")
    assert (report["rowsOut"], report["filesRemoved"], report["partitionsRemoved"]) == (3, 4, 1)


def test_another_jobs_table_needs_overwrite(account, lakededup, name, raw, clean):
    for source, count in [("a", 100), ("b", 100), ("small", 10)]:
        tables.put(account, f"{raw}/{source}/0.parquet", tables.rows(count))
    publish = ["--publish", f"clean.{name}"]
    lakededup("run", f"{raw}/a", clean, *tables.FLAGS, *publish)

    for source, flags in [("b", tables.FLAGS), ("a", ["--key", "n"])]:
        assert "--overwrite to take it over" in lakededup.failure(
            "run", f"{raw}/{source}", clean, *flags, *publish
        )
    elsewhere = ["run", f"{raw}/small", f"{clean}_elsewhere", *tables.FLAGS, *publish, "--overwrite"]
    assert "--max-shrink" in lakededup.failure(*elsewhere)

    lakededup("run", f"{raw}/b", clean, *tables.FLAGS, *publish, "--overwrite")
    assert lakededup.json("run", f"{raw}/b/", clean, *tables.FLAGS, *publish)["table"] == f"clean.{name}"


@pytest.mark.parametrize(
    ("partition_type", "values", "expected"),
    [
        ("decimal(3,1)", ["9.5", "10.5"], [1]),
        ("date", ["2026-12-31", "2027-01-02"], [1]),
        ("string", ["9", "10"], None),
    ],
    ids=["decimal", "date", "string"],
)
def test_partition_order_has_glues_type(
    account, lakededup, name, raw, clean, partition_type, values, expected
):
    tables.create(account, f"raw.{name}", raw, PartitionKeys=[{"Name": "p", "Type": partition_type}])
    for number, value in enumerate(values):
        location = f"{raw}/{'ba'[number]}"  # a tie would go to the first
        tables.put(account, f"{location}/0.parquet", pa.table({"id": ["a"], "version": [1], "n": [number]}))
        tables.add_partition(account, f"raw.{name}", value, location)
    arguments = ["run", f"glue://raw/{name}", clean, "--key", "id", "--latest", "p"]

    if expected is None:
        assert "p:number" in lakededup.failure(*arguments)
    else:
        lakededup(*arguments)
        assert tables.read(account, clean)["n"].to_pylist() == expected
