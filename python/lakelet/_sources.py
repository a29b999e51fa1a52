"""Frames, streams and Python's own collections as sources of Arrow batches."""

import importlib.util
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lakelet._errors import InvalidError
from lakelet._optional import is_instance, require
from lakelet._options import quoted_name
from lakelet._result import Result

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
    if is_instance(data, "polars", "LazyFrame"):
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


def _queried(data: Any, query: Query) -> Result:
    if not isinstance(data, Mapping):
        data = {name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}}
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
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if hasattr(data, "__arrow_c_array__"):
        return _converted("an Arrow batch", lambda pyarrow: pyarrow.table(pyarrow.record_batch(data)))
    if isinstance(data, Mapping):
        return _converted("a dict of columns", lambda pyarrow: pyarrow.table(dict(data)))
    if _is_list_of_dicts(data):
        # Table.from_pylist() would take only the first row's columns.
        return _converted("a list of dicts", lambda pyarrow: pyarrow.Table.from_struct_array(pyarrow.array(data)))
    return data


def _converted(what: str, convert: Callable[[Any], Any]) -> Any:
    pyarrow = require("pyarrow", f"Reading {what}")
    try:
        return convert(pyarrow)
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise InvalidError(f"Cannot read {what}: {'; '.join(map(str, error.args))}") from error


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
    # Nanoseconds are pandas's habit more often than the data's, and most tables cannot hold them.
    for position, field in enumerate(table.schema):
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
    try:
        return batch.select(schema.names).cast(schema)
    except pyarrow.ArrowException as error:
        raise InvalidError(f"A batch does not fit the types of the first: {error}") from error
