"""delta-rs, PyIceberg, and DuckDB with its extensions."""

import sysconfig
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet
from deltalake import DeltaTable

from bench.engine import (
    THREADS,
    ArrowClient,
    Clusterer,
    Compactor,
    Engine,
    Role,
    Run,
    TrialError,
    Upserter,
    insert_statements,
    location,
    merge_statement,
    metadata_file,
    run_worker,
)
from bench.lakelet_engines import Lakelet
from tools import packages
from tools.environments import python_packages
from tools.sql import quote


def load_extension(name: str) -> str:
    [file] = Path(sysconfig.get_path("purelib"), f"duckdb_extension_{name}").rglob("*.duckdb_extension")
    return f"LOAD {quote(file)}"


def run_duckdb(
    setup: Sequence[str], opening: Sequence[str], statements: Sequence[str], package: Path | None = None
) -> Run:
    """Times `opening` and `statements`, and keeps the results of the latter. `package` holds another DuckDB."""
    setup = [*setup, "SET parquet_metadata_cache = true"]
    run = run_worker("run_duckdb", threads=THREADS, setup=setup, statements=[*opening, *statements], package=package)
    del run.results[: len(opening)]
    return run


class DeltaRs(Upserter, Compactor, Clusterer, ArrowClient):
    name = "delta-rs"
    role = Role.PEER

    def create(self, lake: Path, table: str, source: Path) -> Run:
        return run_worker("run_delta_rs", operation="create", location=location(lake, table), source=source)

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        request = {"location": location(lake, table), "source": source, "rows_per_commit": rows_per_commit}
        return run_worker("run_delta_rs", operation="append", **request)

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        locations = {table: location(lake, table) for table in tables}
        return run_worker("run_delta_rs", operation="query", locations=locations, queries=queries)

    def upsert(self, lake: Path, table: str, key: Sequence[str], source: Path) -> Run:
        return run_worker("run_delta_rs", operation="upsert", location=location(lake, table), key=key, source=source)

    def create_fragmented(self, lake: Path, table: str, parts: Sequence[Path]) -> None:
        Lakelet("delta").create_fragmented(lake, table, parts)

    def compact(self, lake: Path, table: str) -> Run:
        return self.zorder(lake, table, [])

    def zorder(self, lake: Path, table: str, columns: Sequence[str]) -> Run:
        return run_worker("run_delta_rs", operation="optimize", location=location(lake, table), columns=columns)

    def round_trip(self, lake: Path, table: str, source: Path, check: str) -> Run:
        return run_worker(
            "run_round_trip", operation="delta_rs", location=location(lake, table), source=source, check=check
        )


class HudiRs(Engine):
    name = "hudi-rs"
    role = Role.PEER
    writes = False

    def create(self, lake: Path, table: str, source: Path) -> Run:
        return Lakelet("hudi").create(lake, table, source)

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        raise TrialError("hudi-rs does not write")

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        locations = {table: location(lake, table) for table in tables}
        return run_worker("run_hudi_rs", operation="query", locations=locations, queries=queries, threads=THREADS)


class PyIceberg(ArrowClient):
    name = "PyIceberg"
    role = Role.PEER

    def create(self, lake: Path, table: str, source: Path) -> Run:
        return run_worker("run_pyiceberg", operation="create", lake=lake, name=table, source=source)

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        request = {"lake": lake, "name": table, "source": source, "rows_per_commit": rows_per_commit}
        return run_worker("run_pyiceberg", operation="append", **request)

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        files = {table: metadata_file(location(lake, table)) for table in tables}
        return run_worker("run_pyiceberg", operation="query", files=files, queries=queries, threads=THREADS)

    def round_trip(self, lake: Path, table: str, source: Path, check: str) -> Run:
        return run_worker("run_round_trip", operation="pyiceberg", lake=lake, name=table, source=source, check=check)


class NewerDuckDb(Engine):
    name = "DuckDB 2.0"
    role = Role.NEWER

    def create(self, lake: Path, table: str, source: Path) -> Run:
        lake.mkdir(exist_ok=True)
        return self._run([], [f"COPY (FROM {quote(source)}) TO {quote(lake / f'{table}.parquet')}"])

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        raise TrialError("plain Parquet files have no commits")

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        return self._run([f"CREATE VIEW {name} AS FROM {quote(lake / f'{name}.parquet')}" for name in tables], queries)

    def _run(self, opening: Sequence[str], statements: Sequence[str]) -> Run:
        return run_duckdb([], opening, statements, python_packages("newer-duckdb", packages.NEWER_DUCKDB))


