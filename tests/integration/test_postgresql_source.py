"""What is peculiar to PostgreSQL's logical replication."""

import secrets

import pytest

from support.ingest import Ingester, assert_another_engine_agrees, wait_until
from support.postgresql import running_postgresql
from support.replication import Database

SLOTS = "FROM pg_replication_slots WHERE database = current_database()"


@pytest.fixture
def dbms():
    return "postgresql"


# Each type with its type in the lake, and values as PostgreSQL takes them and as DuckDB does, if that differs.
TYPES = [
    ("boolean", "BOOLEAN", ["true", "false"]),
    ("smallint", "SMALLINT", ["-32768", "32767"]),
    ("bigint", "BIGINT", ["-9223372036854775808"]),
    ("oid", "BIGINT", ["4294967295"]),
    ("real", "FLOAT", ["1.1", "NaN", "-Infinity", "1e-45"]),
    ("float8", "DOUBLE", ["0.30000000000000004", "Infinity", "5e-324", "-1.7976931348623157e308"]),
    ("numeric(38, 10)", "DECIMAL(38,10)", ["-9999999999999999999999999999.9999999999", "0.0000000001"]),
    ("numeric(3, -2)", "DECIMAL(5,0)", ["12300"]),
    ("numeric(2, 4)", "DECIMAL(4,4)", ["0.0012"]),
    ("numeric", "VARCHAR", ["123456789012345678901234567890123456789012345.678", "NaN", "Infinity"]),
    ("money", "VARCHAR", ["$1,234.50"]),
    ("text", "VARCHAR", ["", "\\N", "tab\there\nand \\ é😀\x0b"]),
    ("char(4)", "VARCHAR", [("ab", "ab  ")]),
    ("bytea", "BLOB", ["", ("\\x005cff", "\\x00\\x5C\\xFF")]),
    ("date", "DATE", ["2024-02-29", "infinity", "-infinity", ("0044-03-15 BC", "0044-03-15 (BC)"), "12345-01-01"]),
    ("timestamp", "TIMESTAMP", ["1969-12-31 23:59:59.999999", "-infinity", ("0001-01-01 BC", "0001-01-01 (BC)")]),
    ("timestamptz", "TIMESTAMPTZ", ["2024-06-01 12:00:00.5+05:45", "infinity", "1800-01-01 00:00:00+00"]),
    ("time", "VARCHAR", ["24:00:00", "01:02:03.000004"]),
    ("timetz", "VARCHAR", ["01:02:03+05:30"]),
    ("interval", "VARCHAR", ["1 year 2 mons -3 days +04:05:06.7"]),
    ("uuid", "UUID", ["f47ac10b-58cc-4372-a567-0e02b2c3d479"]),
    ("json", "VARCHAR", ['{"b":1,  "a":"\\n"}']),
    ("jsonb", "VARCHAR", [('{"b":1.50,"a":null}', '{"a": null, "b": 1.50}')]),
    ("bit varying", "VARCHAR", ["00101"]),
    ("inet", "VARCHAR", ["10.0.0.0/8"]),
    ("int4range", "VARCHAR", ["[1,5)"]),
    ("box[]", "VARCHAR", ["{(1,1),(0,0);(2,2),(0,0)}"]),
    ("mood", "VARCHAR", ["so so"]),
    ("price", "DECIMAL(6,2)", ["12.50"]),
    ("price[]", "DECIMAL(6,2)[]", [("{1.5}", "[1.5]")]),
    ("int[]", "INTEGER[]", [("{}", "[]"), ("{1,NULL}", "[1, NULL]"), ("[0:1]={7,8}", "[7, 8]")]),
    ("int[][]", "INTEGER[][]", [("{{1,2},{3,4}}", "[[1, 2], [3, 4]]")]),
    ("text[]", "VARCHAR[]", [('{"NULL",NULL,"a,\\"b}",""}', "['NULL', NULL, 'a,\"b}', '']")]),
    ("bytea[]", "BLOB[]", [('{"\\\\x41"}', "[A]")]),
    ("timestamptz[]", "TIMESTAMPTZ[]", [('{"2024-01-01 00:00+01"}', "['2023-12-31 23:00:00+00']")]),
]


def literal(values, row, side):
    if row >= len(values):
        return "NULL"
    text = values[row] if isinstance(values[row], str) else values[row][side]
    return "'" + text.replace("'", "''") + "'"


