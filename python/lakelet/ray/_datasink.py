"""Writes a Ray dataset to a table."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import pyarrow
import ray.data
from ray.data.block import BlockAccessor

from lakelet import _options
from lakelet._effect import Effect
from lakelet._errors import InternalError, InvalidError, NotFoundError
from lakelet._options import WriteArguments
from lakelet._sources import cast_exactly
from lakelet.distributed import Job, Scan, TaskSizes, write_part
from lakelet.ray._jobs import cluster_sizes, finish
from lakelet.ray._lakes import LakeLike, lake_of, worker_lake

_PART_BYTES = 512 << 20


def write(
    dataset: ray.data.Dataset,
    lake: LakeLike,
    table: str,
    *,
    schema: pyarrow.Schema | None = None,
    part_bytes: int = _PART_BYTES,
    sizes: TaskSizes | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    **options: Unpack[WriteArguments],
) -> Effect:
    """Writes a dataset in one commit, and creates the table if there is none. See LakeletDatasink for the arguments."""
    sink = LakeletDatasink(
        lake, table, schema=schema, part_bytes=part_bytes, sizes=sizes, ray_remote_args=ray_remote_args, **options
    )
    try:
        dataset.write_datasink(sink, ray_remote_args=dict(ray_remote_args or {}), concurrency=concurrency)
    finally:
        # Ray does not tell a sink of Ctrl-C.
        sink.close()
    assert sink.effect is not None
    return sink.effect


class LakeletDatasink(ray.data.Datasink):  # type: ignore[misc]
    """For Dataset.write_datasink(). Workers write the files, and the driver commits them once, or not at all.

    Args:
        lake: A connection, or a lake's location.
        schema: The columns of a new table, or those that `merge_schema` adds. By default those of the first block.
        part_bytes: How much of the dataset, as it is in memory, one task writes.
        sizes: Of the tasks that follow where there is a key. By default about two for each of the cluster's CPUs.
        ray_remote_args: The options of those tasks.
        options: `mode`, `format`, `key` and the others of Lake.write().
    """

    def __init__(
        self,
        lake: LakeLike,
        table: str,
        *,
        schema: pyarrow.Schema | None = None,
        part_bytes: int = _PART_BYTES,
        sizes: TaskSizes | None = None,
        ray_remote_args: Mapping[str, Any] | None = None,
        **options: Unpack[WriteArguments],
    ) -> None:
        _options.write_options(**options)
        if part_bytes < 1:
            raise InvalidError(f"part_bytes must be at least 1, not {part_bytes}")
        self._lake = lake_of(lake)
        self._lake_options = self._lake.options
        self._table = table
        self._schema = schema
        self._part_bytes = part_bytes
        self._sizes = sizes
        self._ray_remote_args = ray_remote_args
        self._options = options
        self._job: Job | None = None
        self._description: bytes | None = None
        self._guessed: dict[str, pyarrow.Field] = {}
        self.effect: Effect | None = None
        """What the write did, once it is complete."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lake": None, "_job": None}

    @property
    def min_bytes_per_write(self) -> int:
        """It also keeps Ray from fusing the write with earlier steps, and then showing the schema of their input."""
        return self._part_bytes

    def on_write_start(self, schema: pyarrow.Schema | None = None) -> None:
        self.close()
        self.effect = None
        if columns := self._schema or schema:
            self._start(columns)
        self._guessed = self._new_columns(schema) if schema and not self._schema else {}

    def _new_columns(self, schema: pyarrow.Schema) -> dict[str, pyarrow.Field]:
        """Those whose types only the first block has chosen."""
        try:
            stored = {name.lower() for name in Scan(self._lake, self._table).no_rows().schema.names}
        except NotFoundError:
            stored = set()
        return {field.name: field for field in schema if field.name.lower() not in stored}

    def _start(self, schema: pyarrow.Schema) -> Job:
        self._job = Job.write(self._lake, self._table, schema, self._sizes or cluster_sizes(), **self._options)
        self._description = b"" if self._job.is_repeat else self._job.description
        return self._job

    def write(self, blocks: Iterable[Any], ctx: Any) -> tuple[int, bytes] | None:
        accessors = map(BlockAccessor.for_block, blocks)
        tables = [block.to_arrow() for block in accessors if block.num_rows() > 0]
        if not tables or self._description == b"":
            return None
        if self._description is None:
            raise InvalidError(f"Ray did not tell the columns of the rows for table {self._table}. Give `schema`")
        # Ray infers each block's types by itself, so a column of NULLs has none.
        rows = pyarrow.concat_tables(tables, promote_options="permissive")
        for given, column in zip(rows.schema, rows.columns, strict=True):
            first = self._guessed.get(given.name, given)
            if first.type != given.type:
                # The table would round 1.5 into a column that the first block made one of integers.
                cast_exactly(column, _as_stored(first), "Give `schema`")
        return ctx.task_idx, write_part(worker_lake(self._lake_options), self._description, ctx.task_idx, rows)

    def on_write_complete(self, write_result: Any) -> None:
        try:
            job = self._job or self._start(self._schema or self._stored_schema())
            parts = [part for part in write_result.write_returns if part is not None]
            if len(dict(parts)) < len(parts):
                raise InternalError(f"Ray gave two tasks one number, so table {self._table} was left as it is")
            for _, report in parts:
                job.add(report)
            self.effect = finish(job, self._lake_options, self._ray_remote_args)
        finally:
            self.close()

    def _stored_schema(self) -> pyarrow.Schema:
        try:
            return Scan(self._lake, self._table).no_rows().schema
        except NotFoundError:
            raise InvalidError(
                f"The dataset is empty, so the columns of the new table {self._table} are not known. Give `schema`"
            ) from None

    def on_write_failed(self, error: Exception) -> None:
        self.close()

    def close(self) -> None:
        """Deletes the files of a write that has not committed."""
        job, self._job, self._description = self._job, None, None
        if job is not None:
            job.close()


def _as_stored(field: pyarrow.Field) -> pyarrow.Field:
    """With as much room as the table's column has."""
    kind, types = field.type, pyarrow.types
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _as_stored(field.with_type(kind.storage_type))
    if types.is_dictionary(kind):
        kind = kind.value_type
    elif types.is_null(kind):
        kind = pyarrow.int32()
    elif types.is_timestamp(kind):
        kind = pyarrow.timestamp("us", kind.tz)
    elif types.is_struct(kind):
        kind = pyarrow.struct(map(_as_stored, kind))
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        kind = pyarrow.large_list(_as_stored(kind.value_field))
    return field.with_type(kind)
