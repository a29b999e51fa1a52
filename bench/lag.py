"""How far a running pipeline is behind its source."""

import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bench.engine import TrialError

LAG = "s of lag at the 99th percentile, at half the target's rate"


def measure_lag(command: Sequence[str | Path], probe: Callable[[], int], load: Callable[[], int]) -> float:
    """Both functions change the source, and count the rows. The load starts once the probe's rows are committed.

    Each row counts with the lag of the oldest in its commit, so this errs on the high side.
    """
    with subprocess.Popen([*command, "--verbose"], stderr=subprocess.PIPE, text=True) as ingester:
        assert ingester.stderr is not None
        try:
            _await_commits(ingester.stderr, probe())
            count = load()
            commits = _await_commits(ingester.stderr, count)
        finally:
            ingester.terminate()
    return max(lag for lag, _ in commits if sum(rows for other, rows in commits if other >= lag) > count / 100)


def _await_commits(lines: Iterable[str], count: int) -> list[tuple[float, int]]:
    """The lag and the rows of each."""
    commits: list[tuple[float, int]] = []
    line = ""
    for line in lines:
        if commit := re.search(r"committed (\d+) rows? .*lag ([\d.]+) s", line):
            commits.append((float(commit[2]), int(commit[1])))
        if sum(rows for _, rows in commits) >= count:
            return commits
    raise TrialError(f"the pipeline ended: {line}")
