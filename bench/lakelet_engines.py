"""Lakelet, and the floor: the same program on plain Parquet files."""

import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.engine import (
    THREADS,
    ArrowClient,
    Clusterer,
    Compactor,
    Engine,
    Role,
    Rows,
    Run,
    TrialError,
    Upserter,
    insert_statements,
    location,
    run_measured,
    run_worker,
)
from tools.build import build, build_folder, executable
from tools.sql import quote

# jsonl does not show where one query's rows end.
_END = "end_of_rows"


def run_script(
    lake: Path | str,
    setup: Sequence[str],
    statements: Sequence[str],
    queries: Sequence[str] = (),
    memory_limit: str | None = None,
    storage_options: Mapping[str, str] | None = None,
) -> Run:
    """Times `statements` and `queries`, but not `setup`."""
    script = [(sql, False) for sql in setup] + [(sql, True) for sql in statements]
    for sql in queries:
        script += [(sql, True), (f"SELECT 1 AS {_END}", False)]
    command: list[str | Path] = [
        executable("lakelet"),
        "sql",
        f"--lake={lake}",
        f"--threads={THREADS}",
        "--format=jsonl",
        "--timer",
    ]
    command += [f"--memory-limit={memory_limit}"] if memory_limit else []
    command += [f"--storage-option={name}={value}" for name, value in (storage_options or {}).items()]
    run, output, log = run_measured(list(map(str, command)), "".join(f"{sql};\n" for sql, _ in script))
    times = re.findall(r"(?m)^Time: ([\d.]+) s$", log)
    if len(times) != len(script):
        raise TrialError(f"{len(script)} statements printed {len(times)} times")
    run.steps = [float(seconds) for seconds, (_, timed) in zip(times, script, strict=True) if timed]
    rows: Rows = []
    for row in map(json.loads, output.splitlines()):
        if _END in row:
            run.results.append(rows)
            rows = []
        else:
            rows.append(list(row.values()))
    return run


class Lakelet(Upserter, Compactor, Clusterer, ArrowClient):
    name = "Lakelet"
    role = Role.SUBJECT

    def __init__(self, table_format: str) -> None:
        self.table_format = table_format

    def create(self, lake: Path, table: str, source: Path) -> Run:
        return run_script(
            lake, [], [f"CREATE TABLE {table} USING {self.table_format} AS SELECT * FROM {quote(source)}"]
        )

    def create_keyed(
        self, lake: Path, table: str, key: Sequence[str], source: Path, memory_limit: str | None = None
    ) -> Run:
        create = (
            f"CREATE TABLE {table} USING {self.table_format} PRIMARY KEY ({', '.join(key)}) AS FROM {quote(source)}"
        )
        return run_script(lake, [], [create], memory_limit=memory_limit)

    def upsert(self, lake: Path, table: str, key: Sequence[str], source: Path) -> Run:
        return run_script(lake, [], [f"INSERT OR REPLACE INTO {table} FROM {quote(source)}"])

    def create_fragmented(self, lake: Path, table: str, parts: Sequence[Path]) -> None:
        unfilled = "TBLPROPERTIES ('hoodie.parquet.small.file.limit' = '0')" if self.table_format == "hudi" else ""
        create = f"CREATE TABLE {table} USING {self.table_format} {unfilled} AS FROM {quote(parts[0])}"
        inserts = [f"INSERT INTO {table} FROM {quote(part)}" for part in parts[1:]]
        run_script(lake, ["SET auto_compact = false", create, *inserts], [])

    def compact(self, lake: Path, table: str) -> Run:
        return run_script(lake, [], [f"OPTIMIZE {table}"])

    def zorder(self, lake: Path, table: str, columns: Sequence[str]) -> Run:
        return run_script(lake, [], [f"OPTIMIZE {table} ZORDER BY ({', '.join(columns)})"])

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        return run_script(lake, [], insert_statements(table, source, rows_per_commit))

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        return run_script(lake, [], [], queries)

    def round_trip(self, lake: Path, table: str, source: Path, check: str) -> Run:
        build(["python"], quiet=True)
        request = {"package": build_folder() / "python", "lake": lake, "name": table, "table_format": self.table_format}
        return run_worker("run_round_trip", operation="lakelet", threads=THREADS, source=source, check=check, **request)


class LakeletOnDelta(Lakelet):
    name = "Lakelet, Delta"
    role = Role.BASELINE

    def __init__(self) -> None:
        super().__init__("delta")


class Floor(Engine):
    name = "plain Parquet"
    role = Role.FLOOR

    def create(self, lake: Path, table: str, source: Path) -> Run:
        file = location(lake, table) / "data.parquet"
        file.parent.mkdir(parents=True)
        copy = f"COPY (SELECT * FROM {quote(source)}) TO {quote(file)} (FORMAT parquet, COMPRESSION snappy)"
        run = run_script(lake / "unused", [], [copy])
        run.steps += [_sync(file), _sync(file.parent)]
        return run

    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        raise TrialError("plain Parquet files have no commits")

    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run:
        views = [f"CREATE TEMP VIEW {name} AS FROM {quote(location(lake, name) / 'data.parquet')}" for name in tables]
        return run_script(lake / "unused", ["SET parquet_metadata_cache = true"], views, queries)


def _sync(path: Path) -> float:
    start = time.perf_counter()
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
    return time.perf_counter() - start
