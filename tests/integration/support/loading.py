"""`lakelet load`, run as a user would."""

import os
import re
import subprocess

from support.command import TIMEOUT_SECONDS


def load_command(lakelet, *arguments):
    return [str(lakelet.binary), "load", "--lake", str(lakelet.lake), *map(str, arguments)]


def load(lakelet, *arguments, input=b"", status=0):
    """The finished process, with its output as text."""
    process = subprocess.run(
        load_command(lakelet, *arguments),
        input=input,
        env={**os.environ, **lakelet.env},
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    process.stdout, process.stderr = process.stdout.decode(), process.stderr.decode()
    assert process.returncode == status, f"exit status {process.returncode}, not {status}: {process.stderr}"
    return process


def refusal(lakelet, *arguments, input=b""):
    return load(lakelet, *arguments, input=input, status=1).stderr


def described(output):
    """The columns that a load printed for its new table, each as "name TYPE"."""
    return [f"{name} {type}" for name, type in re.findall(r"^  (.+?)  +(.+)$", output, re.MULTILINE)]


def pairs(lakelet, table="t"):
    return [tuple(row.values()) for row in lakelet.rows(f"FROM {table} ORDER BY ALL")]
