"""Materialised views: under random changes, a refreshed view equals its query."""

import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.delta_rs import read_with_delta_rs
from support.rows import assert_same_rows
from support.table_kinds import every_mode

INCREMENTAL = {
    "filtered": "SELECT g, x + 1 AS y FROM a WHERE x % 3 <> 0",
    "joined": "SELECT a.id, b.name, x FROM a JOIN b USING (g)",
    "paired": "SELECT l.g, r.x FROM a l JOIN a r ON l.id = r.id + 1 JOIN b ON b.g IS NOT DISTINCT FROM r.g",
    "united": "SELECT g, x FROM a UNION ALL SELECT g, NULL FROM b UNION ALL VALUES (1, 1)",
    "grouped": """SELECT g, count(*) AS n, count(x) AS nx, sum(x) AS sx, avg(x) AS ax, min(x) AS lo, max(d) AS hi,
        sum(d) AS sd, avg(d) AS ad, sum(f) AS sf, avg(f) AS af, sum(x) FILTER (d > 1) AS some FROM a GROUP BY g""",
    "by_name": "SELECT name, a.g % 2 AS odd, max(x) - min(x) AS spread FROM a JOIN b USING (g) GROUP BY ALL",
    "whole": "SELECT count(*) AS n, sum(x) AS sx, max(g) AS top FROM a WHERE x > 4",
    "counted": "SELECT count(*) AS n FROM a, b",
    "keyed": "SELECT id, x FROM a WHERE g IS NOT NULL",
    "keyless": "SELECT sum(x) AS sx FROM a GROUP BY g HAVING count(*) > 1",
    "nested": """WITH sizes AS (SELECT g, count(*) AS n FROM a GROUP BY g)
        SELECT n, min(name) AS first FROM sizes JOIN b USING (g) GROUP BY n UNION ALL SELECT n, NULL FROM sizes""",
    "stacked": "SELECT name, sum(x) AS sx, count(*) AS n FROM joined GROUP BY name",
}
RECOMPUTED = {"outer_joined": "SELECT id, name FROM a LEFT JOIN b USING (g)"}
VIEWS = INCREMENTAL | RECOMPUTED
KEYS = {"keyed": "PRIMARY KEY (id)"}
ROUNDS = 4


def seeds():
    first, _, last = os.environ.get("LAKELET_TEST_SEEDS", "0").partition("-")
    return range(int(first), int(last or first) + 1)


def random_change(chance):
    def maybe(value):
        return "NULL" if chance.random() < 0.2 else value

    def group():
        return maybe(chance.randrange(4))

    def row():
        numbers = [chance.randrange(-3, 9), f"{chance.randrange(300) / 100:.2f}", chance.randrange(-8, 40) / 4]
        return f"({chance.randrange(24)}, {group()}, {', '.join(str(maybe(number)) for number in numbers)})"

    def name():
        return maybe(f"'{chance.choice('pqr')}'")

    return chance.choice(
        [
            f"INSERT OR REPLACE INTO a VALUES {', '.join(row() for _ in range(8))}",
            f"INSERT OR REPLACE INTO a VALUES {', '.join(row() for _ in range(3))}",
            f"DELETE FROM a WHERE g IS NOT DISTINCT FROM {group()}",
            f"DELETE FROM a WHERE x IN (SELECT {chance.choice(['min', 'max'])}(x) FROM a)",
            f"UPDATE a SET g = {group()}, x = x + 1 WHERE id % 5 = {chance.randrange(5)}",
            f"INSERT INTO b VALUES ({group()}, {name()}), ({group()}, {name()})",
            f"UPDATE b SET name = {name()} WHERE g = {chance.randrange(4)}",
            f"DELETE FROM b WHERE name IS NOT DISTINCT FROM {name()}",
            f"OPTIMIZE {chance.choice(['a', 'b', 'joined'])}",
        ]
    )


def differences(name, query):
    both_ways = f"(FROM {name} EXCEPT ALL FROM ({query})) UNION ALL (FROM ({query}) EXCEPT ALL FROM {name})"
    return f"SELECT '{name}' AS checked, count(*) AS wrong FROM ({both_ways})"


@pytest.mark.parametrize("seed", seeds())
@every_mode
def test_a_refreshed_view_equals_its_query(lakelet, kind, seed):
    chance = random.Random(f"{kind} {seed}")
    script = [
        f"CREATE TABLE a (id INT PRIMARY KEY, g INT, x INT, d DECIMAL(9, 2), f DOUBLE) {kind.clauses()}",
        f"CREATE TABLE b (g INT, name VARCHAR) {kind.clauses()}",
        "INSERT INTO b VALUES (0, 'p'), (1, 'p'), (1, 'p'), (2, NULL), (NULL, 'q')",
        "INSERT INTO a SELECT range, range % 4, range % 7, range / 4, range / 8 FROM range(12)",
        *(f"CREATE MATERIALIZED VIEW {v} {KEYS.get(v, '')} {kind.clauses()} AS {query}" for v, query in VIEWS.items()),
    ]
    for _ in range(ROUNDS):
        script += [random_change(chance) for _ in range(chance.randrange(2, 6))]
        script += ["CALL system.refresh_views()", *(differences(name, query) for name, query in VIEWS.items())]
    rows = lakelet.rows(";\n".join(script))

    checks = [row for row in rows if "checked" in row]
    assert len(checks) == ROUNDS * len(VIEWS)
    assert [check for check in checks if check["wrong"]] == [], ";\n".join(script)
    refreshes = [row for row in rows if "outcome" in row and row["view_name"].removeprefix("main.") in INCREMENTAL]
    assert [row for row in refreshes if row["outcome"] not in ("incremental", "current")] == [], ";\n".join(script)
    assert any(row["outcome"] == "incremental" for row in refreshes)


