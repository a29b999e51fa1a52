"""What every engine can be asked to do, and how its process is measured."""

import json
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow.parquet

from bench.workers.measure import STOPPED
from tools.process import ROOT
from tools.sql import quote

THREADS = 2

# Far more than a worker needs before its timed work begins.
_START_SECONDS = 5
_patience: ContextVar[float | None] = ContextVar("patience", default=None)

Rows = list[list[Any]]


class TrialError(Exception):
    """An engine failed, or gave a wrong result."""


class TooSlowError(Exception):
    """An engine was stopped after it had worked for at least `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Role(StrEnum):
    SUBJECT = "subject"
    FLOOR = "floor"
    PEER = "peer"
    # Lakelet on Delta, which sets the bar where only Spark competes.
    BASELINE = "baseline"
    # DuckDB's own table format. It is no peer, but it is the fastest at upserts.
    DUCKLAKE = "ducklake"
    # A later DuckDB than Lakelet's, on plain Parquet files.
    NEWER = "newer"


@dataclass
class Run:
    """`steps` holds the seconds of each timed statement. `results` holds the rows of each query."""

    steps: list[float]
    peak_memory_bytes: int
    results: list[Rows] = field(default_factory=list)
    first_output_seconds: float | None = None
    process_seconds: float | None = None


class Engine(ABC):
    """Every call starts with no table open, and its time includes opening them but not starting the process."""

    name: str
    role: Role
    # Whether one process serves every call, and so must be warmed up first.
    resident = False
    # If not, create() has another engine do the work.
    writes = True

    @abstractmethod
    def create(self, lake: Path, table: str, source: Path) -> Run:
        """Makes a table that holds the rows of a Parquet file."""

    @abstractmethod
    def append(self, lake: Path, table: str, source: Path, rows_per_commit: int) -> Run:
        """Commits the rows of a Parquet file, a few at a time. Reading that file is not timed."""

    @abstractmethod
    def query(self, lake: Path, tables: Sequence[str], queries: Sequence[str]) -> Run: ...


class Upserter(Engine):
    @abstractmethod
    def upsert(self, lake: Path, table: str, key: Sequence[str], source: Path) -> Run:
        """Replaces or inserts the rows of a Parquet file, in a table that create_keyed() made."""

    def create_keyed(self, lake: Path, table: str, key: Sequence[str], source: Path) -> Run:
        return self.create(lake, table, source)


class Compactor(Engine):
    @abstractmethod
    def create_fragmented(self, lake: Path, table: str, parts: Sequence[Path]) -> None:
        """Makes a table with one file for each of `parts`."""

    @abstractmethod
    def compact(self, lake: Path, table: str) -> Run: ...


class Clusterer(Engine):
    @abstractmethod
    def zorder(self, lake: Path, table: str, columns: Sequence[str]) -> Run: ...


class ArrowClient(Engine):
    @abstractmethod
    def round_trip(self, lake: Path, table: str, source: Path, check: str) -> Run:
        """From Python, writes a Parquet file's rows from Arrow into a new table and reads them back.

        Reading the file is not timed. The result is that of the query `check` on the rows that came back.
        """


def merge_statement(target: str, source: str, key: Sequence[str]) -> str:
    match = " AND ".join(f"t.{column} = s.{column}" for column in key)
    clauses = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    return f"MERGE INTO {target} t USING {source} s ON {match} {clauses}"


def location(lake: Path, table: str) -> Path:
    return lake / "main" / table


def metadata_file(table: Path) -> Path:
    """The newest of an Iceberg table, named vN.metadata.json or N-uuid.metadata.json."""
    return max(table.glob("metadata/*.metadata.json"), key=lambda file: int(re.findall(r"\d+", file.name)[0]))


def insert_statements(target: str, source: Path, rows_per_commit: int) -> list[str]:
    def literal(value: object) -> str:
        text = quote(value)
        return text if isinstance(value, str) else f"DATE {text}" if hasattr(value, "isoformat") else str(value)

    batches = (batch.to_pylist() for batch in pyarrow.parquet.read_table(source).to_batches(rows_per_commit))
    values = (", ".join(f"({', '.join(map(literal, row.values()))})" for row in batch) for batch in batches)
    return [f"INSERT INTO {target} VALUES {rows}" for rows in values]


@contextmanager
def patience(seconds: float | None) -> Iterator[None]:
    """A measured process that works for longer is stopped, with TooSlowError."""
    token = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(token)


def run_measured(command: Sequence[str | Path], standard_input: str) -> tuple[Run, str, str]:
    """A run that lacks only its steps and results, then the command's standard output and error."""
    with NamedTemporaryFile("r") as report:
        wrapper: list[str | Path] = [sys.executable, "-I", "-S", ROOT / "bench/workers/measure.py", report.name]
        limit = _patience.get()
        wrapper.append(str(limit + _START_SECONDS if limit else 0))
        process = subprocess.run(
            [*wrapper, *command], input=standard_input, cwd=ROOT, capture_output=True, text=True, check=False
        )
        if limit and process.returncode == STOPPED:
            raise TooSlowError(limit)
        if process.returncode != 0:
            raise TrialError(f"exit status {process.returncode}: {process.stderr.strip()[-600:]}")
        return Run(steps=[], **json.load(report)), process.stdout, process.stderr


def run_worker(module: str, **request: object) -> Run:
    run, output, _ = run_measured([sys.executable, "-m", f"bench.workers.{module}"], json.dumps(request, default=str))
    reply = json.loads(output)
    run.steps, run.results = reply["seconds"], reply["results"]
    return run
