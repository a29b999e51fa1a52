"""A real Kafka broker on loopback, for tests and benchmarks, and Confluent's client for it."""

import base64
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import packages
from tools.environments import python_packages
from tools.java import jars, java_home

_START_SECONDS = 300
_SETTINGS = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "log.retention.ms": "-1",
    "log.cleaner.dedupe.buffer.size": "2097152",
    "num.io.threads": "2",
    "num.network.threads": "1",
}


def use_kafka_client() -> None:
    """Makes confluent_kafka importable."""
    folder = str(python_packages("kafka-client", packages.KAFKA_CLIENT))
    if folder not in sys.path:
        sys.path.append(folder)


@contextmanager
def kafka_broker(
    protocols: tuple[str, ...] = (), settings: Mapping[str, str] = {}, quick_start: bool = True
) -> Iterator[dict[str, str]]:
    """One KRaft node. Gives the address of its PLAINTEXT listener, and of one for each of `protocols`."""
    addresses = _free_addresses(("PLAINTEXT", *protocols, "CONTROLLER"))
    listeners = [f"{name}://{address}" for name, address in addresses.items()]
    everything = _SETTINGS | {
        "listeners": ",".join(listeners),
        "advertised.listeners": ",".join(listeners),
        "listener.security.protocol.map": ",".join(
            f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in addresses
        ),
        "controller.quorum.voters": f"1@{addresses['CONTROLLER']}",
        **settings,
    }
    class_path = os.pathsep.join(map(str, jars("kafka-jars", packages.KAFKA_JARS, ())))
    java = [str(java_home() / "bin/java"), "-XX:+UseSerialGC", "-Xmx1g", "-cp", class_path]
    quick = ["-XX:TieredStopAtLevel=1"]
    with TemporaryDirectory(prefix="lakelet-kafka-") as folder, Path(folder, "log").open("w") as log:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*java, *arguments], cwd=folder, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

        def failure() -> RuntimeError:
            return RuntimeError(f"Kafka did not start:\n{Path(log.name).read_text()}")

        Path(folder, "server.properties").write_text("".join(f"{key}={value}\n" for key, value in everything.items()))
        cluster = base64.urlsafe_b64encode(b"\0" + secrets.token_bytes(15)).decode().rstrip("=")
        if start(*quick, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", "server.properties").wait() != 0:
            raise failure()
        server = start(*(quick if quick_start else []), "kafka.Kafka", "server.properties")
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not all(map(_accepts, addresses.values())):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise failure()
                time.sleep(0.1)
            yield addresses
        finally:
            server.kill()
            server.wait()


def _free_addresses(names: tuple[str, ...]) -> dict[str, str]:
    sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    addresses = {name: f"127.0.0.1:{each.getsockname()[1]}" for name, each in sockets.items()}
    for each in sockets.values():
        each.close()
    return addresses


def _accepts(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0