def test_sparks_sums_and_averages_are_incremental(lakelet):
    lakelet.run("CREATE TABLE t AS SELECT 1::TINYINT AS x, 0.25::DECIMAL(2, 2) AS d FROM range(299)")
    lakelet.run("CREATE MATERIALIZED VIEW v AS SELECT sum(x) AS x, avg(d) AS d FROM t", "--dialect", "spark")
    lakelet.run("CREATE MATERIALIZED VIEW w AS SELECT any_value(x) AS x FROM t")
    rows = lakelet.rows("INSERT INTO t VALUES (2, 0.5); CALL system.refresh_views()")
    assert {row["view_name"]: row["outcome"] for row in rows} == {"main.v": "incremental", "main.w": "recomputed"}
    assert lakelet.rows("SELECT x, (d * 1000000)::INT AS d FROM v") == [{"x": 301, "d": 250833}]


def refresh_command(lakelet, *words):
    return [str(lakelet.binary), "refresh", "--lake", str(lakelet.lake), *words]


def state_files(lakelet, view):
    return sorted(Path(lakelet.location(view), "_lakelet/view-v1").iterdir(), key=lambda file: int(file.stem))


def test_a_large_state_is_not_written_again_and_a_lost_one_is_recomputed(lakelet):
    query = "SELECT id // 2 AS pair, sum(x) AS total, min(x) AS least FROM t GROUP BY ALL"
    lakelet.run(f"""CREATE TABLE t PRIMARY KEY (id) AS SELECT i AS id, i % 7 AS x FROM range(200000) r(i);
        CREATE MATERIALIZED VIEW v AS {query}""")
    [base] = state_files(lakelet, "v")
    for change in ["DELETE FROM t WHERE id < 7", "INSERT INTO t VALUES (2, 50)", "UPDATE t SET x = 9 WHERE id < 12"]:
        rows = lakelet.rows(f"{change}; CALL system.refresh_views(); {differences('v', query)}")
        assert (rows[0]["outcome"], rows[1]["wrong"]) == ("incremental", 0)
        [first, recent] = state_files(lakelet, "v")
        assert first == base
        assert recent.stat().st_size < base.stat().st_size / 20

    for damage in (Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:-9])):
        damage(state_files(lakelet, "v")[0])
        rows = lakelet.rows(
            f"UPDATE t SET x = x + 1 WHERE id = 20; CALL system.refresh_views(); {differences('v', query)}"
        )
        assert (rows[0]["outcome"], rows[1]["wrong"]) == ("recomputed", 0)
    assert_same_rows(read_with_delta_rs(lakelet.location("v")), lakelet.arrow("FROM v"))


def test_racing_refreshes_apply_each_change_once(lakelet):
    queries = {"copied": "FROM t", "total": "SELECT sum(x) AS x FROM copied"}
    lakelet.run(
        "CREATE TABLE t (x INT);" + "".join(f"CREATE MATERIALIZED VIEW {v} AS {q};" for v, q in queries.items())
    )
    turn = "INSERT INTO t VALUES (1); REFRESH MATERIALIZED VIEW copied; REFRESH MATERIALIZED VIEW total;"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lakelet.run, [turn * 6] * 3))
    assert lakelet.value("FROM total") == 18


def test_watch_keeps_a_stack_current_and_reports_a_broken_view_once(lakelet):
    lakelet.run("""CREATE TABLE t (x INT); CREATE TABLE gone (x INT);
        CREATE MATERIALIZED VIEW z_inner USING iceberg AS SELECT x * 2 AS x FROM t;
        CREATE MATERIALIZED VIEW a_outer USING hudi AS SELECT sum(x) AS x FROM z_inner;
        CREATE MATERIALIZED VIEW broken AS FROM gone; DROP TABLE gone""")
    command = refresh_command(lakelet, "--watch", "--interval", "50ms")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        try:
            for total in (2, 4):
                lakelet.run("INSERT INTO t VALUES (1)")
                assert watch.stdout.readline() == "main.z_inner: incremental (1 inserted, 0 deleted)\n"
                assert watch.stdout.readline() == "main.a_outer: incremental (1 inserted, 1 deleted)\n"
                assert lakelet.value("FROM a_outer") == total
        finally:
            watch.send_signal(signal.SIGTERM)
        assert watch.stderr.read().count("Error: main.broken") == 1
    assert watch.returncode == 1
    done = subprocess.run(refresh_command(lakelet, "a_outer"), capture_output=True, text=True, check=True)
    assert done.stdout == "main.z_inner: up to date\nmain.a_outer: up to date\n"
