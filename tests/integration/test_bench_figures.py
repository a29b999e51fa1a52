"""From trials to the table of docs/performance.md. Nothing is timed."""

import json
import sys
from types import SimpleNamespace

import pytest

from bench import report
from bench.engine import Role, Run, TooSlowError, patience, run_measured
from bench.publish import as_table, read_results
from bench.verdicts import Entry
from bench.workload import Bound, Target, Trial

WORKLOAD = SimpleNamespace(targets=[Target(Role.PEER, speed=2, goal=5)], bounds=[Bound("s of lag", most=2, goal=1)])


def entry(name, role, seconds, megabytes=100, lag=0.5, **rest):
    trials = [Trial(each, 0, Run([each], megabytes * 10**6), {"s of lag": lag}) for each in seconds]
    return Entry(SimpleNamespace(name=name, role=role), trials, **rest)


def table_of(folder, *runs):
    for number, (table_format, scale, entries) in enumerate(runs):
        run = {"format": table_format, "scale": scale, "workloads": {"load": report.as_json(entries, WORKLOAD)}}
        (folder / f"{number}.json").write_text(json.dumps(run))
    return as_table(read_results(sorted(folder.iterdir())), ["load"]).splitlines()[2:]


def test_the_table_has_the_newest_figures_and_marks_each_miss(tmp_path):
    peers = [entry("slow", Role.PEER, [90]), entry("fast", Role.PEER, [6])]
    assert table_of(
        tmp_path,
        ("delta", 1, [entry("us", Role.SUBJECT, [77]), *peers]),
        ("delta", 1, [entry("us", Role.SUBJECT, [1, 9, 0.5]), *peers]),
        ("delta", None, [entry("us", Role.SUBJECT, [0.001]), *peers]),
        ("delta", 10, [entry("us", Role.SUBJECT, [9], megabytes=150)]),
        ("iceberg", 1, [entry("us", Role.SUBJECT, [2], lag=1.5), *peers]),
        ("hudi", 1, [entry("us", Role.SUBJECT, [4, 4], lag=13), *peers]),
    ) == [
        "| `load` | time and peak memory |  |  | 1 s, 100 MB | 2 s, 100 MB ¹ | 4 s, 100 MB | 9.0× time, 1.5× memory |",
        "|  | × the speed of the fastest peer | 2 | 5 | 6 (fast) | **3** (fast) | **1.5 ✗** (fast) |  |",
        "|  | s of lag | 2 | 1 | 0.5 | **1.5** | **13 ✗** |  |",
    ]


def test_a_stopped_peer_gives_a_lower_bound_and_a_failed_one_no_ratio(tmp_path):
    ours = entry("us", Role.SUBJECT, [1])
    rows = table_of(
        tmp_path,
        ("delta", 1, [ours, entry("slow", Role.PEER, [], stopped_after=12)]),
        ("iceberg", 1, [ours, entry("slow", Role.PEER, [9]), entry("wrong", Role.PEER, [], error="wrong rows")]),
    )
    assert rows[1] == "|  | × the speed of the fastest peer | 2 | 5 | over 12 (slow) |  |  |  |"


def test_a_process_that_outlasts_the_patience_is_stopped():
    with patience(0.01), pytest.raises(TooSlowError):
        run_measured([sys.executable, "-c", "import signal; signal.pause()"], "")
