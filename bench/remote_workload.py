"""Queries on an object store that is far away."""

import shutil
from collections.abc import Mapping
from dataclasses import replace

import pyarrow.fs

from bench.checks import require_results
from bench.engine import Engine, Role
from bench.lakelet_engines import run_script
from bench.workload import Bound, Trial, checked_read
from bench.workloads import Tpch
from tools import minio
from tools.slow_proxy import SlowProxy, slow_proxy
from tools.sql import quote
from tools.tpch import TABLES

_DELAY_SECONDS = 0.03
_LAKE = f"s3://{minio.BUCKET}/tpch"


class Remote(Tpch):
    """the 22 TPC-H queries on MinIO behind 30 ms, in a new process with an empty disk cache and then a full one"""

    targets = ()
    bounds = (Bound("× local speed, cold", least=0.33, goal=0.5), Bound("× local speed, cached", least=0.8, goal=0.95))
    roles = frozenset({Role.SUBJECT})

    def prepare(self) -> None:
        super().prepare()
        self._store = self.scratch / "minio"
        self._store.mkdir()
        with minio.running_server(self._store) as server:
            pyarrow.fs.S3FileSystem(
                access_key=server.user,
                secret_key=server.password,
                region=minio.REGION,
                endpoint_override=server.variables()["AWS_ENDPOINT_URL"],
                allow_bucket_creation=True,
            ).create_dir(minio.BUCKET)
            loads = [f"CREATE TABLE {t} USING {self.format.name} AS FROM {quote(self._source(t))}" for t in TABLES]
            run_script(_LAKE, loads, [], storage_options=server.variables())

    def trial(self, engine: Engine) -> Trial:
        local = super().trial(engine)
        cache = self.scratch / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        with minio.running_server(self._store) as server, slow_proxy(server.port, _DELAY_SECONDS) as proxy:
            # MinIO goes on starting after it first answers.
            warm_up = run_script(_LAKE, [], [], self._queries[:1], storage_options=server.variables())
            require_results(warm_up.results, self._expected[:1])
            options = {**server.variables(proxy.port), "LAKELET_CACHE_DIR": str(cache)}
            cold = self._query(proxy, options, "cold", local.seconds)
            cached = self._query(proxy, options, "cached", local.seconds)
        seconds = {"s local": local.seconds, "s cold": cold.seconds, "s cached": cached.seconds}
        return replace(cold, figures=seconds | cold.figures | cached.figures)

    def _query(self, proxy: SlowProxy, options: Mapping[str, str], state: str, local_seconds: float) -> Trial:
        proxy.requests.clear()
        trial = checked_read(run_script(_LAKE, [], [], self._queries, storage_options=options), self._expected)
        figures = {
            "× local speed": local_seconds / trial.seconds,
            "requests": len(proxy.requests),
            "sequential round trips": proxy.round_trips(),
            "MB fetched": sum(request.reply_bytes for request in proxy.requests) / 1e6,
        }
        return replace(trial, figures={f"{name}, {state}": value for name, value in figures.items()})
