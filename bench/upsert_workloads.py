"""The workloads on tables with a key."""

import os
import random
import shutil
import statistics
from pathlib import Path

from bench.change_data import (
    LINEITEM_KEY,
    after_upsert,
    lineitem_batch,
    lineitem_changes,
    lineitem_share,
    uuid_table,
    write_parquet,
)
from bench.checks import checksum_query, require_results
from bench.engine import Engine, Role, Rows, Upserter, merge_statement
from bench.lakelet_engines import Lakelet, run_script
from bench.native_peers import run_duckdb
from bench.workload import LIKE_DELTA, Bound, Target, Trial, Workload, checked_read, size_of
from tools.sql import quote
from tools.tpch import tpch_folder

_ONLY_LAKELET = frozenset({Role.SUBJECT})
_AHEAD_OF_DUCKLAKE = Target(Role.DUCKLAKE, speed=1, goal=3)


def _checksum_of(rows: str) -> list[Rows]:
    return run_duckdb([], [], [checksum_query(rows)]).results


class Upsert(Workload):
    """1,000 rows into keyed lineitem; nine in ten update"""

    targets: tuple[Target, ...] = (Target(Role.PEER, speed=20, goal=100), _AHEAD_OF_DUCKLAKE, LIKE_DELTA)
    roles = frozenset(Role)
    rows = 1000

    def admits(self, engine: Engine) -> bool:
        return isinstance(engine, Upserter)

    def prepare(self) -> None:
        self._batch = lineitem_batch(self._source("lineitem"), self.rows, self.scratch / "batch.parquet")
        self._expected = _checksum_of(after_upsert(self._source("lineitem"), quote(self._batch)))

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Upserter)
        source = self._source("lineitem")
        lake = self._restored_lake(engine, lambda lake: engine.create_keyed(lake, "lineitem", LINEITEM_KEY, source))
        return self._write(
            engine, "lineitem", self._expected, lambda: engine.upsert(lake, "lineitem", LINEITEM_KEY, self._batch)
        )


class LargeUpsert(Upsert):
    """the same with 60,000 rows"""

    targets = (Target(Role.PEER, speed=8, goal=20), _AHEAD_OF_DUCKLAKE, LIKE_DELTA)
    rows = 60_000


