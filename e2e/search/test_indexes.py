"""Which indexes an export reads, when some are closed or an alias changes."""

import itertools
import json

import pytest

from harness import cli
from search import exports
from search.exports import properties
from search.test_reading import EACH_METHOD


def create_indexes(opensearch, prefix, suffixes):
    """Each index has one document, whose id is the index's suffix."""
    for suffix in suffixes:
        opensearch.create(f"{prefix}-{suffix}", {})
        opensearch.add(f"{prefix}-{suffix}", [(suffix, {"n": 1})])


def update_alias(opensearch, alias, **index_by_action):
    actions = [{action: {"index": index, "alias": alias}} for action, index in index_by_action.items()]
    opensearch.call("POST", "/_aliases", {"actions": actions})


@EACH_METHOD
@pytest.mark.parametrize("target", ["{0}-*", "{0}", "{0}-a,{0}-b"], ids=["pattern", "alias", "list"])
def test_closed_index_requires_skip_closed(opensearch, proxy, index, dest, version, target):
    create_indexes(opensearch, index, "ab")
    update_alias(opensearch, index, add=f"{index}-*")
    opensearch.call("POST", f"/{index}-b/_close")
    proxy.version = version
    url = f"{proxy.url}/{target.format(index)}"

    message = exports.failure(url, dest)
    assert f"index {index}-b is closed" in message
    assert "--skip-closed" in message

    report = exports.run(url, dest, "--skip-closed")
    assert (report["closed"], report["closedCount"]) == ([f"{index}-b"], 1)
    assert list(exports.rows(dest)) == ["a"]


def test_skip_closed_in_a_job_file(opensearch, index, dest, tmp_path):
    create_indexes(opensearch, index, "ab")
    opensearch.call("POST", f"/{index}-b/_close")
    url = f"{opensearch.url}/{index}"
    (tmp_path / "job.json").write_text(json.dumps({"skipClosed": True}))
    job_flag = f"--job={tmp_path}/job.json"

    assert "is closed" in exports.failure(f"{url}-*", dest, job_flag, "--skip-closed=false")
    assert "only closed ones" in exports.failure(f"{url}-b", dest, job_flag)
    assert "no such index" in exports.failure(f"{url}-*,{index}-typo", dest, job_flag)
    summary = cli.execute(exports.command(f"{url}-*", dest, job_flag)).stdout
    assert f"Closed, and so not exported (1): {index}-b." in summary
    for target in (f"{url}-a", f"{url}-*,-{index}-b"):
        assert "closed" not in exports.run(target, dest, "--overwrite")


def test_skip_closed_in_a_data_stream(opensearch, index, dest):
    opensearch.call("PUT", f"/_index_template/{index}", {"index_patterns": [index], "data_stream": {}})
    for n in range(2):
        opensearch.call("PUT", f"/{index}/_create/{n}?refresh=true", {"@timestamp": "2026-01-01"})
        opensearch.call("POST", f"/{index}/_rollover")
    opensearch.call("POST", f"/.ds-{index}-000001/_close")
    assert exports.run(f"{opensearch.url}/{index}", dest, "--skip-closed")["closed"] == [
        f".ds-{index}-000001"
    ]
    assert list(exports.rows(dest)) == ["1"]


@EACH_METHOD
def test_rollover_before_any_request_gives_one_whole_index(opensearch, proxy, index, dest, version):
    """The alias moves to an index with another field. Its filter must still apply to the old one."""
    old, new = f"{index}-1", f"{index}-2"
    for name, field in ((old, "old"), (new, "new")):
        opensearch.create(name, properties(**{field: "long"}), shards=2)
        opensearch.add(name, ((n, {field: n}) for n in range(20)))
    add_filtered = {"index": old, "alias": index, "filter": {"range": {"old": {"lt": 15}}}}
    tables = {
        "old": {str(n): {"old": n} for n in range(15)},
        "new": {str(n): {"new": n} for n in range(20)},
    }
    proxy.version, outcomes = version, []
    for rollover_at in range(12):
        opensearch.call("POST", "/_aliases", {"actions": [{"add": add_filtered}]})
        request_numbers = itertools.count()

        def roll_over(_, forward, numbers=request_numbers, at=rollover_at):
            if next(numbers) == at:
                update_alias(opensearch, index, remove=old, add=new)
            return forward()

        proxy.meddle = roll_over
        exports.run(f"{proxy.url}/{index}", dest / str(rollover_at))
        rows = exports.rows(dest / str(rollover_at))
        outcomes.append(next((name for name, expected in tables.items() if rows == expected), rows))
        update_alias(opensearch, index, remove=f"{index}-*")
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["new", "old"]


def test_scroll_ignores_an_index_created_after_the_export_started(opensearch, proxy, index, dest):
    create_indexes(opensearch, index, "a")

    def create_index(path, forward):
        if "scroll=" in path:
            create_indexes(opensearch, index, "b")
        return forward()

    proxy.version, proxy.meddle = "1.3.20", create_index
    exports.run(f"{proxy.url}/{index}-*", dest)
    assert list(exports.rows(dest)) == ["a"]


@pytest.mark.parametrize(("method", "api"), [("POST", "/_close"), ("DELETE", "")], ids=["closed", "deleted"])
def test_scroll_fails_if_an_index_is_gone_when_it_starts(opensearch, proxy, index, dest, method, api):
    create_indexes(opensearch, index, "ab")
    scroll_numbers = itertools.count()

    def remove_index(path, forward):
        if "scroll=" in path and next(scroll_numbers) == 0:
            opensearch.call(method, f"/{index}-b{api}")
        return forward()

    proxy.version, proxy.meddle = "1.3.20", remove_index
    assert f"{index}-b" in exports.failure(f"{proxy.url}/{index}-*", dest, "--skip-closed")
