"""Only whole values decide which rows survive."""

import pytest

from harness import cli
from search import exports


@pytest.mark.parametrize("digits", [6, 9])
def test_times_within_a_millisecond(opensearch, trino_server, index, dest, digits):
    opensearch.create(index, {}, shards=2)
    times = {n: f"2026-01-01T00:00:00.123{4 - n:0{digits - 3}}Z" for n in range(5)}
    opensearch.add(index, ((n, {"host": "a", "@timestamp": at}) for n, at in times.items()))
    url = f"{opensearch.url}/{index}"
    assert exports.run(url, dest, "--key", "host,@timestamp")["rowsOut"] == 5
    assert {int(row[0]): row[2] for row in trino_server.rows(cli.data_files(dest))} == {
        n: at[:-1].replace("T", " ").ljust(29, "0") for n, at in times.items()
    }
    exports.run(url, dest, "--key", "host", "--latest", "@timestamp", "--overwrite")
    assert exports.query(dest, "SELECT _id FROM t")[0].to_pylist() == ["0"]


def test_malformed_key_fails(opensearch, index, dest):
    opensearch.create(index, exports.properties(k={"type": "long", "ignore_malformed": True}))
    opensearch.add(index, [("a", {"k": 5}), ("b", {"k": "many"}), ("c", {"k": 5.7})])
    url = f"{opensearch.url}/{index}"
    message = exports.failure(url, dest, "--key", "k")
    assert f'document "b" of index {index}: --key k cannot compare the value "many"' in message
    exports.run(url, dest, "--key", "k", "--query", '{"bool": {"must_not": {"ids": {"values": ["b"]}}}}')
    assert exports.rows(dest) == {"a": {"k": 5}, "c": {"k": 5.7}}


def test_an_order_of_two_kinds_is_refused(opensearch, index, dest):
    for n, version in enumerate([10, "9"]):
        opensearch.create(f"{index}-{n}", {})
        opensearch.add(f"{index}-{n}", [("a", {"version": version})])
    message = exports.failure(f"{opensearch.url}/{index}-*", dest, "--key", "_id", "--latest", "version")
    assert f"it is long in index {index}-0, but text in index {index}-1" in message


@pytest.mark.parametrize(
    ("flags", "winner"),
    [([], "10"), (["--latest", "_index"], "10"), (["--earliest", "_index"], "8")],
    ids=str,
)
def test_indexes_rank_without_their_lifecycle_prefixes(opensearch, index, dest, flags, winner):
    for name in (f"restored-{index}-8", f"shrink-x1y2-{index}-9", f"{index}-10"):
        opensearch.create(name, {})
        opensearch.add(name, [("a", {"generation": name.rsplit("-", 1)[1]})])
    exports.run(f"{opensearch.url}/*{index}-*", dest, "--key", "_id", *flags)
    assert exports.rows(dest) == {"a": {"generation": winner}}


def test_column_references_and_guards_apply(opensearch, index, dest):
    opensearch.create(
        index, exports.properties(email="keyword", login="keyword", version="keyword", gone="date")
    )
    documents = [
        ("new", {"email": " A@x", "version": "10"}),
        ("old", {"login": "a@X", "version": "9"}),
        ("deleted", {"email": "b@x", "version": "1", "gone": "2027-01-04"}),
    ]
    opensearch.add(index, documents)
    url, flags = f"{opensearch.url}/{index}", ["--key", "email|login:trim:lower", "--delete-when", "gone"]
    assert "version:number" in exports.failure(url, dest, *flags, "--latest", "version")
    exports.run(url, dest, *flags, "--latest", "version:number")
    assert list(exports.rows(dest)) == ["new"]


def test_keep_tells_queries_apart_and_guards_against_shrinking(opensearch, index, dest):
    opensearch.create(index, {})
    opensearch.add(index, [(name, {"name": name}) for name in "abc"])
    url = f"{opensearch.url}/{index}"
    exports.run(url, dest, "--keep", "1")
    exports.run(url, dest, "--keep", "1", "--query", '{"ids": {"values": ["a"]}}')
    opensearch.call("DELETE", f"/{index}/_doc/a?refresh=true")
    assert "2 rows instead of the 3" in cli.execute(exports.command(url, dest, "--keep", "1"), 1).stderr
    assert len(list(dest.iterdir())) == 2
