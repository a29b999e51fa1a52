"""Spark and hudi-rs read the base files and logs that Lakelet writes, and Spark writes on top of them."""

from pathlib import Path

import pytest

from support.hudi_rs import read_with_hudi_rs
from support.rows import assert_same_rows
from support.samples import duckdb_rows, matches_sample, plain_duckdb, sample_rows

# They cost Spark most of its time, and have no part in finding a key.
QUICK = {
    "hoodie.metadata.enable": "false",
    "hoodie.upsert.shuffle.parallelism": "1",
    "hoodie.insert.shuffle.parallelism": "1",
    "hoodie.simple.index.parallelism": "1",
    "hoodie.clean.automatic": "false",
}
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "3"}


def base_files(lakelet):
    return sorted(Path(lakelet.location("t")).rglob("*.parquet"))


def samples(first, end):
    """Every type but TIMESTAMP, which hudi-rs lacks, and lists without NULL, which Spark cannot write."""
    nested = """{a: id::INTEGER, b: {c: words, t: instant}} AS s,
                [[{x: id, y: [1.5::DOUBLE]}], [], NULL][id % 3 + 1] AS l,
                [MAP {'k': [id::DECIMAL(9, 2)], '': NULL}, MAP {}, NULL][id % 4 + 1] AS m"""
    return f"SELECT * EXCLUDE (clock, s, l, m), 0::BIGINT AS ts, {nested} FROM ({sample_rows(first, end)})"


# Each step is a statement, and what plain DuckDB needs for it if that differs.
STEPS = {
    "insert": (f"INSERT INTO t {samples(14, 20)}", None),
    "overwrite": (f"INSERT OVERWRITE t {samples(5, 30)}", f"TRUNCATE t; INSERT INTO t {samples(5, 30)}"),
    "update": ("UPDATE t SET words = 'new', ts = 1, flag = id < 20 WHERE id % 5 = 0", None),
    "delete": ("DELETE FROM t WHERE id IN (6, 7, 20) OR day = '1969-12-31'", None),
    "merge": (
        f"""MERGE INTO t USING ({samples(22, 34)}) n ON t.id = n.id WHEN MATCHED AND n.id = 23 THEN DELETE
            WHEN MATCHED THEN UPDATE SET i8 = 1, s = n.s WHEN NOT MATCHED THEN INSERT *""",
        None,
    ),
    "transaction": (
        f"""BEGIN; INSERT INTO t {samples(40, 54)}; UPDATE t SET i32 = -id WHERE id IN (15, 16, 41);
            UPDATE t SET i32 = i32 * 2 WHERE id = 15; DELETE FROM t WHERE id IN (16, 42); COMMIT""",
        None,
    ),
    "upsert": (
        f"INSERT OR REPLACE INTO t {samples(31, 36)}",
        f"DELETE FROM t WHERE id BETWEEN 31 AND 35; INSERT INTO t {samples(31, 36)}",
    ),
    "optimize": ("OPTIMIZE t", ""),
    "truncate": (f"TRUNCATE t; INSERT INTO t {samples(0, 2)}", None),
}


@pytest.mark.parametrize(
    ("version", "mode", "key", "steps_for_spark"),
    [
        (9, "merge_on_read", "PRIMARY KEY (id)", set(STEPS) - {"insert"}),
        (9, "copy_on_write", "PRIMARY KEY (id)", {"insert", "delete", "upsert"}),
        (8, "merge_on_read", "", {"transaction"}),
        (6, "merge_on_read", "PRIMARY KEY (id)", {"update", "transaction", "truncate"}),
    ],
    ids=lambda value: "steps" if isinstance(value, set) else None,
)
def test_others_read_the_table_after_each_statement(lakelet, spark35, version, mode, key, steps_for_spark):
    properties = f"'format-version' = '{version}', 'write_mode' = '{mode}'"
    if key:
        properties += ", 'ordering_field' = 'ts'"
    layout = f"USING hudi PARTITIONED BY (flag) TBLPROPERTIES ({properties})"
    lakelet.run(f"CREATE TABLE t {key} {layout} AS {samples(0, 14)}")
    with plain_duckdb() as plain:
        plain.execute(f"CREATE TABLE t AS {samples(0, 14)}")
        for step, (statement, for_duckdb) in STEPS.items():
            if step == "upsert" and not key:
                continue
            lakelet.run(statement)
            plain.execute(statement if for_duckdb is None else for_duckdb)
            expected = plain.execute("FROM t").to_arrow_table()
            assert_same_rows(lakelet.arrow("FROM t"), expected)
            assert_same_rows(read_with_hudi_rs(lakelet.location("t")), expected)
            if step in steps_for_spark:
                assert_same_rows(spark35.read_hudi(lakelet.location("t")).select(expected.column_names), expected)


