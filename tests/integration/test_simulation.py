"""The seeded simulation of docs/faults.md."""

import re
import subprocess

import pytest

from support.command import TIMEOUT_SECONDS


@pytest.fixture
def simulate(program):
    def run(*arguments, status=0):
        command = [program("simulation"), *arguments]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False)
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout

    return run


def totals(output):
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+) ", output.splitlines()[-1])}


def test_seeds_pass_and_meet_every_kind_of_fault(simulate):
    found = totals(simulate("0-199"))
    assert (found.pop("runs"), found.pop("failures")) == (200, 0)
    assert all(found.values()), found


@pytest.mark.parametrize("seed", ["1", "3", "9", "14", "16"])
def test_a_stop_at_every_step(simulate, seed):
    found = totals(simulate(seed, "--every-step"))
    assert found["machine_stops"] == found["runs"] - 1 > 5


def test_a_seed_replays_step_by_step_whatever_ran_before_it(simulate):
    alone = [simulate(seed, "--trace").splitlines()[:-1] for seed in ("8", "9", "10", "11")]
    assert all(len(trace) > 100 for trace in alone)
    assert simulate("8-11", "--trace").splitlines()[:-1] == [line for trace in alone for line in trace]


@pytest.mark.parametrize(
    ("bug", "seeds"),
    [
        ("no-conflict-check", "0-199"),
        ("no-vacuum-check", "1-9999/20"),
        ("no-file-sync", "10-999/20"),
        ("no-folder-sync", "10-999/20"),
        ("overwriting-put", "0-199"),
        ("lost-reply-as-loss", "0-199"),
    ],
)
def test_a_planted_bug_is_caught_and_its_failure_replays(simulate, bug, seeds):
    failure = simulate(seeds, "--plant", bug, status=1).splitlines()[:-1]
    seed = re.search(r"^FAILED seed (\d+)", "\n".join(failure), re.MULTILINE)[1]
    assert simulate(seed, "--plant", bug, status=1).splitlines()[:-1] == failure
    simulate(seed)