class UpsertScale(Workload):
    """1,000 random keys into the UUID table, and into one of a tenth of its rows"""

    bounds = (Bound("times as long as on the small table", most=3, goal=1.5),)
    roles = _ONLY_LAKELET
    _ROWS = 1000

    def prepare(self) -> None:
        self._rounds = 0

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Lakelet)
        self._rounds += 1
        small, large = (self._upsert(engine, rows) for rows in (self.sizes.uuid_rows // 10, self.sizes.uuid_rows))
        figures = {self.bounds[0].figure: large.seconds / small.seconds, "seconds on the small table": small.seconds}
        return Trial(large.seconds, large.bytes_written, large.run, figures)

    def _upsert(self, engine: Lakelet, rows: int) -> Trial:
        """Each round has other keys, and adds 1 to their `n`."""
        lake, source = self.scratch / str(rows), uuid_table(rows)
        if not lake.exists():
            engine.create_keyed(lake, "t", ["id"], source)
        chosen = f"SELECT * REPLACE (n + 1 AS n) FROM {quote(source)} WHERE n % {rows // self._ROWS} = {self._rounds}"
        batch = write_parquet(chosen, self.scratch / "batch.parquet")
        before = size_of(lake)
        os.sync()
        # A kernel may drop idle pages during the other table's turn, and a cold small table flatters the ratio.
        for file in lake.rglob("*"):
            if file.is_file() and file.suffix != ".parquet":
                file.read_bytes()
        run = engine.upsert(lake, "t", ["id"], batch)
        expected = [rows, str(rows * (rows - 1) // 2 + self._rounds * self._ROWS)]
        require_results(engine.query(lake, ["t"], ["SELECT count(*), sum(n)::VARCHAR FROM t"]).results, [[expected]])
        return Trial(sum(run.steps), size_of(lake) - before, run)


class Lookup(Workload):
    """one row by key from the UUID table, warm"""

    targets = (Target(Role.FLOOR, speed=20, goal=100),)
    roles = frozenset({Role.SUBJECT, Role.FLOOR})
    _LOOKUPS = 6

    def prepare(self) -> None:
        self._table = uuid_table(self.sizes.uuid_rows)
        numbers = ", ".join(map(str, random.Random(1).sample(range(self.sizes.uuid_rows), self._LOOKUPS)))
        [self._rows] = run_duckdb(
            [], [], [f"SELECT id, n, note FROM {quote(self._table)} WHERE n IN ({numbers})"]
        ).results

    def trial(self, engine: Engine) -> Trial:
        lake = self._lake(engine)
        if not lake.exists():
            if isinstance(engine, Lakelet):
                engine.create_keyed(lake, "t", ["id"], self._table)
            else:
                engine.create(lake, "t", self._table)
        run = engine.query(lake, ["t"], [f"SELECT id, n, note FROM t WHERE id = {quote(row[0])}" for row in self._rows])
        checked_read(run, [[row] for row in self._rows])
        # The first one opens the table.
        return Trial(statistics.median(run.steps[1 - self._LOOKUPS :]), 0, run)


class Churn(Workload):
    """upserts of 1,000 rows into keyed lineitem with default settings, then a full scan"""

    bounds = (
        Bound("of a fresh table's scan speed", least=0.65, goal=0.85),
        Bound("times as long as with no maintenance", most=2),
    )
    roles = _ONLY_LAKELET
    _ROWS = 1000
    _SCANS = 3

    def prepare(self) -> None:
        lineitem = self._source("lineitem")
        changes = write_parquet(
            lineitem_changes(lineitem, self.sizes.upserts * self._ROWS), self.scratch / "changes.parquet"
        )
        rows = f"SELECT * EXCLUDE (batch_row), batch_row // {self._ROWS} AS batch FROM {quote(changes)}"
        run_duckdb([], [], [f"COPY ({rows}) TO {quote(self.scratch / 'batches')} (FORMAT parquet, PARTITION_BY batch)"])
        self._upserts = [
            f"INSERT OR REPLACE INTO lineitem FROM read_parquet({quote(folder / '*')}, hive_partitioning = false)"
            for folder in sorted((self.scratch / "batches").iterdir())
        ]
        self._expected = _checksum_of(after_upsert(lineitem, f"(SELECT * EXCLUDE (batch_row) FROM {quote(changes)})"))

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Lakelet)
        source = self._source("lineitem")

        def fresh_lake() -> Path:
            return self._restored_lake(engine, lambda lake: engine.create_keyed(lake, "lineitem", LINEITEM_KEY, source))

        lake = fresh_lake()
        fresh_scan = self._scan_seconds(lake)
        unmaintained = sum(run_script(lake, ["SET auto_compact = false"], self._upserts).steps)
        shutil.rmtree(lake)
        fresh_lake()
        trial = self._write(
            engine,
            "lineitem",
            self._expected,
            lambda: run_script(lake, [], self._upserts),
            lambda lake: {self.bounds[0].figure: fresh_scan / self._scan_seconds(lake)},
        )
        trial.figures[self.bounds[1].figure] = trial.seconds / unmaintained
        return trial

    def _scan_seconds(self, lake: Path) -> float:
        scans = (run_script(lake, [], [], ["SELECT max(COLUMNS(*)) FROM lineitem"]) for _ in range(self._SCANS))
        return statistics.median(sum(run.steps) for run in scans)


class Memory(Workload):
    """with --memory-limit 1GB, MERGE a twelfth as many rows into a large lineitem, and Z-order it"""

    bounds = (
        Bound("GB resident in the MERGE", most=1.5, goal=1.2),
        Bound("GB resident in the Z-order", most=1.5, goal=1.2),
    )
    roles = _ONLY_LAKELET
    _LIMIT = "1GB"
    _TOTALS = "SELECT count(*), sum(l_quantity)::VARCHAR, sum(l_linenumber)::VARCHAR FROM"

    def prepare(self) -> None:
        self._table = tpch_folder(self.sizes.large_scale_factor) / "lineitem.parquet"
        self._batch = lineitem_share(self._table, 12, self.scratch / "batch.parquet")
        self._expected = run_duckdb([], [], [f"{self._TOTALS} {after_upsert(self._table, quote(self._batch))}"]).results

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Lakelet)
        lake = self._lake(engine)
        runs = {"load": engine.create_keyed(lake, "lineitem", LINEITEM_KEY, self._table, self._LIMIT)}
        for step, sql in [
            ("MERGE", merge_statement("lineitem", quote(self._batch), LINEITEM_KEY)),
            ("Z-order", "OPTIMIZE lineitem ZORDER BY (l_partkey, l_shipdate)"),
        ]:
            runs[step] = run_script(lake, [], [sql], memory_limit=self._LIMIT)
            require_results(engine.query(lake, [], [f"{self._TOTALS} lineitem"]).results, self._expected)
        shutil.rmtree(lake)
        figures = {f"GB resident in the {step}": run.peak_memory_bytes / 1e9 for step, run in runs.items()}
        figures |= {f"seconds in the {step}": sum(run.steps) for step, run in runs.items()}
        return Trial(sum(runs["MERGE"].steps + runs["Z-order"].steps), 0, runs["Z-order"], figures)
