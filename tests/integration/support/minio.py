"""A real MinIO server on loopback."""

import secrets
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.fs

from tools.minio import BUCKET, REGION, running_server


class Minio:
    """`env` holds the standard AWS variables, and `filesystem` is pyarrow's view of the server."""

    def __init__(self, server):
        self.server = server
        self.env = server.variables()
        self.endpoint = self.env["AWS_ENDPOINT_URL"]
        self.filesystem = pyarrow.fs.S3FileSystem(
            access_key=server.user,
            secret_key=server.password,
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
    with TemporaryDirectory(prefix="lakelet-minio-") as folder, running_server(Path(folder)) as server:
        minio = Minio(server)
        minio.filesystem.create_dir(BUCKET)
        yield minio
