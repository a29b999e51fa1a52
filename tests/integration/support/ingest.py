"""`lakelet ingest`, run as a user would, and killed as a crash would."""

import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path
from tempfile import NamedTemporaryFile

from pyiceberg.table import StaticTable

from support.command import TIMEOUT_SECONDS
from support.delta_rs import read_with_delta_rs
from support.hudi_rs import read_with_hudi_rs
from support.rows import assert_same_rows


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Ingester:
    """One running process. As a context, it is killed at the end."""

    def __init__(self, lakelet, *arguments):
        command = [lakelet.binary, "ingest", "--lake", lakelet.lake, *lakelet.options, *arguments]
        self._log = NamedTemporaryFile(prefix="lakelet-ingest-")  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, **lakelet.env},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def wait_for(self, condition):
        """Until a function is true, or the output holds a text. The process must not end before."""

        def holds():
            has_ended = self.process.poll() is not None
            result = condition in self.output if isinstance(condition, str) else condition()
            assert result or not has_ended, f"exit status {self.process.returncode}: {self.output}"
            return result

        return wait_until(holds, condition)

    def wait(self, status=0):
        """Gives its output, once it has ended with this status."""
        assert self.process.wait(TIMEOUT_SECONDS) == status, f"exit status {self.process.returncode}: {self.output}"
        return self.output

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.wait()


def ingest(lakelet, *arguments, status=0):
    """Runs the command to its end, and gives its output."""
    with Ingester(lakelet, *arguments) as ingester:
        return ingester.wait(status)


def assert_another_engine_agrees(lakelet, table, table_format):
    read = {
        "delta": read_with_delta_rs,
        "iceberg": lambda location: StaticTable.from_metadata(location).scan().to_arrow(),
        "hudi": read_with_hudi_rs,
    }[table_format]
    assert_same_rows(read(lakelet.location(table)), lakelet.arrow(f"FROM {table}"))


def kill_repeatedly(lakelet, arguments, change, kills=20, seed=0):
    """Calls `change()` over and over while the pipeline is killed and started again, and then lets it catch up.

    Most kills follow the run's first commit by a random part of the interval, and so fall in a later one. The others
    fall in its start.
    """
    chance = random.Random(seed)
    is_over = threading.Event()
    failures = []

    def keep_changing():
        try:
            while not is_over.wait(0.01):
                change()
        except Exception as error:
            failures.append(error)

    changer = threading.Thread(target=keep_changing)
    changer.start()
    try:
        for kill in range(kills):
            with Ingester(lakelet, *arguments, "--interval", "20ms", "--verbose") as ingester:
                if kill % 5 != 0:
                    ingester.wait_for(lambda: failures or "committed" in ingester.output)
                time.sleep(chance.uniform(0, 0.15))
                assert ingester.process.poll() is None, ingester.output
    finally:
        is_over.set()
        changer.join()
    assert not failures
    ingest(lakelet, *arguments, "--once")
