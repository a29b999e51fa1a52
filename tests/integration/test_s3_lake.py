"""A lake in MinIO, end to end."""

import re
from contextlib import suppress

import pyarrow.fs

from support.command import Lakelet
from support.table_kinds import every_format, every_kind
from tools.slow_proxy import slow_proxy


def objects(minio, uri):
    selector = pyarrow.fs.FileSelector(uri.removeprefix("s3://"), recursive=True, allow_not_found=True)
    return {f"s3://{info.path}" for info in minio.filesystem.get_file_info(selector) if info.is_file}


@every_kind
def test_the_life_of_a_table(lakelet_s3, minio, kind):
    lake = lakelet_s3
    lake.run(f"""
        CREATE SCHEMA sales;
        CREATE TABLE sales.orders (id BIGINT PRIMARY KEY, region VARCHAR, n INTEGER)
          {kind.clauses("region", checkpoint_interval=3)};
        CREATE VIEW sales.totals AS SELECT region, sum(n) AS n FROM sales.orders GROUP BY region;
        INSERT INTO sales.orders SELECT range, ['a b+c', 'é/%41?#'][1 + range % 2], 1 FROM range(100)""")
    loaded = lake.rows("DESCRIBE HISTORY sales.orders LIMIT 1")[0]["version"]
    lake.run("""
        UPDATE sales.orders SET n = 2 WHERE id < 10;
        DELETE FROM sales.orders WHERE id >= 90;
        INSERT OR REPLACE INTO sales.orders VALUES (0, NULL, 7), (200, NULL, 3);
        ALTER TABLE sales.orders ADD COLUMN note VARCHAR;
        MERGE INTO sales.orders o USING (VALUES (1), (300)) s(id) ON o.id = s.id
          WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'a b+c', 100, 'new')""")
    totals = [{"region": "a b+c", "n": 148}, {"region": "é/%41?#", "n": 48}, {"region": None, "n": 10}]
    assert lake.rows("FROM sales.totals ORDER BY region") == totals
    assert lake.value(f"SELECT sum(n) FROM sales.orders VERSION AS OF {loaded}") == 100
    assert lake.rows("SHOW TABLES IN sales") == [{"name": "orders"}, {"name": "totals"}]

    location = lake.location("orders", "sales")
    lake.run("OPTIMIZE sales.orders; VACUUM sales.orders RETAIN 0 HOURS FORCE")
    live = {row["path"] for row in lake.rows("FROM lake_files('sales.orders')")}
    assert len(live) == 3
    in_partitions = {path for path in objects(minio, location) if "/region=" in path and "/_lakelet/" not in path}
    assert {path for path in in_partitions if not path.endswith(".hoodie_partition_metadata")} == live
    assert lake.rows("FROM sales.totals ORDER BY region") == totals
    assert lake.value(f"SELECT sum(n) FROM lake_scan('{location}')") == 206
    assert re.search("missing|expired|cleaned", lake.fails(f"SELECT sum(id) FROM sales.orders VERSION AS OF {loaded}"))

    lake.run("DROP VIEW sales.totals; DROP TABLE sales.orders PURGE; DROP SCHEMA sales")
    assert objects(minio, lake.lake) == set()


@every_format
def test_a_file_of_several_parts(lakelet_s3, kind):
    rows = "SELECT range AS id, hash(range)::DOUBLE AS a, hash(range, 1)::DOUBLE AS b FROM range(1500000)"
    lakelet_s3.run(f"CREATE TABLE t {kind.clauses()} AS {rows}", "--threads", 1)
    assert lakelet_s3.value("SELECT max(size_bytes) FROM lake_files('t')") > 16 << 20
    stored, expected = lakelet_s3.rows(f"SELECT sum(hash(t)) FROM t; SELECT sum(hash(t)) FROM ({rows}) t")
    assert stored == expected


def test_plain_files(lakelet_s3, minio):
    folder = minio.fresh_uri()
    lakelet_s3.run(f"""
        COPY (FROM range(10)) TO '{folder}/a.parquet';
        COPY (FROM range(3)) TO '{folder}/a.parquet';
        COPY (FROM range(10, 15)) TO '{folder}/b.parquet';
        COPY (FROM range(100, 102)) TO '{folder}/c.csv';
        COPY (SELECT range, range % 2 AS p FROM range(4)) TO '{folder}/parts' (FORMAT parquet, PARTITION_BY (p));
        CREATE TABLE t AS FROM read_parquet('{folder}/*.parquet');
        COPY t FROM '{folder}/c.csv'""")
    assert lakelet_s3.value("SELECT list(range ORDER BY range) FROM t") == [0, 1, 2, 10, 11, 12, 13, 14, 100, 101]
    assert lakelet_s3.value(f"SELECT sum(range) FROM '{folder}/parts/**/*.parquet' WHERE p = 1") == 4
    for name in ["d.csv.gz", "d.json.zst"]:
        file = f"'{folder}/{name}'"
        assert lakelet_s3.value(f"COPY (FROM range(5)) TO {file}; SELECT count(*) FROM {file}") == 5
    assert f"{folder}/none.parquet" in lakelet_s3.fails(f"FROM '{folder}/none.parquet'")

    lakelet_s3.fails(f"COPY (SELECT if(range < 299999, 1, error('late')) FROM range(300000)) TO '{folder}/c.csv'")
    assert lakelet_s3.value(f"SELECT sum(range) FROM '{folder}/c.csv'") == 201


@every_format
def test_a_missing_data_file(lakelet_s3, minio, kind):
    lakelet_s3.run(f"CREATE TABLE t {kind.clauses()} AS SELECT 1 AS id")
    path = lakelet_s3.value("SELECT path FROM lake_files('t')")
    minio.filesystem.delete_file(path.removeprefix("s3://"))
    message = lakelet_s3.fails("FROM t")
    assert path in message and re.search("main[./]t", message) and "missing" in message


@every_format
def test_a_store_that_ignores_conditions_is_read_and_never_committed_to(lakelet_s3, minio, kind):
    def ignore_condition(request):
        if "\r\nif-none-match:" in request.head:
            with suppress(FileNotFoundError):
                minio.filesystem.delete_file(request.head.split()[1][1:])

    lakelet_s3.run(f"CREATE TABLE t {kind.clauses()} AS SELECT 1 AS id")
    with slow_proxy(minio.server.port) as proxy:
        proxy.before_passing = ignore_condition
        careless = Lakelet(lakelet_s3.binary, lakelet_s3.lake, minio.server.variables(proxy.port))
        assert "ignores If-None-Match" in careless.fails("INSERT INTO t VALUES (2)")
        assert careless.value("FROM t") == 1
    assert lakelet_s3.value("INSERT INTO t VALUES (3); SELECT sum(id) FROM t") == 4


def test_wrong_credentials_and_buckets_are_named(lakelet_s3, minio):
    lakelet_s3.run("CREATE TABLE t AS SELECT 1 AS id")
    stranger = Lakelet(lakelet_s3.binary, lakelet_s3.lake, {**minio.env, "AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "credentials" in stranger.fails("FROM t")
    message = Lakelet(lakelet_s3.binary, "s3://absent/lake", minio.env).fails("CREATE TABLE t (id INT)")
    assert "absent" in message and "bucket" in message
