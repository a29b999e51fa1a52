"""The connections of drivers and workers."""

import functools
import json
import math
import os
from typing import Any

import ray

from lakelet._lake import Lake, connect

LakeLike = Lake | str | os.PathLike[str]
Options = dict[str, Any]


def lake_of(lake: LakeLike) -> Lake:
    return lake if isinstance(lake, Lake) else connect(lake)


def worker_lake(options: Options) -> Lake:
    """Stays open for the process's later tasks, which then share what it has read of the tables' metadata."""
    cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    return _opened(json.dumps({**options, "threads": max(1, math.ceil(cpus))}, sort_keys=True))


@functools.lru_cache(maxsize=2)
def _opened(options: str) -> Lake:
    return Lake(json.loads(options))
