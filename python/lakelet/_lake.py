"""A connection to a lake."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Literal, Self

from lakelet import _errors, _native, _options, _parameters
from lakelet._cursor import Cursor
from lakelet._effect import Column, Effect, LoadResult
from lakelet._errors import Error, InvalidError
from lakelet._optional import require
from lakelet._options import Mode, Names
from lakelet._parameters import Parameters
from lakelet._result import Result
from lakelet._sessions import Sessions
from lakelet._sources import source_of
from lakelet._table import Table

File = str | os.PathLike[str]

# These change nothing that a session keeps to itself.
_FOR_ANY_SESSION = re.compile(
    r"(?is)(?!.*\bsetseed\b)(\(|(SELECT|WITH|FROM|VALUES|TABLE|PIVOT|UNPIVOT|DESCRIBE|SHOW|SUMMARIZE|EXPLAIN|INSERT"
    r"|UPDATE|DELETE|MERGE|TRUNCATE|COPY|CREATE|ALTER|DROP|UNDROP|COMMENT|RESTORE|OPTIMIZE|REORG|VACUUM|CONVERT"
    r"|REFRESH)\b|CALL\s+(\w+\.)?system\.)"
)
_LEAVES_NO_STATE = re.compile(r"(?i)(BEGIN|START|COMMIT|END|ROLLBACK|ABORT|CALL)\b")
_CREATES_TEMPORARY = re.compile(r"(?i)CREATE\s+(OR\s+REPLACE\s+)?(\w+\s+)?TEMP(ORARY)?\b")
_CHANGES_ROWS = re.compile(
    r"(?is)((WITH\b.*\b)?(INSERT|UPDATE|DELETE|MERGE|TRUNCATE)|COPY\s+[^('\s][^(']*(\([^)]*\)\s*)?\bFROM)\b"
)
_RELATIVE_SQLITE = re.compile(r"(?is)sqlite:(?:///)?(?!/|:memory:|\w+:/)([^?]+)(.*)")


def connect(
    lake: File | None = None,
    *,
    catalog: str | None = None,
    storage_options: Mapping[str, object] | None = None,
    catalog_options: Mapping[str, object] | None = None,
    catalog_name: str = "lake",
    memory_limit: str | None = None,
    threads: int | None = None,
    dialect: Literal["duckdb", "spark"] = "duckdb",
    read_only: bool = False,
    autocommit: bool = True,
) -> "Lake":
    """Opens a lake.

    Args:
        lake: A folder or a prefix such as "s3://bucket/lake" or "az://container/lake". By default $LAKELET_LAKE, or
            "./lake".
        catalog: "sqlite:PATH", "postgresql://...", "http(s)://..." or "glue:". By default the lake's folders.
        storage_options: Values in place of the storage variables, such as {"AWS_REGION": "eu-west-1"}.
        catalog_options: Settings of the catalog, such as {"warehouse": "prod"}.
        catalog_name: The first of a name's three parts.
        memory_limit: The memory to use before spilling to disk, such as "2GB".
        threads: By default one for each core.
        dialect: Whose meaning an expression has where DuckDB and Spark differ.
        read_only: Refuses every statement that would change the lake.
        autocommit: If false, a statement that changes rows begins a transaction, which commit() or rollback() ends.
    """
    location = os.fspath(lake) if lake is not None else os.environ.get("LAKELET_LAKE") or "./lake"
    if not location:
        raise InvalidError("The lake's location is empty. Give a folder or a bucket prefix")
    if dialect not in _native.SqlDialect.__members__:
        raise InvalidError(f'The dialect must be "duckdb" or "spark", not {dialect!r}')
    if threads is not None and threads < 1:
        raise InvalidError(f"threads must be at least 1, not {threads}")
    return Lake(
        {
            "lake": location if ":/" in location else os.path.abspath(os.path.expanduser(location)),  # noqa: PTH100, PTH111
            "catalog": _anchored(catalog or ""),
            "storage_options": _options.texts_of(storage_options),
            "catalog_options": _options.texts_of(catalog_options),
            "catalog_name": catalog_name,
            "memory_limit": memory_limit,
            "threads": threads,
            "dialect": dialect,
            "read_only": bool(read_only),
        },
        autocommit,
    )


def _anchored(catalog: str) -> str:
    """A worker, or a copy of the connection, may have another working folder."""
    relative = _RELATIVE_SQLITE.fullmatch(catalog)
    folder = os.getcwd() if relative else ""  # noqa: PTH109
    return f"sqlite:{folder.rstrip('/')}/{relative[1]}{relative[2]}" if relative and "?" not in folder else catalog


class Lake:
    """An open lake, as lakelet.connect() gives it, and a DB-API 2.0 connection.

    Threads may share it. Their queries and writes run at once, but they also share its settings and its transaction.
    """

    def __init__(self, options: Mapping[str, Any], autocommit: bool = True) -> None:
        self._options = dict(options)
        self._dialect = _native.SqlDialect[options["dialect"]]
        native = _native.Options()
        for name, value in {**options, "dialect": self._dialect}.items():
            setattr(native, name, value)
        self._sessions = Sessions(native)
        self.autocommit = autocommit

    @property
    def options(self) -> dict[str, Any]:
        """The arguments with which connect() opens the same lake, in another process too. They may hold secrets."""
        return dict(self._options)

    def sql(
        self,
        statement: str,
        parameters: Parameters | None = None,
        *,
        application_id: str | None = None,
        application_version: int | None = None,
    ) -> Result:
        """Runs a statement, or several that semicolons separate, and returns the last one's result.

        Args:
            parameters: A list for `?` and `$1`, or a dict for `$name` and `:name`.
            application_id: With `application_version`, makes a write happen once: a table that has this version of the
                application, or a later one, is left as it is.
        """
        statements = _native.split_script(statement, self._dialect)
        values = _parameters.to_native(parameters)
        application = _options.application_of(application_id, application_version)
        if len(statements) > 1 and (values or application):
            raise InvalidError("Parameters and an application's version are for one statement. Run each by itself")
        result = Result(None)
        for text in statements:
            # Nobody reads these rows, but their query may fail part of the way.
            if result.has_rows:
                result._drain()
            result = self._run(text, values, application)
        return result

    def _run(self, statement: str, values: dict[str, Any], application: tuple[str, int] | None = None) -> Result:
        needs_leader = not _FOR_ANY_SESSION.match(statement)
        if _CHANGES_ROWS.match(statement):
            self._begin_unless_autocommit()
        with self._sessions.turn(needs_leader) as session:
            if (needs_leader and not _LEAVES_NO_STATE.match(statement)) or _CREATES_TEMPORARY.match(statement):
                self._sessions.has_state = True
            rows, effect = session.execute(statement, values, application)
            if rows:
                self._sessions.note_rows(session, rows)
        return Result(rows, effect and _reported(effect))

    def write(
        self,
        table: str,
        data: Any,
        *,
        mode: Mode = "append",
        format: str | None = None,
        key: Names | None = None,
        partition_by: Names | None = None,
        properties: Mapping[str, object] | None = None,
        merge_schema: bool = False,
        application_id: str | None = None,
        application_version: int | None = None,
    ) -> Effect:
        """Writes rows in one commit, and creates the table if there is none. Columns match by name.

        Args:
            data: Anything with `__arrow_c_stream__` (pyarrow, pandas, Polars, DuckDB, a Result), a pyarrow dataset, a
                Polars LazyFrame, a dict of columns, a list of dicts, or an iterator of frames or batches.
            mode: "append", "overwrite", or "upsert", which replaces the rows that have the same key.
            format: "delta" (the default), "iceberg" or "hudi", for a new table.
            key: A new table's primary key, and what an upsert matches by in a table that has none.
            partition_by: Columns or transforms, such as "day(ts)", for a new table.
            properties: Those of a new table, such as {"write_mode": "merge_on_read"}.
            merge_schema: Adds the columns that the table lacks.
            application_id: With `application_version`, makes the write happen once, as in sql().
        """
        options = _options.write_options(
            mode, format, key, partition_by, properties, merge_schema, application_id, application_version
        )
        failures: list[BaseException] = []
        source = source_of(data, failures, self.sql)
        self._begin_unless_autocommit()
        try:
            with self._turn() as session:
                effect = session.write(table, *source, options)
        except Error:
            if not failures:
                raise
            raise failures.pop() from None
        return _reported(effect)

    def load(
        self,
        table: str,
        files: File | Iterable[File],
        *,
        mode: Mode = "append",
        format: str | None = None,
        key: Names | None = None,
        partition_by: Names | None = None,
        properties: Mapping[str, object] | None = None,
        merge_schema: bool = False,
        application_id: str | None = None,
        application_version: int | None = None,
        **settings: object,
    ) -> LoadResult:
        """Loads files in one commit, as `lakelet load` does. The arguments that write() has mean the same here.

        Args:
            files: Paths, URIs, folders or globs of CSV, JSON, Parquet, ORC or Avro files.
            settings: The options of `lakelet load`, such as date_order="dmy", rejects="bad.csv" or binary=True.
        """
        options = _options.write_options(
            mode, format, key, partition_by, properties, merge_schema, application_id, application_version
        )
        paths = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        self._begin_unless_autocommit()
        with self._turn() as session:
            outcome = _native.load(session, table, paths, options, _options.texts_of(settings))
        effect, created_table, columns, count, rows_rejected, notes = outcome
        return LoadResult(
            **vars(_reported(effect)),
            created_table=created_table,
            columns=tuple(map(Column._make, columns)),
            files=count,
            rows_rejected=rows_rejected,
            notes=tuple(notes),
        )

    def register(self, name: str, data: Any) -> None:
        """Makes rows a temporary view, in place of any other of that name. `data` is as for write().

        A frame, an Arrow table or a dataset serves any number of statements. A stream serves one, and so does a
        Result or a LazyFrame.
        """
        if type(data).__name__ == "DuckDBPyRelation":
            # Its stream would end early, with no error, at the next query on its connection.
            data = require("pyarrow", "Registering a DuckDB relation").table(data)
        source = source_of(data, query=self.sql)
        with self._turn() as session:
            self._sessions.has_state = True
            self._sessions.has_streams |= not source.is_repeatable
            session.register(name, *source)

    def unregister(self, name: str) -> None:
        """Drops the view that register() made, and lets its rows go."""
        with self._turn() as session:
            session.unregister(name)

    def table(self, name: str) -> Table:
        """The table of this name, such as "orders" or "sales.orders". Raises NotFoundError if there is none."""
        return Table(self, name)

    def tables(self, namespace: str | None = None) -> list[str]:
        """The names of the tables and views in a namespace, by default the current one."""
        within = f" IN {_options.table_name(namespace)}" if namespace else ""
        result = self.sql(f"SHOW TABLES{within}")
        names = [column.name for column in result.columns]
        position = next(names.index(name) for name in ("tableName", "name") if name in names)
        return [row[position] for row in result.fetchall()]

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Commits the block's statements as one version, or rolls them back if it raises."""
        self.begin()
        try:
            yield self
        except BaseException:
            with suppress(Error):
                self.rollback()
            raise
        self.commit()

    @property
    def in_transaction(self) -> bool:
        """Whether a transaction is open."""
        return self._sessions.in_transaction

    def begin(self) -> None:
        """Begins a transaction."""
        self._run("BEGIN", {})

    def commit(self) -> Effect | None:
        """Commits the transaction, if one is open."""
        return self._run("COMMIT", {}).effect if self.in_transaction else None

    def rollback(self) -> None:
        """Undoes the transaction, if one is open."""
        if self.in_transaction:
            self._run("ROLLBACK", {})

    def _begin_unless_autocommit(self) -> None:
        if not self.autocommit:
            with self._turn(needs_leader=True) as leader:
                if not leader.in_transaction:
                    leader.execute("BEGIN", {})

    def _turn(self, needs_leader: bool = False) -> AbstractContextManager[_native.Session]:
        return self._sessions.turn(needs_leader)

    def cursor(self) -> Cursor:
        """A DB-API 2.0 cursor. All of a lake's cursors share its transaction."""
        self._sessions.check_open()
        return Cursor(self)

    def execute(self, statement: str, parameters: Parameters | None = None) -> Cursor:
        """Runs a statement on a new cursor."""
        return self.cursor().execute(statement, parameters)

    def interrupt(self) -> None:
        """Makes the statements that other threads are running raise CancelledError, unless they have committed."""
        self._sessions.interrupt()

    def close(self) -> None:
        """Rolls an open transaction back. The lake's threads and memory go when its last result does."""
        self._sessions.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception: type[BaseException] | None, *_: object) -> None:
        """Closes the lake. Without autocommit, a block that did not raise is committed first."""
        try:
            if exception is None and not self.autocommit and not self._sessions.is_closed:
                self.commit()
        finally:
            self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._sessions.has_state or self.in_transaction:
            raise TypeError(
                "A lake with settings, temporary objects or a transaction cannot be pickled; pass `options`"
            )
        return Lake, (self._options, self.autocommit)

    def __repr__(self) -> str:
        return f"Lake({self._options['lake']!r})"


def _reported(effect: Effect) -> Effect:
    for warning in effect.warnings:
        warnings.warn(warning, _errors.Warning, stacklevel=3)
    return effect
