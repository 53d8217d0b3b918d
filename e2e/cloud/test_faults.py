"""Whatever AWS does on the way, the table is that of a local run."""

import json

import pytest

from cloud import tables
from cloud.bed import faults
from cloud.bed.faults import every, first_attempts, functions_on_s3, invokes
from cloud.bed.proxy import Response
from cloud.workflow import MAPS, STAGES, counts, invocations, invoking, stage_of


@pytest.fixture
def survives(account, lakededup, name):
    def run(job, *injected):
        destination, table = f"s3://lake/clean/{name}", f"clean.{name}"
        with account.faults(*injected):
            try:
                report = lakededup.json("start", job.source, destination, *job.flags, "--publish", table)
            finally:
                for fault in injected:
                    if isinstance(fault, faults.Abandon):
                        fault.finish()

        assert all(fault.hit for fault in injected)
        assert counts(report) == counts(job.report)
        prefix = tables.location(account, table).removeprefix(f"{destination}/")
        assert account.s3.contents(destination) == {
            f"{prefix}/{key}": data for key, data in job.files.items()
        }
        assert account.s3.pending_uploads(destination) == []

    return run


def stages_hit(fault):
    return {stage_of(call.invocation or call) for call in fault.hit}


def test_throttles_and_503s(survives, large):
    on_lambda = faults.Throttle(first_attempts())
    on_s3 = faults.Throttle(every(50, functions_on_s3))
    on_glue = faults.Throttle(every(50, lambda call: call.operation == "CreateTable"))
    survives(large, on_lambda, on_s3, on_glue)
    assert stages_hit(on_lambda) == set(STAGES)


def test_vpc_setup_errors_are_retried(survives, small):
    codes = {
        "plan": "ENINotReadyException",
        "partition": "EC2UnexpectedException",
        "dedup": "ENILimitReachedException",
        "compact": "SubnetIPAddressLimitReachedException",
    }

    class FailSetup(faults.Fault):
        def strike(self, call, proceed):
            return call.error(502, codes[stage_of(call)], "Lambda could not set up the VPC connection.")

    fault = FailSetup(first_attempts(lambda call: stage_of(call) in codes))
    survives(small, fault)
    assert stages_hit(fault) == codes.keys()


def test_cut_bodies_and_lost_answers(survives, large):
    cut = faults.CutBody(every(3, lambda call: functions_on_s3(call) and call.operation == "GetObject"))
    lost = faults.LoseAnswer(every(20, lambda call: call.invocation is not None and call.writes))
    survives(large, cut, lost)
    assert {"PutObject", "UploadPart", "CompleteMultipartUpload", "CreateTable"} <= {
        c.operation for c in lost.hit
    }


def test_tasks_delivered_twice(survives, large):
    twice = faults.Repeat(invokes)
    survives(large, twice)
    assert stages_hit(twice) == set(STAGES)


def test_timed_out_attempts_that_race_their_retries(survives, large):
    survives(large, faults.Abandon(first_attempts()))


def test_timed_out_attempts_that_write_after_the_run(survives, large):
    survives(large, faults.Stall(first_attempts(), at=lambda call: call.writes))


def test_timed_out_attempts_that_reach_the_destination_after_the_run(survives, small):
    survives(
        small,
        faults.Stall(
            first_attempts(), at=lambda call: call.writes and call.parameters.get("bucket") == "lake"
        ),
    )


def test_a_partition_that_glue_fails_on_is_tried_again(account, lakededup, name):
    tables.put(account, f"s3://lake/raw/{name}/day=1/0.parquet", tables.rows(100))

    class FailItem(faults.Fault):
        def strike(self, call, proceed):
            error = {"PartitionValues": ["1"], "ErrorDetail": {"ErrorCode": "InternalServiceException"}}
            return Response.of(200, json.dumps({"Errors": [error]}).encode())

    fault = FailItem(every(50, lambda call: call.operation == "BatchCreatePartition"))
    with account.faults(fault), account.recording() as calls:
        lakededup(
            "start", f"s3://lake/raw/{name}", f"s3://lake/clean/{name}", "--key=id", f"--publish=clean.{name}"
        )

    assert invocations(calls)["publish"] == 2
    assert [partition["Values"] for partition in tables.partitions(account, f"clean.{name}")] == [["1"]]


@pytest.mark.parametrize("stage", MAPS)
def test_no_stage_goes_on_without_every_result(account, lakededup, large, name, stage):
    destination = f"s3://lake/clean/{name}"

    with account.faults(faults.Skip(invoking(stage, 5))), account.recording() as calls:
        lakededup.failure("start", large.source, destination, *large.flags)

    following = STAGES[STAGES.index(stage) + 1]
    assert list(invocations(calls).items())[-1] == (following, 1)
    assert [key for key in account.s3.keys(destination) if not key.startswith("_lakededup/")] == []
