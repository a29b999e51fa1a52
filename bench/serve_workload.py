"""Small writes through the server."""

import json
import os
import re
import selectors
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench.checks import require_results
from bench.engine import THREADS, Engine, Role, Run, TrialError
from bench.lakelet_engines import run_script
from bench.workload import Bound, Trial, Workload, size_of
from tools.build import build, executable

_TOKEN = "the-token-of-the-benchmark-0123456789"
_CONNECTIONS = 256
_RATE = "writes a second"
_SLOWEST = "ms at p99"


def _request(number: int) -> bytes:
    row = json.dumps({"id": number, "ts": "2026-01-01 00:00:00", "note": f"note number {number:018}"})
    head = (
        f"Host: localhost\r\nAuthorization: Bearer {_TOKEN}\r\nIdempotency-Key: {number}\r\nContent-Length: {len(row)}"
    )
    return f"POST /api/tables/main.events/rows HTTP/1.1\r\n{head}\r\n\r\n{row}".encode()


@dataclass
class _Connection:
    channel: socket.socket
    sent_at: float = 0
    received: bytes = b""


def _write_rows(port: int, count: int) -> list[float]:
    """The seconds until each was acknowledged. Every connection sends its next row as soon as it has an answer."""
    requests = [_request(number) for number in reversed(range(count))]
    latencies: list[float] = []

    def send(connection: _Connection) -> None:
        connection.sent_at, connection.received = time.perf_counter(), b""
        if requests:
            connection.channel.sendall(requests.pop())

    with selectors.DefaultSelector() as selector:
        connections = [_Connection(socket.create_connection(("127.0.0.1", port))) for _ in range(_CONNECTIONS)]
        for connection in connections:
            selector.register(connection.channel, selectors.EVENT_READ, connection)
            send(connection)
        while len(latencies) < count:
            for key, _ in selector.select():
                piece = key.data.channel.recv(4096)
                key.data.received += piece
                if piece and not piece.endswith(b"}"):
                    continue
                if not piece or not key.data.received.startswith(b"HTTP/1.1 200"):
                    raise TrialError(f"a write was answered with {key.data.received!r}")
                latencies.append(time.perf_counter() - key.data.sent_at)
                send(key.data)
        for connection in connections:
            connection.channel.close()
    return latencies


class Serve(Workload):
    """acknowledged single-row writes, with idempotency keys, from 256 connections into one table"""

    bounds = (Bound(_RATE, least=2000, goal=10_000), Bound(_SLOWEST, most=250, goal=100))
    roles = frozenset({Role.SUBJECT})

    def prepare(self) -> None:
        build(["lakelet-server"])
        self._count = int(100_000 * self.sizes.scale_factor)

    def trial(self, engine: Engine) -> Trial:
        lake = self._lake(engine)
        run_script(
            lake, [f"CREATE TABLE events (id BIGINT, ts TIMESTAMPTZ, note VARCHAR) USING {self.format.name}"], []
        )
        flags = [f"--lake={lake}", f"--threads={THREADS}", "--port=0", "--flight-port=0", "--log-level=warning"]
        command = [str(executable("lakelet")), "serve", *flags]
        env = {**os.environ, "LAKELET_ADMIN_TOKEN": _TOKEN}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next((line for line in server.stdout or () if line.startswith("Listening on")), None)
                if address is None:
                    raise TrialError("the server did not start")
                start = time.perf_counter()
                latencies = sorted(_write_rows(int(address.rpartition(":")[2]), self._count))
                seconds = time.perf_counter() - start
                [peak] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
            finally:
                server.kill()  # What was acknowledged must not need a clean end.
        stored = engine.query(lake, ["events"], ["SELECT count(*), count(DISTINCT id) FROM events"])
        require_results(stored.results, [[[self._count, self._count]]])
        figures = {_RATE: self._count / seconds, _SLOWEST: 1000 * latencies[int(0.99 * self._count)]}
        trial = Trial(seconds, size_of(lake), Run([seconds], 1024 * int(peak)), figures)
        shutil.rmtree(lake)
        return trial