@pytest.mark.parametrize("table_format", ["delta", "iceberg", "hudi"])
def test_types_are_exact_in_the_copy_and_in_the_stream(database, lakelet, table_format):
    for setting in (
        "timezone = 'Asia/Kolkata'",
        "datestyle = German",
        "bytea_output = escape",
        "extra_float_digits = 0",
    ):
        database.run(f"ALTER DATABASE {database.name} SET {setting}")
    database.run("CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(6, 2)")
    database.create_keyless("t", ", ".join(f"c{index} {declared}" for index, (declared, _, _) in enumerate(TYPES)))
    rows = range(6)
    insert = "INSERT INTO t VALUES " + ", ".join(
        f"({', '.join(literal(values, row, 0) for _, _, values in TYPES)})" for row in rows
    )
    expected = ", ".join(
        f"({', '.join(f'{literal(values, row, 1)}::{lake}' for _, lake, values in TYPES)})" for row in rows
    )
    for copies in (1, 2):
        database.run(insert)
        database.catch_up("--using", table_format)
        assert lakelet.rows("FROM t ORDER BY ALL") == lakelet.rows(
            f"SELECT v.* FROM (VALUES {expected}) v({', '.join(f'c{index}' for index in range(len(TYPES)))}),"
            f" range({copies}) ORDER BY ALL"
        )
    database.run("DELETE FROM t")
    database.catch_up()
    assert database.lake_rows() == []


@pytest.mark.parametrize(("declared", "value"), [("numeric(5, 2)", "NaN"), ("int[]", "{{1},{2}}")])
def test_a_value_without_a_counterpart_is_refused_until_it_is_text(database, declared, value):
    database.run(f"CREATE TABLE t (id INT PRIMARY KEY, odd {declared})")
    database.catch_up()
    database.run(f"INSERT INTO t VALUES (1, NULL); COMMIT; INSERT INTO t VALUES (2, '{value}')")
    assert "as_text=odd" in database.catch_up(status=1)
    assert database.lake_rows() == [(1, None)]
    database.catch_up("--resnapshot", settings=["as_text=odd"])
    assert database.lake_rows() == [(1, None), (2, value)]


def test_unchanged_toast_values_follow_their_rows(database):
    database.run("CREATE TABLE t (id TEXT PRIMARY KEY, n INT, body TEXT)")
    long_key = secrets.token_hex(1200)
    for key in ("a", "b", long_key):
        database.run(f"INSERT INTO t VALUES ('{key}', 0, '{secrets.token_hex(9000)}')")
    database.catch_up()
    database.run(f"INSERT INTO t VALUES ('c', 0, '{secrets.token_hex(9000)}'); UPDATE t SET n = 1")
    database.run("; ".join(f"UPDATE t SET id = '{new}' WHERE id = '{old}'" for old, new in ("ax", "ba", "xb", "cd")))
    database.catch_up()
    database.assert_equal()


def test_keys_of_other_kinds(database):
    database.run("""
        CREATE TABLE deferred (id INT PRIMARY KEY DEFERRABLE, n INT); ALTER TABLE deferred REPLICA IDENTITY FULL;
        CREATE TABLE indexed (id INT PRIMARY KEY, n INT NOT NULL); CREATE UNIQUE INDEX by_n ON indexed (n) INCLUDE (id);
        ALTER TABLE indexed REPLICA IDENTITY USING INDEX by_n;
        CREATE TABLE derived (id INT PRIMARY KEY, n INT, twice INT GENERATED ALWAYS AS (2 * n) STORED);
        CREATE SCHEMA "Odd.one"; CREATE TABLE "Odd.one".t (id INT, n INT, PRIMARY KEY (n, id))""")
    tables = ["deferred", "indexed", "derived", '"Odd.one".t']
    database.run(";".join(f"INSERT INTO {table} VALUES (1, 1), (2, 2), (3, 3)" for table in tables))
    database.catch_up(table=None)
    database.run("UPDATE deferred SET id = id + 1")
    database.run(";".join(f"UPDATE {table} SET n = n + 10; DELETE FROM {table} WHERE n = 11" for table in tables))
    database.catch_up(table=None)
    database.assert_equal(*tables[:3])
    assert database.lake_rows('"Odd.one_t"') == [(2, 12), (3, 13)]


