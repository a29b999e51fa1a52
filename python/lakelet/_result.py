"""The outcome of a statement."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from lakelet import _display, _native
from lakelet._effect import Column, Effect
from lakelet._errors import InvalidError
from lakelet._optional import require

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Row = tuple[Any, ...]
_ROWS_AT_ONCE = 2048


class _Batch:
    def __init__(self, capsules: tuple[object, object]) -> None:
        self._capsules = capsules

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


class Result:
    """A query's rows, or what another statement did.

    The rows are computed as they are read, from the snapshot at which the query began, and later statements do not
    disturb them. to_arrow(), to_pandas(), to_polars() and len() keep all the rows, and can be called again. batches(),
    the fetch methods, iteration and the Arrow stream let rows go as they pass, so a long result needs little memory.
    """

    def __init__(self, rows: _native.Rows | None, effect: Effect | None = None) -> None:
        self._rows = rows
        self.effect = effect
        """What the statement did to a table, or None for a query."""
        self._batch = 0
        self._offset = 0
        self._ready: Iterator[Row] = iter(())

    @property
    def has_rows(self) -> bool:
        """Whether the statement gives rows, even if there are none."""
        return self._rows is not None

    @property
    def columns(self) -> list[Column]:
        """The names and SQL types of the columns."""
        return [Column(name, kind) for name, kind, _ in self._rows.columns] if self._rows else []

    @property
    def schema(self) -> pyarrow.Schema:
        """The Arrow schema."""
        return require("pyarrow", "schema").schema(self)

    def to_arrow(self) -> pyarrow.Table:
        """All the rows, in memory that Arrow shares with the result."""
        pyarrow = require("pyarrow", "to_arrow()")
        self._require_rows().load_all()
        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows. `options` are those of pyarrow's Table.to_pandas().

        A column of integers or booleans that has NULLs gets a nullable dtype, since floats would round large values.
        Inside a list or a struct, such integers are Python's own.
        """
        pandas = require("pandas", "to_pandas()")
        pyarrow = require("pyarrow", "to_pandas()")
        table = self._with_narrow_sums(pyarrow)
        # They come first, since `self_destruct` leaves nothing of the table.
        nullable = {}
        for position, column in enumerate(table.columns if "types_mapper" not in options else ()):
            if column.null_count > 0 and (pyarrow.types.is_integer(column.type) or column.type == pyarrow.bool_()):
                name = str(column.type).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
                nullable[position] = pandas.api.types.pandas_dtype(name).__from_arrow__(column)
        if any(pyarrow.types.is_nested(field.type) for field in table.schema):
            options.setdefault("integer_object_nulls", True)
        frame = table.to_pandas(**options)
        for position, values in nullable.items():
            frame.isetitem(position, values)
        return frame

    def _with_narrow_sums(self, pyarrow: Any) -> Any:
        """The sum of integers is a HUGEINT, which pandas would hold as Decimal objects."""
        table = self.to_arrow()
        for position, column in enumerate(self.columns):
            if column.type == "HUGEINT":
                try:
                    table = table.set_column(position, column.name, table.column(position).cast(pyarrow.int64()))
                except pyarrow.ArrowInvalid:
                    continue
        return table

    def to_polars(self) -> polars.DataFrame:
        """All the rows. It needs no pyarrow."""
        polars = require("polars", "to_polars()")
        self._require_rows().load_all()
        return polars.DataFrame(self)

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows in batches of at most 65,536, each computed when it is asked for."""
        pyarrow = require("pyarrow", "batches()")
        exports = map(self._require_rows().export_batch, itertools.count())
        return (pyarrow.record_batch(_Batch(capsules)) for capsules in itertools.takewhile(bool, exports) if capsules)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows as an Arrow C stream, for any library that takes one."""
        return self._require_rows().export_stream()

    def __arrow_c_schema__(self) -> object:
        return self._require_rows().export_schema()

    def fetchone(self) -> Row | None:
        """The next row, or None after the last."""
        return next(self, None)

    def fetchmany(self, size: int = 1) -> list[Row]:
        """The next `size` rows, or fewer at the end."""
        return list(itertools.islice(self, size))

    def fetchall(self) -> list[Row]:
        """The rows that have not been fetched yet, as tuples of Python's own types. It needs no pyarrow."""
        rows = list(self._ready)
        while more := self._fetch_some():
            rows += more
        return rows

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = next(self._ready, None)
        if row is not None:
            return row
        self._ready = iter(self._fetch_some())
        return next(self._ready)

    def _fetch_some(self) -> list[Row]:
        while self._rows and (rows := self._rows.tuples(self._batch, self._offset, _ROWS_AT_ONCE, False)) is not None:
            if rows:
                self._offset += len(rows)
                return rows
            self._batch, self._offset = self._batch + 1, 0
        return []

    def _drain(self) -> None:
        for index in itertools.count():
            if self._require_rows().export_batch(index) is None:
                return

    def __len__(self) -> int:
        return self._rows.load_all() if self._rows else 0

    def __bool__(self) -> bool:
        return self._rows is None or self._rows.tuples(0, 0, 0, True) is not None

    def close(self) -> None:
        """Ends the query and frees its rows, as dropping the result does."""
        self._ready = iter(())
        if self._rows:
            self._rows.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._rows is None:
            return f"Result({self.effect or ''})"
        try:
            rows = self._preview(self._rows)
        except InvalidError as error:
            return f"Result({error})"
        return (
            "\n".join(str(row[-1]) for row in rows)
            if self._rows.is_plan
            else _display.as_text(self._rows.columns, rows)
        )

    def _repr_html_(self) -> str | None:
        if self._rows is None or self._rows.is_plan:
            return None
        try:
            return _display.as_html(self._rows.columns, self._preview(self._rows))
        except InvalidError:
            return None  # The notebook then shows repr(), which has the reason.

    @staticmethod
    def _preview(rows: _native.Rows) -> list[Row]:
        """One row more than is shown, if there is one."""
        found: list[Row] = []
        for index in itertools.count():
            wanted = _display.SHOWN_ROWS + 1 - len(found)
            more = rows.tuples(index, 0, wanted, True) if wanted else None
            if more is None:
                break
            found += more
        return found

    def _require_rows(self) -> _native.Rows:
        if self._rows is None:
            raise InvalidError("This statement gives no rows. Its `effect` says what it did")
        return self._rows
