"""Frames, streams and Python's own collections as sources of Arrow batches."""

import datetime
import importlib.util
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lakelet._errors import InvalidError
from lakelet._optional import is_instance, require
from lakelet._options import quoted_name
from lakelet._result import Result
from lakelet._table import Table

Query = Callable[[str, list[Any]], Result]


class Source(NamedTuple):
    open: Callable[[], object]
    """Returns the capsule of an Arrow C stream. The engine calls it, from any thread."""
    is_repeatable: bool


def source_of(data: Any, failures: list[BaseException] | None = None, query: Query | None = None) -> Source:
    """The engine learns only the text of what a generator raises, so the exception is added to `failures`.

    Where there is no pyarrow, `query` converts Python's own collections.
    """
    if query and (isinstance(data, Mapping) or _is_list_of_dicts(data)) and not importlib.util.find_spec("pyarrow"):
        return Source(_queried(data, query).__arrow_c_stream__, True)
    if isinstance(data, Table):
        # Inside a transaction, no query can begin once the statement has.
        data = data.scan()
    if is_instance(data, "polars", "LazyFrame"):
        _refuse_objects(data.collect_schema())
        data = data.collect_batches() if hasattr(data, "collect_batches") else data.collect()
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        return Source(lambda: data.scanner().to_reader().__arrow_c_stream__(), True)
    if is_instance(data, "pyarrow.dataset", "Scanner"):
        data = data.to_reader()
    data = _as_arrow(data)
    if hasattr(data, "__arrow_c_stream__"):
        is_frame = is_instance(data, "pyarrow", "Table", "RecordBatch") or is_instance(data, "polars", "DataFrame")
        return Source(data.__arrow_c_stream__, is_frame)
    if is_instance(data, "builtins", "str", "bytes") or not isinstance(data, Iterable):
        raise TypeError(
            f"Cannot read rows from a {type(data).__name__}. Give a data frame, an Arrow table or stream, a dict of "
            "columns or a list of dicts; load() reads files"
        )
    return Source(_joined(iter(data), [] if failures is None else failures).__arrow_c_stream__, False)


def _is_list_of_dicts(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def _columns_of(data: Any) -> dict[Any, Any]:
    if isinstance(data, Mapping):
        return dict(data)
    if not all(isinstance(row, Mapping) for row in data):
        raise InvalidError("Cannot read a list of dicts: one of its rows is no dict")
    return {name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}}


def _queried(data: Any, query: Query) -> Result:
    data = _columns_of(data)
    if any(isinstance(column, str | bytes) for column in data.values()) or len(set(map(len, data.values()))) != 1:
        raise InvalidError("Cannot read a dict of columns: each must be a list, and all of one length")
    rows = query(f"SELECT {', '.join(f'unnest(?) AS {quoted_name(name)}' for name in data)}", list(data.values()))
    len(rows)  # keeps them for any number of readings
    return rows


def _as_arrow(data: Any) -> Any:
    """Converts what is held in memory, and leaves the rest."""
    if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
        data = data.to_frame()
    if is_instance(data, "pandas", "DataFrame"):
        return _converted("a pandas frame", lambda pyarrow: _from_pandas(pyarrow, data))
    if is_instance(data, "polars", "DataFrame"):
        _refuse_objects(data.schema)
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if hasattr(data, "__arrow_c_array__"):
        return _converted("an Arrow batch", lambda pyarrow: pyarrow.table(pyarrow.record_batch(data)))
    if isinstance(data, Mapping):
        return _converted("a dict of columns", lambda pyarrow: _from_columns(pyarrow, _columns_of(data)))
    if _is_list_of_dicts(data):
        return _converted("a list of dicts", lambda pyarrow: _from_columns(pyarrow, _columns_of(data)))
    return data


