"""What is peculiar to MySQL's binary log."""

import random
import struct

import pytest

from support.ingest import wait_until


@pytest.fixture
def dbms():
    return "mysql"


# Each type with its type in the lake, and values as MySQL takes them and as DuckDB does, if that differs.
TYPES = [
    ("tinyint", "TINYINT", ["-128", "127"]),
    ("tinyint unsigned", "SMALLINT", ["255"]),
    ("smallint unsigned", "INTEGER", ["65535"]),
    ("mediumint", "INTEGER", ["-8388608"]),
    ("mediumint unsigned", "INTEGER", ["16777215"]),
    ("int(6) zerofill", "BIGINT", ["4294967295", "7"]),
    ("bigint", "BIGINT", ["-9223372036854775808"]),
    ("bigint unsigned", "DECIMAL(20,0)", ["18446744073709551615"]),
    ("float", "FLOAT", ["'1.2345678'", "'-3.4e38'", "'16777215'"]),
    ("double", "DOUBLE", ["'0.30000000000000004'", "'5e-324'"]),
    ("float(7, 2)", "FLOAT", ["'12345.67'"]),
    ("decimal(38, 10)", "DECIMAL(38,10)", ["'-9999999999999999999999999999.9999999999'", "0.0000000001", "0"]),
    ("decimal(4, 4)", "DECIMAL(4,4)", ["-0.0012"]),
    ("decimal(65, 3)", "VARCHAR", [f"'-{'1234567890' * 6}.500'", "'0.000'", "'1000000000.001'"]),
    ("bit(1)", "BOOLEAN", ["1", "0"]),
    ("bit(12)", "BIGINT", ["2049"]),
    ("bit(64)", "DECIMAL(20,0)", ["18446744073709551615"]),
    ("year", "SMALLINT", ["2155", "0"]),
    ("date", "DATE", ["'9999-12-31'", "'1000-01-01'", ("'0000-00-00'", "NULL"), ("'2024-02-00'", "NULL")]),
    ("datetime", "TIMESTAMP", ["'1969-12-31 23:59:59'", ("'0000-00-00 00:00:00'", "NULL")]),
    ("datetime(3)", "TIMESTAMP", ["'2024-02-29 01:02:03.045'"]),
    ("datetime(6)", "TIMESTAMP", ["'9999-12-31 23:59:59.999999'"]),
    ("timestamp(1) null", "TIMESTAMPTZ", [("'2024-06-01 12:00:00.5'", "'2024-06-01 06:15:00.5'"), ("0", "NULL")]),
    ("time", "VARCHAR", ["'-838:59:59'", "'00:00:00'"]),
    ("time(2)", "VARCHAR", ["'-00:00:00.01'", "'-00:00:01.10'", "'100:00:00.99'"]),
    ("time(4)", "VARCHAR", ["'-12:34:56.0007'"]),
    ("time(5)", "VARCHAR", ["'-00:00:00.00001'"]),
    ("char(100)", "VARCHAR", [("'é😀  '", "'é😀'"), "''"]),
    ("varchar(10)", "VARCHAR", ["'a  '"]),
    ("mediumtext", "VARCHAR", ["repeat('é', 70000)"]),
    ("binary(4)", "BLOB", [("x'00ff'", r"'\x00\xFF\x00\x00'")]),
    ("varbinary(300)", "BLOB", [("x'ff00'", r"'\xFF\x00'")]),
    ("tinyblob", "BLOB", ["''"]),
    (
        r"enum('it''s', 'a\\b,)', 'é') charset latin1",
        "VARCHAR",
        [("1", "'it''s'"), ("2", r"'a\b,)'"), "'é'", ("0", "''")],
    ),
    ("enum('why?', '😀')", "VARCHAR", ["'why?'", "'😀'"]),
    ("set('a', '😀')", "VARCHAR", ["'a,😀'"]),
    (f"set({', '.join(repr(f's{n}') for n in range(64))})", "VARCHAR", ["'s0,s9,s63'", "''"]),
    ("varchar(9) charset latin1", "VARCHAR", ["'café €'"]),
    ("text charset cp1251", "VARCHAR", ["'Привет'"]),
    ("char(9) charset sjis", "VARCHAR", ["'表ｱa'"]),
    ("text charset ujis", "VARCHAR", ["'日ｱé'"]),
    ("text charset gbk", "VARCHAR", ["'中文a'"]),
    ("text charset gb18030", "VARCHAR", ["'中😀'"]),
    ("char(9) charset utf16", "VARCHAR", ["'a😀Ġ'"]),
    ("text charset utf16le", "VARCHAR", ["'a😀'"]),
    ("char(9) charset utf32", "VARCHAR", ["'a😀'"]),
    ("json", "VARCHAR", [("""'{"b":[1,null],"a":true}'""", """'{"a": true, "b": [1, null]}'""")]),
    ("point", "BLOB", [("point(0, 2)", f"unhex('000000000101000000{struct.pack('<dd', 0, 2).hex()}')")]),
    ("vector(2)", "BLOB", [("to_vector('[1, 2]')", f"unhex('{struct.pack('<ff', 1, 2).hex()}')")]),
]


