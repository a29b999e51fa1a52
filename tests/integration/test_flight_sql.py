"""The server's Flight SQL endpoint, through Arrow's own ADBC and JDBC drivers."""

import importlib
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.flight
import pytest

from support.delta_rs import read_with_delta_rs
from support.rows import assert_same_rows
from support.server import wait_until
from tools import packages
from tools.environments import python_packages
from tools.java import jars, java_home
from tools.process import run_quietly
from tools.toolchain import toolchain

ENDLESS = "SELECT count(*) FROM range(1000000000000000) r(i) WHERE hash(i) = 1"


@pytest.fixture(scope="module")
def adbc():
    sys.path.append(str(python_packages("adbc", packages.ADBC)))
    return importlib.import_module("adbc_driver_flightsql.dbapi")


@pytest.fixture
def connect(adbc):
    connections = []

    def opened(server, token=None, **options):
        bearer = (
            {} if "password" in options else {"adbc.flight.sql.authorization_header": f"Bearer {token or server.token}"}
        )
        connections.append(adbc.connect(server.flight_url, db_kwargs=bearer | options, autocommit=True))
        return connections[-1]

    yield opened
    for connection in connections:
        connection.close()


def rows(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def ingest(connection, table, data, mode):
    with connection.cursor() as cursor:
        return cursor.adbc_ingest(table, data, mode=mode)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def test_an_upload_without_rights_is_refused_before_its_end(server, connect, adbc):
    batch = pa.record_batch({"text": ["x" * 1_000_000]})
    unsent = iter([batch] * 1000)
    connection = connect(server, server.new_user("ann").token)
    with pytest.raises(adbc.Error, match="Permission denied"):
        ingest(connection, "t", pa.RecordBatchReader.from_batches(batch.schema, unsent), "create")
    assert list(unsent)


def wrapped(number, content):
    """A field of Protocol Buffers."""
    return varint(number << 3 | 2) + varint(len(content)) + content


def credentials(token):
    return pa.flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])


def command(kind, content):
    name = f"type.googleapis.com/arrow.flight.protocol.sql.Command{kind}"
    return pa.flight.FlightDescriptor.for_command(wrapped(1, name.encode()) + wrapped(2, content))


def query(sql):
    return command("StatementQuery", wrapped(1, sql.encode()))


def raw_ingest(server, token, data, if_exists, options):
    """Into the table t, which it creates. ADBC cannot send options."""
    definition = bytes([8, 1, 16, ["fail", "append", "replace"].index(if_exists) + 1])
    content = wrapped(1, definition) + wrapped(2, b"t")
    for name, value in options.items():
        content += wrapped(1000, wrapped(1, name.encode()) + wrapped(2, value.encode()))
    with pa.flight.connect(server.flight_url) as client:
        writer, _ = client.do_put(command("StatementIngest", content), data.schema, credentials(token))
        with writer:
            writer.write_table(data)


