"""The export's workflow, from a real OpenSearch to a Glue table."""

import base64
import json
from dataclasses import replace

import pytest

from cloud import tables
from cloud.bed import client, faults
from cloud.bed.calls import ACCOUNT, REGION
from cloud.bed.iam import Permission
from cloud.bed.template import name_in
from cloud.conftest import DOMAIN, SECRET
from cloud.workflow import NAME, invocations, invoking
from search import exports
from search.proxy import error
from search.test_schema import MAPPING, TRAPS

COUNT, PASSWORD = 5000, "correct horse"
SLICE_SECONDS = 20


@pytest.fixture(scope="module")
def indexes(opensearch, deployment):
    opensearch.create("nightly", MAPPING, shards=2)
    opensearch.add("nightly", ((name, document) for name, (document, _) in TRAPS.items()))
    for version in (1, 2):
        opensearch.create(f"rolled-{version}", {}, max_result_window=500)
        ids = range(COUNT) if version == 1 else range(0, COUNT, 10)
        opensearch.add(
            f"rolled-{version}", ((n, {"n": n, "v": version, "tag": ["a"] if n == 7 else "b"}) for n in ids)
        )
    secret = {"Name": "reader", "SecretString": json.dumps({"username": "ann", "password": PASSWORD})}
    gateway = deployment.gateway
    client.call(gateway.control_plane, gateway.user, "secretsmanager", "CreateSecret", secret)
    gateway.lambdas.functions[f"{NAME}-slice"]["Timeout"] = SLICE_SECONDS


def by_name(call, proceed):
    """moto makes up the end of a secret's ARN, which the stack had to know beforehand."""
    if call.service == "secretsmanager":
        body = call.request.body.replace(SECRET.encode(), b"reader")
        headers = call.request.headers | {"content-length": str(len(body))}
        call = replace(call, request=replace(call.request, body=body, headers=headers))
    return proceed(call)


@pytest.fixture
def url(account, cluster, opensearch, indexes):
    cluster.upstream, cluster.hits, cluster.meddle = opensearch.port, [], lambda _, forward: forward()
    cluster.authorization = f"Basic {base64.b64encode(f'ann:{PASSWORD}'.encode()).decode()}"
    with account.faults(by_name):
        yield cluster.url
    assert opensearch.open_snapshots() == 0


def download(account, location, folder):
    folder.mkdir()
    for key, data in account.s3.contents(location).items():
        (folder / key).write_bytes(data)
    return folder


def test_the_schedule_ends_in_a_table(account, url, trino_server, dest):
    with account.recording() as calls:
        outcome = account.outcome(account.deliver("index", "2027-01-01T03:00:00Z"))
        again = account.outcome(account.deliver("index", "2027-01-01T03:00:00Z"))

    assert outcome["status"] == "SUCCEEDED", outcome
    report = json.loads(outcome["output"])
    assert "skipped" in json.loads(again["output"])
    assert (report["rowsOut"], report["extra"]["count"]) == (len(TRAPS), 2)
    assert tables.location(account, "clean.index") == report["location"]
    assert exports.rows(download(account, report["location"], dest)) == {
        name: row for name, (_, row) in TRAPS.items()
    }
    table = trino_server.declare(tables.describe(account, "clean.index"), [])
    sql = f"""SELECT sum(cardinality(tags)), max("user"[1].user_agent), max(huge), count("@timestamp"),
        count(json_extract_scalar(_extra, '$["items[1].gift"]')) FROM {table} WHERE _id <> 'none'"""
    assert trino_server.query(sql) == [(8, "curl", str(2**64 - 1), 1, 1)]
    assert "partition" not in invocations(calls)

    (work,) = {call.parameters["payload"]["work"] for call in calls if invoking("commit")(call)}
    assert not [key for key in account.s3.keys(work) if ".parquet" in key]
    logs = [
        line
        for stage in ("open", "slice", "settle")
        for line in account.gateway.lambdas.logs(f"{NAME}-{stage}")
    ]
    stored = b"".join(account.s3.contents(work).values())
    assert logs
    assert PASSWORD not in f"{logs} {[call.parameters for call in calls]} {stored!r}"


def test_a_slice_outlasts_its_invocation(account, lakededup, cluster, url, name, dest):
    rate = COUNT // (SLICE_SECONDS * 3 // 4)
    with account.recording() as calls:
        done = lakededup(
            "start", "export", f"{url}/rolled-1", f"s3://lake/clean/{name}", "--slices=1", f"--rate={rate}"
        )

    assert ["documents", f"{COUNT:,}"] in map(str.split, done.stdout.splitlines())
    assert invocations(calls)["slice"] > 1
    assert sum(cluster.hits) < COUNT + 20
    assert sorted(map(int, exports.rows(download(account, f"s3://lake/clean/{name}", dest)))) == list(
        range(COUNT)
    )


