"""The deduplicating workflow, as its user meets it."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from cloud.bed.account import Account
from cloud.bed.calls import ACCOUNT, REGION, Call
from cloud.bed.faults import Choice, invokes
from harness import cli

NAME = "lakededup"
MACHINE = f"arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:{NAME}"
MAPS = ["partition", "dedup", "compact"]
STAGES = ["plan", "partition", "shuffle", "dedup", "layout", "compact", "commit", "publish"]


@dataclass
class Job:
    """A source and flags, and what a run of them on this machine gave."""

    source: str
    flags: list[str]
    survivors: pa.Table
    report: dict[str, Any]
    files: dict[str, bytes]


@dataclass
class Terminal:
    account: Account

    def __call__(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        environment = self.account.gateway.environment
        done = subprocess.run(
            [cli.BINARY, *arguments], env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, (
            f"{' '.join(arguments)}\nexit status {done.returncode}\n{done.stderr}"
        )
        return done

    def json(self, *arguments: str, status: int = 0) -> Any:
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def failure(self, *arguments: str) -> str:
        return self(*arguments, status=1).stderr.splitlines()[-1]

    def failed_execution(self, *arguments: str) -> str:
        return self("start", *arguments, status=1).stderr.splitlines()[0]


def stage_of(invocation: Call) -> str:
    return str(invocation.parameters["function"]).removeprefix(f"{NAME}-")


def invocations(calls: Iterable[Call]) -> Counter[str]:
    return Counter(stage_of(call) for call in calls if invokes(call))


def task_numbers(calls: Iterable[Call], stage: str) -> set[int]:
    return {call.parameters["payload"]["task"] for call in calls if invoking(stage)(call)}


def invoking(stage: str, task: int | None = None) -> Choice:
    return lambda call: (
        invokes(call) and stage_of(call) == stage and task in (None, call.parameters["payload"].get("task"))
    )


def counts(report: dict[str, Any]) -> dict[str, Any]:
    """The part of a report that does not depend on where, or in how many attempts, the job ran."""
    return {
        name: value
        for name, value in report.items()
        if name not in {"seconds", "location", "table", "filesReused"}
    }
