"""A real MinIO server on loopback."""

import http.client
import os
import secrets
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.fs

from tools import packages
from tools.environments import conda_prefix
from tools.process import LOOPBACK_ONLY, START_SECONDS, free_port

BUCKET = "lakelet"
REGION = "us-east-1"


class Minio:
    """`env` holds the standard AWS variables, and `filesystem` is pyarrow's view of the server."""

    def __init__(self, port, user, password):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": password,
            "AWS_REGION": REGION,
        }
        self.filesystem = pyarrow.fs.S3FileSystem(
            access_key=user,
            secret_key=password,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def fresh_uri(self):
        """An s3:// prefix that holds nothing."""
        return f"s3://{BUCKET}/{secrets.token_hex(8)}"

    def download(self, uri, folder):
        """Copies everything below a prefix, for a reader that has no S3 client."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        pyarrow.fs.copy_files(uri.removeprefix("s3://"), str(folder), source_filesystem=self.filesystem)


@contextmanager
def running_minio():
    program = conda_prefix("minio", packages.MINIO) / "bin/minio"
    user, password, port = "lakelet", secrets.token_hex(16), free_port()
    env = {**LOOPBACK_ONLY, "MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off"}
    with TemporaryDirectory(prefix="lakelet-minio-") as folder, Path(folder, "log").open("w") as log:
        command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", f"{folder}/data"]
        env |= {"HOME": folder, "PATH": os.environ["PATH"]}
        server = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MinIO did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            minio = Minio(port, user, password)
            minio.filesystem.create_dir(BUCKET)
            yield minio
        finally:
            server.kill()
            server.wait()


def _is_ready(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
