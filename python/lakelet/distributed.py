"""Reads and writes whose work other processes do, under any scheduler. lakelet.ray is built on it.

A driver plans and commits. Workers open the same lake, with the same version of Lakelet, and the two exchange only
bytes.
"""

from __future__ import annotations

import datetime
import os
from typing import Any, NamedTuple, Self, Unpack

from lakelet import _native, _options
from lakelet._effect import Effect
from lakelet._errors import InvalidError
from lakelet._lake import Lake, _reported
from lakelet._options import Names, WriteArguments
from lakelet._result import Result
from lakelet._sources import source_of

__all__ = ["Job", "Scan", "Task", "TaskSizes", "read_task", "run_task", "write_part"]


class Task(NamedTuple):
    """Work that any worker can do, any number of times."""

    data: bytes
    files: int
    size_bytes: int
    """Of the files that it reads."""
    rows: int | None
    """That a scan's task gives, where metadata tells."""


class TaskSizes(NamedTuple):
    """Work is cut into about `tasks` tasks, as far as their sizes allow. No file is split."""

    tasks: int = 16
    least_bytes: int = 64 << 20
    most_bytes: int = 1 << 30


_USUAL_SIZES = TaskSizes()


class Scan:
    """One snapshot of a table, with the schema that it had then.

    Args:
        table: A name, or a table's location.
        version: A version, or the name of a tag or branch. By default the latest.
        timestamp: In place of that, the time at which the version was the latest.
    """

    def __init__(
        self,
        lake: Lake,
        table: str | os.PathLike[str],
        version: int | str | None = None,
        timestamp: datetime.datetime | datetime.date | str | None = None,
    ) -> None:
        self.lake = lake
        self.table = os.fspath(table)
        number, name = (None, version) if isinstance(version, str) else (version, None)
        moment = None if timestamp is None else str(timestamp)
        self._native = _native.Scan(_own_session(lake), self.table, number, name, moment)

    @property
    def version(self) -> int:
        """Negative for a table that has no version yet."""
        return self._native.version

    def plan(
        self, columns: Names | None = None, filter: str | None = None, sizes: TaskSizes = _USUAL_SIZES
    ) -> list[Task]:
        """The tasks for read_task(), of which there is always one. `filter` is a condition in SQL."""
        return [Task(*task) for task in self._native.plan(_options.names_of(columns), filter or "", _checked(sizes))]

    def no_rows(self, columns: Names | None = None, filter: str | None = None) -> Result:
        """An empty result, with the columns that the tasks give."""
        return read_task(self.lake, Task(*self._native.empty_task(_options.names_of(columns), filter or "")))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scan, (self.lake, self.table, self.version)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Job:
    """One commit to one table. Closing it uncommitted, as `with` does, deletes what its workers wrote."""

    def __init__(self, native: _native.Job) -> None:
        self._native = native

    @classmethod
    def write(
        cls, lake: Lake, table: str, schema: Any, sizes: TaskSizes = _USUAL_SIZES, **options: Unpack[WriteArguments]
    ) -> Self:
        """As Lake.write(), for rows that workers give to write_part().

        Args:
            schema: A pyarrow schema, or a frame of which only the columns count.
        """
        source = source_of(schema.empty_table() if hasattr(schema, "empty_table") else schema)
        return cls(_native.Job(_own_session(lake), table, *source, _options.write_options(**options), _checked(sizes)))

    @classmethod
    def optimize(
        cls,
        lake: Lake,
        table: str,
        sizes: TaskSizes = _USUAL_SIZES,
        *,
        where: str | None = None,
        zorder_by: Names | None = None,
        full: bool = False,
    ) -> Self:
        """As Table.optimize(), with all the work in tasks()."""
        name = _options.literal(table, lake._dialect) if _options.is_location(table) else _options.table_name(table)
        statement = _options.optimize_statement(name, where, zorder_by, full)
        return cls(_native.Job(_own_session(lake), statement, _checked(sizes)))

    @property
    def description(self) -> bytes:
        """What write_part() needs."""
        return self._native.description

    @property
    def is_repeat(self) -> bool:
        """The table has the write's application version already, so there is nothing to do."""
        return self._native.is_repeat

    def add(self, report: bytes) -> None:
        """Takes what write_part() or run_task() returned. Of several attempts at one part or task, the first counts."""
        self._native.add(report)

    def tasks(self) -> list[Task]:
        """The work for run_task() that is left once every part has been added. Call it once."""
        return [Task(*task) for task in self._native.tasks()]

    def commit(self) -> Effect:
        """Needs a report for each of the tasks."""
        return _reported(self._native.commit())

    def close(self) -> None:
        """Ends the job. Workers that still run delete their own files."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_task(lake: Lake, task: Task | bytes) -> Result:
    """The live rows of a task of Scan.plan()."""
    return Result(_native.read_task(_own_session(lake), _bytes_of(task)))


def write_part(lake: Lake, job: bytes, number: int, data: Any) -> bytes:
    """Writes some of a job's rows, and returns a report for Job.add().

    Args:
        job: Job.description.
        number: The part's own, below 2**23, which all attempts at it share. In an upsert, a higher one comes later.
        data: As for Lake.write().
    """
    return _native.write_part(_own_session(lake), job, number, *source_of(data))


def run_task(lake: Lake, task: Task | bytes) -> bytes:
    """Runs a task of Job.tasks(), and returns a report for Job.add()."""
    return _native.run_task(_own_session(lake), _bytes_of(task))


def _own_session(lake: Lake) -> _native.Session:
    with lake._turn() as session:
        if session.in_transaction:
            raise InvalidError("Workers cannot take part in a transaction. Commit it, or use another connection")
        return session


def _bytes_of(task: Task | bytes) -> bytes:
    return task.data if isinstance(task, Task) else task


def _checked(sizes: TaskSizes) -> TaskSizes:
    if sizes.tasks < 1 or sizes.least_bytes < 0 or sizes.most_bytes < 1:
        raise InvalidError(f"Tasks must number at least 1, and cannot have a negative size: {sizes}")
    return sizes
