"""Each way of installing Lakelet gives something that works without the checkout and the build cache."""

import functools
import itertools
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pyarrow.flight
import pytest

from support import doc_examples
from support.command import Lakelet
from support.python_package import run_checked
from support.server import Server
from tools import bundle
from tools.build import build, build_folder
from tools.cache import cache_root
from tools.process import ROOT
from tools.toolchain import toolchain

BUILD_TIMEOUT_SECONDS = 3600
NEIGHBOURS = ("pyarrow", "duckdb", "deltalake")
HIDE = 'for folder in "$1" "$2"; do mount -t tmpfs none "$folder"; done; shift 2; exec "$@"'
PIP_INSTALL = ("install", "--quiet", "--no-compile", "--disable-pip-version-check")

# Loads every library of the package, and prints all that the process then has mapped.
LOAD_ALL = """
import ctypes, os, pathlib, lakelet
folder = pathlib.Path(lakelet.__file__).parent / "lib"
for file in [*folder.glob("liblakelet_*"), *folder.glob("*/*.so")]:
    ctypes.CDLL(file, os.RTLD_NOW)
print(*{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
"""

# After the imports, each library formats a number and throws an exception, which both go through its libstdc++.
USE_TOGETHER = """
lake = lakelet.connect(folder)
lake.write("t", duckdb.sql("SELECT 1.5::DOUBLE::VARCHAR AS x"))
scan = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder + "/main/t")).execute("SELECT x FROM t")
print(pyarrow.table(scan.read_all()).to_pylist(), lake.table("t").to_arrow()["x"].cast("double").to_pylist())
for error, run in ((lakelet.Error, lake.sql), (duckdb.Error, duckdb.sql)):
    try:
        run("SELECT missing")
    except error:
        print("caught")
"""


@functools.cache
def may_hide_folders():
    command = ["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", ROOT]
    return bool(shutil.which("unshare")) and subprocess.run(command, capture_output=True, check=False).returncode == 0


def run_alone(command, folder, **env):
    """Where namespaces are allowed, the command sees an empty cache and an empty checkout."""
    hiding = ["unshare", "--map-root-user", "--mount", "sh", "-ec", HIDE, "sh", cache_root(), ROOT]
    is_python_hidden = any(Path(sys.base_prefix).is_relative_to(place) for place in (cache_root(), ROOT))
    wrapper = hiding if may_hide_folders() and not is_python_hidden else []
    return run_checked([*wrapper, *command], folder, {"PATH": "/usr/bin:/bin", "HOME": str(folder), **env})


def assert_independent(libraries, own):
    outside = [file for file in map(Path, libraries) if file.is_relative_to(cache_root()) or file.is_relative_to(ROOT)]
    assert outside == []
    assert any(Path(file).resolve().is_relative_to(own) and "libduckdb" in file for file in libraries)


def check_programs(folder, own, scratch):
    programs, _ = bundle.products(build_folder())
    for program in programs:
        # In the environment of run_alone(), the variable would list the libraries of `unshare`.
        listing = run_alone(["env", "LD_TRACE_LOADED_OBJECTS=1", folder / program.name], scratch)
        assert "not found" not in listing
        assert_independent([word for word in listing.split() if word.startswith("/")], own)


def check_server(command, scratch):
    server = Server(Lakelet(command, scratch / "served"), scratch / "server.log")
    try:
        assert server.value("CREATE TABLE t AS SELECT 7 AS n; FROM t") == 7
        assert b"<html" in server.request("GET", "/").body
        with (
            pyarrow.flight.connect(server.flight_url) as client,
            pytest.raises(pyarrow.flight.FlightUnauthenticatedError),
        ):
            client.authenticate_basic_token("admin", "wrong")
    finally:
        status = server.stop()
    assert status == 0


def install(requirement, environment):
    run_checked([sys.executable, "-m", "venv", "--without-pip", environment], environment.parent)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run_checked([*pip, *PIP_INSTALL, "--no-cache-dir", requirement], environment.parent, timeout=BUILD_TIMEOUT_SECONDS)
    return environment


def check_environment(environment, scratch):
    python = environment / "bin/python"
    for file in (Path(doc_examples.__file__), ROOT / "README.md"):
        shutil.copy(file, scratch)
    run_alone([python, "doc_examples.py", "README.md", "python"], scratch)
    command = [environment / "bin/lakelet", "sql", "--format", "csv", "SELECT count(*) AS n FROM customers"]
    assert run_alone(command, scratch) == "n\n2\n"
    libraries = run_alone([python, "-c", LOAD_ALL], scratch).split()
    assert_independent(libraries, environment)
    _, modules = bundle.products(build_folder())
    assert {module.name for module in modules} <= {Path(file).name for file in libraries}
    [package] = environment.glob("lib/*/site-packages/lakelet")
    check_programs(package / "bin", environment, scratch)
    check_server(environment / "bin/lakelet", scratch)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run_checked([sys.executable, ROOT / "dev", "wheel", "--output", folder], ROOT, timeout=BUILD_TIMEOUT_SECONDS)
    [file] = folder.glob("*.whl")
    yield file
    file.unlink()