@pytest.mark.parametrize("table_format", ["delta", "iceberg", "hudi"])
def test_a_key_is_widened(database, lakelet, table_format):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
    database.catch_up("--using", table_format)
    database.run("UPDATE t SET n = 3 WHERE id = 1")
    database.catch_up()
    assert_another_engine_agrees(lakelet, "t", table_format)
    database.run("ALTER TABLE t ALTER id TYPE BIGINT; INSERT INTO t VALUES (5000000000, 4)")
    database.catch_up()
    database.assert_equal()
    database.run("ALTER TABLE t ALTER id TYPE numeric(20, 0)")
    if table_format != "delta":
        assert "cannot widen it" in database.catch_up(status=1)
        database.catch_up("--resnapshot")
    database.catch_up()
    database.run("UPDATE t SET id = 1e19 WHERE id = 2")
    database.catch_up()
    assert lakelet.arrow("SELECT id FROM t ORDER BY n")["id"].to_pylist() == [10**19, 1, 5000000000]


@pytest.mark.parametrize("procedure", ["rollback_to_instant", "rollback_to_savepoint"])
def test_commits_that_hudi_destroys_are_missed(database, lakelet, procedure):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    database.catch_up("--using", "hudi")
    lakelet.run("CALL create_savepoint('t')")
    database.run("INSERT INTO t VALUES (2)")
    database.catch_up()
    last, first = (row["version"] for row in lakelet.rows("SELECT version FROM lake_history('t')"))
    lakelet.run(f"CALL {procedure}('t', '{last if procedure == 'rollback_to_instant' else first}')")
    assert "--resnapshot" in database.catch_up(status=1)
    lakelet.run("INSERT INTO t VALUES (9)")
    assert "--resnapshot" in database.catch_up(status=1)
    database.catch_up("--resnapshot")
    database.run("INSERT INTO t VALUES (3)")
    database.catch_up()
    database.assert_equal()


def test_another_lake_at_the_same_path_cannot_take_changes_unnoticed(database, lakelet):
    aside = lakelet.lake.with_name("aside")
    database.run("CREATE TABLE t (id INT PRIMARY KEY)")
    database.catch_up()
    lakelet.lake.rename(aside)
    database.run("INSERT INTO t VALUES (1)")
    database.catch_up()
    lakelet.lake.rename(aside.with_name("other"))
    aside.rename(lakelet.lake)
    assert "--resnapshot" in database.catch_up(status=1)


def test_partitions(database):
    database.run("""
        CREATE TABLE t (id INT PRIMARY KEY, note TEXT) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (note TEXT, id INT PRIMARY KEY); INSERT INTO high VALUES ('attached', 15);
        INSERT INTO t VALUES (1, 'a'), (2, 'b')""")
    for change in (
        "SELECT",
        "ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
        "UPDATE t SET id = 11 WHERE id = 1",
        "TRUNCATE low",
    ):
        database.run(change)
        database.catch_up()
        database.assert_equal()


