"""The Python package, without pandas and Polars, which tests/frames/ covers."""

import datetime as dt
import gc
import pickle
import threading
import uuid
import zoneinfo
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from support.table_kinds import every_format, every_mode

LONG = 200_000  # rows: several batches
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 1"


def numbers(count, start=0):
    return pa.table({"id": pa.array(range(start, start + count), pa.int64())})


def value(lake, query, parameters=None):
    [(only,)] = lake.sql(query, parameters).fetchall()
    return only


@every_mode
def test_appends_overwrites_and_upserts(lake, lakelet, kind):
    rows = [{"id": 1, "state": "new"}, {"id": 2, "state": "new"}]
    created = lake.write("t", rows, format=kind.format.name, key="id", properties={"write_mode": kind.write_mode})
    assert (created.rows_inserted, created.table) == (2, "main.t")
    lake.write("t", {"state": ["new"], "id": [3]})
    upsert = lake.write("t", {"id": [2, 4], "state": ["paid", "new"]}, mode="upsert")
    assert (upsert.rows_inserted, upsert.rows_updated, upsert.version) == (1, 1, lake.table("t").version)
    assert [row["state"] for row in lakelet.rows("FROM t ORDER BY id")] == ["new", "paid", "new", "new"]
    lake.write("t", [{"id": 9}, {"id": 10, "note": "n"}], mode="overwrite", merge_schema=True)
    assert lake.sql("FROM t ORDER BY id").fetchall() == [(9, None, None), (10, None, "n")]


@every_format
def test_a_table_is_inspected_and_maintained(lake, package, kind):
    name = 'sales."it\'s `odd`"' if kind.format.name == "delta" else "sales.orders"
    lake.sql("CREATE NAMESPACE sales")
    properties = {"hoodie.parquet.small.file.limit": 0} if kind.format.name == "hudi" else None
    first = lake.write(name, numbers(3), format=kind.format.name, properties=properties).version
    second = lake.write(name, numbers(2, start=3)).version
    table = lake.table(name)
    assert table.schema == pa.schema({"id": pa.int64()})
    assert table.columns == [("id", "BIGINT")]
    assert len(lake.tables("sales")) == 1
    history = table.history().to_arrow()
    assert history["version"].to_pylist()[:2] == [second, first]
    assert len(table.history(limit=1)) == 1
    assert sorted(table.files().to_arrow()["row_count"].to_pylist()) == [2, 3]
    assert len(table.scan(version=first)) == 3
    assert len(table.scan(timestamp=history["timestamp"][0].as_py())) == 5
    assert table.optimize(zorder_by="id").version is not None
    assert len(table.files()) == 1
    table.restore(first)
    assert sorted(pa.table(table)["id"].to_pylist()) == [0, 1, 2]
    with pytest.raises(package.InvalidError, match="FORCE"):
        table.vacuum(retain_hours=0)
    assert table.vacuum(retain_hours=0, dry_run=True, force=True).has_rows
    table.vacuum(retain_hours=170)
    assert table.to_arrow().num_rows == 3


@every_format
def test_loads_files_and_gives_their_changes(lake, package, tmp_path, kind):
    file = tmp_path / "rows.csv"
    file.write_text("id,day\n1,03/04/2026\n")
    with pytest.raises(package.InvalidError, match=r"date.order"):
        lake.load("t", file)
    loaded = lake.load("t", [file], format=kind.format.name, key="id", date_order="dmy")
    assert (loaded.created_table, loaded.files, loaded.rows_inserted, loaded.columns[1]) == (
        True,
        1,
        1,
        ("day", "DATE"),
    )
    file.write_text("id,day\n2,2026-01-01\nx,2026-01-01\n")
    second = lake.load("t", file, mode="upsert", rejects=tmp_path / "rejects.csv")
    assert (second.rows_inserted, second.rows_rejected) == (1, 1)
    assert [row[0] for row in lake.table("t").changes(second.version, second.version)] == [2]
    assert sorted(row[0] for row in lake.table("t").changes()) == [1, 2]


