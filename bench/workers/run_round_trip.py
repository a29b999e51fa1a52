"""Writes an Arrow table into a new table from Python, and reads it back as one."""

import sys
import time
from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow

from bench.workers import run_pyiceberg
from bench.workers.reply import reply, serve


def _race(source: str, check: str, write: Callable[[Any], object], read: Callable[[], Any]) -> None:
    """`check` is a query of the table `back`."""
    rows = run_pyiceberg.read_rows(source)
    start = time.perf_counter()
    write(rows)
    written = time.perf_counter()
    back = read()
    seconds = [written - start, time.perf_counter() - written]
    reply(seconds, [duckdb.connect().register("back", back).execute(check).fetchall()])


def lakelet(package: str, lake: str, name: str, table_format: str, threads: int, source: str, check: str) -> None:
    sys.path.insert(0, package)
    from lakelet import connect

    connection = connect(lake, threads=threads)
    query = f"SELECT * FROM {name}"
    _race(
        source,
        check,
        lambda rows: connection.write(name, rows, format=table_format),
        lambda: connection.sql(query).to_arrow(),
    )


def delta_rs(location: str, source: str, check: str) -> None:
    from deltalake import DeltaTable, QueryBuilder, write_deltalake

    from bench.workers.run_delta_rs import SNAPPY

    def read() -> Any:
        return pyarrow.table(QueryBuilder().register("t", DeltaTable(location)).execute("SELECT * FROM t").read_all())

    _race(source, check, lambda rows: write_deltalake(location, rows, writer_properties=SNAPPY), read)


def pyiceberg(lake: str, name: str, source: str, check: str) -> None:
    catalog = run_pyiceberg.open_catalog(lake)

    def write(rows: Any) -> None:
        options = {"location": f"{lake}/main/{name}", "properties": run_pyiceberg.PROPERTIES}
        catalog.create_table(("main", name), rows.schema, **options).append(rows)

    _race(source, check, write, lambda: catalog.load_table(("main", name)).scan().to_arrow())


def duckdb_extension(setup: list[str], opening: list[str], name: str, threads: int, source: str, check: str) -> None:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={"threads": threads, **offline})
    for statement in ["SET enable_progress_bar = false", *setup]:
        connection.execute(statement)

    def write(rows: Any) -> None:
        for statement in opening:
            connection.execute(statement)
        connection.register("incoming", rows).execute(f"INSERT INTO {name} FROM incoming")

    _race(source, check, write, lambda: connection.execute(f"FROM {name}").to_arrow_table())


if __name__ == "__main__":
    serve(lakelet, delta_rs, pyiceberg, duckdb_extension)
