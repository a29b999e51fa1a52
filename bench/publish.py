"""Writes the newest results of each workload into docs/performance.md, as its table and its chart."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.chart import draw_chart
from bench.engine import Role
from bench.formats import FORMATS
from bench.verdicts import Verdict
from tools.process import DevError

_TABLE = re.compile(r"(?m)^\| Workload \| Measure \|.*\n(\|.*\n)+")


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_memory_bytes: int
    rounds: int
    verdicts: Sequence[Verdict]


# By workload, format and scale.
Results = dict[tuple[str, str, float], Result]


def read_results(files: Iterable[Path]) -> Results:
    """A later file's result replaces an earlier one's."""
    results: Results = {}
    for run in (json.loads(file.read_text()) for file in files):
        for workload, outcome in run["workloads"].items():
            for engine in outcome["engines"].values():
                if run.get("scale") and engine["role"] == Role.SUBJECT and not engine["error"]:
                    results[workload, run["format"], run["scale"]] = Result(
                        engine["median_seconds"],
                        max(trial["peak_memory_bytes"] for trial in engine["trials"]),
                        len(engine["trials"]),
                        [Verdict(**verdict) for verdict in outcome["verdicts"]],
                    )
    return results


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def _measures(results: Results, workload: str) -> dict[str, dict[str, Verdict]]:
    """By measure and format. Some are taken only at ten times the size."""
    measures: dict[str, dict[str, Verdict]] = {}
    for scale, name in itertools.product((1, 10), FORMATS):
        for verdict in result.verdicts if (result := results.get((workload, name, scale))) else ():
            measures.setdefault(verdict.measure, {}).setdefault(name, verdict)
    return measures


def _limit_cell(limits: dict[str, float | None]) -> str:
    usual = next(iter(limits.values()))
    others = [f"({name.title()} {_number(limit)})" for name, limit in limits.items() if limit and limit != usual]
    return " ".join([_number(usual), *others]) if usual else ""


def _verdict_cell(verdict: Verdict | None) -> str:
    if verdict is None:
        return ""
    text = f"{'over ' if verdict.is_underestimate else ''}{_number(verdict.value)}"
    if verdict.target and not verdict.reaches(verdict.target):
        text = f"**{text} ✗**"
    elif verdict.goal and not verdict.reaches(verdict.goal):
        text = f"**{text}**"
    return f"{text} ({verdict.rival})" if verdict.rival else text


def _time_cell(result: Result | None) -> str:
    if result is None:
        return ""
    return f"{_number(result.seconds)} s, {result.peak_memory_bytes / 1e6:,.0f} MB{' ¹' if result.rounds == 1 else ''}"


def _growth_cell(results: Results, workload: str) -> str:
    for smaller, larger, mark in ((1, 10, ""), (0.1, 1, " †")):
        small, large = (results.get((workload, "delta", scale)) for scale in (smaller, larger))
        if small and large:
            memory = large.peak_memory_bytes / small.peak_memory_bytes
            return f"{large.seconds / small.seconds:.1f}× time, {memory:.1f}× memory{mark}"
    return ""


def _rows(results: Results, workload: str) -> Iterator[list[str]]:
    times = [_time_cell(results.get((workload, name, 1))) for name in FORMATS]
    if any(times):
        yield [f"`{workload}`", "time and peak memory", "", "", *times, _growth_cell(results, workload)]
    for measure, verdicts in _measures(results, workload).items():
        target = _limit_cell({name: verdict.target for name, verdict in verdicts.items()})
        goal = _limit_cell({name: verdict.goal for name, verdict in verdicts.items()})
        yield ["", measure, target, goal, *(_verdict_cell(verdicts.get(name)) for name in FORMATS), ""]


def as_table(results: Results, workloads: Iterable[str]) -> str:
    head = ["Workload", "Measure", "Target", "Goal", *map(str.title, FORMATS), "Ten times the size"]
    rows = [head, ["---"] * len(head), *(row for workload in workloads for row in _rows(results, workload))]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def publish(folder: Path, workloads: Sequence[str], page: Path) -> None:
    results = read_results(sorted(folder.glob("*.json")))
    if not any(scale == 1 for _, _, scale in results):
        raise DevError(f"{folder} has no results at the usual size; run ./dev bench first")
    text, count = _TABLE.subn(lambda _: as_table(results, workloads), page.read_text())
    if count != 1:
        raise DevError(f"{page} must have one table that starts with the columns Workload and Measure")
    shares = {
        f"{workload}: {measure}": {name: each.share_of(each.goal) for name, each in verdicts.items() if each.goal}
        for workload in workloads
        for measure, verdicts in _measures(results, workload).items()
    }
    draw_chart({label: row for label, row in shares.items() if row}, page.with_suffix(".svg"))
    page.write_text(text)