def test_statements_and_parameters(server, connect, adbc):
    connection = connect(server)
    with connection.cursor() as cursor:
        # Their results are never fetched.
        cursor.execute(
            "CREATE TABLE t (id BIGINT PRIMARY KEY, s VARCHAR, d DECIMAL(20, 2), day DATE, at_time TIMESTAMPTZ, b BLOB)"
        )
        row = (
            "'; --",
            Decimal("123456789012345678.25"),
            date(2026, 1, 15),
            datetime(2026, 1, 15, 8, 0, 0, 5, UTC),
            b"\0\\\xff",
        )
        cursor.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", (0, *row))
        cursor.executemany("INSERT INTO t (id, s) VALUES (?, ?)", [(i, f"v{i}") for i in range(1, 12001)])
        assert cursor.rowcount == 12000
        cursor.executemany("UPDATE t SET s = ? WHERE id = ?", [("x", 1), (None, 2)])
        with pytest.raises(adbc.Error, match="Duplicate key"):
            cursor.executemany("INSERT INTO t (id) SELECT ?", [(-1,), (5,)])
        assert cursor.adbc_prepare("SELECT s FROM t WHERE id > ? AND day = ? LIMIT ?").types == [
            pa.int64(),
            pa.date32(),
            pa.int64(),
        ]
        assert cursor.adbc_execute_schema("SELECT id, d FROM t").types == [pa.int64(), pa.decimal128(20, 2)]
    assert rows(connection, "FROM t WHERE id = ?", (0,)) == [(0, *row)]
    assert rows(connection, "SELECT s FROM t WHERE id BETWEEN -1 AND 3 AND id <> 0 ORDER BY id") == [
        ("x",),
        (None,),
        ("v3",),
    ]
    assert server.value("SELECT count(*) FROM lake_history('t')") == 4
    assert rows(connection, "BEGIN; DELETE FROM t WHERE id > 0; COMMIT; SELECT count(*) FROM t") == [(1,)]
    with pytest.raises(adbc.Error, match="rolled back"):
        rows(connection, "BEGIN; DELETE FROM t")
    with pytest.raises(adbc.Error, match="too far"):
        rows(connection, "SELECT if(i < 900000, i, error('too far')) FROM range(1000000) r(i)")
    with connection.cursor() as cursor:
        cursor.execute("SELECT repeat('x', 1000) || i FROM range(40000) r(i)")
        assert cursor.fetch_arrow_table().num_rows == 40000


def test_bulk_ingest_commits_all_or_nothing(server, lakelet, connect, adbc):
    connection = connect(server)
    data = pa.table({"id": range(5000), "tags": [[f"t{i}"] for i in range(5000)]})
    assert ingest(connection, "t", data.to_reader(700), "create") == 5000
    assert_same_rows(read_with_delta_rs(lakelet.location("t")), data)
    with pytest.raises(adbc.Error, match="already exists"):
        ingest(connection, "t", data, "create")
    with pytest.raises(adbc.Error, match="does not exist"):
        ingest(connection, "missing", data, "append")

    def broken():
        yield from data.to_batches(700)
        raise OSError("the source broke")

    with pytest.raises((adbc.Error, OSError), match="the source broke"):
        ingest(connection, "t", pa.RecordBatchReader.from_batches(data.schema, broken()), "append")
    wait_until(lambda: server.metric("lakelet_queries") == 0)
    ingest(connection, "t", data.slice(0, 7), "create_append")
    assert server.value("SELECT count(*) FROM t") == 5007
    ingest(connection, "t", pa.table({"other": ["a"]}), "replace")
    assert rows(connection, "FROM t") == [("a",)]
    ingest(connection, 'odd `name"', data.slice(0, 1), "replace")
    assert rows(connection, 'SELECT id FROM "odd `name"""') == [(0,)]


@pytest.mark.parametrize("kind", ["delta", "iceberg", "hudi"])
def test_the_options_of_bulk_ingest(server, kind):
    ann = server.new_user("ann", "CREATE ON NAMESPACE main")

    def send(ids, how, **options):
        at_time = pa.array([1000 * len(ids)] * len(ids), pa.timestamp("ns"))
        raw_ingest(server, ann.token, pa.table({"id": ids, "k": ids, "at_time": at_time}), how, options)

    def stored():
        assert server.sql("DESCRIBE DETAIL t")[0][0] == kind
        return ann.sql("SELECT id, epoch_us(at_time) FROM t ORDER BY id")

    send([1, 2], "fail", format=kind, key="id, k")
    columns = server.sql("DESCRIBE t")
    assert [column[3] for column in columns] == ["PRI", "PRI", None]
    send([2, 3, 4], "append", mode="upsert")
    for how, options, error in [
        ("append", {}, "Duplicate key"),
        ("append", {"key": "id"}, "The key of table"),
        ("append", {"mode": "overwrite"}, "is unknown"),
        ("replace", {"mode": "upsert"}, "An upsert keeps"),
        ("replace", {"format": "delta AS SELECT 1 --"}, "cannot become delta as select"),
    ]:
        with pytest.raises(pa.ArrowException, match=error):
            send([1], how, **options)
    assert stored() == [[1, 2], [2, 3], [3, 3], [4, 3]]
    send([7], "replace", key="id,k")
    assert stored() == [[7, 1]]
    assert server.sql("DESCRIBE t") == columns


