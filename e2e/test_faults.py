"""A hostile machine or store gives the right table, or a clear error that the same command recovers from."""

import itertools
import os
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cloud.bed.proxy import Response, Upstream, serve
from harness import cli, seaweed

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
USUAL_FILES = "-n 256"


class Table:
    """A source that holds each of its rows twice, on disk or on S3."""

    def __init__(self, root, rows, folders=1):
        self.source, self.dest, self.rows = f"{root}/source", f"{root}/dest", rows
        self.files = None if root.startswith("/") else seaweed.client(dict(os.environ))
        step = len(rows) // folders
        for folder, name in itertools.product(range(folders), "ab"):
            path = f"{self.source}/{folder}/{name}.parquet".removeprefix("s3://")
            if not self.files:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(rows.slice(folder * step, step), path, filesystem=self.files, use_dictionary=False)

    def run(self, *flags, ulimit=None, status=0):
        limit = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"] if ulimit else []
        argv = limit + cli.command(self.source, self.dest, "--distinct", "--memory", "4GiB", *flags)
        return cli.execute(argv, status).stderr.splitlines()[-1]

    def check(self):
        written = pq.read_table(self.dest.removeprefix("s3://"), filesystem=self.files, partitioning=None)
        assert written.sort_by("id").equals(self.rows)


def numbers(rows, columns):
    random = np.random.default_rng(1)
    return pa.table({"id": np.arange(rows)} | {f"n{n}": random.random(rows) for n in range(columns)})


@pytest.fixture
def on_s3(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return f"s3://{os.environ['LAKEDEDUP_TEST_BUCKET']}/{uuid.uuid4()}"


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path, on_s3):
    return str(tmp_path) if request.param == "disk" else on_s3


def test_a_file_that_cannot_grow_is_named_and_removed(tmp_path):
    table = Table(str(tmp_path), numbers(100_000, 2))

    message = table.run(ulimit="-f 100", status=1)

    assert message.startswith(f"lakededup: write {table.dest}/0/part-")
    assert message.endswith("file too large")
    assert not Path(table.dest).exists()
    table.run()
    table.check()


def test_the_usual_limit_of_open_files_serves_a_key_of_more_columns(root):
    # Each chunk is too large to be preloaded, so all are read side by side.
    table = Table(root, numbers(34_000, 280))
    table.run(ulimit=USUAL_FILES)
    table.check()


def test_the_usual_limit_of_open_files_serves_many_files_and_workers(root):
    table = Table(root, numbers(160, 2), folders=80)
    table.run("--workers", "64", "--removed", f"{table.dest}-removed", ulimit=USUAL_FILES)
    table.check()


def test_too_few_open_files_are_named(tmp_path):
    table = Table(str(tmp_path), numbers(600, 2), folders=30)

    message = table.run(ulimit="-n 7", status=1)

    assert message.endswith("too many open files: raise `ulimit -n` to 256 or more")

    table.run()
    table.check()


def test_a_storm_that_refuses_every_other_request_is_ridden_out(on_s3, monkeypatch):
    table = Table(on_s3, numbers(1_000, 2))
    s3, seen, refused = Upstream(os.environ["AWS_ENDPOINT_URL"]), {}, []

    def storm(request):
        # Counted by request, so that none is refused twice in a row.
        if next(seen.setdefault((request.method, request.target), itertools.count())) % 2 == 0:
            refused.append(request.method)
            return Response.of(503, SLOW_DOWN)
        return s3(request)

    with serve(storm) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        table.run()

    assert set(refused) >= {"GET", "HEAD", "POST", "PUT"}
    table.check()


@pytest.mark.parametrize(
    "begins",
    [
        pytest.param(lambda request: "range" in request.headers, id="plan"),
        pytest.param(lambda request: "partNumber" in request.target, id="compact"),
        pytest.param(lambda request: request.method == "POST" and "uploadId" in request.target, id="commit"),
    ],
)
def test_a_storm_that_never_ends_is_named(begins, on_s3, monkeypatch):
    table = Table(on_s3, numbers(1_000, 2), folders=4)
    s3, refused = Upstream(os.environ["AWS_ENDPOINT_URL"]), []

    def storm(request):
        if refused or begins(request):
            refused.append(request)
            return Response.of(503, SLOW_DOWN)
        return s3(request)

    with serve(storm) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        patch.setenv("AWS_MAX_ATTEMPTS", "2")
        message = table.run(status=1)

    assert on_s3 in message
    assert message.endswith("SlowDown: Please reduce your request rate. (tried 2 times)")
    table.run()
    table.check()
