"""Reads a table as a Ray dataset."""

import copy
import datetime
import os
from collections.abc import Callable, Iterator
from typing import Any, Self

import pyarrow
import ray.data
from ray.data.block import BlockMetadata

from lakelet._errors import InvalidError
from lakelet._options import Names, names_of
from lakelet.distributed import Scan, Task, TaskSizes, read_task
from lakelet.ray._filters import columns_in, to_sql
from lakelet.ray._lakes import LakeLike, Options, lake_of, worker_lake

# What Ray assumes of Parquet too, before it has read any.
_BYTES_IN_MEMORY_PER_STORED = 5
_MOST_TASK_BYTES = 256 << 20
Moment = datetime.datetime | datetime.date | str


def read(
    lake: LakeLike,
    table: str | os.PathLike[str],
    *,
    columns: Names | None = None,
    filter: str | None = None,
    version: int | str | None = None,
    timestamp: Moment | None = None,
    **read_args: Any,
) -> ray.data.Dataset:
    """A table as a dataset. See LakeletDatasource for the arguments; any others go to ray.data.read_datasource()."""
    source = LakeletDatasource(lake, table, columns=columns, filter=filter, version=version, timestamp=timestamp)
    return ray.data.read_datasource(source, **read_args)


class LakeletDatasource(ray.data.Datasource):  # type: ignore[misc]
    """For ray.data.read_datasource(). Every run of the dataset reads the version that was chosen here.

    The dataset's own `filter(expr=...)` and `select_columns()` reach the scan too.

    Args:
        lake: A connection, or a lake's location.
        table: A name, or a table's location.
        filter: A condition in SQL.
        version: A version, or the name of a tag or branch. By default the latest.
        timestamp: In place of that, the time at which the version was the latest.
    """

    def __init__(
        self,
        lake: LakeLike,
        table: str | os.PathLike[str],
        *,
        columns: Names | None = None,
        filter: str | None = None,
        version: int | str | None = None,
        timestamp: Moment | None = None,
    ) -> None:
        super().__init__()
        self._scan = Scan(lake_of(lake), table, version, timestamp)
        self._filter = filter
        shape = self._scan.no_rows(names_of(columns), filter)
        self._sql_types = dict(shape.columns)
        self._schema = shape.schema
        self._columns: list[str] = self._schema.names
        self._predicate_expr: Any = None

    @property
    def version(self) -> int:
        """The version that is read."""
        return self._scan.version

    def supports_projection_pushdown(self) -> bool:
        return True

    def get_projection_map(self) -> dict[str, str]:
        return {name: name for name in self._columns}

    def apply_projection(self, projection_map: dict[str, str] | None) -> Self:
        if projection_map is None:
            return self
        self._require_columns(list(projection_map))
        projected = copy.copy(self)
        # A block without columns would lose its rows.
        projected._columns = list(projection_map) or self._columns[:1]
        return projected

    def supports_predicate_pushdown(self) -> bool:
        return True

    def apply_predicate(self, predicate_expr: Any) -> Any:
        self._require_columns(columns_in(predicate_expr))
        return super().apply_predicate(predicate_expr)

    def _require_columns(self, names: list[str]) -> None:
        if missing := [name for name in names if name not in self._columns]:
            raise InvalidError(
                f"The dataset of table {self._scan.table} has no column {missing[0]!r}, only {self._columns}"
            )

    def plan(self, parallelism: int = 1) -> list[Task]:
        """The tasks that a read would run, with their files counted."""
        columns, conditions = self._columns, [self._filter]
        if self._predicate_expr is not None:
            columns = list(dict.fromkeys(columns + columns_in(self._predicate_expr)))
            conditions.append(to_sql(self._predicate_expr, self._sql_types, self._scan.lake._dialect))
        condition = " AND ".join(f"({part}\n)" for part in conditions if part)
        return self._scan.plan(columns, condition, TaskSizes(max(parallelism, 1), 0, _MOST_TASK_BYTES))

    def estimate_inmemory_data_size(self) -> int:
        return sum(map(self._bytes_in_memory, self.plan()))

    def _bytes_in_memory(self, task: Task) -> int:
        return task.size_bytes * _BYTES_IN_MEMORY_PER_STORED * len(self._columns) // len(self._schema)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        schema = pyarrow.schema([self._schema.field(name) for name in self._columns])
        condition = None if self._predicate_expr is None else self._predicate_expr.to_pyarrow()
        options = self._scan.lake.options
        return [
            ray.data.ReadTask(
                _reader(options, task.data, condition, schema),
                BlockMetadata(
                    num_rows=task.rows if condition is None else None,
                    size_bytes=self._bytes_in_memory(task),
                    input_files=None,
                    exec_stats=None,
                ),
                schema=schema,
                per_task_row_limit=per_task_row_limit,
            )
            for task in self.plan(parallelism)
        ]


def _reader(
    options: Options, task: bytes, condition: Any, schema: pyarrow.Schema
) -> Callable[[], Iterator[pyarrow.Table]]:
    def read_blocks() -> Iterator[pyarrow.Table]:
        is_empty = True
        with read_task(worker_lake(options), task) as result:
            for batch in result.batches():
                block = pyarrow.Table.from_batches([batch])
                # The scan has only narrowed the rows down. Ray's expressions mean what they do in Arrow.
                block = (block if condition is None else block.filter(condition)).select(schema.names)
                if block.num_rows > 0:
                    is_empty = False
                    yield block
        if is_empty:
            yield schema.empty_table()

    return read_blocks
