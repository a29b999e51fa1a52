"""A Ray cluster of two nodes and a MinIO server, in a process of their own that reaches nothing but loopback.

Tests that are marked `@on_cluster` run in that process, as the cluster's driver.
"""

import fcntl
import functools
import importlib
import inspect
import os
import pickle
import shutil
import socket
import struct
import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.minio import running_minio
from tools import packages
from tools.cache import cache_root
from tools.environments import conda_prefix, python_packages
from tools.process import ROOT, free_port

OWN_NETWORK = ["unshare", "--map-root-user", "--net"]
SET_INTERFACE_FLAGS, IS_UP = 0x8914, 1
STOP_SECONDS = 120
# A node dies if its agents are slow to choose these themselves.
AGENT_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port", "runtime_env_agent_port")


def ray_packages():
    return python_packages("ray", packages.RAY)


def on_cluster(test):
    """The test's first parameter gets a Cluster. The others must be those of `parametrize`."""

    @functools.wraps(test)
    def send(ray_driver, **arguments):
        __tracebackhide__ = True
        pickle.dump((test.__module__, test.__name__, arguments), ray_driver.stdin)
        ray_driver.stdin.flush()
        failure = pickle.load(ray_driver.stdout)
        assert failure is None, failure

    first, *others = inspect.signature(test).parameters.values()
    send.__signature__ = inspect.Signature([first.replace(name="ray_driver"), *others])
    return send


@contextmanager
def running_ray_driver(package_path):
    conda_prefix("minio", packages.MINIO)
    # A socket's path has at most 107 bytes, and Ray's are long.
    with TemporaryDirectory(prefix="ray", dir="/tmp") as home:
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        folders = [ROOT, ROOT / "tests/integration", package_path, ray_packages()]
        env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
            "HOME": home,
            "LAKELET_DEV_CACHE": str(cache_root()),
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # It would still report that they are off. With no scheme that it knows, it opens no socket.
            "RAY_USAGE_STATS_REPORT_URL": "nowhere:",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which makes it bind 127.0.0.1
            # A busy machine is no reason to give up on a worker or a node.
            "RAY_memory_monitor_refresh_ms": "0",
            "RAY_worker_register_timeout_seconds": "600",
            "RAY_agent_register_timeout_ms": "600000",
            "RAY_raylet_start_wait_time_s": "600",
            "RAY_health_check_failure_threshold": "1000",
            "RAY_idle_worker_killing_time_threshold_ms": "600000",
        }
        is_apart = (
            shutil.which("unshare") and subprocess.run([*OWN_NETWORK, "true"], capture_output=True).returncode == 0
        )
        command = [
            *(OWN_NETWORK if is_apart else []),
            sys.executable,
            "-P",
            __file__,
            *(["--apart"] if is_apart else []),
        ]
        with subprocess.Popen(command, env=env, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
            try:
                yield driver
            finally:
                driver.stdin.close()
                try:
                    driver.wait(STOP_SECONDS)
                except subprocess.TimeoutExpired:
                    driver.kill()


class Cluster:
    """`lake` is an empty lake in MinIO, and `folder` is one that the tasks of both nodes can write."""

    def __init__(self, minio, folder):
        import lakelet

        self.minio = minio
        self.folder = Path(folder)
        self.uri = minio.fresh_uri()
        self.lake = lakelet.connect(self.uri, storage_options=minio.env, threads=1)


def _serve():
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if "--apart" in sys.argv:
        with socket.socket() as control:
            fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", IS_UP))
    with running_minio() as minio, _two_nodes():
        while requests.peek(1):
            module, name, arguments = pickle.load(requests)
            failure = None
            with TemporaryDirectory() as folder:
                try:
                    getattr(importlib.import_module(module), name).__wrapped__(Cluster(minio, folder), **arguments)
                except BaseException:
                    failure = traceback.format_exc()
            pickle.dump(failure, replies)
            replies.flush()


@contextmanager
def _two_nodes():
    import ray
    import ray.cluster_utils

    cluster = ray.cluster_utils.Cluster()
    try:
        for name in ("first", "second"):
            # Where it finds a TPU, Ray asks a metadata address about it.
            cluster.add_node(
                num_cpus=1,
                resources={name: 1, "TPU": 0},
                node_ip_address="127.0.0.1",
                include_dashboard=False,
                wait=False,
                **{port: free_port() for port in AGENT_PORTS},
            )
        cluster.wait_for_nodes(timeout=600)
        ray.init(address=cluster.address, logging_level="ERROR", log_to_driver=False)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.print_on_execution_start = False
        yield
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
