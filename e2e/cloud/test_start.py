"""`start` and `status` on the deployed workflow, when nothing goes wrong but the input."""

import json
import threading

import pytest

from cloud import tables
from cloud.workflow import MACHINE, MAPS, NAME, counts, invocations, invoking


def test_the_workflow_writes_the_files_of_a_local_run(account, lakededup, large, name, trino_server):
    with account.recording() as calls:
        done = lakededup(
            "start",
            large.source,
            f"s3://lake/clean/{name}",
            *large.flags,
            "--publish",
            "clean.large",
            "--json",
        )

    report, location = json.loads(done.stdout), tables.location(account, "clean.large")
    assert counts(report) == counts(large.report)
    assert report["location"] == location
    assert account.s3.contents(location) == large.files
    assert tables.read(account, location) == large.survivors
    assert account.s3.pending_uploads(location) == []

    assert "https://us-east-1.console.aws.amazon.com/states/" in done.stderr
    for stage in MAPS:
        assert invocations(calls)[stage] >= 8
        assert f"{stage} {invocations(calls)[stage]} tasks" in done.stderr

    table = trino_server.declare(tables.describe(account, "clean.large"), [])
    rows, total = len(large.survivors), sum(large.survivors["n"].to_pylist())
    assert trino_server.query(f"SELECT count(*), count(DISTINCT id), sum(n) FROM {table}") == [
        (rows, rows, total)
    ]

    lines = [json.loads(line) for line in account.gateway.lambdas.logs(f"{NAME}-publish") if '"_aws"' in line]
    (metrics,) = (line for line in lines if line["RowsOut"] == rows and line["Seconds"] == report["seconds"])
    assert {metric["Name"] for metric in metrics["_aws"]["CloudWatchMetrics"][0]["Metrics"]} <= metrics.keys()


def test_buckets_in_another_region_and_removed_rows(account, lakededup):
    rows = tables.rows(1000)
    tables.put(account, "s3://far/raw/t/0.parquet", rows)

    with account.recording() as calls:
        lakededup(
            "start",
            "s3://far/raw/t",
            "s3://far/clean/t",
            *tables.FLAGS,
            "--removed",
            "s3://lake/clean/removed",
        )

    kept, removed = tables.read(account, "s3://far/clean/t"), tables.read(account, "s3://lake/clean/removed")
    assert kept == tables.survivors(rows)
    assert sorted(kept["n"].to_pylist() + removed["n"].to_pylist()) == rows["n"].to_pylist()
    misdirected = [
        call for call in calls if call.parameters.get("bucket") == "far" and call.region != "eu-west-1"
    ]
    assert len(misdirected) == 1


def test_a_table_without_rows(account, lakededup, name):
    tables.put(account, f"s3://lake/raw/{name}/0.parquet", tables.rows(0))

    report = lakededup.json("start", f"s3://lake/raw/{name}", f"s3://lake/clean/{name}", *tables.FLAGS)

    assert (report["rowsIn"], report["filesOut"]) == (0, 1)
    assert tables.read(account, f"s3://lake/clean/{name}") == tables.rows(0)


def test_starting_a_finished_job_again_rewrites_nothing(account, lakededup, small, name):
    command = ["start", small.source, f"s3://lake/clean/{name}", *small.flags]
    lakededup(*command)

    with account.recording() as calls:
        report = lakededup.json(*command)

    assert counts(report) == counts(small.report)
    assert invocations(calls)["compact"] == 0
    assert account.s3.contents(f"s3://lake/clean/{name}") == small.files


def test_check_counts_without_writing(account, lakededup, small):
    with account.recording() as calls:
        report = lakededup.json("start", small.source, *small.flags, "--check", status=3)

    assert counts(report) == counts(lakededup.json("check", small.source, *small.flags, status=3))
    assert report["rowsOut"] == len(small.survivors)
    assert len(report["mostRepeated"]) == 10
    written = {call.parameters["bucket"] for call in calls if call.service == "s3" and call.writes}
    assert written == account.template.of_type("AWS::S3::Bucket").keys()


