"""What a scan of a table in MinIO asks of the store, and what its caches keep."""

import itertools
import re
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.command import Lakelet
from support.session import Session, StatementError
from support.table_kinds import every_format
from tools.slow_proxy import slow_proxy

GROUPS, ROWS_IN_GROUP = 40, 20_000
ROWS = f"SELECT range AS id, hash(range)::DOUBLE AS a, hash(range, 1)::DOUBLE AS b FROM range({GROUPS * ROWS_IN_GROUP})"


@pytest.fixture
def proxy(minio):
    with slow_proxy(minio.server.port) as proxy:
        yield proxy


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def cached(lakelet_s3, minio, proxy, cache):
    """The command with a disk cache, behind the proxy."""
    return Lakelet(
        lakelet_s3.binary, lakelet_s3.lake, {**minio.server.variables(proxy.port), "LAKELET_CACHE_DIR": str(cache)}
    )


@pytest.fixture(scope="module")
def groups(lakelet_binary, minio):
    """The scan of a table with one file of many row groups."""
    folder = minio.fresh_uri()
    Lakelet(lakelet_binary, minio.fresh_uri(), minio.env).run(f"""
        COPY ({ROWS}) TO '{folder}/part-0.parquet' (ROW_GROUP_SIZE {ROWS_IN_GROUP});
        CONVERT TO DELTA '{folder}'""")
    return f"lake_scan('{folder}')"


def reads(lake, *queries):
    """What EXPLAIN ANALYZE shows for each query, in one process."""
    script = "".join(f"EXPLAIN (ANALYZE, FORMAT json) {query};" for query in queries)
    text = lake.run(script, "--format", "csv", "--threads", 1)
    names = {"requests": "Requests", "bytes": "Bytes fetched", "memory": "Memory cache hits", "disk": "Disk cache hits"}
    figures = [map(int, re.findall(rf'{label}"+: "+(\d+)', text)) for label in names.values()]
    return [dict(zip(names, row, strict=True)) for row in zip(*figures, strict=True)]


def data_requests(proxy):
    return [request.head for request in proxy.requests if ".parquet HTTP" in request.head]


def test_requests_are_coalesced_counted_and_then_saved(cached, proxy, groups):
    query = f"SELECT sum(hash(id, a, b)) FROM {groups}"
    cold, warm = reads(cached, query, query)
    ranges = [re.search(r"bytes=(\d+)-(\d+)", head).groups() for head in data_requests(proxy)]
    assert cold["requests"] + warm["requests"] == len(ranges) < GROUPS / 3
    assert cold["bytes"] + warm["bytes"] == sum(int(last) - int(first) + 1 for first, last in ranges)
    assert (cold["memory"], cold["disk"]) == (0, 0)
    assert (warm["bytes"], warm["disk"]) == (1, 0) and warm["memory"] >= 3 * (GROUPS - 1)
    [restarted] = reads(cached, query)
    assert (restarted["bytes"], restarted["memory"]) == (1, 0) and restarted["disk"] >= 3 * (GROUPS - 1)
    stored, expected = cached.rows(f"{query}; SELECT sum(hash(id, a, b)) FROM ({ROWS})")
    assert stored == expected


def test_only_what_a_query_needs_is_fetched(lakelet_s3, groups):
    [whole] = reads(lakelet_s3, f"SELECT sum(hash(id, a, b)) FROM {groups}")
    [column] = reads(lakelet_s3, f"SELECT sum(a) FROM {groups}")
    [group] = reads(lakelet_s3, f"SELECT sum(a + b) FROM {groups} WHERE id BETWEEN 100000 AND 100010")
    assert column["bytes"] < whole["bytes"] / 2
    assert group["requests"] == 2 and group["bytes"] < whole["bytes"] / 20