def test_only_one_of_racing_ingests_creates_the_table(server, connect, adbc):
    def create(connection):
        with suppress(adbc.Error):
            return ingest(connection, "t", pa.table({"id": range(1000)}), "create")
        return 0

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(create, [connect(server) for _ in range(4)])) == [0, 0, 0, 1000]
    assert server.value("SELECT count(*) FROM t") == 1000


def test_parameters_keep_their_values(server, connect):
    connection = connect(server)
    values = [
        pa.array([-128], pa.int8()),
        pa.array([2**64 - 1], pa.uint64()),
        pa.array([0.1], pa.float32()),
        pa.array([float("-inf")], pa.float32()),
        pa.array([5e-324]),
        pa.array([Decimal("-1E-30")], pa.decimal128(38, 30)),
        pa.array([Decimal(0)], pa.decimal128(38, 30)),
        pa.array(["\0?'$1\\"]),
        pa.array([b""]),
        pa.array([date(1, 1, 1)]),
        pa.array([-800000], pa.date32()),
        pa.array([time(23, 59, 59, 999999)]),
        pa.array([-1], pa.timestamp("ns")),
        pa.array([-(10**16)], pa.timestamp("us", "UTC")),
    ]
    with connection.cursor() as cursor:
        names = [str(i) for i in range(len(values))]
        cursor.execute("SELECT " + ", ".join("?" * len(values)), pa.record_batch(values, names))
        for given, returned in zip(values, cursor.fetch_arrow_table().columns, strict=True):
            assert returned.combine_chunks().cast(given.type) == given

        cursor.execute("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR)")
        cursor.executemany("INSERT OR REPLACE INTO t VALUES (?, ?)", [(1, "a"), (2, None), (1, "007")])
    assert rows(connection, "FROM t ORDER BY id") == [(1, "007"), (2, None)]
    assert rows(connection, "SELECT NULL, 1 AS a, 2 AS b, 'x'::ENUM('x'), [NULL]") == [(None, 1, 2, "x", [None])]


def test_an_upload_that_ends_early_writes_nothing(serve, connect, adbc):
    server = serve("--max-body", "100KB")
    server.sql("CREATE TABLE t (s VARCHAR)")
    first = pa.record_batch({"s": ["a"]})

    def broken():
        yield first
        # Gives the first row time to leave.
        server.sql("SELECT 1")
        raise OSError("the source broke")

    with pytest.raises((adbc.Error, OSError)), connect(server).cursor() as cursor:
        cursor.executemany("INSERT INTO t VALUES (?)", pa.RecordBatchReader.from_batches(first.schema, broken()))
    with pytest.raises(adbc.Error):
        ingest(connect(server), "t", pa.Table.from_batches([first, pa.record_batch({"s": ["b" * 200000]})]), "append")
    # That lets the calls finish.
    server.restart()
    assert server.sql("FROM t") == []


def test_there_is_no_session_across_calls(server, adbc):
    with pytest.warns(adbc.Warning, match="Cannot disable autocommit"):
        connection = adbc.connect(server.flight_url, db_kwargs={"username": "admin", "password": server.token})
    with connection:
        rows(connection, "CREATE TABLE t AS SELECT 1 AS id")
        connection.commit()
        with pytest.raises(adbc.Error, match="USE ends with its call"):
            rows(connection, "USE main")
        with pytest.raises(adbc.Error, match="Earlier statements have committed"):
            rows(connection, "USE main; INSERT INTO t VALUES (2); FROM missing")
    assert server.sql("FROM t ORDER BY id") == [[1], [2]]


