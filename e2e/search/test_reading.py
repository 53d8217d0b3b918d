"""One snapshot, read once and released, whatever the cluster does meanwhile."""

import itertools
import json
import random
import signal
import subprocess
import threading
import time

import pytest

from search import exports
from search.exports import properties
from search.proxy import Reply, error

COUNT = 6000
# The second is too old for a point in time.
EACH_METHOD = pytest.mark.parametrize("version", [None, "1.3.20"], ids=["point in time", "scroll"])


def fill(opensearch, name, shards=2, numbers=range(COUNT), **settings):
    mapping = properties(n="long", parts={"type": "nested"} | properties(k="long"))
    opensearch.create(name, mapping, shards, **settings)
    # Nested objects leave gaps in a shard's document numbers.
    opensearch.add(name, ((n, {"n": n, "parts": [{"k": n}] * (n % 3)}) for n in numbers))


def numbers_in(dest):
    return exports.query(dest, "SELECT n FROM t ORDER BY n")["n"].to_pylist()


@pytest.fixture(scope="module")
def paged(opensearch):
    fill(opensearch, "paged", max_result_window=400)
    return "paged"


@EACH_METHOD
@pytest.mark.parametrize("slices", ["1", "3"])
def test_a_pattern_is_read_once(opensearch, proxy, index, dest, version, slices):
    fill(opensearch, f"{index}-a", 1)
    fill(opensearch, f"{index}-b", 3, range(COUNT, COUNT + 100))
    proxy.version = version
    exports.run(f"{proxy.url}/{index}-*", dest, "--slices", slices)
    assert numbers_in(dest) == list(range(COUNT + 100))
    assert sum(proxy.hits) < 1.05 * COUNT


@EACH_METHOD
def test_writes_during_the_export_are_not_in_it(opensearch, proxy, index, dest, version):
    fill(opensearch, index, max_result_window=400)
    rounds, pages, lock = itertools.count(), itertools.count(), threading.Lock()

    def meddle(_, forward):
        with lock:
            return write_after(forward())

    def write_after(reply):
        # From the first page on, when a second scroll would not have started yet.
        if b'"sort"' in reply.body and next(pages) < 6:
            n = next(rounds)
            opensearch.add(index, [(COUNT - 1 - n, {"n": -1}), (f"new {n}", {"n": [-1], f"field{n}": 1})])
            opensearch.call("DELETE", f"/{index}/_doc/{COUNT // 2 + n}?refresh=true")
        return reply

    proxy.meddle, proxy.version = meddle, version
    exports.run(f"{proxy.url}/{index}", dest)
    assert next(rounds) == 6
    assert numbers_in(dest) == list(range(COUNT))


def partial(**changes):
    def spoil(forward):
        reply = json.loads(forward().body)
        reply["hits"]["hits"] = reply["hits"]["hits"][::2]
        reply["timed_out"] = changes.get("timed_out", False)
        reply["_shards"] |= changes.get("shards", {})
        return Reply(200, json.dumps(reply).encode())

    return spoil


FAULTS = {
    "busy": lambda _: error(429, "rejected_execution_exception"),
    "gateway": lambda forward: forward() and Reply(502, b"<html>Bad Gateway</html>"),
    "cut": lambda forward: Reply(200, forward().body, cut=True),
    "cut quietly": lambda forward: Reply(200, forward().body[:-20]),
    "shard": partial(shards={"successful": 1, "failed": 1}),
    "timed out": partial(timed_out=True),
}


@EACH_METHOD
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_lose_nothing(proxy, paged, index, dest, version, fault):
    pages, spoilt = itertools.count(), []

    def meddle(path, forward):
        reply = None
        # A scroll whose first reply is lost has an id that nobody learns, so it can only expire.
        is_page = path == "/_search/scroll" if version else path.startswith("/_search?")
        if is_page and (page := next(pages)) in (6, 7, 11, 14):
            spoilt.append(page)
            reply = FAULTS[fault](forward)
        return reply or forward()

    proxy.meddle, proxy.version = meddle, version
    exports.run(f"{proxy.url}/{paged}", dest, "--slices", "1", "--rate", "1000000")
    assert len(spoilt) == 4
    assert numbers_in(dest) == list(range(COUNT))


def test_a_busy_cluster_delays_any_request(proxy, paged, index, dest):
    dice = random.Random(1)
    proxy.meddle = lambda _, forward: FAULTS["busy"](forward) if dice.random() < 0.3 else forward()
    exports.run(f"{proxy.url}/{paged}", dest)
    assert numbers_in(dest) == list(range(COUNT))


def test_a_partial_snapshot_is_released_and_taken_again(proxy, paged, index, dest):
    attempts = itertools.count()

    def meddle(path, forward):
        reply = forward()
        if "point_in_time?" in path and next(attempts) == 0:
            reply.body = reply.body.replace(b'"failed":0', b'"failed":1')
        return reply

    proxy.meddle = meddle
    exports.run(f"{proxy.url}/{paged}", dest)
    assert (next(attempts), len(numbers_in(dest))) == (2, COUNT)


def test_documents_that_go_missing_unannounced_fail_it(proxy, paged, index, dest):
    pages = itertools.count()
    proxy.meddle = lambda path, forward: (
        partial()(forward) if path.startswith("/_search?") and next(pages) == 9 else forward()
    )
    assert f"but its snapshot has {COUNT}" in exports.failure(f"{proxy.url}/{paged}", dest, "--slices", "1")


def test_an_expired_snapshot_fails_it(opensearch, proxy, paged, index, dest):
    def meddle(_, forward):
        if len(proxy.hits) == 12:
            opensearch.call("DELETE", "/_search/point_in_time/_all")
        return forward()

    proxy.meddle = meddle
    assert "the snapshot has expired" in exports.failure(f"{proxy.url}/{paged}", dest, "--slices", "1")


@EACH_METHOD
def test_ctrl_c_releases_the_snapshot(opensearch, proxy, paged, index, dest, version):
    reading = threading.Event()

    def meddle(_, forward):
        if sum(proxy.hits) > 300:
            reading.set()
        return forward()

    proxy.meddle, proxy.version = meddle, version
    with subprocess.Popen(exports.command(f"{proxy.url}/{paged}", dest, "--rate", "200")) as process:
        assert reading.wait(60)
        assert opensearch.open_snapshots() > 0
        process.send_signal(signal.SIGINT)
    assert process.returncode == 1
    assert not dest.exists()


def test_rate_holds_it_back(opensearch, paged, index, dest):
    started = time.monotonic()
    exports.run(f"{opensearch.url}/{paged}", dest, "--rate", str(COUNT // 3))
    assert time.monotonic() - started > 1.5  # the first second's share comes at once
    assert len(numbers_in(dest)) == COUNT