def test_spark_reads_and_filters_every_type_in_base_files_and_logs(lakelet, spark35):
    location = lakelet.location("t")
    lakelet.run(f"""CREATE TABLE t PRIMARY KEY (id) USING hudi AS {sample_rows(0, 14)};
                    UPDATE t SET i32 = i32 WHERE id < 8""")
    assert_same_rows(spark35.read_hudi(location), duckdb_rows(sample_rows(0, 14)))
    assert sorted(spark35.read_hudi(location, where=matches_sample(1, "spark"))["id"].to_pylist()) == [1, 8]


@pytest.mark.parametrize("mode", ["copy_on_write", "merge_on_read"])
def test_spark_rewrites_the_files_without_losing_a_value(lakelet, spark35, mode):
    location = lakelet.location("t")
    # Spark's compaction writes no date from before the Gregorian calendar.
    rows = f"SELECT * REPLACE (greatest(day, '1600-01-01') AS day) FROM ({samples(0, 14)})"
    lakelet.run(f"""CREATE TABLE t PRIMARY KEY (id) USING hudi TBLPROPERTIES ('write_mode' = '{mode}')
                    AS {rows}; UPDATE t SET ts = 1 WHERE id < 8""")
    expected = lakelet.arrow("FROM t")
    spark35.sql(f"CREATE OR REPLACE TEMPORARY VIEW stored USING hudi OPTIONS (path '{location}')")
    compaction = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    options = {**QUICK, "hoodie.table.name": "t", **(compaction if mode == "merge_on_read" else {})}
    before = base_files(lakelet)
    spark35.write_hudi(location, f"SELECT {', '.join(expected.column_names)} FROM stored WHERE id = 11", options)
    assert base_files(lakelet) != before
    assert_same_rows(lakelet.arrow(f"FROM lake_scan('{location}', read_optimized := true)"), expected)


def test_spark_filters_and_upserts_a_table_that_is_partitioned_by_day(lakelet, spark35):
    location = lakelet.location("t")
    lakelet.run("""CREATE TABLE t (id INTEGER PRIMARY KEY, ts TIMESTAMPTZ) USING hudi PARTITIONED BY (day(ts));
                   INSERT INTO t VALUES (1, '2024-03-05 01:00:00'), (2, '2024-03-05 02:00:00'), (3, NULL);
                   UPDATE t SET ts = ts + INTERVAL 9 HOUR WHERE id = 1""")
    upserted = "SELECT 2 AS id, TIMESTAMP '2024-03-05 12:00:00' AS ts, '2024-03-05' AS ts_day"
    spark35.write_hudi(location, upserted, {**QUICK, "hoodie.table.name": "t"})
    late = "ts > TIMESTAMP '2024-03-05 05:00:00'"
    found = spark35.read_hudi(location, where=late).to_pylist()
    assert sorted((row["id"], row["ts_day"]) for row in found) == [(1, "2024-03-05"), (2, "2024-03-05")]
    assert lakelet.rows(f"SELECT * EXCLUDE (ts) FROM t WHERE {late} ORDER BY id") == [{"id": 1}, {"id": 2}]


class Turns:
    """A table of keys (k, n) in partitions, and the rows that it should have."""

    def __init__(self, lakelet, spark, options):
        self.lakelet, self.spark, self.options = lakelet, spark, {**QUICK, "hoodie.table.name": "t", **options}
        self.rows, self.turn = {}, 0

    def values(self, numbers):
        self.turn += 1
        rows = [(f"é😀{n % 7}", n, "x/y" if n % 2 else None, self.turn) for n in numbers]
        self.rows |= {row[1]: row for row in rows}
        texts = [f"('{k}', {n}, {'NULL' if p is None else repr(p)}, CAST({ts} AS BIGINT))" for k, n, p, ts in rows]
        return f"SELECT * FROM (VALUES {', '.join(texts)}) AS v (k, n, p, ts)"

    def lakelet_upserts(self, numbers):
        self.lakelet.run(f"INSERT OR REPLACE INTO t BY NAME {self.values(numbers)}")

    def spark_upserts(self, numbers):
        self.spark.write_hudi(self.lakelet.location("t"), self.values(numbers), self.options)

    def lakelet_deletes(self, numbers):
        self.lakelet.run(f"DELETE FROM t WHERE n IN {tuple(numbers)}")
        self.rows = {n: row for n, row in self.rows.items() if n not in numbers}

    def check(self):
        for table in (self.lakelet.arrow("FROM t"), self.spark.read_hudi(self.lakelet.location("t"))):
            found = [(row["k"], row["n"], row["p"], row["ts"]) for row in table.to_pylist()]
            assert sorted(found, key=lambda row: row[1]) == [self.rows[n] for n in sorted(self.rows)]


