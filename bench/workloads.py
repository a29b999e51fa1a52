"""The workloads that load, append and read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet

from bench import many_files
from bench.checks import checksum_query, expected_results, require_results
from bench.engine import ArrowClient, Engine, Role, location
from bench.formats import TableFormat
from bench.native_peers import load_extension, run_duckdb
from bench.workload import LIKE_DELTA, META_BYTES, Bound, Target, Trial, Workload, checked_read
from tools.tpch import TABLES


def _meta_column_bytes(lake: Path) -> dict[str, float]:
    footers = map(pyarrow.parquet.read_metadata, lake.rglob("*.parquet"))
    groups = [footer.row_group(number) for footer in footers for number in range(footer.num_row_groups)]
    columns = [group.column(number) for group in groups for number in range(group.num_columns)]
    return {
        META_BYTES: sum(
            column.total_compressed_size for column in columns if column.path_in_schema.startswith("_hoodie_")
        )
    }


class Load(Workload):
    """lineitem from Parquet into a new table"""

    times_writes = True

    def prepare(self) -> None:
        speed, goal = (0.55, 1) if self.format.has_meta_columns else (1, 1.5)
        self.targets = [Target(Role.FLOOR, speed, goal, size=1.05)]
        self._expected = expected_results({"lineitem": self._source("lineitem")}, [checksum_query("lineitem")])

    def trial(self, engine: Engine) -> Trial:
        lake, source = self._lake(engine), self._source("lineitem")
        return self._write(
            engine, "lineitem", self._expected, lambda: engine.create(lake, "lineitem", source), _meta_column_bytes
        )


class Python(Workload):
    """lineitem from Arrow into a new table, and back, in Python"""

    targets = (Target(Role.PEER, speed=1, goal=1.5), LIKE_DELTA)
    roles = frozenset({Role.SUBJECT, Role.PEER, Role.BASELINE})
    times_writes = True

    def prepare(self) -> None:
        self._expected = expected_results({"lineitem": self._source("lineitem")}, [checksum_query("lineitem")])

    def admits(self, engine: Engine) -> bool:
        return super().admits(engine) and isinstance(engine, ArrowClient)

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, ArrowClient)
        request = self._lake(engine), "lineitem", self._source("lineitem"), checksum_query("back")
        trial = self._write(engine, "lineitem", self._expected, lambda: engine.round_trip(*request))
        require_results(trial.run.results, self._expected)
        return replace(trial, figures=dict(zip(("s to write", "s to read"), trial.run.steps, strict=True)))


class Tpch(Workload):
    """the 22 TPC-H queries"""

    targets: Sequence[Target] = (Target(Role.FLOOR, speed=0.9), Target(Role.PEER, goal=1), Target(Role.NEWER, goal=1))
    roles = frozenset(Role) - {Role.BASELINE}

    def prepare(self) -> None:
        [rows] = run_duckdb(
            [load_extension("tpch")], [], ["SELECT query FROM tpch_queries() ORDER BY query_nr"]
        ).results
        self._queries = [text.strip().removesuffix(";") for [text] in rows]
        self._expected = expected_results({table: self._source(table) for table in TABLES}, self._queries)

    def trial(self, engine: Engine) -> Trial:
        return checked_read(engine.query(self._loaded_lake(engine, TABLES), TABLES, self._queries), self._expected)


class Commits(Workload):
    """commits of 10 rows of orders, by one writer"""

    targets = (Target(Role.PEER, speed=3, goal=10), LIKE_DELTA)
    roles = frozenset(Role) - {Role.FLOOR, Role.NEWER}
    # The peers would take many minutes.
    patience = 12
    times_writes = True
    _SLOWDOWN = Bound("times as long for commit 10,000 as for commit 100", goal=1)
    bounds = (_SLOWDOWN,)
    _ROWS_PER_COMMIT = 10

    def prepare(self) -> None:
        rows = pyarrow.parquet.read_table(self._source("orders"))[: self.sizes.commits * self._ROWS_PER_COMMIT]
        self._empty, self._rows = self.scratch / "empty.parquet", self.scratch / "rows.parquet"
        pyarrow.parquet.write_table(rows[:0], self._empty)
        pyarrow.parquet.write_table(rows, self._rows)
        self._expected = expected_results({"orders": self._rows}, [checksum_query("orders")])

    def trial(self, engine: Engine) -> Trial:
        lake = self._lake(engine)
        engine.create(lake, "orders", self._empty)
        trial = self._write(
            engine, "orders", self._expected, lambda: engine.append(lake, "orders", self._rows, self._ROWS_PER_COMMIT)
        )
        steps = trial.run.steps
        if len(steps) < 10_000:
            return trial
        # A hundred of each, so that both have their share of checkpoints and compactions.
        return replace(trial, figures={self._SLOWDOWN.figure: sum(steps[9900:10_000]) / sum(steps[50:150])})


class Plan(Workload):
    """open a table of many files, and query one partition"""

    targets = (Target(Role.PEER, speed=1.5, goal=5),)
    _MEMORY = Bound("MB for 1,000,000 files", goal=500)
    bounds = (_MEMORY,)
    roles = frozenset({Role.SUBJECT, Role.PEER})

    def prepare(self) -> None:
        partitions = self.sizes.files // many_files.FILES_PER_PARTITION
        self._partition = partitions // 2
        self._write_table(location(self.scratch, "events"), partitions)

    @classmethod
    def suits(cls, table_format: TableFormat) -> bool:
        return table_format.write_many_files is not None

    def _write_table(self, table: Path, partitions: int) -> None:
        assert self.format.write_many_files
        self.format.write_many_files(table, partitions, self._partition)

    def trial(self, engine: Engine) -> Trial:
        ids = many_files.ids_of(self._partition)
        query = f"SELECT count(*) AS n, sum(id) AS total FROM events WHERE part = {self._partition}"
        trial = checked_read(engine.query(self.scratch, ["events"], [query]), [[[len(ids), sum(ids)]]])
        if self.sizes.files != 1_000_000:
            return trial
        return replace(trial, figures={self._MEMORY.figure: trial.run.peak_memory_bytes / 1e6})


class PlanMixed(Plan):
    """the same, where every manifest lists files of every partition"""

    @classmethod
    def suits(cls, table_format: TableFormat) -> bool:
        return table_format.write_mixed_files is not None

    def _write_table(self, table: Path, partitions: int) -> None:
        assert self.format.write_mixed_files
        self.format.write_mixed_files(table, partitions, self._partition)


class Start(Workload):
    """a cold process, to the first row of a small table"""

    targets = (Target(Role.PEER, speed=1.5, goal=3),)
    _QUERY = "SELECT n_nationkey, n_name FROM nation WHERE n_nationkey = 7"

    def prepare(self) -> None:
        self._expected = expected_results({"nation": self._source("nation")}, [self._QUERY])

    def admits(self, engine: Engine) -> bool:
        return super().admits(engine) and not engine.resident

    def trial(self, engine: Engine) -> Trial:
        run = engine.query(self._loaded_lake(engine, ("nation",)), ["nation"], [self._QUERY])
        require_results(run.results, self._expected)
        assert run.first_output_seconds is not None
        return Trial(run.first_output_seconds, 0, run)