def test_a_name_is_never_a_statement(lake, package):
    lake.write("t", numbers(1))
    with pytest.raises(package.InvalidError):
        lake.table("t; DROP TABLE t")
    with pytest.raises(package.NotFoundError):
        lake.table("t;DROP")
    with pytest.raises(package.Error):
        lake.table("t").optimize(where="true; DROP TABLE t")
    assert lake.tables() == ["t"]


AWKWARD = 'it\'s a \\ "quote", [x] {y} = NULL \n é😀 '
VALUES = [
    None, True, -(2**63), 2**100, -(2**200), 1.5, float("inf"), AWKWARD, "nul\0inside", b"", b"\0\xff\\x41'",
    Decimal("-12.340"), Decimal("0.000001"), Decimal("0"), Decimal("9" * 38), dt.date(1, 1, 1), dt.date(9999, 12, 31),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999), dt.datetime(2026, 1, 15, 1, 2, 3, 4, zoneinfo.ZoneInfo("UTC")),
    dt.time(23, 59, 59, 1), dt.time(1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2))), dt.timedelta(-3, 4, 5),
    uuid.UUID("f0000000-0000-4000-8000-000000000001"), [], [None], [1, None, 2**70], [0.1, 2],
    ["NULL", None, "", AWKWARD], [[AWKWARD], None, []], [b"\0'\\"], [Decimal("1.5"), Decimal("100.25"), 3],
    [uuid.UUID(int=1)], [dt.date(2026, 1, 2)], {"a": 1, AWKWARD: {"b": [AWKWARD, None], "c": None}},
    [{"a": None}, {"a": AWKWARD}], {1: AWKWARD, 2: None},
]  # fmt: skip


@pytest.mark.parametrize("given", VALUES, ids=lambda given: type(given).__name__)
def test_a_parameter_comes_back_as_it_was(lake, given):
    back = value(lake, "SELECT ?", [given])
    assert back == given
    assert type(back) is type(given)


def test_named_parameters_last_for_one_statement(lake, package):
    assert value(lake, "SELECT $a || :b || ':a'", {"a": "x", "b": "y"}) == "xy:a"
    with pytest.raises(package.InvalidError):
        lake.sql("SELECT $a")
    with pytest.raises(TypeError):
        lake.sql("SELECT ?", "x")
    with pytest.raises(TypeError, match="object"):
        lake.sql("SELECT ?", [object()])
    with pytest.raises(package.InvalidError, match="mixes"):
        lake.sql("SELECT ?", [[1, "a"]])


def test_parameters_reach_writes_and_both_dialects(lake, package):
    lake.sql("CREATE TABLE t (id INT, day DATE, total DECIMAL(9, 2), tags VARCHAR[])")
    row = (1, dt.date(2026, 1, 2), Decimal("1.25"), ["a"])
    lake.sql("INSERT INTO t VALUES (?, ?, ?, ?)", row)
    lake.sql("UPDATE t SET id = :id WHERE id IN (SELECT unnest(:ids))", {"id": 2, "ids": [1, 5]})
    with package.connect(**{**lake.options, "dialect": "spark"}) as spark:
        assert spark.sql("SELECT * FROM t WHERE day = :day", {"day": row[1]}).fetchall() == [(2, *row[1:])]
        assert len(spark.table("t").history()) == 3


def test_rows_have_pythons_own_types(lake):
    query = """SELECT sum(1), 'b'::ENUM('a', 'b'), [1, 2]::FLOAT[2], (1, 'a'), MAP {[1]: 2}, union_value(k := 'v'),
               {'a': 1}::VARIANT, '101'::BIT, 'infinity'::DATE, '1969-12-31 23:59:59.9999999'::TIMESTAMP_NS"""
    assert lake.sql(query).fetchall() == [
        (
            1,
            "b",
            [1.0, 2.0],
            (1, "a"),
            [([1], 2)],
            "v",
            '{"a":1}',
            "101",
            dt.date.max,
            dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
        )
    ]
    lake.sql("SET TimeZone = 'Asia/Tokyo'")
    assert value(lake, "SELECT TIMESTAMPTZ '2026-01-01 00:00:00+00'").isoformat() == "2026-01-01T09:00:00+09:00"


