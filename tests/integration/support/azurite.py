"""Azurite, Microsoft's emulator of Azure Blob Storage, on loopback."""

import base64
import hmac
import http.client
import re
import secrets
import subprocess
import time
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlencode

from tools import packages
from tools.node import node_program, npm_packages
from tools.process import START_SECONDS

ACCOUNT = "lakeletaccount"
CONTAINER = "lakelet"
ROOTS = {"az": f"az://{CONTAINER}", "abfss": f"abfss://{CONTAINER}@{ACCOUNT}.dfs.core.windows.net"}
_VERSION = "2025-01-05"


class Azurite:
    """`env` holds a connection string, with which Lakelet never looks for an identity."""

    def __init__(self, port, key):
        self.port = port
        self.key = key
        self.endpoint = f"http://127.0.0.1:{port}/{ACCOUNT}"
        connection = (
            f"DefaultEndpointsProtocol=http;AccountName={ACCOUNT};AccountKey={key};BlobEndpoint={self.endpoint}"
        )
        self.env = {"AZURE_STORAGE_CONNECTION_STRING": connection}

    def fresh_uri(self, scheme="abfss"):
        """A prefix that holds nothing."""
        return f"{ROOTS[scheme]}/{secrets.token_hex(8)}"

    def sas_token(self, permissions):
        """For the whole account."""
        expiry = "2999-01-01T00:00:00Z"
        signed = "\n".join([ACCOUNT, permissions, "b", "sco", "", expiry, "", "", _VERSION, "", ""])
        return urlencode(
            {"sv": _VERSION, "ss": "b", "srt": "sco", "sp": permissions, "se": expiry, "sig": self._sign(signed)}
        )

    def put(self, uri, content=b"", headers=None):
        name = quote(uri.split("/", 3)[3])
        self.request("PUT", f"/{name}", "", content, {"x-ms-blob-type": "BlockBlob", **(headers or {})})

    def names(self, uri):
        """Of every blob at or below a prefix, folders' markers included."""
        query = urlencode({"restype": "container", "comp": "list", "prefix": uri.split("/", 3)[3]})
        return re.findall("<Name>(.*?)</Name>", self.request("GET", "", query).decode())

    def request(self, method, path, query, body=b"", headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            target = f"/{ACCOUNT}/{CONTAINER}{path}?{self.sas_token('rwdlc')}&{query}"
            connection.request(method, target, body, {"x-ms-date": formatdate(usegmt=True), **(headers or {})})
            reply = connection.getresponse()
            content = reply.read()
            assert reply.status < 300, content
            return content
        finally:
            connection.close()

    def _sign(self, text):
        return base64.b64encode(hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")).decode()


@contextmanager
def running_azurite():
    script = npm_packages("azurite", packages.AZURITE) / "azurite/dist/src/blob/main.js"
    key = base64.b64encode(secrets.token_bytes(64)).decode()
    options = ["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--disableTelemetry", "--silent"]
    with TemporaryDirectory(prefix="lakelet-azurite-") as folder, Path(folder, "log").open("w") as log:
        server = subprocess.Popen(
            [node_program(), script, *options],
            cwd=folder,
            env={"HOME": folder, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{key}"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (ready := re.search(r"listens on http://127\.0\.0\.1:(\d+)\n", Path(log.name).read_text())):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Azurite did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            azurite = Azurite(int(ready[1]), key)
            azurite.request("PUT", "", "restype=container")
            yield azurite
        finally:
            server.kill()
            server.wait()
