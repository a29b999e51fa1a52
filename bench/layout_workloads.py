"""The workloads that rewrite a table's files."""

from datetime import date
from pathlib import Path

import pyarrow.parquet

from bench.checks import checksum_query, expected_results
from bench.engine import Clusterer, Compactor, Engine, Role
from bench.workload import LIKE_DELTA, Bound, Target, Trial, Workload


class Compact(Workload):
    """orders, from many small files into few"""

    targets = (Target(Role.PEER, speed=1.3, goal=3), LIKE_DELTA)

    def admits(self, engine: Engine) -> bool:
        return isinstance(engine, Compactor)

    def prepare(self) -> None:
        rows = pyarrow.parquet.read_table(self._source("orders"))
        each = -(-rows.num_rows // self.sizes.small_files)
        self._parts = [self.scratch / f"part-{number}.parquet" for number in range(self.sizes.small_files)]
        for number, part in enumerate(self._parts):
            pyarrow.parquet.write_table(rows.slice(number * each, each), part)
        self._expected = expected_results({"orders": self._source("orders")}, [checksum_query("orders")])

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Compactor)
        lake = self._restored_lake(engine, lambda lake: engine.create_fragmented(lake, "orders", self._parts))
        return self._write(engine, "orders", self._expected, lambda: engine.compact(lake, "orders"))


class ZOrder(Workload):
    """lineitem by part key and ship date"""

    targets = (Target(Role.PEER, speed=1, goal=2), LIKE_DELTA)
    _COLUMNS = ("l_partkey", "l_shipdate")
    bounds = tuple(Bound(f"of the row groups skipped by one {column}", least=0.7) for column in _COLUMNS)
    _PROBES = 20

    def admits(self, engine: Engine) -> bool:
        return isinstance(engine, Clusterer)

    def prepare(self) -> None:
        source = self._source("lineitem")
        self._expected = expected_results({"lineitem": source}, [checksum_query("lineitem")])
        rows = pyarrow.parquet.read_table(source, columns=list(self._COLUMNS))
        self._probes = rows.take(list(range(0, rows.num_rows, rows.num_rows // self._PROBES))).to_pydict()

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Clusterer)
        lake = self._restored_lake(engine, lambda lake: engine.create(lake, "lineitem", self._source("lineitem")))
        old = set(lake.rglob("*.parquet"))
        return self._write(
            engine,
            "lineitem",
            self._expected,
            lambda: engine.zorder(lake, "lineitem", self._COLUMNS),
            lambda lake: self._skipped_shares(
                {file for file in lake.rglob("*.parquet") if "_delta_log" not in file.parts} - old
            ),
        )

    def _skipped_shares(self, files: set[Path]) -> dict[str, float]:
        """On average, over values from the table's own rows."""
        footers = list(map(pyarrow.parquet.read_metadata, files))
        shares = {}
        for bound, column in zip(self.bounds, self._COLUMNS, strict=True):
            ranges = [
                footer.row_group(number).column(footer.schema.names.index(column)).statistics
                for footer in footers
                for number in range(footer.num_row_groups)
            ]
            values: list[int | date] = self._probes[column]
            skipped = sum(not known.min <= value <= known.max for known in ranges for value in values)
            shares[bound.figure] = skipped / (len(ranges) * len(values))
        return shares
