"""Reads, writes and optimizes a lake's tables on a Ray cluster. It needs `pip install "lakelet[ray]"`.

    orders = lakelet.ray.read(lake, "orders", filter="day >= '2026-01-01'")
    lakelet.ray.write(orders.map_batches(score), lake, "scores", mode="upsert", key="id")
    lakelet.ray.optimize(lake, "scores")

Every node opens the lake itself, with the options of the driver's connection and its own environment.
"""

from lakelet._optional import require

require("ray", "lakelet.ray")

from lakelet.ray._datasink import LakeletDatasink, write  # noqa: E402
from lakelet.ray._datasource import LakeletDatasource, read  # noqa: E402
from lakelet.ray._jobs import optimize  # noqa: E402

__all__ = ["LakeletDatasink", "LakeletDatasource", "optimize", "read", "write"]
