"""What holds for PostgreSQL and MySQL alike."""

import random
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest

from support.ingest import kill_repeatedly
from support.replication import every_server

FORMATS = ["delta", "iceberg", "hudi"]

pytestmark = every_server


def random_transaction(chance, is_mysql):
    """Whatever it does, `balance` keeps its sum, and `log` its two copies of each row."""
    key, other, amount = chance.randrange(60), chance.randrange(60), chance.randrange(1, 1000)
    text = chance.randbytes(chance.choice([2, 2, 4000])).hex()
    insert = "INSERT IGNORE INTO t VALUES {}" if is_mysql else "INSERT INTO t VALUES {} ON CONFLICT DO NOTHING"
    choices = [
        insert.format(f"({key}, {amount}, '{text}')"),
        insert.format(f"({other}, NULL, '{text}')"),
        f"UPDATE t SET n = {amount} WHERE id BETWEEN {key} AND {key + 3}",
        f"UPDATE t SET body = '{text}' WHERE id = {key}",
        f"DELETE FROM t WHERE id = {other} AND id <> {key}; UPDATE t SET id = {other} WHERE id = {key}",
        f"DELETE FROM t WHERE id = {key}",
        f"INSERT INTO log VALUES ({key % 9}, NULL), ({key % 9}, NULL)",
        f"UPDATE log SET note = '{text[:2]}' WHERE n = {key % 9}",
        f"DELETE FROM log WHERE n = {key % 9}",
    ]
    statements = chance.choices(choices, k=chance.randrange(1, 6))
    statements.insert(0, f"UPDATE balance SET n = n - {amount} WHERE id = {key % 3}")
    statements.append(f"UPDATE balance SET n = n + {amount} WHERE id = {other % 3}")
    if chance.random() < 0.005:
        return "TRUNCATE t"
    return f"BEGIN; {'; '.join(statements)}; {'ROLLBACK' if chance.random() < 0.1 else 'COMMIT'}"


@pytest.mark.parametrize("table_format", FORMATS)
def test_tables_equal_the_source_after_twenty_kills(database, lakelet, table_format):
    database.run(
        "CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, body TEXT); CREATE TABLE balance (id INT PRIMARY KEY, n INT)"
    )
    database.create_keyless("log", "n INT, note TEXT")
    database.run("INSERT INTO balance VALUES (0, 0), (1, 0), (2, 0)")
    chance = random.Random(table_format)
    kill_repeatedly(
        lakelet,
        [*database.arguments(table=None), "--using", table_format],
        lambda: database.run(random_transaction(chance, database.is_mysql)),
    )
    database.assert_equal("t", "balance", "log")
    versions = [row["version"] for row in lakelet.rows("SELECT version FROM lake_history('balance')")]
    assert len(versions) > 2
    sums = lakelet.rows(";".join(f"SELECT sum(n)::INT AS n FROM balance VERSION AS OF {one}" for one in versions[:10]))
    assert {row["n"] for row in sums} <= {0, None}


@pytest.mark.parametrize("table_format", FORMATS)
def test_added_and_widened_columns(database, lakelet, table_format):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, d DECIMAL(5, 1)); INSERT INTO t VALUES (1, 1, NULL)")
    database.catch_up("--using", table_format)
    database.run("INSERT INTO t VALUES (2, 2, NULL)")
    database.run("ALTER TABLE t ADD note TEXT, ADD size INT NOT NULL DEFAULT -7, ADD tag VARCHAR(9) DEFAULT 'it''s'")
    database.run("INSERT INTO t VALUES (3, 3, NULL, 'new', 8, NULL); CREATE INDEX by_n ON t (n)")
    assert "again" not in database.catch_up()
    database.assert_equal()

    with database.follow() as ingester:
        database.run("ALTER TABLE t ADD later INT DEFAULT 1")
        database.run("ALTER TABLE t ALTER later SET DEFAULT 2")
        ingester.wait_for(database.is_equal)
        database.run(f"ALTER TABLE t ADD serial {'INT AUTO_INCREMENT UNIQUE' if database.is_mysql else 'SERIAL'}")
        ingester.wait_for(database.is_equal)
        widen = "MODIFY n BIGINT, MODIFY d DECIMAL(12, 3)"
        database.run(
            f"ALTER TABLE t {widen if database.is_mysql else 'ALTER n TYPE BIGINT, ALTER d TYPE DECIMAL(12, 3)'}"
        )
        database.run("UPDATE t SET n = 5000000000 WHERE id = 1")
        ingester.wait_for(database.is_equal)
        ingester.stop()
    database.run("UPDATE t SET d = 123456789.125")
    database.catch_up()
    assert set(lakelet.arrow("SELECT d FROM t")["d"].to_pylist()) == {Decimal("123456789.125")}


@pytest.mark.parametrize("change", ["DROP COLUMN city", "RENAME COLUMN city TO town"])
def test_a_dropped_or_renamed_column_stops_it_by_name(database, change):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, city TEXT, n INT); INSERT INTO t VALUES (1, 'Oslo', 1)")
    with database.follow() as ingester:
        ingester.wait_for(database.is_equal)
        database.run(f"ALTER TABLE t {change}; UPDATE t SET n = 2")
        assert '"city" was dropped or renamed' in ingester.wait(1)
    assert '"city" was dropped or renamed' in database.catch_up(status=1)
    assert database.lake_rows() == [(1, "Oslo", 1)]
    database.catch_up("--resnapshot")
    database.assert_equal()


