"""A MinIO server on loopback that a test can kill, and start again at the same address."""

import os
import secrets
import subprocess
import time

import pyarrow.fs

from tools import packages
from tools.environments import conda_prefix
from tools.process import LOOPBACK_ONLY, START_SECONDS, free_port


class MortalMinio:
    def __init__(self, folder):
        self.folder, self.address, self.process = folder, f"127.0.0.1:{free_port()}", None
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": "lakelet",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        """Returns once the bucket `lakelet` takes writes."""
        endpoint, user, password, region = self.env.values()
        env = {**LOOPBACK_ONLY, "MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off"}
        env |= {"HOME": str(self.folder), "PATH": os.environ["PATH"]}
        program = conda_prefix("minio", packages.MINIO) / "bin/minio"
        command = [program, "server", "--quiet", "--address", self.address, self.folder / "data"]
        self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL)
        client = pyarrow.fs.S3FileSystem(
            access_key=user, secret_key=password, region=region, endpoint_override=endpoint, allow_bucket_creation=True
        )
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return client.create_dir("lakelet/started")
            except OSError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
