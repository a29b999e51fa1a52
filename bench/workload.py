"""What every workload has. It prepares its data once, then runs and checks one trial at a time."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.checks import checksum_query, require_results, require_snappy
from bench.engine import Engine, Role, Rows, Run
from bench.formats import TableFormat
from tools.tpch import tpch_folder

# A figure that a target's size leaves out.
META_BYTES = "bytes of meta columns"


@dataclass(frozen=True)
class Sizes:
    scale_factor: float = 1.0
    commits: int = 1000
    files: int = 100_000
    small_files: int = 1000
    upserts: int = 1000
    # Of the UUID table. Its small version has a tenth of them.
    uuid_rows: int = 50_000_000
    large_scale_factor: float = 10.0

    def times(self, scale: float) -> "Sizes":
        scaled: dict[str, Any] = {name: type(size)(size * scale) for name, size in asdict(self).items()}
        return Sizes(**scaled)


QUICK = Sizes(
    scale_factor=0.01, commits=12, files=1000, small_files=20, upserts=12, uuid_rows=50_000, large_scale_factor=0.02
)


@dataclass(frozen=True)
class Target:
    """Lakelet's speed as a multiple of the fastest engine of a role, and its bytes written as one, at most.

    `speed` is what it must keep, and `goal` what it aims for.
    """

    against: Role
    speed: float | None = None
    goal: float | None = None
    size: float | None = None


# Where only Spark competes.
LIKE_DELTA = Target(Role.BASELINE, speed=1 / 3)


@dataclass(frozen=True)
class Bound:
    """On one of the figures of Lakelet's trials. Less is better unless it has a `least`."""

    figure: str
    least: float | None = None
    most: float | None = None
    goal: float | None = None


@dataclass(frozen=True)
class Trial:
    seconds: float
    bytes_written: int
    run: Run
    figures: dict[str, float] = field(default_factory=dict)


class Workload(ABC):
    targets: Sequence[Target] = ()
    bounds: Sequence[Bound] = ()
    roles = frozenset(Role) - {Role.BASELINE, Role.NEWER}
    times_writes = False
    # A peer is stopped when it has taken so many times as long as Lakelet.
    patience: float | None = None

    def __init__(self, scratch: Path, sizes: Sizes, table_format: TableFormat) -> None:
        self.scratch = scratch
        self.sizes = sizes
        self.format = table_format
        self.prepare()

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def trial(self, engine: Engine) -> Trial: ...

    def admits(self, engine: Engine) -> bool:
        return engine.role in self.roles and (engine.writes or not self.times_writes)

    @classmethod
    def suits(cls, table_format: TableFormat) -> bool:
        return True

    def _source(self, table: str) -> Path:
        return tpch_folder(self.sizes.scale_factor) / f"{table}.parquet"

    def _lake(self, engine: Engine) -> Path:
        return self.scratch / engine.name.replace(" ", "-")

    def _loaded_lake(self, engine: Engine, tables: tuple[str, ...]) -> Path:
        """Each engine reads the files that it wrote itself."""
        lake = self._lake(engine)
        if not lake.exists():
            for table in tables:
                engine.create(lake, table, self._source(table))
            require_snappy(lake)
            os.sync()
        return lake

    def _restored_lake(self, engine: Engine, make: Callable[[Path], object]) -> Path:
        """For a trial that changes its table. Some formats store their location, so the copy goes back to one place."""
        lake = self._lake(engine)
        original = lake.with_suffix(".original")
        if not original.exists():
            make(lake)
            lake.rename(original)
        shutil.copytree(original, lake, copy_function=_link_or_copy)
        return lake

    def _write(
        self,
        engine: Engine,
        table: str,
        expected: list[Rows],
        write: Callable[[], Run],
        inspect: Callable[[Path], dict[str, float]] = lambda lake: {},
    ) -> Trial:
        lake = self._lake(engine)
        before = size_of(lake)
        # Otherwise an engine that syncs would pay for the dirty pages of one that does not.
        os.sync()
        run = write()
        trial = Trial(sum(run.steps), size_of(lake) - before, run, inspect(lake))
        checker = self.format.checker if engine.role in (Role.SUBJECT, Role.PEER) else engine
        require_results(checker.query(lake, [table], [checksum_query(table)]).results, expected)
        require_snappy(lake)
        shutil.rmtree(lake)
        return trial


def _link_or_copy(source: str, target: str) -> None:
    """No engine changes a Parquet file in place."""
    (os.link if source.endswith(".parquet") else shutil.copy2)(source, target)


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def checked_read(run: Run, expected: list[Rows]) -> Trial:
    require_results(run.results, expected)
    return Trial(sum(run.steps), 0, run)
