"""A query on a remote table starts before the store has confirmed it, and is never stale."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector

from support.command import Lakelet
from support.session import Session, StatementError
from support.table_kinds import every_format
from tools.slow_proxy import slow_proxy

TOTAL = "SELECT sum(n) AS n FROM t"


@pytest.fixture
def proxy(minio):
    """It is slow, so that a query is bound before its check has ended."""
    with slow_proxy(minio.server.port, 0.02) as proxy:
        yield proxy


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def reader(lakelet_s3, minio, proxy, cache):
    variables = {**minio.server.variables(proxy.port), "LAKELET_CACHE_DIR": str(cache)}
    return Lakelet(lakelet_s3.binary, lakelet_s3.lake, variables)


def metadata_requests(proxy):
    return sum(".parquet HTTP" not in request.head for request in proxy.requests)


def hold_metadata_until_data(proxy):
    """Gives a list that names each request for which no data was asked in time."""
    has_read_data, late = threading.Event(), []

    def hold(request):
        if ".parquet HTTP" in request.head:
            has_read_data.set()
        elif not has_read_data.wait(30):
            late.append(request.head)
            has_read_data.set()

    proxy.before_passing = hold
    return late


@every_format
def test_every_change_by_another_process_is_seen(reader, lakelet_s3, kind):
    other_format = "iceberg" if kind.format.name == "delta" else "delta"
    changes = [
        (f"CREATE TABLE t {kind.clauses(checkpoint_interval=2)} AS SELECT 1 AS n", 1),
        ("INSERT INTO t VALUES (2)", 3),
        ("INSERT INTO t VALUES (4); DELETE FROM t WHERE n = 1; VACUUM t RETAIN 0 HOURS FORCE", 6),
        (f"DROP TABLE t PURGE; CREATE TABLE t {kind.clauses()} AS SELECT 7 AS n", 7),
        (f"DROP TABLE t PURGE; CREATE TABLE t {kind.clauses()} AS SELECT 8 AS n", 8),
        (f"DROP TABLE t PURGE; CREATE TABLE t USING {other_format} AS SELECT 9 AS n", 9),
        ("DROP TABLE t; CREATE VIEW t AS SELECT 10 AS n", 10),
    ]
    with Session(reader) as session:
        for change, total in changes:
            lakelet_s3.run(change)
            # The second query leaves the table settled in the session, and the second process records it anew.
            assert session.rows(f"{TOTAL}; {TOTAL}") == [{"n": total}] * 2
            assert reader.value(TOTAL) == reader.value(TOTAL) == total


@every_format
def test_a_dropped_table_is_missed_though_its_files_stay(reader, lakelet_s3, kind):
    lakelet_s3.run(f"CREATE TABLE t {kind.clauses()} AS SELECT 1 AS n")
    with Session(reader) as session:
        assert session.rows(TOTAL) == [{"n": 1}]
        lakelet_s3.run("DROP TABLE t")
        with pytest.raises(StatementError, match="does not exist"):
            session.rows(TOTAL)
    assert "does not exist" in reader.fails(TOTAL)


@every_format
def test_a_query_runs_while_its_table_is_checked(reader, proxy, lakelet_s3, kind):
    columns = "range AS n, hash(range)::DOUBLE AS a, hash(range, 1)::DOUBLE AS b, hash(range, 2)::DOUBLE AS c"
    lakelet_s3.run(f"CREATE TABLE t {kind.clauses()} AS SELECT {columns} FROM range(50000)")
    with Session(reader) as session:
        session.rows(TOTAL)
        late = hold_metadata_until_data(proxy)
        assert session.rows("SELECT count(DISTINCT a) AS n FROM t") == [{"n": 50000}]
        assert late == []
        proxy.requests.clear()
        session.rows(TOTAL)
        assert metadata_requests(proxy) <= 4
    proxy.requests.clear()
    late = hold_metadata_until_data(proxy)
    assert reader.value("SELECT count(DISTINCT b) FROM t") == 50000
    assert late == []
    assert metadata_requests(proxy) <= (4 if kind.format.name == "delta" else 8)


@pytest.mark.parametrize("old_format", ["iceberg", "hudi"])
def test_a_recorded_table_that_is_converted_in_place_is_detected_again(reader, lakelet_s3, minio, old_format):
    lakelet_s3.run(f"CREATE TABLE t USING {old_format} AS SELECT 1 AS n; CREATE TABLE u USING delta AS SELECT 2 AS n")
    assert reader.value(TOTAL) == reader.value(TOTAL) == 1
    folder = f"{lakelet_s3.lake[5:]}/main"
    for file in minio.filesystem.get_file_info(FileSelector(f"{folder}/u", recursive=True)):
        if file.is_file:
            minio.filesystem.copy_file(file.path, file.path.replace(f"{folder}/u", f"{folder}/t"))
    assert reader.value(TOTAL) == lakelet_s3.value(TOTAL) == 2


def test_the_error_of_an_old_snapshot_is_not_shown(reader, lakelet_s3):
    lakelet_s3.run("CREATE TABLE t AS SELECT 'x' AS word")
    with Session(reader) as session:
        session.rows("FROM t")
        lakelet_s3.run("UPDATE t SET word = '5'")
        assert session.rows("SELECT word::INT AS n FROM t; FROM t") == [{"n": 5}, {"word": "5"}]
        lakelet_s3.run("ALTER TABLE t ADD COLUMN n INT")
        assert session.rows("SELECT n FROM t; SELECT n FROM t") == [{"n": None}] * 2
        with pytest.raises(StatementError, match="absent"):
            session.rows("SELECT absent FROM t")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n, nextval('s') AS drawn FROM t",
        "SELECT n, draw() AS drawn FROM t",
        "FROM t, temporary_view",
        "FROM t, stored_view",
    ],
)
def test_a_query_with_an_effect_is_run_once(reader, lakelet_s3, query):
    lakelet_s3.run("CREATE TABLE t AS SELECT 1 AS n")
    with Session(reader) as session:
        session.rows("""
            CREATE TEMP SEQUENCE s;
            CREATE TEMP MACRO draw() AS nextval('s');
            CREATE TEMP VIEW temporary_view AS SELECT nextval('s') AS drawn;
            CREATE VIEW stored_view AS SELECT nextval('s') AS drawn;
            FROM t""")
        lakelet_s3.run("UPDATE t SET n = 2")
        assert session.rows(query) == [{"n": 2, "drawn": 1}]


def test_a_file_that_is_replaced_in_place_is_read_afresh(reader, lakelet_s3, minio):
    folder = f"{lakelet_s3.lake}/main/t"

    def write(value):
        rows = pa.table({"n": [value] * 3})
        pq.write_table(rows, f"{folder[5:]}/part-0.parquet", filesystem=minio.filesystem, compression="none")

    write(1)
    lakelet_s3.run(f"CONVERT TO DELTA '{folder}'")
    query = "SELECT max(n::VARCHAR) AS n FROM t"
    with Session(reader) as session:
        assert session.rows(query) == [{"n": "1"}]
        write(2)
        assert reader.value(query) == "2"
        write(3)
        assert session.rows(query) == [{"n": "3"}]


def test_a_recording_gives_a_stranger_nothing_and_may_be_damaged(reader, lakelet_s3, cache):
    lakelet_s3.run("CREATE TABLE t AS SELECT 1 AS n; CALL system.maintain('t', 'checkpoint')")
    assert reader.value(TOTAL) == reader.value(TOTAL) == 1
    stranger = Lakelet(reader.binary, reader.lake, {**reader.env, "AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "access is denied" in stranger.fails(TOTAL)
    for file in cache.glob("*/*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert reader.value(TOTAL) == 1