def test_a_user_browses_and_reads_only_what_is_granted(server, connect, adbc):
    server.sql("""CREATE NAMESPACE sales; CREATE TABLE sales.secret (id INT);
        CREATE TABLE sales.orders (id INT PRIMARY KEY, region VARCHAR, card VARCHAR) USING iceberg;
        INSERT INTO sales.orders VALUES (1, 'eu', '4111'), (2, 'us', '4222')""")
    [(token,)] = rows(connect(server), "CREATE USER ann")
    server.sql("""GRANT SELECT (id, region) ON sales.orders TO ann;
        CREATE POLICY eu ON sales.orders FOR ann USING (region = 'eu')""")
    ann = connect(server, username="ann", password=token)
    assert rows(ann, "FROM sales.orders") == [(1, "eu")]
    [catalog] = ann.adbc_get_objects().read_all().to_pylist()
    tables = {
        (catalog["catalog_name"], space["db_schema_name"], table["table_name"]): [
            column["column_name"] for column in table["table_columns"]
        ]
        for space in catalog["catalog_db_schemas"]
        for table in space["db_schema_tables"]
    }
    assert tables == {("lake", "sales", "orders"): ["id", "region"]}
    assert ann.adbc_get_table_types() == ["TABLE", "VIEW"]
    assert ann.adbc_get_info()["vendor_name"] == "Lakelet"
    for mode in ("create_append", "replace"):
        with pytest.raises(adbc.Error, match="Permission denied"), ann.cursor() as cursor:
            cursor.adbc_ingest("orders", pa.table({"id": [3]}), mode=mode, db_schema_name="sales")
    with pytest.raises(adbc.Error, match="Permission denied"):
        rows(ann, "FROM read_text(?)", (__file__,))

    for wrong in ({"token": "wrong"}, {"username": "admin", "password": token}):
        with pytest.raises(adbc.Error, match="UNAUTHENTICATED"):
            rows(connect(server, **wrong), "SELECT 1")
    server.sql("REVOKE TOKENS FROM ann")
    with pytest.raises(adbc.Error, match="UNAUTHENTICATED"):
        rows(ann, "SELECT 1")


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_metadata_in_each_dialect(serve, connect, dialect):
    server = serve("--dialect", dialect)
    server.sql("CREATE TABLE a_b (id INT, PRIMARY KEY (id)); CREATE VIEW axb AS SELECT 1 AS id")
    admin = credentials(server.token)
    with pa.flight.connect(server.flight_url) as client:

        def ask(kind, content, column):
            ticket = client.get_flight_info(command(kind, content), admin).endpoints[0].ticket
            return client.do_get(ticket, admin).read_all()[column].to_pylist()

        assert ask("GetCatalogs", b"", "catalog_name") == ["lake"]
        assert ask("GetDbSchemas", wrapped(2, b"m%"), "db_schema_name") == ["main"]
        assert ask("GetTables", wrapped(3, b"a_b"), "table_type") == ["TABLE", "VIEW"]
        assert ask("GetTables", wrapped(3, b"a\\_b"), "table_name") == ["a_b"]
        assert ask("GetPrimaryKeys", wrapped(3, b"a_b"), "column_name") == ["id"]
        assert ask("GetXdbcTypeInfo", bytes([8, 4]), "type_name") == ["INTEGER"]
    assert connect(server).adbc_get_table_schema("a_b").types == [pa.int32()]


def test_a_busy_server_does_not_refuse_the_answer_to_a_committed_write(serve):
    server = serve("--max-queries", "1")
    admin = credentials(server.token)
    with pa.flight.connect(server.flight_url) as client:
        texts = ("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1); FROM t")
        tickets = [client.get_flight_info(query(sql), admin).endpoints[0].ticket for sql in texts]
        busy = server.send("POST", "/api/sql", {"sql": ENDLESS})
        wait_until(lambda: server.metric("lakelet_queries") == 1)
        assert [client.do_get(ticket, admin).read_all().to_pylist() for ticket in tickets] == [[], [{"id": 1}]]
        busy.close()


