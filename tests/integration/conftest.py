"""Each fixture builds or installs what it needs, so that running a few tests sets up only their tools."""

import functools
import importlib
import signal
import sys

import pytest

from support.azurite import running_azurite
from support.command import Lakelet
from support.kafka import running_kafka
from support.minio import running_minio
from support.mysql import running_mysql
from support.postgresql import running_postgresql
from support.ray_cluster import ray_packages, running_ray_driver
from support.replication import Database
from support.server import Server
from support.spark import running_spark35
from support.topics import Topic
from tools.build import build, build_folder, executable
from tools.spark import hudi_jars, lake_session, spark35_packages, spark_jars, spark_packages


@pytest.fixture(scope="session")
def uncaptured(pytestconfig):
    """A context in which output reaches the terminal, for steps that can take minutes."""
    return pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled


@pytest.fixture(scope="session")
def program():
    """Builds an executable, such as one from tests/tools/, and returns its path: `program("name")`."""

    @functools.cache
    def built(name):
        build([name], quiet=True)
        return executable(name)

    return built


@pytest.fixture(scope="session")
def lakelet_binary(program):
    return program("lakelet")


@pytest.fixture
def lakelet(lakelet_binary, tmp_path):
    """The command, on an empty lake on disk."""
    return Lakelet(lakelet_binary, tmp_path / "lake")


@pytest.fixture
def lakelet_s3(lakelet_binary, minio):
    """The command, on an empty lake in MinIO."""
    return Lakelet(lakelet_binary, minio.fresh_uri(), minio.env)


@pytest.fixture
def serve(program, lakelet, tmp_path):
    """Starts a server on free ports, on the lake of `lakelet` unless `on` is another: `serve("--max-body", "1MB")`."""
    program("lakelet-server")
    servers = []

    def start(*options, on=lakelet, **settings):
        servers.append(Server(on, tmp_path / f"server-{len(servers)}.log", options, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def package_path():
    """The folder from which the Python package is imported, for a PYTHONPATH."""
    build(["python"], quiet=True)
    return build_folder() / "python"


@pytest.fixture(scope="session")
def package(package_path):
    """The Python package."""
    sys.path.insert(0, str(package_path))
    return importlib.import_module("lakelet")


@pytest.fixture
def lake(package, tmp_path):
    """The Python package's connection to the lake of the `lakelet` fixture."""
    with package.connect(tmp_path / "lake") as connection:
        yield connection


@pytest.fixture
def save(tmp_path):
    """`save(name, text)` writes a file to load, and gives its path."""

    def write(name, text):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture(scope="session")
def minio():
    with running_minio() as server:
        yield server


@pytest.fixture(scope="session")
def azurite():
    with running_azurite() as server:
        yield server


@pytest.fixture(scope="session")
def kafka():
    with running_kafka() as broker:
        yield broker


@pytest.fixture
def topic(kafka, lakelet):
    return Topic(kafka, lakelet)


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def ray_driver(package_path, uncaptured):
    """The process that runs the tests which are `@on_cluster`."""
    with uncaptured():
        ray_packages()
    with running_ray_driver(package_path) as driver:
        yield driver


@pytest.fixture(scope="session")
def mysql():
    with running_mysql() as server:
        yield server


@pytest.fixture
def database(request, dbms, lakelet):
    """An empty database of the server that the test names as `dbms`, and an empty lake."""
    database = Database(request.getfixturevalue(dbms), lakelet)
    yield database
    database.connection.close()


@pytest.fixture(scope="session")
def spark(uncaptured):
    """The one SparkSession (4.1, with Delta Lake and Iceberg). A test that changes a setting must restore it."""
    with uncaptured():
        spark_packages()
        spark_jars()
    with lake_session() as session:
        yield session


@pytest.fixture(scope="session")
def spark35(uncaptured):
    """The one Spark 3.5, with Hudi."""
    with uncaptured():
        spark35_packages()
        hudi_jars()
    with running_spark35() as worker:
        yield worker