def test_takes_datasets_relations_and_generators(lake, tmp_path):
    pq.write_table(numbers(5), tmp_path / "rows.parquet")
    dataset = pyarrow.dataset.dataset(tmp_path / "rows.parquet")
    sources = [dataset, dataset.scanner(), duckdb.sql("SELECT range AS id FROM range(5)"), numbers(5).to_batches()[0]]
    for source in [*sources, (part for part in (numbers(2), [], {"id": [2]}, [{"id": 3}, {"id": 4}]))]:
        lake.write("t", source, mode="overwrite")
        assert value(lake, "SELECT sum(id) FROM t") == 10
    result = lake.sql("FROM t")
    assert duckdb.from_arrow(result).sum("id").fetchall() == [(10,)]


def test_a_generators_exception_comes_through_and_nothing_is_written(lake):
    def parts():
        yield numbers(LONG)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        lake.write("t", parts())
    assert lake.tables() == []


def test_a_registered_table_serves_many_statements_and_a_stream_one(lake, package):
    lake.register("frame", numbers(3))
    lake.register("a stream", numbers(LONG).to_reader())
    lake.register("relation", duckdb.sql(f"FROM range({LONG})"))
    duckdb.sql("SELECT 1").fetchall()
    assert value(lake, "SELECT count(*) FROM relation") == LONG
    assert value(lake, "SELECT count(*) FROM frame a, frame b") == 9
    assert value(lake, 'SELECT count(*) FROM "a stream" a JOIN "a stream" b USING (id)') == LONG
    with pytest.raises(package.InvalidError, match="only once"):
        lake.sql('FROM "a stream"').fetchall()
    lake.sql("CREATE TABLE t AS FROM frame")
    lake.unregister("frame")
    with pytest.raises(package.NotFoundError):
        lake.sql("FROM frame")


@pytest.mark.parametrize("in_transaction", [False, True])
def test_results_stay_open_and_can_be_written_back(lake, in_transaction):
    lake.write("t", numbers(LONG))
    if in_transaction:
        lake.begin()
    first, second = lake.sql("FROM t ORDER BY id"), lake.sql("SELECT -id FROM t ORDER BY id")
    assert (first.fetchone(), second.fetchmany(2)) == ((0,), [(0,), (-1,)])
    lake.write("t", lake.sql("SELECT id + 1 AS id FROM t"), mode="overwrite")
    lake.commit()
    assert first.fetchall() == [(id,) for id in range(1, LONG)]
    assert sum(1 for _ in second) == LONG - 2
    assert lake.sql("SELECT min(id), count(*) FROM t").fetchall() == [(1, LONG)]


def test_an_endless_result_streams_and_holds_nothing_up(lake, package):
    result = lake.sql("FROM range(1000000000000000)")
    assert "the first 20 rows" in repr(result)
    lake.write("t", numbers(1))
    batches = result.batches()
    assert [next(batches)[0][0].as_py() for _ in range(3)] == [0, 65_536, 131_072]
    with pytest.raises(package.InvalidError, match="streamed already"):
        result.to_arrow()


def test_a_kept_result_is_read_again_and_outlives_its_lake(lake):
    result = lake.sql(f"FROM range({LONG})")
    lake.close()
    table = result.to_arrow()
    assert (pa.table(result), len(result), len(result.fetchall())) == (table, LONG, LONG)
    del result
    gc.collect()
    assert table["range"][-1].as_py() == LONG - 1


