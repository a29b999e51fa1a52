"""The type objects and constructors of DB-API 2.0."""

import datetime
import re


class _TypeGroup:
    """Equal to the SQL types of a kind, as Cursor.description spells them."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and re.fullmatch(self._pattern, other) is not None)

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = _TypeGroup(r"VARCHAR|JSON|ENUM\(.*\)")
BINARY = _TypeGroup("BLOB")
NUMBER = _TypeGroup(r"U?((TINY|SMALL|BIG|HUGE)INT|INTEGER)|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\)")
DATETIME = _TypeGroup(r"DATE|TIME[A-Z_ ]*")
ROWID = _TypeGroup("(?!)")

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes


def DateFromTicks(ticks: float) -> datetime.date:  # noqa: N802
    """The local date of a Unix time."""
    return datetime.date.fromtimestamp(ticks)


def TimeFromTicks(ticks: float) -> datetime.time:  # noqa: N802
    """The local time of day of a Unix time."""
    return datetime.datetime.fromtimestamp(ticks).time()


def TimestampFromTicks(ticks: float) -> datetime.datetime:  # noqa: N802
    """The local date and time of a Unix time."""
    return datetime.datetime.fromtimestamp(ticks)
