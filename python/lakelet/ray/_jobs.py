"""Runs a job's tasks on the cluster."""

import itertools
from collections.abc import Mapping
from typing import Any

import ray

from lakelet._effect import Effect
from lakelet._errors import UnavailableError
from lakelet._options import Names
from lakelet.distributed import Job, TaskSizes, run_task
from lakelet.ray._lakes import LakeLike, Options, lake_of, worker_lake

# Ray's wait() takes time in proportion to these.
_MOST_PENDING = 2000


def optimize(
    lake: LakeLike,
    table: str,
    *,
    where: str | None = None,
    zorder_by: Names | None = None,
    full: bool = False,
    sizes: TaskSizes | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> Effect:
    """OPTIMIZE in one commit, with the files rewritten on the cluster. Files that writers change meanwhile are left.

    Args:
        lake: A connection, or a lake's location.
        where: A condition in SQL, which limits the files.
        zorder_by: Columns to order the rows by.
        full: Rewrites the files that are in order already too.
        sizes: By default about two tasks for each of the cluster's CPUs.
        ray_remote_args: The options of each Ray task, such as {"num_cpus": 4}.
    """
    lake = lake_of(lake)
    with Job.optimize(lake, table, sizes or cluster_sizes(), where=where, zorder_by=zorder_by, full=full) as job:
        return finish(job, lake.options, ray_remote_args)


def cluster_sizes() -> TaskSizes:
    if not ray.is_initialized():
        ray.init()
    # A cluster that scales up has few CPUs at first.
    return TaskSizes(tasks=max(TaskSizes().tasks, 2 * int(ray.cluster_resources().get("CPU", 0))))


def finish(job: Job, options: Options, ray_remote_args: Mapping[str, Any] | None) -> Effect:
    """Runs the job's tasks, and commits it."""
    remote = ray.remote(_run).options(**{"retry_exceptions": [UnavailableError], **(ray_remote_args or {})})
    waiting = iter(job.tasks())
    pending: list[Any] = []
    try:
        while True:
            pending += [
                remote.remote(options, task.data) for task in itertools.islice(waiting, _MOST_PENDING - len(pending))
            ]
            if not pending:
                return job.commit()
            done, pending = ray.wait(pending)
            job.add(ray.get(done[0]))
    finally:
        for task in pending:
            ray.cancel(task)


def _run(options: Options, task: bytes) -> bytes:
    return run_task(worker_lake(options), task)