@pytest.mark.parametrize("condition", ["true", "id % 7 < 3", "id % 40000 < 3 OR id > 390000"])
def test_long_results_of_several_threads_keep_their_order_and_values(package, tmp_path, condition):
    rows = """SELECT i AS id, if(i % 5 = 0, NULL, i % 99)::TINYINT AS tiny, i / 4 AS wide, i % 2 = 0 AS flag,
        (i % 90 - 45)::DECIMAL(4, 2) AS short, (-i)::DECIMAL(9, 2) AS medium, (i - 9)::DECIMAL(18, 3) AS long,
        (-i)::DECIMAL(30, 1) AS longest, DATE '2000-01-01' + i::INT % 900 AS day, 'always the same text' AS constant,
        if(i % 11 = 0, NULL, repeat('é', i % 9) || repeat('x', i % 2)) AS coded, [i, NULL] AS list,
        if(i % 13 = 0, NULL, repeat('y', i % 20) || i) AS text, encode(i::VARCHAR) AS bytes FROM range(400000) r(i)"""
    expected = duckdb.sql(f"FROM ({rows}) WHERE {condition}").to_arrow_table()
    with package.connect(tmp_path, threads=4) as lake:
        lake.write("t", duckdb.sql(rows).to_arrow_table().slice(1), key=["id"])
        order = lake.sql(f"SELECT id FROM t WHERE {condition}").to_arrow()["id"]
        assert order.sort() == expected["id"][1:].sort()
        result = lake.sql(f"FROM t WHERE {condition}").to_arrow()
        result.validate(full=True)
        assert result == expected.take(pa.compute.index_in(order, expected["id"])).cast(result.schema)
        both = lake.sql(f"SELECT id FROM t WHERE {condition} UNION ALL SELECT id FROM t WHERE {condition}")
        assert both.to_arrow()["id"] == pa.chunked_array(order.chunks * 2)


@pytest.mark.parametrize("shape", ["{}", "{{'a': {}}}", "[array_value({}), NULL]"])
def test_threads_do_not_run_far_ahead_of_the_reader(package, tmp_path, shape):
    """The whole result has 400 MB in 400 files, and its last row fails."""
    with package.connect(tmp_path, threads=8) as lake:
        lake.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT i // 10 AS p, i FROM range(4000) r(i)")
        last = lake.sql("SELECT i FROM t").fetchall()[-1][0]
        text = f"if(i = {last}, error('too far'), repeat('x', 100000) || i)"
        assert next(iter(lake.sql(f"SELECT {shape.format(text)} FROM t").batches())).num_rows > 0


def test_results_under_duckdbs_own_verification(lake):
    lake.sql("PRAGMA enable_verification")
    assert lake.sql("FROM range(3) ORDER BY 1 DESC").fetchall() == [(2,), (1,), (0,)]


def test_large_values_make_short_batches(lake):
    sizes = [batch.nbytes for batch in lake.sql("SELECT [repeat('x', 100000)] FROM range(2000)").batches()]
    assert max(sizes) < 140e6 < 200e6 < sum(sizes)


def test_settings_and_temporary_objects_hold_for_later_statements(lake):
    lake.sql("CREATE NAMESPACE n; USE n; SET default_table_format = 'iceberg'; SET VARIABLE v = 5")
    lake.sql("CREATE TEMP TABLE temporary AS SELECT getvariable('v') AS v; PREPARE p AS FROM temporary")
    assert lake.write("t", lake.sql("EXECUTE p")).table == "n.t"
    assert lake.sql("DESCRIBE DETAIL t").to_arrow()["format"].to_pylist() == ["iceberg"]
    assert len({value(lake, "SELECT setseed(0.5); SELECT random()") for _ in range(2)}) == 1


def test_a_source_may_query_its_lake_but_not_inside_a_transaction(lake, package):
    def parts():
        for number in range(8):
            yield lake.sql("SELECT ? AS id", [number])

    assert lake.write("t", parts()).rows_inserted == 8
    with pytest.raises(package.InvalidError, match=r"second lakelet\.connect"), lake.transaction():
        lake.write("t", parts())


def test_no_source_waits_for_its_own_transaction(lake, package):
    class Asking:
        def __arrow_c_stream__(self, requested_schema=None):
            return lake.sql("FROM t").__arrow_c_stream__()

    def parts():
        # Past all that the query reads before its first rows are fetched.
        yield from [numbers(LONG)] * 100
        yield lake.sql("FROM t")

    lake.write("t", numbers(3))
    with lake.transaction():
        lake.write("t", lake.table("t"))
    assert value(lake, "SELECT count(*) FROM t") == 6
    with pytest.raises(package.InvalidError, match=r"second lakelet\.connect"), lake.transaction():
        lake.write("t", Asking())
    lake.register("parts", parts())
    with pytest.raises(package.InvalidError, match=r"second lakelet\.connect"), lake.transaction():
        for _ in lake.sql("FROM parts").batches():
            pass