def test_status_follows_a_detached_execution(account, lakededup, small, name):
    reached, seen = threading.Event(), threading.Event()

    def pause(call, proceed):
        if invoking("dedup")(call):
            reached.set()
            seen.wait(60)
        return proceed(call)

    with account.faults(pause):
        execution = lakededup.json(
            "start", small.source, f"s3://lake/clean/{name}", *small.flags, "--detach"
        )["execution"]
        assert reached.wait(60)
        running = lakededup.json("status", execution)
        seen.set()
        output = json.loads(account.outcome(execution)["output"])

    assert running["status"] == "RUNNING"
    assert [(m["stage"], m["succeeded"], m["tasks"]) for m in running["maps"]] == [
        ("partition", 1, 1),
        ("dedup", 0, 1),
    ]
    ended = lakededup.json("status", execution.rpartition(":")[2])
    assert (ended["status"], ended["report"]) == ("SUCCEEDED", output)
    assert counts(output) == counts(small.report)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"keys": ["id"]}, 'unknown field "keys"'),
        ({"key": "id"}, 'field "key" has a JSON string'),
        ({"key": ["customer_id"]}, "customer_id"),
        ({"destination": None}, "no destination"),
        ({"source": "customer"}, "customer is not on S3"),
        ({"source": "s3://lake/raw/nothing"}, "s3://lake/raw/nothing"),
        ({"source": "s3://lake/raw/csv"}, "s3://lake/raw/csv/rows.csv"),
        ({"source": "glue://raw/nothing"}, "raw.nothing"),
        ({"destination": "s3://lake/clean/occupied"}, "notes.txt"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_bad_input_fails_at_once_with_its_cause(account, small, name, change, cause):
    account.s3.put("s3://lake/raw/csv/rows.csv", b"id,version\n1,2\n1,3\n")
    account.s3.put("s3://lake/clean/occupied/notes.txt", b"mine")
    job = {"source": small.source, "destination": f"s3://lake/clean/{name}", "key": ["id"]} | change

    with account.recording() as calls:
        started = account.states("StartExecution", stateMachineArn=MACHINE, input=json.dumps(job))
        outcome = account.outcome(started["executionArn"])

    assert (outcome["status"], outcome["error"]) == ("FAILED", "Lakededup.BadInput")
    assert cause in json.loads(outcome["cause"])["errorMessage"]
    assert invocations(calls) == {"plan": 1}
    assert not [call for call in calls if call.writes and call.parameters.get("bucket") == "lake"]


def test_input_may_name_parent_execution(account, small, clean):
    job = {"source": small.source, "destination": clean, "key": ["id"]}
    parent = {"AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID": f"{MACHINE}:parent"}

    started = account.states("StartExecution", stateMachineArn=MACHINE, input=json.dumps(job | parent))

    outcome = account.outcome(started["executionArn"])
    assert outcome["status"] == "SUCCEEDED", outcome
    assert json.loads(outcome["output"])["rowsOut"] == len(small.survivors)


def test_a_damaged_page_fails_its_task_once_and_by_name(account, lakededup, small, name):
    intact = account.s3.contents(small.source)["0.parquet"]
    account.s3.put(f"s3://lake/raw/{name}/0.parquet", intact[:4] + b"\xff" * 100 + intact[104:])

    with account.recording() as calls:
        message = lakededup.failure("start", f"s3://lake/raw/{name}", f"s3://lake/clean/{name}", *small.flags)

    assert f"s3://lake/raw/{name}/0.parquet" in message
    assert invocations(calls) == {"plan": 1, "partition": 1}


def test_a_source_file_that_changes_fails_the_run_by_name(account, lakededup, name):
    file = f"s3://lake/raw/{name}/0.parquet"
    tables.put(account, file, tables.rows(100))

    def replace_first(call, proceed):
        if invoking("compact")(call):
            tables.put(account, file, tables.rows(100, 1))
        return proceed(call)

    with account.faults(replace_first), account.recording() as calls:
        message = lakededup.failure("start", f"s3://lake/raw/{name}", f"s3://lake/clean/{name}", "--key=id")

    assert file in message
    assert "changed during the run" in message
    assert list(invocations(calls).items())[-1] == ("compact", 1)


def test_too_many_duplicates_leave_nothing_behind(account, lakededup, small, name):
    destination = f"s3://lake/clean/{name}"

    assert "--max-removed" in lakededup.failure(
        "start", small.source, destination, *small.flags, "--max-removed", "1%"
    )

    assert account.s3.keys(destination) == account.s3.pending_uploads(destination) == []


def test_a_workflow_that_is_not_deployed(lakededup, small):
    message = lakededup.failure("start", small.source, *small.flags, "--check", "--state-machine", "other")
    assert "no state machine other in us-east-1" in message