def value(values, row, side):
    return "NULL" if row >= len(values) else values[row] if isinstance(values[row], str) else values[row][side]


@pytest.mark.parametrize("table_format", ["delta", "iceberg", "hudi"])
def test_types_are_exact_in_the_copy_and_in_the_stream(database, lakelet, table_format):
    database.run("SET sql_mode = '', time_zone = '+05:45'")
    database.create_keyless("t", ", ".join(f"c{index} {declared}" for index, (declared, _, _) in enumerate(TYPES)))
    rows = range(5)
    insert = "INSERT INTO t VALUES " + ", ".join(
        f"({', '.join(value(values, row, 0) for _, _, values in TYPES)})" for row in rows
    )
    expected = ", ".join(
        f"({', '.join(f'CAST({value(values, row, 1)} AS {lake})' for _, lake, values in TYPES)})" for row in rows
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


def test_json_prints_as_the_server_does(database):
    chance = random.Random(0)
    numbers = [f"{digits}e{power}" for power in range(-20, 25) for digits in ("1", "-1.5", "1.2345678901234567")]
    numbers += [repr(chance.uniform(-1, 1) * 10.0 ** chance.randrange(-300, 300)) for _ in range(50)]
    documents = [
        *(f"'{number}'" for number in [*numbers, "0.0", "-0.0"]),
        "'[-1, 65535, -70000, 4294967295, -5000000000, 18446744073709551615, {}, [], false]'",
        "json_array(repeat('x', 70000), 70000, -1, json_object('k', json_array(1.5e0)))",
        "json_quote(convert(x'00080c0a0d091f7f225c2fc3a9' USING utf8mb4))",
        "json_array(-12.50, 0.001, date '2024-02-29', time '-01:02:03.4', timestamp '2024-01-01 01:02:03')",
        "json_array(x'ff', cast(repeat('ab', 60) AS BINARY), b'101')",
    ]
    database.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, doc JSON)")
    database.catch_up()
    database.run("INSERT INTO t (doc) VALUES " + ", ".join(f"({document})" for document in documents))
    database.run(
        """UPDATE t SET doc = json_remove(json_set(doc, '$[0]', 'y'), '$[1]') WHERE json_type(doc) = 'ARRAY'"""
    )
    database.catch_up()
    database.assert_equal()


def test_generated_columns_compressed_transactions_and_cascades(database):
    database.run("""
        CREATE TABLE parent (id INT PRIMARY KEY);
        CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, n INT, twice INT AS (2 * n) VIRTUAL, body LONGTEXT, INDEX ((n + 1)),
                        FOREIGN KEY (n) REFERENCES parent (id) ON DELETE CASCADE);
        INSERT INTO parent VALUES (1), (2); INSERT INTO t (id, n) VALUES ('a', 1), ('b', 2)""")
    database.catch_up()
    database.run("""
        SET binlog_transaction_compression = ON; BEGIN; UPDATE t SET id = upper(id), body = repeat('x', 500000);
        SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; DELETE FROM parent WHERE id = 1; COMMIT""")
    database.catch_up()
    database.assert_equal()


