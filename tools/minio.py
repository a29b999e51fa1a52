"""A real MinIO server on loopback, for tests and benchmarks."""

import http.client
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import packages
from tools.environments import conda_prefix
from tools.process import LOOPBACK_ONLY, START_SECONDS, free_port

BUCKET = "lakelet"
REGION = "us-east-1"


@dataclass(frozen=True)
class Server:
    port: int
    user: str
    password: str

    def variables(self, port: int | None = None) -> dict[str, str]:
        """The standard AWS variables for it, or for a proxy on another port."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}",
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_REGION": REGION,
        }


@contextmanager
def running_server(folder: Path, earlier: Server | None = None) -> Iterator[Server]:
    """It serves what an earlier server left in the folder, and at the address of `earlier` if that is given."""
    program = conda_prefix("minio", packages.MINIO) / "bin/minio"
    server = earlier or Server(free_port(), "lakelet", secrets.token_hex(16))
    env = {**LOOPBACK_ONLY, "MINIO_ROOT_USER": server.user, "MINIO_ROOT_PASSWORD": server.password}
    env |= {"MINIO_BROWSER": "off", "HOME": str(folder), "PATH": os.environ["PATH"]}
    command = [str(program), "server", "--quiet", "--address", f"127.0.0.1:{server.port}", f"{folder}/data"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(server.port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MinIO did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield server
        finally:
            process.kill()
            process.wait()


def _is_ready(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
