"""Lakelet reads, writes and maintains Delta Lake, Apache Iceberg and Apache Hudi tables.

    lake = lakelet.connect("./lake")
    lake.write("orders", frame, format="iceberg")
    lake.sql("SELECT * FROM orders WHERE id = ?", [7]).to_arrow()

The module is also a DB-API 2.0 driver. pyarrow, pandas and Polars are imported only by the calls that need them.
"""

import atexit
import importlib
from types import ModuleType

from lakelet import _native
from lakelet._cursor import Cursor
from lakelet._dbapi_types import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
)
from lakelet._effect import Column, Effect, LoadResult
from lakelet._errors import (
    CancelledError,
    ConflictError,
    CorruptError,
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    InvalidError,
    NotFoundError,
    NotSupportedError,
    OperationalError,
    OutcomeUnknownError,
    ProgrammingError,
    UnavailableError,
    UnsupportedError,
    Warning,
)
from lakelet._lake import Lake, connect
from lakelet._result import Result
from lakelet._table import Table

__version__ = _native.version

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "CancelledError",
    "Column",
    "ConflictError",
    "CorruptError",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Effect",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "InvalidError",
    "Lake",
    "LoadResult",
    "NotFoundError",
    "NotSupportedError",
    "OperationalError",
    "OutcomeUnknownError",
    "ProgrammingError",
    "Result",
    "Table",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "UnavailableError",
    "UnsupportedError",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

atexit.register(_native.stop_other_threads)


def __getattr__(name: str) -> ModuleType:
    if name not in ("distributed", "ray"):
        raise AttributeError(f"module 'lakelet' has no attribute {name!r}")
    return importlib.import_module(f"lakelet.{name}")