def test_an_added_column_hands_its_name_to_another(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY)")
    database.catch_up()
    database.run("ALTER TABLE t ADD n INT; INSERT INTO t VALUES (1, 1)")
    database.catch_up()
    database.run("ALTER TABLE t RENAME COLUMN n TO former; ALTER TABLE t ADD n INT")
    database.catch_up()
    assert database.lakelet.rows("SELECT id, former, n FROM t") == [{"id": 1, "former": 1, "n": None}]


def test_a_whole_database_gains_and_loses_tables(database):
    database.run("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE left_out (n INT); CREATE VIEW v AS SELECT 1 AS n")
    with database.follow(table=None, settings=["skip=left_out"]) as ingester:
        ingester.wait_for(lambda: database.is_equal("a"))
        database.run(
            "CREATE TABLE b (id INT PRIMARY KEY, n INT); INSERT INTO b VALUES (1, 1); INSERT INTO a VALUES (1)"
        )
        ingester.wait_for(lambda: database.is_equal("a", "b"))
        database.run("DROP TABLE a; UPDATE b SET n = 2")
        ingester.wait_for("a is gone")
        assert database.lake_rows("a") == [(1,)]
        database.run("CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (2)")
        ingester.wait_for(lambda: database.is_equal("a", "b"))
    assert database.lake_rows("left_out") is None
    assert database.lake_rows("v") is None


def test_the_copy_meets_the_log_without_a_gap_and_large_transactions_stay_whole(database, lakelet):
    database.create_keyless("t", "n BIGINT, note TEXT")
    database.run("INSERT INTO t VALUES (0, repeat('x', 600))")
    for power in range(16):
        database.run(f"INSERT INTO t SELECT n + {2**power}, note FROM t")
    with database.follow("--memory-limit", "256MB", "--verbose") as ingester:
        written = 0
        while "committed" not in ingester.output:
            assert ingester.process.poll() is None, ingester.output
            database.run("INSERT INTO t VALUES (-1, NULL)")
            written += 1
        database.run("UPDATE t SET note = 'changed' WHERE n >= 0")
        ingester.wait_for(lambda: lakelet.value("SELECT count(*) FROM t WHERE note = 'changed'"))
        ingester.stop()
    assert lakelet.rows("SELECT note, count(*) AS n FROM t GROUP BY ALL ORDER BY ALL") == [
        {"note": "changed", "n": 2**16},
        {"note": None, "n": written},
    ]


def test_excluded_columns_and_passwords_stay_out_of_the_lake(database, lakelet):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, secret TEXT, n INT); INSERT INTO t VALUES (1, 'hidden', 1)")
    assert "id" in database.catch_up("--exclude", "id", status=1)
    database.catch_up("--exclude", "secret")
    database.run("INSERT INTO t VALUES (2, 'hidden', 2); UPDATE t SET secret = NULL, n = 3 WHERE id = 1")
    database.catch_up("--exclude", "secret")
    assert database.lake_rows() == [(1, 3), (2, 2)]
    for file in (file for file in Path(lakelet.lake).rglob("*") if file.is_file()):
        assert b"hidden" not in file.read_bytes()
        assert database.server.password.encode() not in file.read_bytes()


def test_a_snapshot_needs_no_replication_rights(database):
    reader, password = f"reader_{database.name[-8:]}", database.server.password
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    database.run(f"CREATE USER {reader} {'IDENTIFIED BY' if database.is_mysql else 'PASSWORD'} '{password}'")
    database.run(f"GRANT SELECT ON t TO {reader}")
    assert "REPLICATION" in database.catch_up(user=reader, status=1)
    for _ in range(2):
        database.run("UPDATE t SET id = id + 10")
        database.ingest("--snapshot-only", user=reader)
        database.assert_equal()
    database.run("DELETE FROM t WHERE id = 21")
    database.catch_up()
    database.assert_equal()


def test_mistakes_in_the_address(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY)")
    assert "no table" in database.catch_up(table="missing", status=1)
    assert "unknown setting tabel" in database.catch_up(settings=["tabel=t"], status=1)
    output = database.catch_up(settings=["password=not-the-password"], status=1)
    assert "Cannot connect" in output
    assert "not-the-password" not in output


def test_it_reconnects(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    with database.follow() as ingester:
        for key in (2, 3):
            ingester.wait_for(database.is_equal)
            if database.is_mysql:
                for (session,) in database.run("SELECT id FROM information_schema.processlist WHERE user = 'lakelet'"):
                    with suppress(database.connection.Error):
                        database.run(f"KILL {session}")
            else:
                database.run(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'lakelet'"
                )
            database.run(f"INSERT INTO t VALUES ({key})")
        ingester.wait_for(database.is_equal)
        assert database.server.password not in ingester.stop()


def test_history_is_kept_by_version_and_by_day(database, lakelet):
    flags = ("--scd2", "--snapshot-by", "day(seen)")
    database.run("CREATE TABLE t (id INT PRIMARY KEY, seen DATE); INSERT INTO t VALUES (1, '2026-08-08')")
    database.catch_up(*flags)
    database.run("UPDATE t SET seen = '2026-08-09'")
    database.run("INSERT INTO t VALUES (2, '2026-08-09'), (3, '2026-08-10')")
    database.run("DELETE FROM t WHERE id = 1")
    database.catch_up(*flags)

    def versions(day):
        query = f"SELECT id, day(seen), valid_to IS NULL FROM t VERSION AS OF '2026-08-{day}' ORDER BY id, valid_from"
        return [tuple(row.values()) for row in lakelet.rows(query)]

    assert versions("08") == [(1, 8, True)]
    assert versions("09") == [(1, 8, False), (1, 9, True)]
    assert versions("10") == [(1, 8, False), (1, 9, False), (2, 9, True), (3, 10, True)]
