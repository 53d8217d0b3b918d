"""Bloom filters that together exceed --memory, and so lie between the columns instead of behind them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import cli
from harness.readers import Filter, Tally
from test_memory import measured

ROWS, COLUMNS = 1_000_000, 70


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """The output and peak memory of a run that drops only the first row."""
    n = np.arange(ROWS)
    table = pa.table({"n": n, "id": np.maximum(n, 1)} | {f"c{c}": n for c in range(COLUMNS)})
    source, dest = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("dest")
    pq.write_table(
        table,
        source / "part.parquet",
        use_dictionary=False,
        column_encoding="DELTA_BINARY_PACKED",
        bloom_filter_options={name: {"ndv": 100} for name in table.column_names},
    )
    _, peak = measured(cli.command(source, dest, "--key", "id", "--memory", "128MiB"))
    return cli.data_files(dest), peak


def test_peak_memory_stays_under_the_limit(outcome):
    outputs, peak = outcome
    assert sum(path.stat().st_size for path in outputs) > 128 * 2**20
    assert peak <= 128 * 2**20


def test_every_reader_finds_the_survivors(outcome, engines):
    outputs, _ = outcome
    want = {
        Filter(column, "=", n): Tally.of(pa.table({"n": pa.array([n] if n else [], pa.int64())}))
        for column in ("c0", f"c{COLUMNS - 1}")
        for n in (0, 1, ROWS - 1)
    }
    for reader in engines.values():
        assert reader.tally(outputs, list(want)) == want, reader.name
