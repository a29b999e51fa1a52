"""The cursor of DB-API 2.0."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Self

from lakelet._errors import InterfaceError, InvalidError
from lakelet._parameters import Parameters
from lakelet._result import Result, Row

if TYPE_CHECKING:
    from lakelet._lake import Lake

Description = tuple[str, str, None, None, int | None, int | None, None]

# Each statement writes a file, so the rows of such an INSERT go many to a statement.
_PLAIN_INSERT = re.compile(r"(?is)\s*(INSERT\s[^?$;]*\bVALUES\s*)(\(\s*\?(?:\s*,\s*\?)*\s*\))\s*;?\s*")
_VALUES_AT_ONCE = 10_000


class Cursor:
    """Runs statements and fetches their rows, for one thread."""

    lastrowid = None

    def __init__(self, connection: Lake) -> None:
        self.connection = connection
        self.arraysize = 1
        """How many rows fetchmany() gives by default."""
        self.rowcount = -1
        """How many rows the last call inserted, updated or deleted, or -1 after a query."""
        self._result = Result(None)
        self._is_closed = False

    @property
    def description(self) -> list[Description] | None:
        """Each column's name and SQL type, and a decimal's precision and scale. None if there are no rows to fetch."""
        return [_describe(*column) for column in self._result.columns] or None

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        """Runs a statement, as Lake.sql() does."""
        self._start()
        self._result = self.connection.sql(operation, parameters)
        self.rowcount = _rows_changed(self._result)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Self:
        """Runs a statement once for each set of parameters, all in one transaction."""
        self._start()
        lake = self.connection
        with lake.transaction() if lake.autocommit and not lake.in_transaction else nullcontext():
            calls = _batched(operation, iter(seq_of_parameters))
            changed = sum(max(_rows_changed(lake.sql(*call)), 0) for call in calls)
        self.rowcount = changed
        return self

    def fetchone(self) -> Row | None:
        """The next row, or None after the last."""
        return self._rows().fetchone()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """The next `size` rows, by default `arraysize`."""
        return self._rows().fetchmany(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        """The rows that have not been fetched yet."""
        return self._rows().fetchall()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        return next(self._rows())

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing."""

    def close(self) -> None:
        """Ends the open query."""
        self._result = Result(None)
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("The cursor is closed. Make another with cursor()")

    def _start(self) -> None:
        self._check_open()
        self._result, self.rowcount = Result(None), -1

    def _rows(self) -> Result:
        self._check_open()
        if not self._result.has_rows:
            raise InvalidError("There are no rows to fetch. Execute a query first")
        return self._result


def _describe(name: str, kind: str) -> Description:
    digits = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind)
    return name, kind, None, None, int(digits[1]) if digits else None, int(digits[2]) if digits else None, None


def _rows_changed(result: Result) -> int:
    effect = result.effect
    return effect.rows_inserted + effect.rows_updated + effect.rows_deleted if effect and not result.has_rows else -1


def _batched(operation: str, rows: Iterator[Parameters]) -> Iterator[tuple[str, Parameters]]:
    insert = _PLAIN_INSERT.fullmatch(operation)
    if not insert or re.search(r"(?i)\b(OVERWRITE|WHERE|SELECT)\b|--|/\*", operation):
        yield from ((operation, row) for row in rows)
        return
    width = insert[2].count("?")
    while batch := list(itertools.islice(rows, max(_VALUES_AT_ONCE // width, 1))):
        if any(isinstance(row, Mapping | str | bytes) or len(row) != width for row in batch):
            raise InvalidError(f"Each set of parameters must be a sequence of {width} values")
        yield insert[1] + ", ".join([insert[2]] * len(batch)), [value for row in batch for value in row]
