"""Makes pytest run the GoogleTest programs and the SQL files too, so that there is one report and one count."""

import os

import pytest

from support.native_tests import GoogleTestProgram, SqlFile
from tools.process import LOOPBACK_ONLY
from tools.testing import unit_test_target


def pytest_configure():
    # No test may reach the account, endpoint or lake of whoever runs it.
    settings = [
        name for name in os.environ if name.startswith(("AWS_", "AZURE_", "PG", "LAKELET_CACHE_", "LAKELET_CATALOG"))
    ]
    options = ("CONFIG", "DIALECT", "LAKE", "MEMORY_LIMIT", "PROFILE", "READ_ONLY", "THREADS", "TEST_S3_URI")
    for name in [*settings, *(f"LAKELET_{option}" for option in options)]:
        os.environ.pop(name, None)
    os.environ.update(LOOPBACK_ONLY, AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)
    os.environ["XDG_CONFIG_HOME"] = os.devnull


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path, parent):
    return GoogleTestProgram.from_parent(parent, path=path) if unit_test_target(path) else None


def pytest_collect_file(file_path, parent):
    return SqlFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Where several processes share the tests, each Spark starts in one of them, as do Kafka and each file."""
    engines = {}
    for item in items:
        used = {"kafka", "spark", "spark35"} & set(getattr(item, "fixturenames", ()))
        engines.setdefault(item.path, set()).update(used)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(max(engines[item.path], default=item.path.name)))
