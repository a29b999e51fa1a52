"""Runs SQL in DuckDB's Python client: `setup` untimed, then `statements`."""

import json
import sys
import time

from bench.workers.reply import reply


def main() -> None:
    request = json.load(sys.stdin)
    if request["package"]:
        sys.path.insert(0, request["package"])
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={"threads": request["threads"], **offline})
    for statement in ["SET enable_progress_bar = false", *request["setup"]]:
        connection.execute(statement)
    seconds, results = [], []
    for statement in request["statements"]:
        start = time.perf_counter()
        results.append(connection.execute(statement).fetchall())
        seconds.append(time.perf_counter() - start)
    reply(seconds, results)


if __name__ == "__main__":
    main()
