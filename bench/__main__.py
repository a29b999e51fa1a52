"""Races Lakelet against its peers, checks every result, and prints the ratios."""

import argparse
import importlib.metadata
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import (
    kafka_workload,
    layout_workloads,
    remote_workload,
    replication_workload,
    report,
    serve_workload,
    upsert_workloads,
    view_workloads,
    workloads,
)
from bench.engine import THREADS, Engine, Role, TooSlowError, TrialError, patience
from bench.formats import FORMATS
from bench.lakelet_engines import Floor, Lakelet, LakeletOnDelta
from bench.native_peers import DuckLake, NewerDuckDb
from bench.publish import publish
from bench.verdicts import Entry, subject_of
from bench.workload import QUICK, Sizes, Workload
from tools.build import build
from tools.process import ROOT, DevError

OUTPUT = ROOT / "build" / "bench"

WORKLOADS: dict[str, type[Workload]] = {
    "load": workloads.Load,
    "tpch": workloads.Tpch,
    "commits": workloads.Commits,
    "plan": workloads.Plan,
    "plan-mixed": workloads.PlanMixed,
    "start": workloads.Start,
    "upsert": upsert_workloads.Upsert,
    "upsert-large": upsert_workloads.LargeUpsert,
    "upsert-scale": upsert_workloads.UpsertScale,
    "lookup": upsert_workloads.Lookup,
    "compact": layout_workloads.Compact,
    "zorder": layout_workloads.ZOrder,
    "ingest": kafka_workload.Ingest,
    "churn": upsert_workloads.Churn,
    "memory": upsert_workloads.Memory,
    "serve": serve_workload.Serve,
    "refresh": view_workloads.Refresh,
    "ingest-postgresql": replication_workload.IngestPostgresql,
    "python": workloads.Python,
    "remote": remote_workload.Remote,
}


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<19}{workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--format", choices=FORMATS, default="delta")
    parser.add_argument("--rounds", type=int, metavar="N", help="trials for each engine (default 3; 1 with --quick)")
    parser.add_argument("--quick", action="store_true", help="tiny data: checks the harness, and measures nothing")
    parser.add_argument("--spark", action="store_true", help="race Spark too")
    parser.add_argument("--without", action="append", default=[], metavar="ENGINE", help="leave an engine out")
    parser.add_argument("--commits", type=int, metavar="N", help="fewer than 1,000, for a peer that would take hours")
    parser.add_argument("--scale", type=float, default=1, metavar="N", help="multiply every size by N")
    parser.add_argument("--alone", action="store_true", help="leave every other engine out")
    parser.add_argument("--publish", action="store_true", help="run nothing; put the newest results in the docs")
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no workload is called {', '.join(sorted(unknown))}; choose from {', '.join(WORKLOADS)}")
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    return options


def choose_engines(options: argparse.Namespace, stack: ExitStack) -> list[Engine]:
    table_format = FORMATS[options.format]
    engines = [Lakelet(options.format), Floor(), *table_format.peers, DuckLake(), NewerDuckDb()]
    engines += [LakeletOnDelta()] if options.format != "delta" else []
    names = [engine.name for engine in engines]
    if unknown := set(options.without) - set(names):
        raise DevError(f"no engine is called {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    engines = [engine for engine in engines[: 1 if options.alone else None] if engine.name not in options.without]
    if any(isinstance(engine, Lakelet | Floor) for engine in engines):
        build(["lakelet"])
    # Every child inherits this, which also binds the engines that have no thread setting.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    return [*engines, table_format.spark(stack)] if options.spark else engines


def race(workload: Workload, engines: Sequence[Engine], rounds: int) -> list[Entry]:
    """The engines take turns, so that a noisy minute costs them all alike."""
    entries = [Entry(engine) for engine in engines if workload.admits(engine)]
    for _ in range(rounds):
        for entry in (entry for entry in entries if not entry.error and not entry.stopped_after):
            ours = subject_of(entries) if entry.engine.role == Role.PEER else None
            try:
                if entry.engine.resident and not entry.trials:
                    workload.trial(entry.engine)
                with patience(workload.patience * ours.seconds if workload.patience and ours else None):
                    entry.trials.append(workload.trial(entry.engine))
            except TooSlowError as error:
                entry.stopped_after = error.seconds
            except TrialError as error:
                entry.error = str(error)
    return entries


def describe_machine() -> dict[str, object]:
    return {
        "processor": next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), None),
        "threads": THREADS,
        "load_average": os.getloadavg()[0],
        "peers": {
            name: importlib.metadata.version(name) for name in ("deltalake", "duckdb", "hudi", "pyarrow", "pyiceberg")
        },
    }


def main() -> int:
    options = parse_options()
    if options.publish:
        publish(OUTPUT, list(WORKLOADS), ROOT / "docs" / "performance.md")
        return 0
    sizes = (QUICK if options.quick else Sizes()).times(options.scale)
    sizes = replace(sizes, commits=options.commits or sizes.commits)
    file = OUTPUT / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}.json"
    OUTPUT.mkdir(parents=True, exist_ok=True)
    results: dict[str, object] = {}
    document = {"format": options.format, "sizes": asdict(sizes), "machine": describe_machine(), "workloads": results}
    # Only a run that has one is published.
    document["scale"] = None if options.quick or options.commits else options.scale
    failed = False
    with ExitStack() as stack:
        engines = choose_engines(options, stack)
        for name in options.workloads or WORKLOADS:
            if not WORKLOADS[name].suits(FORMATS[options.format]):
                continue
            print(f"\n{name}: {WORKLOADS[name].__doc__}", flush=True)
            # Not in /tmp, which is often memory, where a sync costs nothing.
            with TemporaryDirectory(dir=OUTPUT) as scratch:
                workload = WORKLOADS[name](Path(scratch), sizes, FORMATS[options.format])
                entries = race(workload, engines, options.rounds)
            print(report.as_text(entries, workload), flush=True)
            results[name] = report.as_json(entries, workload)
            file.write_text(json.dumps(document, indent=1))
            failed |= any(entry.error for entry in entries)
    if options.quick:
        print("\nThe data was tiny, so these figures say nothing about speed.")
    print(f"\nWrote {file.relative_to(ROOT)}")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (DevError, TrialError) as error:
        sys.exit(f"bench: {error}")
