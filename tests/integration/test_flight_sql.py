"""The server's Flight SQL endpoint, through Arrow's own ADBC and JDBC drivers."""

import importlib
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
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


def ingest(connection, table, data, mode, **options):
    with connection.cursor() as cursor:
        cursor.adbc_statement.set_options(**options)
        return cursor.adbc_ingest(table, data, mode=mode)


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

    for credentials in ({"token": "wrong"}, {"username": "admin", "password": token}):
        with pytest.raises(adbc.Error, match="UNAUTHENTICATED"):
            rows(connect(server, **credentials), "SELECT 1")
    server.sql("REVOKE TOKENS FROM ann")
    with pytest.raises(adbc.Error, match="UNAUTHENTICATED"):
        rows(ann, "SELECT 1")


def wrapped(number, content):
    """A Protocol Buffers field of fewer than 16,384 bytes."""
    size = len(content)
    return bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + content


def test_a_query_is_cancelled_only_by_its_own_user(server):
    def credentials(token):
        return pa.flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])

    admin, other = credentials(server.token), credentials(server.new_user("ann").token)
    kind = b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementQuery"
    command = pa.flight.FlightDescriptor.for_command(wrapped(1, kind) + wrapped(2, wrapped(1, ENDLESS.encode())))
    with pa.flight.connect(server.flight_url) as client:
        info = client.get_flight_info(command, admin)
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
