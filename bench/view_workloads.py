"""The workload of materialised views."""

import os
import shutil
from pathlib import Path

from bench.change_data import LINEITEM_KEY, after_upsert, lineitem_batch
from bench.checks import require_results
from bench.engine import Engine, Role
from bench.lakelet_engines import Lakelet, run_script
from bench.native_peers import run_duckdb
from bench.workload import Bound, Trial, Workload
from tools.sql import quote
from tools.tpch import tpch_folder

_SPEED = "times as fast as a recomputation"
_QUERY = """SELECT o_orderpriority AS priority, year(o_orderdate) AS year, count(*) AS lines,
    sum(l_quantity) AS quantity, avg(l_quantity) AS mean, max(l_extendedprice) AS dearest
    FROM {lineitem} JOIN {orders} ON l_orderkey = o_orderkey GROUP BY ALL"""
_AS_TEXT = "SELECT priority, year, lines, quantity::VARCHAR, mean, dearest::VARCHAR FROM"


class Refresh(Workload):
    """a view that joins a large lineitem to orders and aggregates them, after an upsert of 1,000 rows"""

    bounds = (Bound(_SPEED, least=10, goal=50),)
    roles = frozenset({Role.SUBJECT})

    def prepare(self) -> None:
        folder = tpch_folder(self.sizes.large_scale_factor)
        self._lineitem, self._orders = folder / "lineitem.parquet", folder / "orders.parquet"
        self._batch = lineitem_batch(self._lineitem, 1000, self.scratch / "batch.parquet")
        query = _QUERY.format(lineitem=after_upsert(self._lineitem, quote(self._batch)), orders=quote(self._orders))
        self._expected = run_duckdb([], [], [f"{_AS_TEXT} ({query})"]).results

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Lakelet)
        query = _QUERY.format(lineitem="lineitem", orders="orders")

        def make(lake: Path) -> None:
            engine.create_keyed(lake, "lineitem", LINEITEM_KEY, self._lineitem)
            engine.create_keyed(lake, "orders", ["o_orderkey"], self._orders)
            run_script(lake, [f"CREATE MATERIALIZED VIEW totals USING {self.format.name} AS {query}"], [])

        lake = self._restored_lake(engine, make)
        os.sync()
        engine.upsert(lake, "lineitem", LINEITEM_KEY, self._batch)
        refresh = run_script(lake, [], ["REFRESH MATERIALIZED VIEW totals"])
        recomputation = run_script(lake, [], [f"CREATE TABLE recomputed USING {self.format.name} AS {query}"])
        for table in ("totals", "recomputed"):
            require_results(engine.query(lake, [], [f"{_AS_TEXT} {table}"]).results, self._expected)
        shutil.rmtree(lake)
        figures = {
            _SPEED: sum(recomputation.steps) / sum(refresh.steps),
            "seconds to recompute": sum(recomputation.steps),
        }
        return Trial(sum(refresh.steps), 0, refresh, figures)
