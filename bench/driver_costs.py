"""What each file costs the driver of a distributed job. docs/scaling.md has the method and the figures."""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa

from tools.build import build, build_folder

FILES_OF_PART = 50
FILES_OF_PARTITION = 100
FILES_OF_TASK = 4
T = TypeVar("T")


def rows_of_part(number: int) -> pa.Table:
    """Sixteen columns, and one row for each of the part's files."""
    ids = range(number * FILES_OF_PART, (number + 1) * FILES_OF_PART)
    first = number // FILES_OF_PARTITION * FILES_OF_PART
    columns: dict[str, Any] = {"part": range(first, first + FILES_OF_PART)}
    for column in range(5):
        columns[f"n{column}"] = [row * 7919 for row in ids]
        columns[f"x{column}"] = [row / 7 for row in ids]
        columns[f"s{column}"] = [f"text {row:015}" for row in ids]
    return pa.table(columns)


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes() -> int:
    """Unlike getrusage(), it leaves out the peak of the parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def write_parts(folder: str, job: bytes, files: int) -> list[bytes]:
    import lakelet.distributed

    lake = lakelet.connect(folder, threads=1)
    parts = range(files // FILES_OF_PART)
    return [lakelet.distributed.write_part(lake, job, number, rows_of_part(number)) for number in parts]


def commit(folder: str, table_format: str, files: int) -> list[float]:
    import lakelet.distributed

    lake = lakelet.connect(folder)
    nothing = rows_of_part(0).slice(0, 0)
    properties = {"delta.checkpointInterval": 1} if table_format == "delta" else {}
    lake.write("t", nothing, format=table_format, partition_by="part", properties=properties)
    with lakelet.distributed.Job.write(lake, "t", nothing) as job:
        reports = in_new_process(write_parts, folder, job.description, files)
        start = time.process_time()
        for report in reports:
            job.add(report)
        assert job.commit().rows_inserted == files
        return [time.process_time() - start, peak_bytes(), sum(map(len, reports))]


def plan(folder: str, files: int) -> list[float]:
    import lakelet.distributed

    lake = lakelet.connect(folder)
    start = time.process_time()
    tasks = lakelet.distributed.Scan(lake, "t").plan(sizes=lakelet.distributed.TaskSizes(files // FILES_OF_TASK, 0))
    assert sum(task.files for task in tasks) == files
    return [time.process_time() - start, peak_bytes(), sum(len(task.data) for task in tasks)]


def costs_of(table_format: str, files: int) -> list[float]:
    with TemporaryDirectory(prefix="lakelet-driver-") as folder:
        committing = in_new_process(commit, folder, table_format, files)
        return in_new_process(plan, folder, files) + committing


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev python -m bench.driver_costs", description=__doc__)
    parser.add_argument("--files", type=int, default=20_000, help="a multiple of 500 (default 20,000)")
    files = parser.parse_args().files
    if files < 500 or files % 500:
        parser.error("--files must be a multiple of 500")
    build(["python"], quiet=True)
    sys.path.insert(0, str(build_folder() / "python"))
    print("| Format | Plan: CPU | Memory | Tasks | Commit: CPU | Memory | Reports |\n|---|---|---|---|---|---|---|")
    for table_format in ("delta", "iceberg", "hudi"):
        few, many = costs_of(table_format, files // 10), costs_of(table_format, files)
        each = [(large - small) / (files - files // 10) for small, large in zip(few, many, strict=True)]
        cells = [f"{cost * 1e6:.0f} µs" if place % 3 == 0 else f"{cost:,.0f} B" for place, cost in enumerate(each)]
        print(f"| {table_format} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
