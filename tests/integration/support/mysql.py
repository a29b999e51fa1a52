"""A real MySQL server on loopback."""

import functools
import importlib
import os
import secrets
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import packages
from tools.environments import conda_prefix, python_packages
from tools.process import START_SECONDS, free_port

USER = "lakelet"
# Small and without syncs. What decides the contents of the binary log stays at its default.
SETTINGS = [
    "--bind-address=127.0.0.1",
    "--mysqlx=OFF",
    "--performance-schema=OFF",
    "--skip-name-resolve",
    "--innodb-buffer-pool-size=32M",
    "--innodb-redo-log-capacity=16M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
    "--innodb-use-native-aio=OFF",
    "--sync-binlog=0",
]


@functools.cache
def _pymysql():
    sys.path.append(str(python_packages("pymysql", packages.PYMYSQL)))
    return importlib.import_module("pymysql")


class Mysql:
    def __init__(self, port, password, socket):
        self.port = port
        self.password = password
        self.socket = socket

    def uri(self, database, user=USER):
        return f"mysql://{user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def connect(self, database=None):
        """As root, with autocommit, and for scripts of several statements."""
        flags = _pymysql().constants.CLIENT.MULTI_STATEMENTS
        return _pymysql().connect(
            unix_socket=self.socket,
            user="root",
            database=database,
            autocommit=True,
            client_flag=flags,
            ssl_disabled=True,
        )

    def execute(self, sql):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            while cursor.nextset():
                pass


@contextmanager
def running_mysql():
    prefix = conda_prefix("mysql", packages.MYSQL)
    with TemporaryDirectory(prefix="lakelet-mysql-") as folder, Path(folder, "log").open("w") as log:
        mysql = Mysql(free_port(), secrets.token_hex(16), f"{folder}/socket")
        options = {"cwd": folder, "env": {}, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        command = [prefix / "bin/mysqld", "--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", *SETTINGS]
        command += ["--user=root"] if os.geteuid() == 0 else []
        if subprocess.run([*command, "--initialize-insecure"], check=False, **options).returncode != 0:
            raise RuntimeError(f"MySQL was not initialised:\n{Path(log.name).read_text()}")

        server = subprocess.Popen([*command, f"--port={mysql.port}", f"--socket={mysql.socket}"], **options)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(mysql):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MySQL did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.1)
            mysql.execute(f"CREATE USER {USER} IDENTIFIED BY '{mysql.password}'; GRANT ALL ON *.* TO {USER}")
            yield mysql
        finally:
            server.kill()
            server.wait()


def _is_ready(mysql):
    try:
        mysql.execute("SELECT 1")
    except _pymysql().OperationalError:
        return False
    return True