def test_a_scan_needs_little_memory_and_survives_a_damaged_cache(cached, cache, groups):
    script = f"""
        SET threads = 2;
        SET memory_limit = '10MB';
        SELECT sum(hash(id, a, b)) AS n FROM {groups};
        SELECT id, b FROM {groups} WHERE a::VARCHAR = hash(799990::BIGINT)::DOUBLE::VARCHAR"""
    expected = cached.rows(script.replace(groups, f"({ROWS})"))
    assert len(expected) == 2 and cached.rows(script) == expected
    for file in cache.glob("*/*/*"):
        file.write_bytes(file.read_bytes()[:-9] + b"damaged!!")
    assert cached.rows(script) == expected


def in_parallel(proxy, lake, query, wanted, after=0):
    """Runs a query on one thread, and holds its requests for data until `wanted` of them wait together."""
    numbers, together = itertools.count(-after), threading.Barrier(wanted, timeout=60)

    def gather(request):
        if ".parquet HTTP" in request.head and 0 <= next(numbers) < wanted:
            together.wait()

    proxy.before_passing = gather
    value = lake.value(f"SET threads = 1; {query}")
    assert not together.broken
    return value


def test_files_are_opened_together(cached, proxy):
    cached.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS id, range AS p FROM range(20)")
    proxy.requests.clear()
    assert in_parallel(proxy, cached, "SELECT sum(id) FROM t", 16) == 190
    assert len(data_requests(proxy)) == 20


def test_row_groups_are_fetched_together(cached, proxy, groups):
    assert in_parallel(proxy, cached, f"SELECT max(id + 1) FROM {groups}", 16, after=1) == GROUPS * ROWS_IN_GROUP


def test_tables_are_looked_up_together_and_afresh(cached, proxy, lakelet_s3):
    lakelet_s3.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n")
    query = "WITH local AS (FROM a) SELECT n + (SELECT max(n) FROM main.b) AS n FROM local"
    with Session(cached) as session:
        numbers, together = itertools.count(), threading.Barrier(2, timeout=60)
        proxy.before_passing = lambda request: next(numbers) < 2 and together.wait()
        assert session.rows(query) == [{"n": 3}]
        assert not together.broken and not any("/local" in request.head for request in proxy.requests)
        lakelet_s3.run("UPDATE a SET n = 10; DROP TABLE b PURGE; CREATE TABLE b USING iceberg AS SELECT 20 AS n")
        assert session.rows(query) == [{"n": 30}]
        assert session.rows(f"CREATE TEMP TABLE a AS SELECT 100 AS n; {query}") == [{"n": 120}]
        lakelet_s3.run("DROP TABLE b")
        with pytest.raises(StatementError, match="does not exist"):
            session.rows(query)


def test_a_path_that_is_made_again_is_read_afresh(cached, minio, lakelet_s3):
    folder = minio.fresh_uri()
    with Session(cached) as session:
        for value in (1, 2):
            rows = pa.table({"n": [value] * 3})
            pq.write_table(rows, f"{folder[5:]}/part-0.parquet", filesystem=minio.filesystem, compression="none")
            lakelet_s3.run(f"CONVERT TO DELTA '{folder}'; CALL system.maintain('{folder}', 'checkpoint')")
            query = f"SELECT sum(n) AS n FROM lake_scan('{folder}')"
            assert session.rows(query) == cached.rows(query) == [{"n": 3 * value}]
            minio.filesystem.delete_dir(folder[5:])


def test_the_cache_gives_a_stranger_nothing(cached, groups):
    cached.run(f"SELECT sum(id) FROM {groups}")
    stranger = Lakelet(cached.binary, cached.lake, {**cached.env, "AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "access is denied" in stranger.fails(f"SELECT sum(id) FROM {groups}")


@every_format
def test_erasure_reaches_the_cache(cached, cache, kind):
    secret = "qzjxkvwpyfbgmhdu"

    def is_cached():
        return any(secret.encode() in file.read_bytes() for file in cache.glob("*/*/*"))

    cached.run(f"CREATE TABLE t {kind.clauses()} AS FROM (VALUES (1, 'a'), (2, '{secret}')) t(id, name); FROM t")
    assert is_cached()
    output = cached.run("DELETE FROM t WHERE id = 2; REORG TABLE t APPLY (PURGE); VACUUM t RETAIN 0 HOURS FORCE")
    assert "the purged rows are erased" in output
    assert not is_cached()
