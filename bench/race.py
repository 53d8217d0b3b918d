"""Runs all contenders on one table."""

import logging
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

from bench import machine, verify
from bench.contenders import CAP, LAKEDEDUP, ROOT, Contender
from bench.errors import BenchError
from bench.job import Task
from bench.measure import Run, count_rows, data_files, measure, size
from bench.tables import TABLES

log = logging.getLogger(__name__)

# A peer gets no further run while its median is this many times another's.
OUTCLASSED = 1.08


@dataclass(frozen=True)
class Entry:
    name: str
    is_peer: bool
    runs: list[Run] = field(default_factory=list)

    @property
    def median(self) -> Run:
        return Run(*map(statistics.median, zip(*map(astuple, self.runs), strict=True)))


@dataclass(frozen=True)
class Race:
    table: str
    files: int
    source_bytes: int
    rows_in: int
    floor_seconds: float
    entries: list[Entry]

    @property
    def ours(self) -> Run:
        return next(entry.median for entry in self.entries if entry.name == LAKEDEDUP)

    @property
    def capped(self) -> Run:
        return next(entry.median for entry in self.entries if entry.name.endswith(CAP))

    @property
    def fastest_peer(self) -> Entry:
        peers = (entry for entry in self.entries if entry.is_peer)
        return min(peers, key=lambda entry: entry.median.wall_seconds)

    @property
    def speed(self) -> float:
        return self.fastest_peer.median.wall_seconds / self.ours.wall_seconds


def race(name: str, source: Path, contenders: Sequence[Contender], repeat: int) -> Race:
    """Takes turns, so that a slow spell of the machine does not fall on one contender."""
    entries = [Entry(contender.name, contender.is_peer) for contender in contenders]
    while due := [i for i, entry in enumerate(entries) if _is_due(entry, entries, repeat)]:
        for i in due:
            is_last = len(entries[i].runs) == repeat - 1
            entries[i].runs.append(run_once(name, source, contenders[i], compare_rows=is_last))
    if len({run.output_bytes for entry in entries if not entry.is_peer for run in entry.runs}) > 1:
        raise BenchError(f"{name}: lakededup's runs wrote different files")
    floor = 0.0 if TABLES[name].job.only_check else _floor_seconds(source)
    return Race(name, len(data_files(source)), size(source), count_rows(source), floor, entries)


def _is_due(entry: Entry, entries: Sequence[Entry], repeat: int) -> bool:
    if len(entry.runs) in (0, repeat):
        return not entry.runs
    if not entry.is_peer:
        return entry.name == LAKEDEDUP
    best = min(other.median.wall_seconds for other in entries if other.is_peer)
    return entry.median.wall_seconds <= OUTCLASSED * best


def _floor_seconds(source: Path) -> float:
    paths = "\n".join(map(str, sorted(data_files(source), key=str)))
    command = [ROOT / "bin" / "floor", verify.keep_file(source)]
    return float(subprocess.check_output(command, input=paths, text=True)) / machine.cores()


def run_once(name: str, source: Path, contender: Contender, *, compare_rows: bool = False) -> Run:
    """Always checks the number of rows that were kept."""
    table = TABLES[name]
    want = verify.expected(source, table.job)
    # Beside the source, because the system's temporary folder may be in memory or on another disk.
    with tempfile.TemporaryDirectory(prefix="run-", dir=source.parent) as folder:
        task = Task(
            table.job, source, Path(folder, "out"), Path(folder, "spill"), table.codec, machine.cores()
        )
        task.scratch.mkdir()
        run = measure(contender, task)
        log.info("%s: %s: %.2f s, %.0f MiB", name, contender.name, run.wall_seconds, run.peak_bytes / 2**20)
        if run.rows_out != want.rows:
            raise BenchError(f"{name}: {contender.name} kept {run.rows_out} rows, not {want.rows}")
        if compare_rows and not table.job.only_check and (got := verify.actual(task.dest)) != want:
            raise BenchError(f"{name}: {contender.name} kept the wrong rows: got {got}, want {want}")
    return run