@pytest.fixture(scope="module")
def installed_wheel(wheel):
    yield install(wheel, wheel.parent / "environment")
    shutil.rmtree(wheel.parent / "environment")


def test_the_wheel(wheel, installed_wheel, tmp_path):
    check_environment(installed_wheel, tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        assert {"lakelet/py.typed", "lakelet/_native.pyi"} <= set(archive.namelist())
        [metadata] = [name for name in archive.namelist() if name.endswith("/METADATA")]
        assert b"Provides-Extra: ray" in archive.read(metadata)
        bundled = metadata.replace("METADATA", "licenses/bundled")
        assert b"DuckDB" in archive.read(f"{bundled}/libduckdb/LICENSE")
        assert b"GNU GENERAL PUBLIC LICENSE" in archive.read(f"{bundled}/libstdcxx/GPL-3.0.txt")
        assert b"\nsnappy " in archive.read(f"{bundled}/PACKAGES")
    # Such as for certificates and plugins, which only some servers would show to be missing.
    remembered = bytes(toolchain().prefix)
    assert [file for file in installed_wheel.rglob("lakelet/lib/*.so*") if remembered in file.read_bytes()] == []


def test_the_wheel_reaches_s3_and_a_catalog(installed_wheel, minio, tmp_path):
    code = f"""
import lakelet
lake = lakelet.connect({minio.fresh_uri()!r}, catalog="sqlite:catalog.db", storage_options={minio.env!r})
lake.write("t", {{"id": [1]}}, format="iceberg")
print(lake.sql("FROM t").fetchall())
"""
    output = run_alone([installed_wheel / "bin/python", "-c", code], tmp_path, AWS_EC2_METADATA_DISABLED="true")
    assert output == "[(1,)]\n"


def test_every_import_order(installed_wheel, tmp_path):
    """The neighbours are those of the tests' own environment, so here the cache stays in sight."""
    env = {"HOME": str(tmp_path), "PYTHONPATH": sysconfig.get_path("platlib")}
    for order in itertools.permutations(["lakelet", *NEIGHBOURS]):
        code = f"import {', '.join(order)}\nfolder = {'-'.join(order)!r}{USE_TOGETHER}"
        output = run_checked([installed_wheel / "bin/python", "-c", code], tmp_path, env)
        assert output == "[{'x': '1.5'}] [1.5]\ncaught\ncaught\n", order


def test_pip_install_of_the_checkout(tmp_path):
    check_environment(install(ROOT, tmp_path / "environment"), tmp_path)


def test_pip_install_from_git(tmp_path):
    """From a repository of the working tree, so that uncommitted changes are tested too."""
    git = ["git", f"--git-dir={tmp_path / 'repository'}", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run_checked([*git, "init", "--bare"], tmp_path)
    for command in (["add", "."], ["commit", "--no-gpg-sign", "--message", "The working tree"]):
        run_checked([*git, f"--work-tree={ROOT}", *command], ROOT)
    check_environment(install(f"git+file://{tmp_path / 'repository'}", tmp_path / "environment"), tmp_path)


def test_cmake_install(tmp_path):
    build(["library"], quiet=True)
    tools = toolchain().prefix / "bin"
    run_checked([tools / "cmake", "--install", build_folder(), "--prefix", "first"], tmp_path)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_programs(prefix / "bin", prefix, tmp_path)
    check_server(prefix / "bin/lakelet", tmp_path)
    run_alone([prefix / "bin/lakelet", "sql", "--catalog", "sqlite:catalog.db", "SHOW TABLES"], tmp_path)

    # Beside the example, the one of the docs, with every header.
    project = shutil.copytree(ROOT / "examples/cpp", tmp_path / "project")
    [example] = doc_examples.examples_of(ROOT / "docs/cpp.md")
    headers = sorted(header.name for header in (prefix / "include/lakelet").iterdir())
    (project / "docs.cpp").write_text("".join([*(f"#include <lakelet/{name}>\n" for name in headers), example.code]))
    with (project / "CMakeLists.txt").open("a") as file:
        file.write("add_executable(docs docs.cpp)\ntarget_link_libraries(docs PRIVATE lakelet::lakelet)\n")
    compiler = shutil.which("g++") or tools / "x86_64-conda-linux-gnu-g++"
    settings = {"PREFIX_PATH": prefix, "CXX_COMPILER": compiler, "MAKE_PROGRAM": tools / "ninja"}
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    run_checked([tools / "cmake", "-GNinja", "-S", project, "-B", "built", *options], tmp_path)
    run_checked([tools / "cmake", "--build", "built", "-j1"], tmp_path)

    assert run_alone(["built/copy_table", "other"], tmp_path) == "2 rows copied\n1 35.50\n2 NULL\n"
    doc_examples.check_output(example, run_alone(["built/docs"], tmp_path))