class DuckDbExtension(Engine):
    extensions: Sequence[str]

    @abstractmethod
    def opening(self, lake: Path, tables: Sequence[str], read_only: bool) -> list[str]:
        """The statements after which each table goes by its name."""

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        return self._run(self.opening(lake, [table], False), insert_statements(table, source, rows_per_commit))

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        return self._run(self.opening(lake, tables, True), queries)

    def _run(self, opening: Sequence[str], statements: Sequence[str]) -> Run:
        return run_duckdb(list(map(load_extension, self.extensions)), opening, statements)


class DuckDbDelta(DuckDbExtension, ArrowClient):
    name = "DuckDB delta"
    role = Role.PEER
    extensions = ("delta",)

    def opening(self, lake: Path, tables: Sequence[str], read_only: bool) -> list[str]:
        options = "TYPE delta, PIN_SNAPSHOT" if read_only else "TYPE delta"
        return [f"ATTACH {quote(location(lake, table))} AS {table} ({options})" for table in tables]

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        if len(queries) > 1:
            return super().query(lake, tables, queries)
        # A pinned snapshot pays off only from the second query on.
        scans = ", ".join(f"{table} AS (FROM delta_scan({quote(location(lake, table))}))" for table in tables)
        return self._run([], [f"WITH {scans} FROM ({queries[0]})"])

    def create(self, lake: Path, table: str, source: Path) -> Run:
        # The extension can only append, so it is given an empty table for free.
        DeltaTable.create(location(lake, table), pyarrow.parquet.read_schema(source))
        return self._run(self.opening(lake, [table], False), [f"INSERT INTO {table} SELECT * FROM {quote(source)}"])

    def round_trip(self, lake: Path, table: str, source: Path, check: str) -> Run:
        DeltaTable.create(location(lake, table), pyarrow.parquet.read_schema(source))
        statements = {
            "setup": list(map(load_extension, self.extensions)),
            "opening": self.opening(lake, [table], False),
        }
        request = {"name": table, "threads": THREADS, "source": source, "check": check}
        return run_worker("run_round_trip", operation="duckdb_extension", **statements, **request)


class DuckDbIceberg(DuckDbExtension):
    name = "DuckDB iceberg"
    role = Role.PEER
    extensions = ("avro", "iceberg")
    writes = False  # without a REST server

    def opening(self, lake: Path, tables: Sequence[str], read_only: bool) -> list[str]:
        return [f"CREATE VIEW {table} AS {self._scan(lake, table)}" for table in tables]

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        if len(queries) > 1:
            return super().query(lake, tables, queries)
        # A view would open the table once more.
        scans = ", ".join(f"{table} AS ({self._scan(lake, table)})" for table in tables)
        return self._run([], [f"WITH {scans} FROM ({queries[0]})"])

    def create(self, lake: Path, table: str, source: Path) -> Run:
        return PyIceberg().create(lake, table, source)

    def _scan(self, lake: Path, table: str) -> str:
        return f"FROM iceberg_scan({quote(metadata_file(location(lake, table)))})"


class DuckLake(DuckDbExtension, Upserter, Compactor):
    name = "DuckLake"
    role = Role.DUCKLAKE
    extensions = ("ducklake",)

    def opening(self, lake: Path, tables: Sequence[str], read_only: bool) -> list[str]:
        return [f"ATTACH {quote(f'ducklake:{lake}/catalog')} AS lake{' (READ_ONLY)' if read_only else ''}", "USE lake"]

    def create(self, lake: Path, table: str, source: Path) -> Run:
        lake.mkdir(parents=True, exist_ok=True)
        return self._run(self.opening(lake, [], False), [f"CREATE TABLE {table} AS SELECT * FROM {quote(source)}"])

    def upsert(self, lake: Path, table: str, key: Sequence[str], source: Path) -> Run:
        return self._run(self.opening(lake, [], False), [merge_statement(table, quote(source), key)])

    def create_fragmented(self, lake: Path, table: str, parts: Sequence[Path]) -> None:
        self.create(lake, table, parts[0])
        self._run(self.opening(lake, [], False), [f"INSERT INTO {table} FROM {quote(part)}" for part in parts[1:]])

    def compact(self, lake: Path, table: str) -> Run:
        return self._run(self.opening(lake, [], False), ["CALL ducklake_merge_adjacent_files('lake')"])
