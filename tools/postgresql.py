"""A real PostgreSQL server on loopback, for tests and benchmarks."""

import atexit
import functools
import os
import secrets
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tools import packages
from tools.environments import conda_prefix, install_conda_packages
from tools.process import START_SECONDS, free_port

USER = "lakelet"
NOBODY = 65534
FOR_REPLICATION = ("wal_level=logical", "max_replication_slots=100", "max_wal_senders=20")


@dataclass(frozen=True)
class Server:
    port: int
    password: str
    psql: Path

    def uri(self, database: str = "postgres", user: str = USER) -> str:
        return f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/{database}"


@functools.cache
def _installed_for_nobody() -> TemporaryDirectory[str]:
    """PostgreSQL refuses to run as root, whose cache no other user may be able to read. It lasts until the exit."""
    folder = TemporaryDirectory(prefix="lakelet-postgresql-")
    atexit.register(folder.cleanup)
    install_conda_packages(Path(folder.name, "prefix"), packages.POSTGRESQL)
    os.chown(folder.name, NOBODY, NOBODY)
    return folder


@contextmanager
def running_server(settings: Sequence[str] = FOR_REPLICATION) -> Iterator[Server]:
    with TemporaryDirectory(prefix="lakelet-postgresql-") as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        options: dict[str, Any] = {
            "cwd": folder,
            "env": {"PATH": os.environ["PATH"]},
            "stdin": subprocess.DEVNULL,
            "stdout": log,
            "stderr": log,
        }
        if os.geteuid() == 0:
            prefix = Path(_installed_for_nobody().name, "prefix")
            os.chown(folder, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        else:
            prefix = conda_prefix("postgresql", packages.POSTGRESQL)
        server = Server(free_port(), secrets.token_hex(16), prefix / "bin/psql")
        (folder / "password").write_text(server.password)
        initdb = [f"{prefix}/bin/initdb", "-D", "data", "-U", USER, "--pwfile=password", "--auth=scram-sha-256"]
        initdb += ["--no-sync", "--no-locale", "--encoding=UTF8"]
        if subprocess.run(initdb, check=False, **options).returncode != 0:
            raise RuntimeError(f"initdb failed:\n{Path(log.name).read_text()}")

        command = [f"{prefix}/bin/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(server.port), "-k", "", "-F"]
        process = subprocess.Popen([*command, *(f"--{setting}" for setting in settings)], **options)
        try:
            deadline = time.monotonic() + START_SECONDS
            while subprocess.run([f"{prefix}/bin/pg_isready", "-qd", server.uri()], check=False, **options).returncode:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()