@pytest.mark.parametrize(
    ("first", "fitting", "changed"),
    [
        (1, 2.0, 2.5),
        (1, "7", "007"),
        (True, None, 5),
        (dt.date(2026, 1, 1), dt.datetime(2026, 1, 2), dt.datetime(2026, 1, 2, 3)),
        ({"a": 1}, {"a": None}, {"a": 1, "b": 2}),
        ([{"a": 1}], [], [{"a": 1, "b": 2}]),
    ],
)
def test_a_later_batch_is_never_changed_to_fit_the_first(lake, package, first, fitting, changed):
    assert lake.write("t", iter([{"c": [first]}, {"c": [fitting]}])).rows_inserted == 2
    with pytest.raises(package.InvalidError, match=r'"c" is .* in the first rows'):
        lake.write("u", iter([{"c": [first]}, {"c": [changed]}]))
    assert lake.tables() == ["t"]


@pytest.mark.parametrize("catalog", ["sqlite:catalog.db", "sqlite:///catalog.db?catalog_name=other"])
def test_a_copy_finds_the_catalog_from_any_folder(package, tmp_path, monkeypatch, catalog):
    monkeypatch.chdir(tmp_path)
    with package.connect("lake", catalog=catalog) as lake:
        lake.write("t", numbers(1))
        monkeypatch.chdir("lake")
        assert pickle.loads(pickle.dumps(lake)).tables() == ["t"]


@every_format
def test_an_applications_version_is_written_once(lake, kind):
    once = {"application_id": "job's", "application_version": 1}
    assert not lake.write("t", numbers(1), format=kind.format.name, **once).is_repeat
    assert lake.write("t", numbers(1), **once).is_repeat
    with lake.transaction():
        assert lake.sql("INSERT INTO t VALUES (1)", **once).effect.is_repeat
        lake.sql("INSERT INTO t VALUES (2)")
    assert sorted(lake.sql("FROM t")) == [(0,), (2,)]


def test_errors_have_classes(lake, package, tmp_path):
    lake.write("t", numbers(2), key="id")
    for error, statement in [
        (package.InvalidError, "SELEC 1"),
        (package.IntegrityError, "INSERT INTO t VALUES (1)"),
        (package.NotFoundError, "FROM missing"),
        (package.UnsupportedError, "CREATE TABLE u (i INTERVAL)"),
        (package.InvalidError, "SELECT if(range < 900000, '1', 'x')::INT FROM range(1000000)"),
    ]:
        with pytest.raises(error):
            lake.sql(statement).to_arrow()
    with package.connect(**lake.options) as other, pytest.raises(package.ConflictError) as caught, lake.transaction():
        lake.sql("DELETE FROM t WHERE id = 1")
        other.sql("UPDATE t SET id = 5 WHERE id = 1")
    assert type(pickle.loads(pickle.dumps(caught.value))) is package.ConflictError
    for file in (tmp_path / "lake/main/t").glob("*.parquet"):
        file.unlink()
    with package.connect(**lake.options) as other, pytest.raises(package.CorruptError):
        other.sql("SELECT sum(id) FROM t").fetchall()
    lake.close()
    with pytest.raises(package.InterfaceError):
        lake.sql("SELECT 1")


def test_display_escapes_text_and_takes_no_rows(lake):
    result = lake.sql("""SELECT '<script>' || chr(27) AS "<b>", NULL AS n, {'<i>': 1} AS s""")
    html = result._repr_html_()
    assert "&lt;script&gt;\\x1b" in html
    assert not any(tag in html for tag in ("<script", "<b>", '"<i>', "'<i>"))
    assert repr(result).splitlines()[2].split()[:2] == ["<script>\\x1b", "NULL"]
    assert len(result.fetchall()) == 1
    result.close()
    assert (result._repr_html_(), repr(result)) == (None, "Result(The result is closed)")


