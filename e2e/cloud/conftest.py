import json
import platform
import re

import pytest

from cloud import tables
from cloud.bed.account import deployed
from cloud.bed.calls import ACCOUNT, REGION
from cloud.workflow import Job, Terminal
from harness import cli
from search.proxy import Proxy

# Sources and destinations share buckets, so only the policies' prefixes keep them apart.
CONFIG = {
    "read": ["s3://lake/raw", "s3://far/raw", "glue://raw/*"],
    "write": ["s3://lake/clean", "s3://far/clean", "glue://clean/*"],
    "schedules": [
        {
            "name": "nightly",
            "expression": "cron(0 3 * * ? *)",
            "timezone": "Europe/Berlin",
            "job": {
                "source": "s3://lake/raw/nightly",
                "destination": "s3://lake/clean/nightly",
                "key": ["id"],
                "order": [{"latest": "version"}],
                "publish": "clean.nightly",
            },
        }
    ],
    "concurrency": 16,
    "architecture": {"aarch64": "arm64", "x86_64": "x86_64"}[platform.machine()],
}


SECRET = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:reader-a1B2c3"
DOMAIN = f"arn:aws:es:{REGION}:{ACCOUNT}:domain/shop"

either_command = pytest.mark.parametrize("command", ["run", "start"])


def exporting(config, url):
    export = {"source": f"{url}/nightly", "destination": "s3://lake/clean/index", "publish": "clean.index"}
    return config | {
        "clusters": [{"url": url, "secret": SECRET}, {"url": f"{url}/signed", "domain": DOMAIN}],
        "schedules": [*config["schedules"], {"name": "index", "expression": "rate(1 day)", "export": export}],
    }


@pytest.fixture(scope="package")
def cluster():
    """The address that the stack knows. A test that exports puts OpenSearch behind it."""
    with Proxy(upstream=0) as proxy:
        yield proxy


@pytest.fixture(scope="package")
def deployment(tmp_path_factory, cluster):
    with deployed(tmp_path_factory.mktemp("cloud"), exporting(CONFIG, cluster.url)) as account:
        account.create_bucket("lake")
        account.create_bucket("far", "eu-west-1")
        for database in ("raw", "clean", "reports"):
            account.glue("CreateDatabase", DatabaseInput={"Name": database})
        yield account


@pytest.fixture
def account(deployment):
    """A test fails if a role's policy refuses any call, even one that the caller can do without."""
    deployment.gateway.denials.clear()
    yield deployment
    assert deployment.gateway.denials == []


@pytest.fixture
def lakededup(account) -> Terminal:
    return Terminal(account)


@pytest.fixture
def name(request) -> str:
    """For the prefixes and tables of one test."""
    return re.sub(r"\W+", "_", request.node.name).lower().removeprefix("test_").strip("_")


@pytest.fixture
def raw(name) -> str:
    return f"s3://lake/raw/{name}"


@pytest.fixture
def clean(name) -> str:
    return f"s3://lake/clean/{name}"


def prepare(account, folder, source, count, file_size) -> Job:
    rows, flags = tables.rows(count), [*tables.FLAGS, "--file-size", file_size]
    for number in range(4):
        tables.put(account, f"{source}/{number}.parquet", rows.slice(number * count // 4, count // 4))
    report = json.loads(cli.execute(cli.command(source, folder, *flags)).stdout)
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    return Job(source, flags, tables.survivors(rows), report, files)


@pytest.fixture(scope="package")
def large(deployment, tmp_path_factory) -> Job:
    """Enough for eight tasks in each Map."""
    return prepare(deployment, tmp_path_factory.mktemp("large"), "s3://lake/raw/large", 480_000, "560KiB")


@pytest.fixture(scope="package")
def small(deployment, tmp_path_factory) -> Job:
    return prepare(deployment, tmp_path_factory.mktemp("small"), "s3://lake/raw/small", 1000, "1MiB")
