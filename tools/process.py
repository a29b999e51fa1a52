"""Running other programs, and reporting why a command cannot go on."""

import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Without these, the AWS and Azure SDKs ask the instance metadata service and MinIO looks for updates.
LOOPBACK_ONLY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    "MINIO_UPDATE": "off",
}

# How long a server may take to start.
START_SECONDS = 120

Command = Sequence[str | Path]


class DevError(Exception):
    """Ends the command with this message and no traceback."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def call(command: Command, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> int:
    """Runs a command with `env` added to the environment, and returns its exit status."""
    return subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, check=False).returncode


def run_quietly(command: Command, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    """Returns a command's output, which is shown only if the command fails."""
    result = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise DevError(f"{shlex.join(map(str, command))} exited with status {result.returncode}:\n{result.stdout}")
    return result.stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