def test_the_cursor_follows_db_api(lake, package):
    assert (package.apilevel, package.paramstyle, package.threadsafety) == ("2.0", "qmark", 2)
    cursor = lake.cursor()
    cursor.execute("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR, total DECIMAL(9, 2))")
    assert cursor.description is None
    with pytest.raises(package.ProgrammingError):
        cursor.fetchone()
    rows = [(id, "007" if id else 7, Decimal(id) / 4 if id % 2 else None) for id in range(50)]
    assert cursor.executemany("INSERT INTO t VALUES (?, ?, ?)", iter(rows)).rowcount == 50
    assert (len(lake.table("t").history()), len(lake.table("t").files())) == (2, 1)
    assert cursor.executemany("DELETE FROM t WHERE id = :id", [{"id": 49}, {"id": 48}, {"id": 99}]).rowcount == 2
    with pytest.raises(package.IntegrityError):
        cursor.executemany("INSERT INTO t (id) SELECT ?", [[100], [1]])
    cursor.execute("FROM t WHERE id < ? OR id = 100 ORDER BY id", (5,))
    assert [column[1] for column in cursor.description] == [package.NUMBER, package.STRING, package.NUMBER]
    assert (cursor.description[2][4:6], cursor.rowcount) == ((9, 2), -1)
    assert (cursor.fetchone(), cursor.fetchmany(), next(cursor)) == ((0, "7", None), [rows[1]], rows[2])
    assert (cursor.fetchall(), cursor.fetchone(), cursor.fetchall()) == (rows[3:5], None, [])
    cursor.close()
    with pytest.raises(package.InterfaceError):
        cursor.execute("SELECT 1")


def test_without_autocommit_changes_wait_for_commit(lake, package, tmp_path):
    with package.connect(**lake.options, autocommit=False) as manual:
        manual.execute("CREATE TABLE t (id BIGINT)")
        manual.execute("INSERT INTO t VALUES (1)")
        manual.rollback()
        manual.execute(f"COPY (SELECT abs(id) AS id FROM range(5) r(id)) TO '{tmp_path}/from.csv'")
        assert not manual.in_transaction
        for columns in ("", "(id)"):
            manual.execute(f"COPY t{columns} FROM '{tmp_path}/from.csv'")
            manual.rollback()
        manual.write("t", numbers(2, start=2))
        assert (value(manual, "SELECT count(*) FROM t"), value(lake, "SELECT count(*) FROM t")) == (2, 0)
    assert sorted(lake.sql("FROM t")) == [(2,), (3,)]


def test_threads_share_a_lake(lake):
    lake.write("t", numbers(0))

    def work(number):
        lake.write("t", numbers(10, start=number * 10).to_reader())
        return value(lake, "SELECT count(*) FROM t WHERE id // 10 = ?", [number])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [10] * 12
    assert value(lake, "SELECT count(DISTINCT id) FROM t") == 120


def test_another_thread_runs_meanwhile_and_can_interrupt(lake, package):
    has_started = threading.Event()

    def parts():
        yield numbers(1)
        has_started.set()

    lake.register("started", parts())
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(lambda: lake.sql(f"SELECT ({ENDLESS}) FROM started").fetchall())
        assert has_started.wait(120)
        assert value(lake, "SELECT 1") == 1
        while not endless.done():
            lake.interrupt()
            threading.Event().wait(0.05)
    assert isinstance(endless.exception(), package.CancelledError)
    assert value(lake, "SELECT 2") == 2


def test_s3_through_storage_options(package, minio):
    with package.connect(minio.fresh_uri(), storage_options=minio.env) as lake:
        lake.write("t", numbers(3), format="iceberg")
        assert value(pickle.loads(pickle.dumps(lake)), "SELECT sum(id) FROM t") == 3


def test_batches_that_were_read_ahead_keep_their_order_and_come_before_an_error(lake, package):
    lake.sql("CREATE TABLE long AS SELECT range AS i, [range::VARCHAR] AS texts FROM range(700000)")
    rows = lake.sql("FROM long").to_arrow()
    assert rows["i"].to_pylist() == list(range(700000))
    assert rows["texts"].to_pylist() == [[str(i)] for i in range(700000)]

    seen = []
    failing = lake.sql("SELECT if(range < 1500000, range, error('too far')) AS i FROM range(2000000)")
    with pytest.raises((package.Error, OSError), match="too far"):
        for batch in pa.RecordBatchReader.from_stream(failing):
            seen += batch["i"].to_pylist()
    assert len(seen) > 1000000
    assert seen == list(range(len(seen)))
