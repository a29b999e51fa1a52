"""Every call of Flight SQL, as a user with a policy, a mask and only some columns."""

import importlib
import sys

import pyarrow as pa
import pyarrow.flight
import pytest

from support.governed import MARKS, analyst, make_table, restrict
from support.table_kinds import every_format
from tools import packages
from tools.environments import python_packages

SEEN = [(1, "eu", "***", 10), (2, "eu", "***", 20)]


def field(number, content):
    """In Protocol Buffers' encoding."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(content)) + content


class WatchedFlight:
    """Arrow's ADBC driver, whose every error is searched for the marks."""

    def __init__(self, driver, url, token):
        self.driver = driver
        self.url = url
        self.token = token
        header = {"adbc.flight.sql.authorization_header": f"Bearer {token}"}
        self.connection = driver.connect(url, db_kwargs=header, autocommit=True)

    def call(self, method, *arguments, **options):
        with self.connection.cursor() as cursor:
            return getattr(cursor, method)(*arguments, **options)

    def rows(self, sql, parameters=None):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchall()

    def ingest(self, table, columns, mode="append", space="main"):
        with self.connection.cursor() as cursor:
            return cursor.adbc_ingest(table, pa.table(columns), mode=mode, db_schema_name=space)

    def upsert(self, table, columns):
        """The driver cannot pass an ingest's options."""
        appends = b"\x10\x02"
        ingest = field(1, appends) + field(2, table.encode()) + field(1000, field(1, b"mode") + field(2, b"upsert"))
        command = field(1, b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementIngest") + field(2, ingest)
        caller = pa.flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {self.token}".encode())])
        rows = pa.table(columns)
        with pa.flight.connect(self.url) as client:
            writer, _ = client.do_put(pa.flight.FlightDescriptor.for_command(command), rows.schema, caller)
            with writer:
                writer.write_table(rows)

    def fails(self, message, call, *arguments, **options):
        with pytest.raises((self.driver.Error, pa.ArrowInvalid), match=message) as error:
            call(*arguments, **options)
        assert not [mark for mark in MARKS if mark in str(error.value)]


@pytest.fixture
def ann(server, kind):
    sys.path.append(str(python_packages("adbc", packages.ADBC)))
    make_table(server, kind.clauses())
    server.sql("CREATE NAMESPACE other; CREATE TABLE other.t (a INT PRIMARY KEY); CREATE TABLE secret (a INT)")
    user = analyst(
        server, "SELECT (id, region, ssn, amount), INSERT, UPDATE, DELETE, DROP ON t", "CREATE ON SCHEMA main"
    )
    restrict(server)
    flight = WatchedFlight(importlib.import_module("adbc_driver_flightsql.dbapi"), server.flight_url, user.client.token)
    yield flight
    flight.connection.close()


@every_format
def test_queries_prepared_statements_and_metadata(server, ann):
    assert ann.rows("FROM t ORDER BY id") == SEEN
    assert ann.rows("FROM t WHERE id >= ? ORDER BY id", (2,)) == SEEN[1:]
    assert ann.rows("SELECT count(*) FROM t WHERE ssn = upper(?)", ("masked-1",)) == [(0,)]
    assert ann.rows("SELECT ssn FROM table_changes('t', TIMESTAMP '2000-01-01')") == [("***",)] * 2
    ann.fails(r"\*\*\*", ann.rows, "SELECT ssn::INT FROM t WHERE id > ?", (0,))
    ann.fails("not found", ann.rows, "SELECT note FROM t")
    for sql in ["FROM secret", "FROM lake_files('t')", "FROM lake_audit()", f"FROM read_text('{__file__}')"]:
        ann.fails("Permission denied", ann.rows, sql)
        ann.fails("Permission denied", ann.call, "adbc_execute_schema", sql)
    ann.fails("Permission denied", ann.rows, "GRANT admin TO ann")

    columns = ["id", "region", "ssn", "amount"]
    assert ann.call("adbc_execute_schema", "FROM t").names == columns
    assert ann.connection.adbc_get_table_schema("t", db_schema_filter="main").names == columns
    ann.fails("NOT_FOUND", ann.connection.adbc_get_table_schema, "secret", db_schema_filter="main")
    [catalog] = ann.connection.adbc_get_objects().read_all().to_pylist()
    [space] = catalog["catalog_db_schemas"]
    [table] = space["db_schema_tables"]
    assert [column["column_name"] for column in table["table_columns"]] == columns

    # A statement that is prepared already takes the rights of each run.
    with ann.connection.cursor() as cursor:
        for policy, count in [("region = 'eu'", 2), ("id = 1", 1)]:
            server.sql(f"CREATE OR REPLACE POLICY eu_only ON t FOR analyst USING ({policy})")
            cursor.execute("SELECT count(*) FROM t WHERE id > ?", (0,))
            assert cursor.fetchall() == [(count,)]
        server.sql("REVOKE SELECT ON t FROM analyst")
        ann.fails("Permission denied", cursor.execute, "SELECT count(*) FROM t WHERE id > ?", (0,))

    events = server.sql(
        "SELECT statement, outcome FROM lake_audit() WHERE user_name = 'ann' AND client LIKE 'flight %'"
    )
    for event in [["FROM t ORDER BY id", "done"], ["FROM secret", "refused"], ["GRANT admin TO ann", "refused"]]:
        assert event in events


@every_format
def test_updates_and_bulk_ingest(server, lakelet, ann):
    hidden = server.sql("FROM t WHERE id IN (3, 4) ORDER BY id")
    ann.call("executemany", "UPDATE t SET amount = ? WHERE id = ?", [(11, 1), (33, 3)])
    assert ann.ingest("t", {"id": [5], "region": ["eu"]}) == 1
    ann.upsert("t", {"id": [2], "amount": [22]})
    assert server.sql("SELECT ssn, amount, note FROM t WHERE id < 3 ORDER BY id") == [
        ["MASKED-1", 11, "one"],
        ["MASKED-2", 22, "two"],
    ]
    ann.fails("Duplicate key", ann.upsert, "t", {"id": [3], "region": ["eu"]})
    ann.fails("Permission denied", ann.ingest, "t", {"id": [1]}, mode="replace")
    for table, space in [("secret", "main"), ("t", "other"), ("new", "other"), (lakelet.location("secret"), "delta")]:
        for mode in ["create_append", "replace"]:
            ann.fails("Permission denied", ann.ingest, table, {"a": [1]}, mode=mode, space=space)

    for mode in ["create", "replace"]:
        ann.ingest("own", {"a": [1]}, mode=mode)
    assert ann.rows("FROM own") == [(1,)]
    ann.call("executemany", "DELETE FROM t WHERE id = ?", [(id,) for id in range(6)])
    assert server.sql("FROM t ORDER BY id") == hidden
    writes = "SELECT DISTINCT object, outcome FROM lake_audit() WHERE user_name = 'ann' AND action = 'write'"
    assert ["main.t", "done"] in server.sql(writes)
    assert ["main.secret", "refused"] in server.sql(writes)
