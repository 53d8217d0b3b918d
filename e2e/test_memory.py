"""--memory bounds the peak resident memory of the process, on a table whose keys alone exceed it."""

import re
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import cli

ROWS, KEYS, FILES = 20_000_000, 16_000_000, 4
LIMIT = 256 * 2**20

# A child starts with its parent's peak, and pytest's is large. So a small process stands in between.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def measured(command, status=0):
    """The finished process, and its peak."""
    done = cli.execute([sys.executable, "-I", "-S", "-c", MEASURE, *command], status)
    return done, int(done.stderr.splitlines()[-1]) * MAXRSS_UNIT


def key_of(version):
    """Scatters the keys. Versions that are KEYS apart share one, as the multiplier is prime."""
    return version * 1_000_003 % KEYS


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrow")
    for number, version in enumerate(np.split(np.arange(ROWS)[::-1], FILES)):
        table = pa.table({"id": key_of(version), "version": version, "amount": version % 1000 / 4})
        # One row group per file: larger than any worker's share of the memory.
        pq.write_table(table, folder / f"part-{number}.parquet", row_group_size=len(version))
    return folder


@pytest.mark.parametrize("workers", [[], ["--workers", "16"]], ids=["default-workers", "16-workers"])
def test_peak_memory_stays_under_the_limit(workers, narrow, dest):
    flags = ["--key", "id", "--latest", "version", "--memory", "256MiB", *workers]

    done, peak = measured(cli.command(narrow, dest, *flags))

    assert peak <= LIMIT, f"peak of {peak / 2**20:.0f} MiB"
    assert cli.Report.parse(done.stdout) == cli.Report(ROWS, KEYS)
    summary = duckdb.sql(f"""
        SELECT count(DISTINCT version), min(version), max(version),
               bool_and(id = version * 1000003 % {KEYS} AND amount = version % 1000 / 4)
        FROM '{dest}/*.parquet'
    """)
    assert summary.fetchone() == (KEYS, ROWS - KEYS, ROWS - 1, True)


def write_long_texts(folder, count, distance, group_rows, *, share_a_key):
    """Every so many rows has a text of 100 KB, but none that a sample of a large group's start would see."""
    rows = np.arange(count * distance)
    texts = pa.array([f"{n:06}{'x' * 100_000}" for n in range(count)])
    is_long = rows % distance == distance - 1
    ids = np.where(is_long & share_a_key, -1, rows)
    table = pa.table({"id": ids, "text": texts.take(pa.array(rows // distance, mask=~is_long))})
    folder.mkdir()
    options = {"use_dictionary": False, "write_statistics": False, "write_batch_size": 16}
    pq.write_table(table, folder / "a.parquet", group_rows, **options)
    return folder


BY_TEXT = ["--key", "id", "--latest", "text", "--memory", "128MiB"]


@pytest.mark.parametrize(
    ("distance", "group_rows"),
    [(1, 1), (2_000, 100_000), (2_500, 7_500_000)],
    ids=["tiny-groups", "rare", "unsampled"],
)
def test_one_key_whose_records_exceed_the_limit(distance, group_rows, tmp_path, dest):
    repeats = 3_000
    source = write_long_texts(tmp_path / "source", repeats, distance, group_rows, share_a_key=True)

    done, peak = measured(cli.command(source, dest, *BY_TEXT))

    assert peak <= 128 * 2**20
    assert cli.Report.parse(done.stdout) == cli.Report(repeats * distance, repeats * (distance - 1) + 1)
    assert duckdb.sql(f"SELECT text[:6] FROM '{dest}/*.parquet' WHERE id = -1").fetchall() == [("002999",)]


def test_few_rows_whose_records_exceed_the_limit(tmp_path, dest):
    source = write_long_texts(tmp_path / "source", 2_000, 1, 2_000, share_a_key=False)

    done, peak = measured(cli.command(source, dest, *BY_TEXT))

    assert peak <= 128 * 2**20
    assert cli.Report.parse(done.stdout) == cli.Report(2_000, 2_000)


@pytest.mark.parametrize("use_dictionary", [True, False], ids=["in-a-dictionary", "all-together"])
def test_long_values_that_no_plan_can_foresee_are_refused_within_the_limit(use_dictionary, tmp_path, dest):
    rows, source = np.arange(4_000_000), tmp_path / "source"
    is_long = (rows >= 5_000) & (rows < 8_000)
    table = pa.table({"id": rows, "text": pa.array(["x", "x" * 100_000]).take(is_long.astype("int32"))})
    source.mkdir()
    options = {"use_dictionary": use_dictionary, "write_statistics": False, "write_batch_size": 16}
    pq.write_table(table, source / "a.parquet", len(rows), **options)

    done, peak = measured(cli.command(source, dest, *BY_TEXT), status=1)

    assert peak <= 128 * 2**20
    assert re.search(r"a\.parquet: .*cannot fit in --memory 128 MiB", done.stderr)
    done = cli.execute(cli.command(source, dest, *BY_TEXT, "--memory", "4GiB"))
    assert cli.Report.parse(done.stdout) == cli.Report(len(rows), len(rows))


def test_the_collectors_ballast_is_never_resident(tmp_path):
    """Whether it would be zeroed depends on what start-up has freed, which differs between runs."""
    pq.write_table(pa.table({"id": [1]}), tmp_path / "a.parquet")
    binary, *_ = cli.command(tmp_path, tmp_path)
    script = 'for _ in $(seq 300); do "$0" plan "$1" --key id || exit; done'

    _, peak = measured(["sh", "-c", script, binary, str(tmp_path)])

    assert peak < 64 * 2**20


@pytest.mark.parametrize("order", ["lsn,updated", "updated,lsn"])
def test_deletes_with_a_null_order_value_stay_under_the_limit(source, dest, order):
    """Such deletes are audited against their key's winner, so they are not dropped as early as other rows."""
    row_count = 1_000_000
    for number in range(16):
        columns = {
            "id": np.zeros(row_count, np.int64),
            "lsn": np.arange(row_count) + number * row_count,
            "updated": pa.array(np.ones(row_count, np.int64), mask=np.arange(row_count) % 2 == 1),
            "op": pa.repeat("D", row_count),
        }
        pq.write_table(pa.table(columns), source / f"{number}.parquet")
    flags = ["--key", "id", "--latest", order, "--delete-when", "op=D", "--memory", "128MiB"]

    done, peak = measured(cli.command(source, dest, *flags))

    assert cli.Report.parse(done.stdout) == cli.Report(16 * row_count, 0)
    assert peak < 128 * 2**20
