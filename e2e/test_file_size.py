"""Output files come out near --file-size by what survives, whatever the source's layout."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import cli

ROWS = 1_200_000
TARGET = 2 * 2**20


@pytest.mark.parametrize("copies", [1, 3], ids=["all-survive", "a-third-survives"])
@pytest.mark.parametrize(
    ("files", "row_group_rows"),
    [(1, ROWS), (1, 2000), (200, ROWS)],
    ids=["one-huge-row-group", "small-row-groups", "small-files"],
)
def test_files_come_out_near_the_target(files, row_group_rows, copies, source, dest):
    rng = np.random.default_rng(1)
    noise = {name: rng.integers(0, 2**63, ROWS) for name in "abc"}
    table = pa.table({"id": np.arange(ROWS) // copies, **noise})
    for number in range(files):
        part = table.slice(number * ROWS // files, ROWS // files)
        pq.write_table(part, source / f"{number:03}.parquet", row_group_rows, use_dictionary=False)

    cli.run(source, dest, "--key", "id", "--file-size", str(TARGET))

    outputs = cli.data_files(dest)
    remainder, *sizes = sorted(path.stat().st_size / TARGET for path in outputs)
    assert 0.7 < sizes[0] <= sizes[-1] < 1.3, [remainder, *sizes]
    assert pq.read_table(outputs).sort_by("id") == table[copies - 1 :: copies]
    assert max(pq.read_metadata(path).num_row_groups for path in outputs) <= 2


@pytest.mark.parametrize(
    ("text_bytes", "distinct_count", "row_count", "unique_file_count"),
    [
        (500, 500, 10_000, 0),
        (500, 500, 10_000, 4),
        (50_000, 4, 100, 0),
        (8, 20_000, 60_000, 0),
        (400, 1100, 4000, 0),
    ],
    ids=["texts", "after-unique-texts", "tiny-files", "short-texts", "few-repeats"],
)
@pytest.mark.parametrize("page_rows", [1000, 20_000])
def test_merging_keeps_dictionaries_that_repeat(
    text_bytes, distinct_count, row_count, unique_file_count, page_rows, source, dest
):
    random = np.random.default_rng(1)
    for number in range(40):
        is_unique = number < unique_file_count
        texts = pa.array(
            random.bytes(text_bytes // 2).hex() for _ in range(1000 if is_unique else distinct_count)
        )
        column = texts if is_unique else texts.take(random.integers(distinct_count, size=row_count))
        ids = np.arange(len(column)) + number * 100_000
        pq.write_table(
            pa.table({"id": ids, "text": column}), source / f"{number}.parquet", max_rows_per_page=page_rows
        )

    cli.run(source, dest, "--key", "id")

    output = cli.only_file(dest)
    assert output.stat().st_size < 1.3 * sum(file.stat().st_size for file in source.iterdir())
    assert pq.ParquetFile(output).num_row_groups < 10
    assert pq.ParquetFile(output).metadata.num_rows > 30 * row_count