@pytest.mark.parametrize(
    ("creator", "version", "table_type", "index"),
    [
        ("spark", 9, "COPY_ON_WRITE", {}),
        ("spark", 9, "MERGE_ON_READ", BUCKETS),
        ("spark", 6, "MERGE_ON_READ", {}),
        ("lakelet", 9, "MERGE_ON_READ", {}),
        ("lakelet", 9, "COPY_ON_WRITE", BUCKETS),
    ],
    ids=lambda value: ("buckets" if value else "simple") if isinstance(value, dict) else None,
)
def test_spark_and_lakelet_take_turns_upserting(lakelet, spark35, creator, version, table_type, index):
    options = {"hoodie.write.table.version": str(version), "hoodie.write.auto.upgrade": "false"}
    if creator == "spark":
        written = {"table.type": table_type, "recordkey.field": "k,n", "partitionpath.field": "p"}
        written |= {"precombine.field": "ts", "partitionpath.urlencode": "true"}
        options |= index | {f"hoodie.datasource.write.{key}": value for key, value in written.items()}
    turns = Turns(lakelet, spark35, options)
    if creator == "spark":
        turns.spark_upserts(range(40))
    else:
        settings = {"type": table_type, "ordering_field": "ts", **index}
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in settings.items())
        lakelet.run(f"""CREATE TABLE t (k VARCHAR, n INTEGER, p VARCHAR, ts BIGINT, PRIMARY KEY (k, n)) USING hudi
                        PARTITIONED BY (p) TBLPROPERTIES ({properties})""")
        turns.lakelet_upserts(range(40))
    turns.lakelet_upserts(range(30, 50))
    turns.lakelet_deletes([1, 2, 3, 4, 41])
    turns.lakelet_upserts([1, 5])
    turns.spark_upserts([1, 2, 6, 31, *range(44, 56)])
    turns.lakelet_upserts([3, 6, 45, 54, 60])
    turns.check()


def test_rows_of_one_key_that_spark_inserted_change_one_by_one(lakelet, spark35):
    written = {"table.type": "MERGE_ON_READ", "recordkey.field": "id", "operation": "bulk_insert"}
    options = QUICK | {"hoodie.table.name": "t"} | {f"hoodie.datasource.write.{k}": v for k, v in written.items()}
    rows = "VALUES (1, 'a'), (1, 'b'), (2, 'c'), (2, 'd'), (3, 'e'), (3, 'f') AS v (id, v)"
    spark35.write_hudi(lakelet.location("t"), f"SELECT /*+ COALESCE(1) */ * FROM {rows}", options)
    lakelet.run("""DELETE FROM t WHERE v = 'a'; UPDATE t SET v = upper(v) WHERE id = 2;
                   INSERT OR REPLACE INTO t VALUES (3, 'g')""")
    assert sorted(spark35.read_hudi(lakelet.location("t"))["v"].to_pylist()) == ["C", "D", "b", "g"]


def test_logs_merge_by_integer_key_columns_as_spark_merges_by_record_keys(lakelet, spark35):
    written = {"table.type": "MERGE_ON_READ", "recordkey.field": "a,b", "operation": "insert"}
    options = QUICK | {"hoodie.table.name": "t"} | {f"hoodie.datasource.write.{k}": v for k, v in written.items()}
    keys = [(1, 2), (2, 1), (0, 1), ("NULL", 1), (1, 0), (1, "NULL"), (-1, -1), (2**32 + 1, 2), (2**32 - 1, -1)]
    rows = ", ".join(f"(CAST({a} AS BIGINT), CAST({b} AS INT), {n}, 0)" for n, (a, b) in enumerate(keys))
    spark35.write_hudi(
        lakelet.location("t"), f"SELECT /*+ COALESCE(1) */ * FROM VALUES {rows} AS v (a, b, n, v)", options
    )
    lakelet.run("UPDATE t SET v = 1 WHERE n % 2 = 0; UPDATE t SET v = v + 10 WHERE n IN (0, 7)")
    assert lakelet.value("SELECT value FROM lake_health('t') WHERE metric = 'log_files'") == 2
    assert lakelet.value("SELECT list(v ORDER BY n) FROM t") == [11, 0, 1, 0, 1, 0, 1, 10, 1]
    assert_same_rows(spark35.read_hudi(lakelet.location("t")).select(["a", "b", "n", "v"]), lakelet.arrow("FROM t"))


def test_an_upsert_into_logs_reads_no_base_file(lakelet):
    lakelet.run("""CREATE TABLE t (id BIGINT PRIMARY KEY, ts BIGINT, v VARCHAR) USING hudi
                   TBLPROPERTIES ('ordering_field' = 'ts'); INSERT INTO t SELECT i, 1, 'old' FROM range(200000) r(i)""")
    contents = {file: file.read_bytes() for file in base_files(lakelet)}
    for file, content in contents.items():
        file.write_bytes(bytes(len(content)))
    for ts in (2, 3, 0):
        lakelet.run(f"INSERT OR REPLACE INTO t SELECT i * 1999, {ts}, 'new {ts}' FROM range(100) r(i)")
    for file, content in contents.items():
        file.write_bytes(content)
    assert base_files(lakelet) == list(contents)
    assert lakelet.rows("SELECT v, count(*) AS n FROM t GROUP BY v ORDER BY v") == [
        {"v": "new 3", "n": 100},
        {"v": "old", "n": 199900},
    ]