def _converted(what: str, convert: Callable[[Any], Any]) -> Any:
    pyarrow = require("pyarrow", f"Reading {what}")
    try:
        return convert(pyarrow)
    except (pyarrow.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InvalidError(f"Cannot read {what}: {'; '.join(map(str, error.args))}") from error


def _refuse_objects(schema: Mapping[str, Any]) -> None:
    """Polars would hand out their addresses."""
    for name, kind in schema.items():
        if is_instance(kind, "polars", "Object"):
            raise InvalidError(f'Column "{name}" holds Python objects. Convert them to text, numbers or structs')


def _from_columns(pyarrow: Any, columns: dict[Any, Any]) -> Any:
    table = pyarrow.table(columns)
    for field, values in zip(table.schema, columns.values(), strict=True):
        if isinstance(values, list | tuple):
            _refuse_mixed_times(pyarrow, field, values)
    return table


def _refuse_mixed_times(pyarrow: Any, field: Any, values: Iterable[Any]) -> None:
    """Arrow would drop the times of day beside a date, and take a time without a zone for UTC."""
    if pyarrow.types.is_date(field.type) or pyarrow.types.is_timestamp(field.type):
        # NaT is a datetime that is not equal to itself.
        days = (value for value in values if isinstance(value, datetime.date) and value == value)
        if len({day.tzinfo is None if isinstance(day, datetime.datetime) else None for day in days}) > 1:
            raise ValueError(f'column "{field.name}" mixes dates, times with a zone and times without. Give one kind')


def _from_pandas(pyarrow: Any, frame: Any) -> Any:
    """An index of unnamed row numbers is left out. Any other becomes the first columns."""
    index = frame.index
    levels = [
        level
        for level, name in enumerate(index.names)
        if name is not None or _holds_data(index.get_level_values(level))
    ]
    # set_index(..., drop=False) leaves the same values in both places.
    levels = [level for level in levels if not _is_column_too(frame, level)]
    frame = frame.set_axis([_column_name(label) for label in frame.columns], axis="columns")
    if levels:
        frame = frame.reset_index(level=levels)
        frame = frame.set_axis([str(label) for label in frame.columns], axis="columns")
    table = pyarrow.Table.from_pandas(frame, preserve_index=False)
    for position, (field, kind) in enumerate(zip(table.schema, frame.dtypes, strict=True)):
        if is_instance(kind, "pandas", "PeriodDtype"):
            raise ValueError(f'column "{field.name}" holds periods, which no table has. Use .dt.to_timestamp()')
        if str(kind) == "object":
            _refuse_mixed_times(pyarrow, field, frame.iloc[:, position])
        # Nanoseconds are pandas's habit more often than the data's, and most tables cannot hold them.
        if field.type == pyarrow.timestamp("ns"):
            with suppress(pyarrow.ArrowInvalid):
                table = table.set_column(position, field.name, table.column(position).cast(pyarrow.timestamp("us")))
    return table


def _holds_data(index: Any) -> bool:
    return index.dtype.kind not in "iu" and (len(index) > 0 or index.dtype.kind != "O")


def _is_column_too(frame: Any, level: int) -> bool:
    values = frame.index.get_level_values(level)
    return values.name in frame.columns and bool(values.equals(type(values)(frame[values.name])))


def _column_name(label: object) -> str:
    """An aggregation labels its columns with tuples, such as ("total", "sum")."""
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _joined(parts: Iterator[Any], failures: list[BaseException]) -> Any:
    """One stream of frames, tables or batches, in the types of the first."""
    pyarrow = require("pyarrow", "Reading a sequence of batches")

    def reader_of(part: Any) -> Any:
        if isinstance(part, Mapping) and not all(hasattr(column, "__len__") for column in part.values()):
            raise TypeError("A generator must give batches, such as lists of dicts, and not single rows")
        arrow = _as_arrow(part)
        if not hasattr(arrow, "__arrow_c_stream__"):
            raise TypeError(f"Cannot read rows from a {type(part).__name__}. Give frames, batches or dicts")
        return pyarrow.RecordBatchReader.from_stream(arrow)

    readers = (reader_of(part) for part in parts if not (isinstance(part, list | tuple) and not part))
    first = next(readers, None)
    if first is None:
        raise InvalidError("There are no rows, so their columns are not known. Give an empty frame or Arrow table")
    schema = first.schema

    def batches() -> Iterator[Any]:
        try:
            for batch in itertools.chain.from_iterable(itertools.chain([first], readers)):
                yield batch if batch.schema.equals(schema) else _conformed(pyarrow, batch, schema)
        except Exception as error:
            failures.append(error)
            raise

    return pyarrow.RecordBatchReader.from_batches(schema, batches())


def _conformed(pyarrow: Any, batch: Any, schema: Any) -> Any:
    if sorted(batch.schema.names) != sorted(schema.names):
        raise InvalidError(f"A batch has the columns {batch.schema.names}, but the first had {schema.names}")
    columns = [cast_exactly(batch[field.name], field, "Give all batches one schema") for field in schema]
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def cast_exactly(column: Any, first: Any, advice: str) -> Any:
    """`first` is the field of the first rows. Arrow's own cast drops struct fields, times of day and leading zeros."""
    pyarrow = require("pyarrow", "Reading a sequence of batches")
    if column.type == first.type:
        return column
    with suppress(pyarrow.ArrowException):
        cast = column.cast(first.type)
        if _is_widening(pyarrow, column.type, first.type) or cast.cast(column.type).equals(column):
            return cast
    raise InvalidError(
        f'Column "{first.name}" is {first.type} in the first rows, which cannot hold the {column.type} values of later '
        f"ones. {advice}"
    )


def _is_widening(pyarrow: Any, narrow: Any, wide: Any) -> bool:
    schemas = [pyarrow.schema({"": wide}), pyarrow.schema({"": narrow})]
    try:
        return bool(pyarrow.unify_schemas(schemas, promote_options="permissive") == schemas[0])
    except pyarrow.ArrowException:
        return False
