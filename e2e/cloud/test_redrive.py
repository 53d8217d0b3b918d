"""A failure leaves the previous table as it was, and a redrive finishes the run unless a newer one has."""

import pytest

from cloud import tables
from cloud.bed import faults
from cloud.workflow import counts, invocations, invoking, task_numbers


def test_a_redrive_runs_only_what_is_unfinished(account, lakededup, small, large, name):
    destination, table = f"s3://lake/clean/{name}", f"clean.{name}"
    previous = lakededup.json("start", small.source, destination, *small.flags, "--publish", table)[
        "location"
    ]
    definition = tables.describe(account, table)

    with account.faults(faults.Crash(invoking("compact", 3))), account.recording() as failed:
        execution = lakededup.failed_execution(
            large.source, destination, *large.flags, "--publish", table, "--overwrite"
        )

    assert tables.describe(account, table) == definition
    assert account.s3.contents(previous) == small.files
    assert sum(key.endswith(".parquet") for key in account.s3.keys(destination)) == small.report["filesOut"]
    status = lakededup.json("status", execution, status=1)
    assert (status["status"], status["error"]) == ("FAILED", "Runtime.ExitError")
    assert [m["failed"] for m in status["maps"]] == [0, 0, 1]

    with account.recording() as redriven:
        report = lakededup.json("redrive", execution)

    assert list(invocations(redriven)) == ["compact", "commit", "publish"]
    assert task_numbers(redriven, "compact") & task_numbers(failed, "compact") == {3}
    assert counts(report) == counts(large.report)
    assert account.s3.contents(tables.location(account, table)) == large.files
    assert "cannot be redriven" in lakededup.failure("redrive", execution)


def test_a_commit_that_broke_off_is_redriven(account, lakededup, small, name):
    destination = f"s3://lake/clean/{name}"
    with account.faults(faults.Deny(lambda call: call.operation == "CompleteMultipartUpload")):
        execution = lakededup.failed_execution(small.source, destination, *small.flags)
    assert "_SUCCESS" not in account.s3.keys(destination)

    lakededup("redrive", execution)

    assert account.s3.contents(destination) == small.files


@pytest.mark.parametrize(
    ("stage", "mode"),
    [
        *((stage, "publish") for stage in ("plan", "dedup", "compact", "commit", "publish")),
        *((stage, "overwrite") for stage in ("plan", "compact", "commit")),
    ],
)
def test_a_redrive_after_a_newer_run_changes_nothing(account, lakededup, small, name, stage, mode):
    destination, table = f"s3://lake/clean/{name}", f"clean.{name}"
    flags = ["--publish", table] if mode == "publish" else ["--overwrite"]
    with account.faults(faults.Crash(invoking(stage))):
        old = lakededup.failed_execution(small.source, destination, "--key=id", "--earliest=version", *flags)
    newer = lakededup.json("start", small.source, destination, *small.flags, *flags)["location"]
    before = account.s3.contents(destination)

    assert "Lakededup.Superseded" in lakededup.failure("redrive", old)

    assert account.s3.contents(destination) == before
    assert account.s3.contents(newer) == small.files
    assert account.s3.pending_uploads(destination) == []
    if mode == "publish":
        assert tables.location(account, table) == newer
