"""What statements report."""

from dataclasses import dataclass
from typing import NamedTuple


class Column(NamedTuple):
    """A column, with its type as SQL spells it."""

    name: str
    type: str


@dataclass(frozen=True)
class Effect:
    """What a statement did to a table."""

    action: str
    """Such as "INSERT" or "CREATE TABLE"."""
    table: str
    version: int | None
    """The version that was committed, if one was."""
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    detail: str
    """Anything more, in words, such as "12 files rewritten as 1"."""
    warnings: tuple[str, ...]
    """What failed after the commit, which stands."""
    is_repeat: bool
    """The table had this application's version already, so nothing was written."""


@dataclass(frozen=True)
class LoadResult(Effect):
    """What Lake.load() did."""

    created_table: bool
    columns: tuple[Column, ...]
    """The table's, if the load created it."""
    files: int
    rows_rejected: int
    notes: tuple[str, ...]
    """What was detected or left out, such as a title above the header."""
