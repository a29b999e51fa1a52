"""How Lakelet's trials stand against a workload's targets and goals."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bench.engine import Engine, Role
from bench.workload import META_BYTES, Target, Trial, Workload

_RIVALS = {
    Role.FLOOR: "the floor",
    Role.PEER: "the fastest peer",
    Role.BASELINE: "Lakelet on Delta",
    Role.DUCKLAKE: "DuckLake",
    Role.NEWER: "DuckDB 2.0",
}


@dataclass
class Entry:
    """One engine's trials of one workload."""

    engine: Engine
    trials: list[Trial] = field(default_factory=list)
    error: str | None = None
    # The seconds for which a trial had worked when it was given up.
    stopped_after: float | None = None

    @property
    def seconds(self) -> float:
        return self.stopped_after or statistics.median(trial.seconds for trial in self.trials)

    @property
    def bytes_written(self) -> float:
        return statistics.median(trial.bytes_written for trial in self.trials)

    def figure(self, name: str) -> float:
        return statistics.median(trial.figures[name] for trial in self.trials)

    @property
    def peak_memory_bytes(self) -> int:
        return max(trial.run.peak_memory_bytes for trial in self.trials)


@dataclass(frozen=True)
class Verdict:
    measure: str
    value: float
    target: float | None
    goal: float | None
    less_is_better: bool = False
    # Named where several engines could be the fastest.
    rival: str | None = None
    is_underestimate: bool = False

    def share_of(self, limit: float) -> float:
        """1 or more if the limit is reached."""
        return limit / self.value if self.less_is_better else self.value / limit

    def reaches(self, limit: float) -> bool:
        return self.share_of(limit) >= 1


def subject_of(entries: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in entries if entry.engine.role == Role.SUBJECT and not entry.error), None)


def verdicts(entries: Sequence[Entry], workload: Workload) -> list[Verdict]:
    ours = subject_of(entries)
    if ours is None:
        return []
    races = [verdict for target in workload.targets for verdict in _judge(ours, entries, target)]
    return races + [
        Verdict(bound.figure, ours.figure(bound.figure), bound.least or bound.most, bound.goal, bound.least is None)
        for bound in workload.bounds
        if bound.figure in ours.trials[0].figures
    ]


def _judge(ours: Entry, entries: Sequence[Entry], target: Target) -> Iterator[Verdict]:
    """Nothing if a rival failed, since it may be the fastest."""
    rivals = [entry for entry in entries if entry.engine.role == target.against]
    if not rivals or any(entry.error for entry in rivals):
        return
    best = min(rivals, key=lambda entry: entry.seconds)
    yield Verdict(
        f"× the speed of {_RIVALS[target.against]}",
        best.seconds / ours.seconds,
        target.speed,
        target.goal,
        rival=best.engine.name if target.against == Role.PEER else None,
        is_underestimate=best.stopped_after is not None,
    )
    if target.size:
        size = (ours.bytes_written - ours.figure(META_BYTES)) / best.bytes_written
        measure = f"× the bytes of {_RIVALS[target.against]}, without meta columns"
        yield Verdict(measure, size, target.size, None, less_is_better=True)
