"""Runs the jobs of lakelet.distributed in one process, and checks what they leave."""

from pathlib import Path

import pyarrow as pa

# Tiny tables then still make several tasks.
SMALL_TASKS = (4, 0, 1 << 30)


def orders(ids, note="new", **columns):
    ids = list(ids)
    parts = pa.array([i % 3 for i in ids], pa.int32())
    notes = pa.array([f"{note} {i}" for i in ids], pa.string())
    return pa.table({"id": pa.array(ids, pa.int64()), "part": parts, "note": notes, **columns})


def options_of(kind, **properties):
    version = {"format-version": kind.format.version} if kind.format.version else {}
    return {"format": kind.format.name, "properties": {"write_mode": kind.write_mode, **version, **properties}}


class Workers:
    """The workers have a connection of their own, so they know only what the bytes and the storage tell them."""

    def __init__(self, package, lake):
        self.api = package.distributed
        self.sizes = self.api.TaskSizes(*SMALL_TASKS)
        self.driver = lake
        self.lake = package.connect(**lake.options)

    def start(self, table, parts, attempts=1, **options):
        """A job that has all its parts. Every attempt but the last is lost."""
        job = self.api.Job.write(self.driver, table, parts[0].schema, self.sizes, **options)
        for number, part in enumerate(parts):
            job.add([self.api.write_part(self.lake, job.description, number, part) for _ in range(attempts)][-1])
        return job

    def run_tasks(self, job, attempts=1):
        tasks = job.tasks()
        for task in tasks:
            job.add([self.api.run_task(self.lake, task.data) for _ in range(attempts)][-1])
        return tasks

    def write(self, table, parts, attempts=1, **options):
        with self.start(table, parts, attempts, **options) as job:
            self.run_tasks(job, attempts)
            return job.commit()

    def optimize(self, table, attempts=1, **options):
        with self.api.Job.optimize(self.driver, table, self.sizes, **options) as job:
            self.run_tasks(job, attempts)
            return job.commit()

    def read(self, tasks):
        return pa.concat_tables(self.api.read_task(self.lake, task.data).to_arrow() for task in tasks)

    def scan(self, table, columns=None, filter=None):
        return self.read(self.api.Scan(self.driver, table).plan(columns, filter, self.sizes))


def stored_files(folder):
    """All but Hudi's lock, which stays."""
    return {path for path in Path(folder).rglob("*") if path.is_file() and ".locks" not in path.parts}
