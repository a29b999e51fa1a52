"""What the Python package does to its process: signals, forks and the exit. Each test is a script of its own."""

import subprocess
import sys

import pytest

from support.python_package import python_environment, run_python
from tools.process import ROOT

PREAMBLE = """
import os, signal, threading, time
import lakelet, pyarrow
lake = lakelet.connect()
ENDLESS = "FROM range(1000000000000000) t(id) WHERE id < 1000000 OR hash(id) = 1"
"""


@pytest.fixture
def script(package_path, tmp_path):
    return lambda code, **env: run_python(
        sys.executable, PREAMBLE + code, tmp_path, python_environment(package_path) | env
    )


@pytest.mark.parametrize(
    "call",
    [
        "lake.sql('SELECT count(*) ' + ENDLESS)",
        "lake.sql(ENDLESS).to_arrow()",
        "pyarrow.table(lake.sql(ENDLESS))",
        "lake.sql('CREATE TABLE t AS ' + ENDLESS)",
        "lake.write('t', lake.sql(ENDLESS))",
    ],
)
def test_ctrl_c_cancels(script, call):
    output = script(f"""
def press_once_busy(start=time.process_time()):
    while time.process_time() < start + 0.5:
        time.sleep(0.02)
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press_once_busy).start()
try:
    try:
        {call}
    finally:
        time.sleep(0)
except KeyboardInterrupt:
    print("cancelled", lake.tables())
""")
    assert output == "cancelled []\n"


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_a_forked_child_opens_the_lake_again_and_spares_its_parents_work(script, request, place):
    minio = request.getfixturevalue("minio") if place == "s3" else None
    output = script(
        """
import gc, sys
lake.write("t", {"id": [1]}, format="hudi")
busy = lakelet.connect()
busy.begin()
busy.write("u", {"id": [1]}, format="hudi")
result = lake.sql("FROM range(1000000)")
if (child := os.fork()) == 0:
    lake.write("t", {"id": [2]})
    for inherited in (result.fetchall, busy.commit):
        try:
            inherited()
        except lakelet.InvalidError as error:
            print("fork" in str(error))
    del busy, result, inherited
    gc.collect()
    sys.exit(0)
print(os.waitpid(child, 0)[1])
busy.commit()
print(sorted(lake.sql("FROM t")), lake.sql("FROM u").fetchall(), len(result))
""",
        **({**minio.env, "LAKELET_LAKE": minio.fresh_uri()} if minio else {}),
    )
    assert output == "True\nTrue\n0\n[(1,), (2,)] [(1,)] 1000000\n"


def test_the_process_ends_while_daemon_threads_query(script):
    output = script("""
def ask(query):
    while True:
        started.release()
        lake.sql(query).fetchall()

started = threading.Semaphore(0)
lake.register("rows", (lambda: (yield {"id": [1]}))())
open_result = lake.sql("FROM range(1000000000000000)")
for query in ("SELECT 1", "SELECT count(*) " + ENDLESS):
    threading.Thread(target=ask, args=[query], daemon=True).start()
for _ in range(20):
    started.acquire()
print("done")
""")
    assert output == "done\n"


def test_pandas_and_polars(package_path):
    """In a process of its own, since pyarrow and Spark behave differently once they can import pandas."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/frames/data_frames.py"]
    environment = python_environment(package_path, with_frames=True)
    assert subprocess.run(command, cwd=ROOT, env=environment, timeout=900, check=False).returncode == 0
