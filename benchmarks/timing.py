"""The time and peak memory of a whole process."""

import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks import stopwatch
from benchmarks.markdown_table import duration
from dertrust.errors import DertrustError

PYTHON = sys.executable
DERTRUST = Path(sysconfig.get_path("scripts"), "dertrust")
SCORE = (DERTRUST, "score", "--format", "jsonl")

_LAST_CHARACTERS = 2000


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # of the largest process, where the command starts others
    messages: str

    @property
    def cells(self) -> tuple[str, str]:
        return duration(self.seconds), f"{self.peak_mb:,.0f} MB"


def timed(
    *command: str | Path,
    repeats: int = 1,
    environment: Mapping[str, str] | None = None,
    may_refuse: bool = False,
) -> Timing:
    """The median run. A command that fails, or refuses some input unasked, gives no figure."""
    runs = [_once([*map(str, command)], environment, may_refuse) for _ in range(repeats)]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


def _once(command: list[str], environment: Mapping[str, str] | None, may_refuse: bool) -> Timing:
    done = subprocess.run(
        [PYTHON, "-I", stopwatch.__file__, *command],
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode and not (may_refuse and done.stderr.endswith(" refused\n")):
        raise DertrustError(f"{shlex.join(command)}\n{done.stderr[-_LAST_CHARACTERS:]}")
    seconds, peak_mb = map(float, done.stdout.split())
    return Timing(seconds, peak_mb, done.stderr)
