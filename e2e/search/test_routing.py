"""Documents with one _id are different documents if their routing values differ."""

import pytest

from search import exports
from search.test_reading import EACH_METHOD


@EACH_METHOD
def test_routing_is_exported_and_can_be_a_key(opensearch, proxy, index, dest, version):
    for generation in (1, 2):
        opensearch.create(f"{index}-{generation}", {}, shards=4)
        opensearch.add(f"{index}-{generation}", [("unrouted", {"v": generation})])
        for tenant in ("a", "b"):
            path = f"/{index}-{generation}/_create/1?routing={tenant}&refresh=true"
            opensearch.call("PUT", path, {"v": generation})
    proxy.version = version
    url, sql = f"{proxy.url}/{index}-*", "SELECT _id, _routing, v FROM t ORDER BY ALL"

    exports.run(url, dest, "--fields", "v")
    assert exports.query(dest, "FROM t").column_names == ["_id", "_index", "v", "_extra", "_routing"]
    assert exports.query(dest, sql)["_routing"].to_pylist() == ["a", "a", "b", "b", None, None]

    message = exports.failure(url, dest.with_name("merged"), "--key", "_id")
    assert 'the key _id="1" differ in _routing' in message
    assert "--key _id,_routing" in message

    exports.run(url, dest, "--key", "_id,_routing", "--latest", "v", "--overwrite")
    assert [tuple(row.values()) for row in exports.query(dest, sql).to_pylist()] == [
        ("1", "a", 2),
        ("1", "b", 2),
        ("unrouted", None, 2),
    ]


@pytest.mark.parametrize(
    ("mapping", "flags"),
    [({"_routing": {"required": True}}, []), ({}, ["--key", "_id,_routing"])],
    ids=["required by the mapping", "named by the key"],
)
def test_routing_column_without_routed_documents(opensearch, index, dest, mapping, flags):
    opensearch.create(index, mapping)
    exports.run(f"{opensearch.url}/{index}", dest, *flags)
    assert exports.query(dest, "FROM t").column_names == ["_id", "_index", "_extra", "_routing"]


def test_id_is_a_key_if_its_documents_have_one_route(opensearch, index, dest):
    for generation, routes in {
        1: {"x": "?routing=a", "y": ""},
        2: {"x": "?routing=a", "y": "?routing=y"},
    }.items():
        opensearch.create(f"{index}-{generation}", {}, shards=4)
        for name, route in routes.items():
            opensearch.call("PUT", f"/{index}-{generation}/_create/{name}{route}", {"v": generation})
    opensearch.call("POST", f"/{index}-*/_refresh")

    exports.run(f"{opensearch.url}/{index}-*", dest, "--key", "_id")

    assert exports.query(dest, "SELECT v FROM t")["v"].to_pylist() == [2, 2]