def test_an_alteration_within_a_transaction(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    with database.follow() as ingester:
        for key, change in enumerate(["ADD note TEXT DEFAULT 'x'", "ALTER n TYPE BIGINT USING n * 2"], start=2):
            ingester.wait_for(database.is_equal)
            database.run(f"INSERT INTO t VALUES ({key}, 2); ALTER TABLE t {change}; INSERT INTO t VALUES (-{key}, 3)")
        ingester.wait_for(database.is_equal)


def test_no_row_is_lost_by_undoing_an_alteration(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    with database.follow() as ingester:
        ingester.wait_for(database.is_equal)
        database.run("ALTER TABLE t ALTER n TYPE TEXT; INSERT INTO t VALUES (2, '2')")
        assert '"n" is INTEGER in the table' in ingester.wait(1)
    database.run("ALTER TABLE t ALTER n TYPE INT USING n::INT")
    assert "had other columns" in database.catch_up(status=1)


def test_the_source_always_takes_updates(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE keyless (n INT); INSERT INTO t VALUES (1)")
    assert 'ALTER TABLE "public"."keyless" REPLICA IDENTITY FULL' in database.catch_up(table=None, status=1)
    assert database.run(f"SELECT 1 {SLOTS} UNION ALL SELECT 1 FROM pg_publication") == []
    database.run("DROP TABLE keyless")
    with database.follow(table=None) as ingester:
        ingester.wait_for(database.is_equal)
        database.run("CREATE TABLE later (n INT); INSERT INTO later VALUES (1)")
        ingester.wait_for("Cannot follow public.later")
        database.run("UPDATE later SET n = 2; ALTER TABLE t DROP CONSTRAINT t_pkey")
        assert "public.t: it has no replica identity" in ingester.wait(1)
    database.run("UPDATE t SET id = 2; ALTER TABLE t ADD PRIMARY KEY (id); DROP TABLE later")
    database.catch_up(table=None)
    database.assert_equal()


def test_the_slot_advances_while_the_table_is_idle_and_is_dropped_on_request(database, lakelet):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE busy (n INT)")
    database.catch_up()
    history = lakelet.rows("FROM lake_history('t')")
    database.run("INSERT INTO busy SELECT generate_series(1, 50000)")
    [(end,)] = database.run("SELECT pg_current_wal_lsn()")
    assert "retain" in database.ingest("--status")
    with database.follow() as ingester:
        ingester.wait_for(lambda: database.run(f"SELECT 1 {SLOTS} AND confirmed_flush_lsn >= '{end}'"))
        assert "Another process" in database.ingest("--drop", status=1)
        ingester.stop()
    assert lakelet.rows("FROM lake_history('t')") == history
    assert "Dropped the replication slot" in database.ingest("--drop")
    assert database.run(f"SELECT 1 {SLOTS} UNION ALL SELECT 1 FROM pg_publication") == []

    database.run("INSERT INTO t VALUES (2)")
    assert "--resnapshot" in database.catch_up(status=1)
    assert database.run(f"SELECT 1 {SLOTS}") == []
    database.catch_up("--resnapshot")
    database.assert_equal()


def test_nothing_is_acknowledged_before_its_commit(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY)")
    database.catch_up()
    with Ingester(database.lakelet, *database.arguments(), "--interval", "1h") as ingester:
        database.run("INSERT INTO t VALUES (1)")
        [(end,)] = database.run("SELECT pg_current_wal_lsn()")
        ingester.wait_for(lambda: database.run(f"SELECT 1 FROM pg_stat_replication WHERE write_lsn >= '{end}'"))
        assert database.run(f"SELECT 1 {SLOTS} AND confirmed_flush_lsn < '{end}'")
    assert database.lake_rows() == []
    database.run("SET synchronous_commit = off; INSERT INTO t VALUES (2)")
    database.catch_up()
    database.assert_equal()


def test_a_user_who_owns_nothing_reads_a_given_publication(database):
    reader = f"reader_{database.name[-8:]}"
    database.run(f"""
        CREATE TABLE t (id INT PRIMARY KEY); CREATE USER {reader} REPLICATION PASSWORD '{database.server.password}';
        GRANT SELECT ON t TO {reader}; CREATE PUBLICATION whole FOR ALL TABLES;
        CREATE PUBLICATION part FOR TABLE t WHERE (id > 1)""")
    assert "publication=name" in database.catch_up(user=reader, status=1)
    assert "no row filter" in database.catch_up(user=reader, settings=["publication=part"], status=1)
    for key in (1, 2):
        database.run(f"INSERT INTO t VALUES ({key})")
        database.catch_up(user=reader, settings=["publication=whole"])
        database.assert_equal()


def test_another_encoding(database, postgresql):
    database.connection.close()
    postgresql.execute(f"DROP DATABASE {database.name}")
    postgresql.execute(f"CREATE DATABASE {database.name} ENCODING LATIN1 TEMPLATE template0")
    database.connection = postgresql.connect(database.name)
    database.run('CREATE TABLE t (id INT PRIMARY KEY, "größe" TEXT)')
    for key in (1, 2):
        database.run(f"INSERT INTO t VALUES ({key}, 'café')")
        database.catch_up()
    database.assert_equal()


def test_a_slot_whose_log_was_purged(database, postgresql):
    database.run("CREATE TABLE t (id INT PRIMARY KEY)")
    database.catch_up()
    postgresql.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
    try:
        postgresql.execute("SELECT pg_reload_conf()")

        def is_lost():
            database.run("INSERT INTO t SELECT count(*) FROM t; SELECT pg_switch_wal()")
            database.run("CHECKPOINT")
            return database.run(f"SELECT 1 {SLOTS} AND wal_status = 'lost'")

        wait_until(is_lost)
    finally:
        postgresql.execute("ALTER SYSTEM RESET max_slot_wal_keep_size")
        postgresql.execute("SELECT pg_reload_conf()")
    assert "has purged the log" in database.catch_up(status=1)
    database.catch_up("--resnapshot")
    database.assert_equal()
    assert len(database.run(f"SELECT 1 {SLOTS}")) == 1


def test_a_server_that_is_not_set_up(lakelet):
    with running_postgresql(settings=()) as server:
        database = Database(server, lakelet)
        database.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (1)")
        assert "ALTER SYSTEM SET wal_level = logical" in database.catch_up(status=1)
        database.ingest("--snapshot-only")
        database.assert_equal()