def test_statements_that_change_rows_without_logging_them(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY HASH (id) PARTITIONS 2")
    database.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    database.catch_up()
    for change, is_copied in [
        ("CREATE TABLE IF NOT EXISTS t (id INT); ALTER TABLE t ADD INDEX (n, id), COMMENT 'drop, n'", False),
        ("ALTER TABLE t TRUNCATE PARTITION p0", True),
        ("ALTER TABLE t DROP n, ADD n INT", True),
        ("CREATE TABLE new LIKE t; INSERT INTO new VALUES (7, 7); RENAME TABLE t TO old, new TO t", True),
        (f"TRUNCATE old; /* why */ TRUNCATE TABLE `{database.name}` . `t`; INSERT INTO t VALUES (8, 8)", False),
    ]:
        database.run(change)
        assert ("again" in database.catch_up()) == is_copied, change
        database.assert_equal()


def test_a_table_that_returns_after_its_position_passed_the_drop(database):
    create = "CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY)"
    database.run(f"{create}; INSERT INTO t VALUES (1); CREATE TABLE other (id INT PRIMARY KEY)")
    with database.follow(table=None) as ingester:
        ingester.wait_for(lambda: database.is_equal("t", "other"))
        database.run("DROP TABLE t; FLUSH BINARY LOGS; INSERT INTO other VALUES (1)")
        ingester.wait_for(lambda: database.is_equal("other"))
        ingester.stop()
    database.run(f"{create}; INSERT INTO t VALUES (2)")
    database.catch_up(table=None)
    database.assert_equal()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("SET binlog_row_image = MINIMAL; UPDATE t SET n = 2", "binlog_row_image"),
        ("SET binlog_format = STATEMENT; UPDATE t SET n = 2", "binlog_format"),
        ("XA START 'x'; UPDATE t SET n = 2; XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x'", "XA transaction"),
        ("PURGE", "has purged or reset"),
    ],
)
def test_a_log_that_lacks_changes_is_an_error(database, script, cause):
    database.run("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    database.catch_up()
    if script == "PURGE":
        database.run("UPDATE t SET n = 2")
        purge(database)
    else:
        database.run(script)
    assert cause in database.catch_up(status=1)
    assert database.lake_rows() == [(1, 1)]
    database.catch_up("--resnapshot")
    database.assert_equal()


def purge(database):
    """The server spares a file for as long as it thinks that a reader is in it."""
    database.run("FLUSH BINARY LOGS")
    wait_until(lambda: keep_newest_file(database))


def keep_newest_file(database):
    return len(database.run(f"PURGE BINARY LOGS TO '{database.run('SHOW BINARY LOGS')[-1][0]}'; SHOW BINARY LOGS")) == 1


def test_an_idle_table_keeps_up_with_the_files(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    database.catch_up()
    database.run("FLUSH BINARY LOGS; SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (2)")
    database.run("SET GLOBAL binlog_checksum = CRC32")
    database.catch_up()
    database.run("FLUSH BINARY LOGS")
    database.catch_up()
    wait_until(lambda: keep_newest_file(database))
    database.run("INSERT INTO t VALUES (3)")
    database.catch_up()
    database.assert_equal()


def test_settings_and_rights_are_checked_first(database):
    database.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE m (n INT) ENGINE MyISAM")
    database.run("SET GLOBAL binlog_row_image = MINIMAL")
    try:
        assert "SET PERSIST binlog_row_image = 'FULL'" in database.catch_up(status=1)
    finally:
        database.run("SET GLOBAL binlog_row_image = FULL")
    assert "InnoDB" in database.catch_up(table="m", status=1)
    user = f"reader_{database.name[-8:]}"
    database.run(f"CREATE USER {user} IDENTIFIED BY '{database.server.password}'")
    database.run(f"GRANT SELECT, REPLICATION CLIENT ON *.* TO {user}")
    assert "REPLICATION SLAVE" in database.catch_up(user=user, settings=["ssl-mode=disabled"], status=1)
    database.run(f"GRANT REPLICATION SLAVE ON *.* TO {user}")
    assert "GRANT RELOAD" in database.catch_up(user=user, status=1)
    assert database.lake_rows() is None
    database.run(f"GRANT LOCK TABLES ON {database.name}.* TO {user}")
    assert "Cannot connect" in database.catch_up(user=user, settings=["ssl-mode=verify_identity"], status=1)
    database.catch_up(user=user, settings=["ssl-mode=required"])
    database.assert_equal()
