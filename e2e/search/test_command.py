"""What the flags select, and the rules that an export shares with a run."""

import json
import os
import time

import pytest

from harness import cli
from search import exports
from search.exports import properties
from search.proxy import Reply


@pytest.fixture(scope="module")
def orders(opensearch):
    """Two rolled-over indexes that share the ids 5 to 9."""
    for version, ids in ((1, range(10)), (2, range(5, 15))):
        opensearch.create(f"orders-{version}", {}, shards=2)
        opensearch.add(
            f"orders-{version}", ((n, {"n": n, "v": version, "user": {"a": 1, "b": 2}}) for n in ids)
        )
    return f"{opensearch.url}/orders-*"


def test_key_keeps_the_latest(orders, index, dest, tmp_path):
    report = exports.run(
        orders, dest, "--key", "_id", "--latest", "v", "--removed", str(tmp_path / "removed")
    )
    assert (report["rowsIn"], report["duplicates"]) == (20, 5)
    assert {row["n"]: row["v"] for row in exports.rows(dest).values()} == {n: 1 + (n >= 5) for n in range(15)}
    assert {row["n"]: row["v"] for row in exports.rows(tmp_path / "removed").values()} == dict.fromkeys(
        range(5, 10), 1
    )


def test_no_key_keeps_both(orders, index, dest):
    exports.run(orders, dest, "--compression", "snappy")
    assert exports.query(dest, "SELECT _index FROM t WHERE _id = '7' ORDER BY 1")[0].to_pylist() == [
        "orders-1",
        "orders-2",
    ]


def test_query_and_fields(orders, index, dest, tmp_path):
    (tmp_path / "query.json").write_text('{"query": {"range": {"n": {"lt": 2}}}}')
    exports.run(orders, dest, "--query", f"@{tmp_path}/query.json", "--fields", "n, user.a*")
    assert exports.rows(dest) == {str(n): {"n": n, "user": {"a": 1}} for n in range(2)}


def test_job_file(orders, index, dest, tmp_path):
    job = {"source": orders, "destination": str(dest), "query": {"term": {"n": 3}}, "fields": ["v"]}
    (tmp_path / "job.json").write_text(json.dumps(job))
    cli.execute([str(cli.BINARY), "export", "--job", str(tmp_path / "job.json")])
    assert exports.rows(dest) == {"3": {"v": 1}}


def test_documents_without_the_fields_are_still_rows(opensearch, index, dest):
    opensearch.create(index, {})
    opensearch.add(index, [(1, {"a": 1}), (2, {"b": 2})])
    exports.run(f"{opensearch.url}/{index}", dest, "--fields", "a")
    assert exports.rows(dest) == {"1": {"a": 1}, "2": {}}


def test_an_alias_keeps_its_filter(opensearch, orders, index, dest):
    alias = {"index": "orders-1", "alias": index, "filter": {"range": {"n": {"lt": 3}}}}
    opensearch.call(
        "POST", "/_aliases", {"actions": [{"add": alias}, {"add": {"index": "orders-2", "alias": index}}]}
    )
    exports.run(f"{opensearch.url}/{index}", dest, "--query", '{"range": {"n": {"lt": 7}}}')
    assert sorted(exports.rows(dest)) == ["0", "1", "2", "5", "6"]


def test_a_data_stream(opensearch, index, dest):
    opensearch.call("PUT", f"/_index_template/{index}", {"index_patterns": [index], "data_stream": {}})
    for n in range(2):
        opensearch.call("PUT", f"/{index}/_create/{n}?refresh=true", {"@timestamp": "2026-01-01"})
        opensearch.call("POST", f"/{index}/_rollover")
    exports.run(f"{opensearch.url}/{index}", dest)
    assert sorted(exports.rows(dest)) == ["0", "1"]


def test_now_stands_still(opensearch, proxy, index, dest):
    """Twenty documents leave the range each second."""
    opensearch.create(index, properties(at={"type": "date", "format": "epoch_millis"}, n="long"))
    start = int(time.time() * 1000)
    opensearch.add(index, ((n, {"at": start + 50 * n, "n": n}) for n in range(2000)))

    def slowly(_, forward) -> Reply:
        time.sleep(0.1)
        return forward()

    proxy.meddle = slowly
    query = {"range": {"at": {"gte": "now-1s", "lt": start + 10**6}}}
    report = exports.run(f"{proxy.url}/{index}", dest, "--query", json.dumps(query), "--fields", "n")
    assert 0 < report["rowsOut"] <= 2000
    assert sorted(map(int, exports.rows(dest))) == list(range(2000 - report["rowsOut"], 2000))


def test_destination_rules(orders, index, dest):
    exports.run(orders, dest)
    before = sorted(dest.iterdir())
    assert "--overwrite" in cli.execute(exports.command(orders, dest), 1).stderr
    assert sorted(dest.iterdir()) == before
    exports.run(orders, dest, "--overwrite", "--key", "_id")
    assert len(exports.rows(dest)) == 15
    assert len(list(dest.iterdir())) == 3
    (dest / "notes.txt").write_text("mine")
    assert "did not write" in cli.execute(exports.command(orders, dest, "--overwrite"), 1).stderr


def test_to_s3(orders, index):
    report = exports.run(orders, f"s3://{os.environ['LAKEDEDUP_TEST_BUCKET']}/export", "--keep", "1")
    counted = cli.execute([str(cli.BINARY), "check", report["location"], "--key", "_index,_id", "--json"])
    assert json.loads(counted.stdout)["rowsIn"] == 20


@pytest.mark.parametrize(
    ("target", "flags", "status", "message"),
    [
        ("nothing", [], 1, "no such index [nothing]"),
        ("nothing-*", [], 1, "no index matches"),
        ("orders-1", ["--key", "nn"], 1, '"nn"'),
        ("orders-1", ["--fields", "nn"], 1, "--fields nn matches no field"),
        ("orders-1", ["--query", '{"trem": {"n": 1}}'], 1, "unknown query [trem]"),
        ("orders-1", ["--query", '{"term": {"n": "x"}}'], 1, "query_shard_exception"),
        ("orders-1", ["--query", "n:1"], 2, "--query must be one JSON query"),
        ("orders-1", ["--query", ""], 2, "--query must be one JSON query"),
        ("orders-1", ["--latest", "v"], 2, "need a --key"),
        ("orders-1", ["--slices", "0"], 2, "--slices must be at least 1"),
        ("orders-1/_search", [], 2, "must end in an index"),
        ("orders-1?q=n:1", [], 2, "use --query"),
    ],
)
def test_mistakes(opensearch, orders, index, dest, target, flags, status, message):
    assert message in exports.failure(f"{opensearch.url}/{target}", dest, *flags, status=status)