def test_every_task_runs_twice_and_the_key_deduplicates(account, lakededup, url, name, dest):
    repeat = faults.Repeat(lambda call: faults.invokes(call) and not invoking("slice")(call))
    twin = faults.Abandon(faults.first_attempts(invoking("slice")))
    with account.faults(by_name, repeat, twin), account.recording() as calls:
        report = lakededup.json(
            "start", "export", f"{url}/rolled-*", f"s3://lake/clean/{name}", "--key=_id", "--latest=v"
        )
        twin.finish()

    assert {"conform", "dedup"} <= set(invocations(calls))
    assert len(twin.hit) > 1
    assert report["duplicates"] == COUNT // 10
    assert exports.rows(download(account, report["location"], dest)) == {
        str(n): {"n": n, "v": 1 + (n % 10 == 0), "tag": ["a" if n == 7 else "b"]} for n in range(COUNT)
    }


def test_skip_closed_and_routing_on_the_workflow(account, lakededup, opensearch, url, name, dest):
    opensearch.create("archive-closed", {})
    opensearch.call("POST", "/archive-closed/_close")
    opensearch.create("archive-open", {})
    opensearch.call("PUT", "/archive-open/_doc/1?routing=a&refresh=true", {"n": 1})
    arguments = ("start", "export", f"{url}/archive-*", f"s3://lake/clean/{name}")
    assert "index archive-closed is closed" in lakededup.failure(*arguments)

    report = lakededup.json(*arguments, "--skip-closed")
    assert report["closed"] == ["archive-closed"]
    assert exports.rows(download(account, report["location"], dest)) == {"1": {"n": 1, "_routing": "a"}}


def test_an_expired_snapshot_cannot_be_redriven(account, lakededup, opensearch, cluster, url, name):
    def expire(_, forward):
        if sum(cluster.hits) > 1000:
            opensearch.call("DELETE", "/_search/point_in_time/_all")
        return forward()

    cluster.meddle = expire
    execution = lakededup.failed_execution(
        "export", f"{url}/rolled-1", f"s3://lake/clean/{name}", "--slices=1"
    )
    assert "the snapshot has expired" in lakededup.failure("status", execution)

    with account.recording() as calls:
        assert "start a new execution" in lakededup.failure("redrive", execution)
    assert invocations(calls) == {"abandon": 1}
    assert account.s3.keys(f"s3://lake/clean/{name}") == []


def test_a_refused_slice_releases_the_snapshot(account, lakededup, cluster, url, name):
    cluster.meddle = lambda _, forward: (
        error(403, "security_exception") if sum(cluster.hits) > 500 and "?" in _ else forward()
    )
    assert "HTTP 403" in lakededup.failure(
        "start", "export", f"{url}/rolled-1", f"s3://lake/clean/{name}", "--slices=1"
    )
    assert account.s3.keys(f"s3://lake/clean/{name}") == []


def test_a_later_failure_is_redriven_without_the_cluster(account, lakededup, cluster, url, name):
    with account.faults(by_name, faults.Crash(invoking("adopt"))):
        execution = lakededup.failed_execution("export", f"{url}/nightly", f"s3://lake/clean/{name}")
    cluster.authorization = "nobody's"
    assert lakededup.json("redrive", execution)["rowsOut"] == len(TRAPS)


def test_only_the_stacks_clusters_get_its_credentials(account, lakededup, cluster, url, name):
    with account.recording() as calls:
        message = lakededup.failure("start", "export", f"{url}/elsewhere/nightly", f"s3://lake/clean/{name}")
    assert 'is not among the "clusters"' in message
    assert not [call for call in calls if call.service == "secretsmanager"]


def test_the_roles_can_read_a_domain_and_not_change_it(account):
    judge, functions = account.gateway.judge, account.template.of_type("AWS::Lambda::Function")

    def stages_allowed(action, resource):
        permission = Permission(action, resource)
        return {
            name.removeprefix(f"{NAME}-")
            for name, f in functions.items()
            if judge.allows(name_in(f["Role"]), permission)
        }

    readers = {"open", "slice", "settle", "abandon"}
    assert stages_allowed("secretsmanager:GetSecretValue", SECRET) == readers
    for verb, path in (
        ("Get", "/"),
        ("Get", "/a/_mapping"),
        ("Post", "/_search"),
        ("Delete", "/_search/point_in_time"),
    ):
        assert stages_allowed(f"es:ESHttp{verb}", DOMAIN + path) == readers
    for verb, path in (
        ("Delete", "/a"),
        ("Post", "/a/_delete_by_query"),
        ("Post", "/_bulk"),
        ("Put", "/a/_mapping"),
    ):
        assert stages_allowed(f"es:ESHttp{verb}", DOMAIN + path) == set()

    role = name_in(account.template.of_type("AWS::StepFunctions::StateMachine")[f"{NAME}-export"]["RoleArn"])
    child = f"arn:aws:states:{REGION}:{ACCOUNT}:execution:{NAME}-export/Slice:child"
    assert all(
        judge.allows(role, Permission(f"states:{verb}Execution", child))
        for verb in ("Describe", "Stop", "Redrive")
    )
