"""An HTTP proxy on loopback that delays each request, and keeps a record of them."""

import fcntl
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_METHODS = (b"GET /", b"HEAD /", b"PUT /", b"POST /", b"DELETE /")
_BUFFER_BYTES = 1 << 20


@dataclass
class Request:
    arrived: float
    head: str
    reply_bytes: int = 0


class SlowProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, server_port: int, delay_seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port = int(self.server_address[1])
        self.server_port = server_port
        self.delay_seconds = delay_seconds
        self.requests: list[Request] = []
        # Runs on the request's own thread before the server gets it.
        self.before_passing: Callable[[Request], object] = lambda request: None

    def round_trips(self) -> int:
        """The most requests of which each came after the delay of the one before."""
        count, free_at = 0, -1.0
        for arrived in sorted(request.arrived for request in self.requests):
            if arrived >= free_at:
                count, free_at = count + 1, arrived + self.delay_seconds
        return count


class _Relay(socketserver.BaseRequestHandler):
    server: SlowProxy
    current = Request(0, "")

    def handle(self) -> None:
        with socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self._pass_replies, args=(upstream,), daemon=True)
            replies.start()
            with suppress(OSError):
                self._pass_requests(upstream)
            with suppress(OSError):
                upstream.shutdown(socket.SHUT_RDWR)
            replies.join()

    def _pass_requests(self, upstream: socket.socket) -> None:
        while data := self.request.recv(1 << 16):
            if data.startswith(_METHODS):
                self.current = Request(time.monotonic(), data.partition(b"\r\n\r\n")[0].decode(errors="replace"))
                self.server.requests.append(self.current)
                self.server.before_passing(self.current)
                time.sleep(self.server.delay_seconds)
            upstream.sendall(data)

    def _pass_replies(self, upstream: socket.socket) -> None:
        """The bytes stay in the kernel, since the proxy shares its cores with what is measured."""
        outlet, inlet = os.pipe()
        with suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _BUFFER_BYTES)
        with suppress(OSError):
            while count := os.splice(upstream.fileno(), inlet, _BUFFER_BYTES):
                self.current.reply_bytes += count
                while count:
                    count -= os.splice(outlet, self.request.fileno(), count)
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)
        os.close(outlet)
        os.close(inlet)


@contextmanager
def slow_proxy(server_port: int, delay_seconds: float = 0) -> Iterator[SlowProxy]:
    with SlowProxy(server_port, delay_seconds) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
