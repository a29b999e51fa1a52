"""The bindings in python/native/. They are private: the package's own classes are the API."""

import enum
from collections.abc import Callable
from typing import Any

from lakelet._effect import Effect

version: str

class SqlDialect(enum.Enum):
    duckdb = 0
    spark = 1

class SaveMode(enum.Enum):
    append = 0
    overwrite = 1
    upsert = 2

class Options:
    lake: str
    catalog: str
    memory_limit: str | None
    threads: int | None
    storage_options: dict[str, str]
    catalog_name: str
    catalog_options: dict[str, str]
    dialect: SqlDialect
    read_only: bool

class WriteOptions:
    mode: SaveMode
    key: list[str]
    merge_schema: bool
    format: str
    partition_by: list[str]
    properties: dict[str, str]
    def set_application(self, id: str, version: int, /) -> None: ...

class Rows:
    @property
    def is_plan(self) -> bool: ...
    @property
    def columns(self) -> list[tuple[str, str, bool]]: ...
    def export_stream(self) -> object: ...
    def export_schema(self) -> object: ...
    def export_batch(self, index: int, /) -> tuple[object, object] | None: ...
    def tuples(self, batch: int, first: int, count: int, is_preview: bool, /) -> list[tuple[Any, ...]] | None: ...
    def load_all(self) -> int: ...
    def keeper(self) -> Callable[[], None]: ...
    def close(self) -> None: ...

class Session:
    @property
    def in_transaction(self) -> bool: ...
    def execute(
        self, statement: str, values: dict[str, Any], application: tuple[str, int] | None = None
    ) -> tuple[Rows | None, Effect | None]: ...
    def write(
        self, table: str, open: Callable[[], object], is_repeatable: bool, options: WriteOptions, /
    ) -> Effect: ...
    def register(self, name: str, open: Callable[[], object], is_repeatable: bool, /) -> None: ...
    def unregister(self, name: str, /) -> None: ...

class Lake:
    def __init__(self, options: Options, /) -> None: ...
    def connect(self, leader: Session | None = None) -> Session: ...
    def interrupt(self) -> None: ...

def split_script(script: str, dialect: SqlDialect, /) -> list[str]: ...
def is_reading_source() -> bool: ...
def stop_other_threads() -> None: ...
