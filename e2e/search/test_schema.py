"""Each way in which an index's documents differ from its mapping."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from harness import cli
from search import exports
from search.exports import properties

LAX = {"ignore_malformed": True}
MAPPING = {"dynamic": False} | properties(
    tags="keyword",
    user=properties(name="text", age="integer", **{"user-agent": "keyword"}),
    items={"type": "nested"} | properties(sku="keyword", sizes="short"),
    count={"type": "long"} | LAX,
    cost="long",
    huge="unsigned_long",
    price="float",
    ok="boolean",
    at={"type": "date", "format": "dd/MM/yyyy HH:mm||strict_date_optional_time||epoch_millis"} | LAX,
    title={"type": "text", "fields": {"raw": {"type": "keyword"}}},
    heading={"type": "alias", "path": "title"},
    place="geo_point",
    blob={"enabled": False},
    Name="keyword",
    name="keyword",
    _extra="keyword",
    **{"@timestamp": "date"},
)
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def user(name=None, age=None, agent=None):
    return {"age": age, "name": name, "user_agent": agent}


# By id: the document, and its row.
TRAPS = {
    "one value": ({"tags": "a"}, {"tags": ["a"]}),
    "array": ({"tags": ["a", None, "b"]}, {"tags": ["a", None, "b"]}),
    "empty array": ({"tags": []}, {"tags": []}),
    "arrays in arrays": (
        {"tags": ["a", ["b", ["c"]]]},
        {"tags": ["a", "b", "c"], "_extra": {"tags[1]": ["b", ["c"]]}},
    ),
    "struct": ({"user": {"name": "Ann", "user-agent": "curl"}}, {"user": [user("Ann", agent="curl")]}),
    "structs": ({"user": [{"name": "Bo"}, {"age": 3}]}, {"user": [user("Bo"), user(age=3)]}),
    "dotted": ({"user.name": "Cy", "user": {"age": 4}}, {"user": [user("Cy", 4)]}),
    "nested": (
        {"items": [{"sku": "x", "sizes": [1, 2]}, {"sizes": 3, "gift": True}]},
        {
            "items": [{"sizes": [1, 2], "sku": "x"}, {"sizes": [3], "sku": None}],
            "_extra": {"items[1].gift": True},
        },
    ),
    "quoted": ({"count": "5", "price": "1.5", "ok": "true"}, {"count": 5, "price": 1.5, "ok": True}),
    "unquoted": (
        '{"title": 1.50, "tags": true, "count": 7.0}',
        {"title": "1.50", "tags": ["true"], "count": 7},
    ),
    "fraction": ({"cost": 19.99}, {"cost": 19.99}),
    "empty text": ({"ok": "", "count": ""}, {"ok": False, "_extra": {"ok": "", "count": ""}}),
    "above 2^53": ({"count": 2**53 + 1, "huge": 2**64 - 1}, {"count": 2**53 + 1, "huge": Decimal(2**64 - 1)}),
    "more than a float": ({"price": 1234567.89}, {"price": 1234567.89}),
    "own format": ({"at": "01/03/2026 12:00"}, {"at": NOON}),
    "offset": ({"@timestamp": "2026-03-01T13:00+01:00"}, {"@timestamp": NOON}),
    "epoch": ({"at": int(NOON.timestamp() * 1000)}, {"at": NOON}),
    "microseconds": ({"at": "2026-03-01T12:00:00.000001Z"}, {"at": NOON.replace(microsecond=1)}),
    "nanoseconds": (
        {"at": "2026-03-01T12:00:00.000000001Z"},
        {"at": NOON, "_extra": {"at": "2026-03-01T12:00:00.000000001Z"}},
    ),
    "malformed": ({"count": "many", "at": "soon"}, {"_extra": {"count": "many", "at": "soon"}}),
    "unmapped": ({"new": {"x": [1]}, "a.b": 2**63}, {"_extra": {"new": {"x": [1]}, "a.b": 2**63}}),
    "twice unmapped": (
        {"user.x": 1, "user": {"x": 2}},
        {"user": [user()], "_extra": {"user.x": 1, "user.x#2": 2}},
    ),
    "case": ({"Name": "upper", "name": "lower"}, {"name": "lower", "_extra": {"Name": "upper"}}),
    "our own name": ({"_extra": "mine"}, {"_extra": {"_extra": "mine"}}),
    "shapes": (
        {"place": [10.5, 59.9], "blob": {"k": [1, "x"]}},
        {"place": "[10.5,59.9]", "blob": '{"k":[1,"x"]}'},
    ),
    'text "\\ é': ({"title": 'a"\\\n\0é😀'}, {"title": 'a"\\\n\0é😀'}),
    "comment": ('{ /* } */ "count" : 1 }', {"count": 1}),
    "nothing": ({}, {}),
}


@pytest.fixture(scope="module")
def traps(opensearch, tmp_path_factory):
    opensearch.create("traps", MAPPING, shards=3)
    opensearch.add("traps", ((name, document) for name, (document, _) in TRAPS.items()))
    dest = tmp_path_factory.mktemp("traps") / "table"
    return dest, exports.run(f"{opensearch.url}/traps", dest)


def test_duckdb_reads_each_trap(traps):
    dest, report = traps
    assert exports.rows(dest) == {name: row for name, (_, row) in TRAPS.items()}
    assert report["rowsIn"] == report["rowsOut"] == len(TRAPS)
    assert report["extra"] == {"count": 2, "at": 2, "user.x": 2} | dict.fromkeys(
        ["tags", "items.gift", "ok", "new", "a.b", "Name", "_extra"], 1
    )


def as_trino_sends(value):
    if isinstance(value, dict | list):
        return tuple(map(as_trino_sends, value.values() if isinstance(value, dict) else value))
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f000")
    return str(value) if isinstance(value, float | Decimal) else value


def test_trino_reads_the_same(traps, engines):
    dest, _ = traps
    expected = exports.query(dest, "FROM t").to_pylist()
    assert engines["trino"].rows(cli.data_files(dest)) == [as_trino_sends(row) for row in expected]
    for reader in ("pyarrow", "polars", "spark"):
        assert len(engines[reader].rows(cli.data_files(dest))) == len(TRAPS)


def test_summary_names_the_extras(opensearch, traps, dest):
    summary = cli.execute(exports.command(f"{opensearch.url}/traps", dest)).stdout
    assert ["in", "_extra", "2", "count"] in map(str.split, summary.splitlines())


def test_indexes_that_disagree(opensearch, index, dest):
    seconds, millis = {"type": "date", "format": "epoch_second"}, {"type": "date", "format": "epoch_millis"}
    opensearch.create(f"{index}-1", properties(n="integer", x="long", code="long", who="keyword", at=seconds))
    opensearch.create(
        f"{index}-2", properties(n="long", x="float", code="keyword", who=properties(id="long"), at=millis)
    )
    at = int(NOON.timestamp())
    opensearch.add(f"{index}-1", [("old", {"n": 1, "x": 2**53 + 1, "code": 7, "who": "ann", "at": at})])
    opensearch.add(
        f"{index}-2", [("new", {"n": 2**40, "x": 0.5, "code": "A", "who": {"id": 1}, "at": at * 1000})]
    )
    exports.run(f"{opensearch.url}/{index}-*", dest)
    assert exports.rows(dest) == {
        "old": {"n": 1, "x": 2.0**53, "code": "7", "at": NOON, "_extra": {"x": 2**53 + 1, "who": "ann"}},
        "new": {"n": 2**40, "x": 0.5, "code": "A", "at": NOON, "who": {"id": 1}},
    }


def test_fraction_widens_a_long_in_every_file(opensearch, index, dest):
    opensearch.create(index, properties(price="long"), shards=3)
    prices = [*range(30), 2**53 + 1, 19.99]
    opensearch.add(index, ((price, {"price": price}) for price in prices))
    assert exports.run(f"{opensearch.url}/{index}", dest)["extra"] == {"price": 1}
    assert exports.rows(dest) == {str(price): {"price": price} for price in prices} | {
        str(2**53 + 1): {"price": 2.0**53, "_extra": {"price": 2**53 + 1}}
    }


def test_constant_keyword_is_filled_in_and_can_be_a_key(opensearch, index, dest):
    for dataset in ("nginx", "redis"):
        constant = {"type": "constant_keyword", "value": dataset}
        opensearch.create(f"{index}-{dataset}", properties(n="long", stream=properties(dataset=constant)))
        opensearch.add(f"{index}-{dataset}", [(dataset, {"n": 1})])
    exports.run(f"{opensearch.url}/{index}-*", dest, "--key", "stream.dataset,n")
    assert exports.rows(dest) == {name: {"n": 1, "stream": {"dataset": name}} for name in ("nginx", "redis")}


def test_one_late_array_makes_a_list_in_every_file(opensearch, index, dest):
    opensearch.create(index, {}, shards=2)
    documents = {str(n): {"a": {"b": n, "c": f"{n * 2654435761:x}"}} for n in range(9000)}
    opensearch.add(index, [*documents.items(), ("last", {"a": [{"b": [1, 2]}]})])
    assert exports.run(f"{opensearch.url}/{index}", dest, "--file-size", "32KiB")["filesOut"] > 1
    assert exports.rows(dest) == {"last": {"a": [{"b": [1, 2], "c": None}]}} | {
        name: {"a": [{"b": [int(name)], "c": document["a"]["c"]}]} for name, document in documents.items()
    }


def test_encodings_that_java_lets_through(opensearch, index, dest, tmp_path):
    opensearch.create(index, properties(a="keyword"))
    cases = {
        "mark": (b'\xef\xbb\xbf {"a": "x"}\n', {"a": "x"}),
        "modified": (b'{"a": "\xed\xa0\xbd\xed\xb8\x80\xc0\x80"}', {"a": "😀\0"}),
        "half": (b'{"a": "\\ud83d!"}', {"a": "\ufffd!", "_extra": {"a": "\ud83d!"}}),
    }
    for name, (document, _) in cases.items():
        opensearch.call("PUT", f"/{index}/_doc/{name}?refresh=true", document)
    exports.run(f"{opensearch.url}/{index}", dest)
    assert exports.rows(dest) == {name: row for name, (_, row) in cases.items()}

    opensearch.call("PUT", f"/{index}/_doc/wide?refresh=true", '{"a": "x"}'.encode("utf-16-le"))
    assert "at document wide" in exports.failure(f"{opensearch.url}/{index}", tmp_path / "second")


def test_no_source_is_refused(opensearch, index, dest):
    opensearch.create(index, {"_source": {"enabled": False}})
    opensearch.add(index, [(1, {"n": 1})])
    assert f"index {index} does not keep its documents" in exports.failure(f"{opensearch.url}/{index}", dest)


def test_filtered_source_gives_no_blank_column(opensearch, index, dest):
    opensearch.create(index, {"_source": {"excludes": ["o.secret*"]}})
    opensearch.add(index, [(1, {"o": {"n": 1, "secret_code": 2}})])
    assert exports.run(f"{opensearch.url}/{index}", dest)["notInSource"] == ["o.secret_code"]
    assert exports.rows(dest) == {"1": {"o": {"n": 1}}}


def test_empty_index_has_its_schema(opensearch, index, dest):
    opensearch.create(index, properties(n="long"))
    assert exports.run(f"{opensearch.url}/{index}", dest, "--key", "_id")["rowsOut"] == 0
    assert exports.query(dest, "FROM t").column_names == ["_id", "_index", "n", "_extra"]


def test_too_many_odd_names_are_counted_together(opensearch, index, dest):
    opensearch.create(index, {"dynamic": False})
    opensearch.add(index, [(n, {f"k{n}": n}) for n in range(700)])
    counts = exports.run(f"{opensearch.url}/{index}", dest)["extra"]
    assert len(counts) <= 501
    assert sum(counts.values()) == 700
    assert json.dumps(exports.rows(dest)["699"]) == '{"_extra": {"k699": 699}}'