def test_long_rows_among_short_ones_fit_into_messages(server):
    admin = credentials(server.token)
    limit = [("grpc.max_receive_message_length", 4 << 20)]
    with pa.flight.connect(server.flight_url, generic_options=limit) as client:
        sql = "SELECT repeat('x', if(i < 20, 300000, 1)) FROM range(2000) r(i)"
        table = client.do_get(client.get_flight_info(query(sql), admin).endpoints[0].ticket, admin).read_all()
        assert [len(text) for text in table[0].to_pylist()] == [300000] * 20 + [1] * 1980


def test_a_stalled_client_loses_its_call(serve):
    server = serve("--query-timeout", "500ms", "--client-timeout", "2s")
    admin = credentials(server.token)
    with pa.flight.connect(server.flight_url) as client:
        create = command("StatementIngest", wrapped(1, b"\x08\x01\x10\x01") + wrapped(2, b"t"))
        stalled = [client.do_put(create, pa.schema({"id": pa.int64()}), admin)]
        # On a busy machine the query may meet its limit before it stalls.
        with suppress(pa.flight.FlightError):
            info = client.get_flight_info(query("FROM range(1000000000000)"), admin)
            stalled.append(client.do_get(info.endpoints[0].ticket, admin))
        wait_until(lambda: any(event.get("method") == "DoPut" for event in server.log()))
        wait_until(lambda: server.metric("lakelet_queries") == 0)
        with pytest.raises(pa.flight.FlightError):
            stalled[0][0].close()


def test_a_query_is_cancelled_only_by_its_own_user(server):
    admin, other = credentials(server.token), credentials(server.new_user("ann").token)
    with pa.flight.connect(server.flight_url) as client:
        info = client.get_flight_info(query(ENDLESS), admin)
        with pytest.raises(pa.ArrowKeyError, match="has been closed"):
            client.do_get(info.endpoints[0].ticket, other).read_all()

        def cancel(caller):
            [answer] = client.do_action(("CancelFlightInfo", wrapped(1, info.serialize())), caller)
            return answer.body.to_pybytes()

        assert cancel(other) == b"\x08\x03"  # not cancellable
        # read_all() would turn the cancellation into a KeyboardInterrupt.
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(lambda: client.do_get(info.endpoints[0].ticket, admin).read_chunk())
            wait_until(lambda: server.metric("lakelet_queries") == 1)
            cancel(admin)
            assert isinstance(reading.exception(), pa.flight.FlightCancelledError)
    wait_until(lambda: server.metric("lakelet_queries") == 0)


def test_a_dropped_call_ends_its_query_and_tls_is_served(serve, connect, adbc, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    run_quietly([toolchain().prefix / "bin/openssl", *request, "-keyout", key, "-out", certificate])
    server = serve("--tls-cert", certificate, "--tls-key", key, tls=ssl.create_default_context(cafile=certificate))
    assert server.flight_url.startswith("grpc+tls://")
    connection = connect(server, **{"adbc.flight.sql.client_option.tls_root_certs": certificate.read_text()})
    with connection.cursor() as cursor:
        cursor.execute(ENDLESS)
        wait_until(lambda: server.metric("lakelet_queries") == 1)
    wait_until(lambda: server.metric("lakelet_queries") == 0)
    assert server.stop() == 0


def test_jdbc(server):
    [driver] = jars("flight-sql-jdbc", packages.FLIGHT_SQL_JDBC, [], transitive=False)
    url = f"jdbc:arrow-flight-sql://{server.flight_url.split('//')[1]}?useEncryption=false"
    java = [
        java_home() / "bin/java",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        driver,
    ]
    output = run_quietly([*java, Path(__file__).parent / "support/FlightClient.java", url, "admin", server.token])
    assert [line.removeprefix("> ") for line in output.splitlines() if line.startswith("> ")] == [
        "updated 1",
        "2 | two's | 2.50 | 2026-01-02",
        "3 | changed | 3.75 | 2026-01-03",
        "Lakelet",
        "lake | main | items | TABLE",
        "id | INTEGER",
        "name | VARCHAR",
        "price | DECIMAL(9,2)",
        "day | DATE",
        "id | 1",
        "refused",
    ]
