"""Drive bin/lakededup as a user would."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

BINARY = Path(__file__).resolve().parents[2] / "bin" / "lakededup"


@dataclass(frozen=True)
class Report:
    rows_in: int
    rows_out: int
    null_keys: int = 0

    @staticmethod
    def parse(stdout: str) -> "Report":
        report = json.loads(stdout)
        assert report["rowsIn"] == report["rowsOut"] + report["duplicates"] + report["deleted"]
        return Report(report["rowsIn"], report["rowsOut"], report["nullKeys"])


def command(source: Path | str, dest: Path | str, *flags: str) -> list[str]:
    return [str(BINARY), "run", str(source), str(dest), *flags, "--json"]


def execute(argv: list[str], status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(argv, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, f"{' '.join(argv)}\nexit status {done.returncode}\n{done.stderr}"
    return done


def run(source: Path | str, dest: Path | str, *flags: str) -> Report:
    return Report.parse(execute(command(source, dest, *flags)).stdout)


def failure(source: Path, dest: Path, *flags: str) -> str:
    """The error message of a run that must fail, and leave nothing behind."""
    message = execute(command(source, dest, *flags), status=1).stderr
    assert not dest.exists()
    return message


def data_files(folder: Path) -> list[Path]:
    """The files of a table, in the order that breaks ties."""
    visible = (path for path in folder.rglob("[!_.]*") if path.is_file())
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(255), str(path)))


def only_file(folder: Path) -> Path:
    files = data_files(folder)
    assert len(files) == 1, files
    return files[0]
