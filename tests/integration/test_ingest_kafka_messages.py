"""How the messages of a real Kafka broker become rows: JSON, Debezium and Avro."""

import base64
import datetime
import io
import json
import struct
from decimal import Decimal

import fastavro

from support.http_server import Response, http_server
from support.ingest import assert_another_engine_agrees, ingest
from support.topics import Topic, envelope, every_format, tuples, types_of


@every_format
def test_json_is_upserted_and_its_table_grows(topic, lakelet, format):
    flags = ("--using", format, "--key", "id", "--exclude", "secret")
    topic.send(
        {"id": 1, "n": 1, "secret": "x", "later": None, "tags": []},
        {"id": 2, "n": 2, "tags": [1], "at": {"city": "Oslo"}},
        {"id": 3, "n": 3},
        {"ID": 1, "n": 10},
    )
    assert "4 rows in" in topic.once(*flags, "--interval", "1h")
    assert types_of(lakelet) == {"id": "BIGINT", "n": "BIGINT", "tags": "BIGINT[]", "at": "STRUCT(city VARCHAR)"}
    versions = lakelet.value("SELECT count(*) FROM lake_history('t')")
    assert "0 rows in 0 commits" in topic.once(*flags)
    assert lakelet.value("SELECT count(*) FROM lake_history('t')") == versions

    topic.send({"id": 4, "n": 0.5, "later": True, "at": {"zip": 7}, 'it\'s "odd"' * (format != "hudi") + "x": "é"})
    topic.send(None, None, keys=["3", {"id": 99}])
    topic.once("--exclude", "secret")
    assert tuples(lakelet, 'SELECT id, n, tags, "at", later FROM t ORDER BY id') == [
        (1, 10, None, None, None),
        (2, 2, [1], {"city": "Oslo", "zip": None}, None),
        (4, 0.5, None, {"city": None, "zip": 7}, True),
    ]
    assert list(types_of(lakelet))[:2] == ["id", "n"]
    assert_another_engine_agrees(lakelet, "t", format)
    assert "t: at 0=7 topic=" in ingest(lakelet, *topic.arguments, "--status")


def test_values_take_the_types_of_a_table_that_exists(topic, lakelet):
    lakelet.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL, price DECIMAL(20, 2), day DATE, ts TIMESTAMPTZ, u UUID,"
        "raw VARCHAR, b BLOB, m MAP(VARCHAR, INT)) USING iceberg TBLPROPERTIES ('ordering_field' = 'v')"
    )
    uuid = "00112233-4455-6677-8899-aabbccddeeff"
    topic.send(
        f'{{"id": 1, "v": 5, "price": 123456789012345678.91, "day": "2026-08-09", "ts": "2026-08-09T12:00:00+02:00",'
        f'"u": "{uuid}", "raw": {{"a": [1.50, null]}}, "b": "aGk=", "m": {{"k": 1}}}}',
        {"id": 1, "v": 4},
        {"id": 2, "v": 1, "ts": 1000, "day": 1},
        {"id": 3, "v": 1.5},
        {"id": 3},
        {"id": 3, "v": 1, "price": 0.001},
        '{"id": 3, "v": 1, "V": 2}',
    )
    topic.once("--dead-letter", "bad", "--option", "time_unit=ms")
    assert tuples(lakelet, "SELECT COLUMNS(*)::VARCHAR FROM t ORDER BY id") == [
        (
            "1",
            "5",
            "123456789012345678.91",
            "2026-08-09",
            "2026-08-09 10:00:00+00",
            uuid,
            '{"a":[1.50,null]}',
            "hi",
            "{k=1}",
        ),
        ("2", "1", None, "1970-01-02", "1970-01-01 00:00:01+00", None, None, None, None),
    ]
    assert tuples(lakelet, 'SELECT "offset", error FROM bad ORDER BY 1') == [
        (3, '"v" is a number that is no INTEGER'),
        (4, 'it has no value for "v", which is NOT NULL'),
        (5, '"price" is a number that is no DECIMAL(20,2)'),
        (6, "it has a field twice, or two whose names differ only in case"),
    ]


def test_a_malformed_message_stops_the_pipeline_or_is_set_aside(topic, lakelet):
    bad = [b"{", b"", b"[1]", b'{"id": 1} x', b'{"id": "\xff"}', b"[" * 5000, b'{"id": null}', b'{"id": "x", "new": 1}']
    bad += [b'{"id": 1},{"id": 2}', b'{"id": 01}', b'{"id": 1, "": 2}', b"\0\0\0\0\1x", b'{"id": 1, "a": tru}']
    topic.send({"id": 1}, *bad, {"id": 2})
    for _ in range(2):
        assert "partition 0, offset 1 of kafka://" in topic.once("--key", "id", status=1)
        assert lakelet.rows("FROM t") == [{"id": 1}]
    assert f"{len(bad)} dead letters" in topic.once("--dead-letter", "errors.bad")
    topic.once("--dead-letter", "errors.bad", "--resnapshot")
    assert lakelet.rows("FROM t ORDER BY id") == [{"id": 1}, {"id": 2}]
    assert lakelet.arrow('SELECT payload FROM errors.bad ORDER BY "offset"')["payload"].to_pylist() == bad


def test_a_row_that_breaks_a_constraint_is_malformed(topic, lakelet):
    lakelet.run(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, text VARCHAR, s STRUCT(a INT, b INT),"
        "CONSTRAINT positive CHECK (n > 0), CONSTRAINT given CHECK (text IS NOT NULL));"
        "ALTER TABLE t ALTER COLUMN s.a SET NOT NULL"
    )
    topic.send(
        {"id": 1, "n": 1, "text": "kept", "s": {"a": 1}},
        {"id": 1, "n": 0, "text": "", "unwanted": 1},
        {"id": 2, "n": 2**40, "text": "", "new": 1},
        {"id": 3, "n": 3},
        {"id": 3, "n": 3, "text": "", "s": {"b": 1}},
        envelope("u", after={"id": 1, "n": 5, "text": "__debezium_unavailable_value"}),
    )
    assert "offset 1 of kafka://" in topic.once(status=1)
    assert tuples(lakelet, "SELECT id, n FROM t") == [(1, 1)]
    topic.once("--dead-letter", "bad")
    assert tuples(lakelet, "FROM t ORDER BY id") == [(1, 5, "kept", None)]
    errors = dict(tuples(lakelet, 'SELECT "offset", error FROM bad'))
    assert sorted(errors) == [1, 2, 3, 4]
    assert errors[1] == "it violates the CHECK constraint positive (n > 0)"
    assert "depends on that type" in errors[2]
    assert "constraint given" in errors[3]
    assert errors[4] == 'it has no value for the field "a", which is NOT NULL'


def test_a_guessed_type_rounds_no_integer(topic, lakelet):
    long = 2**53 + 1
    topic.send(
        {"big": long, "items": [{"big": long, "n": 1}], "real": 0.5, "part": 1},
        {"big": 0.5},
        {"items": [{"big": 0.5}]},
        {"real": long},
        {"part": 1.5},
        {"items": [{"n": 0.5}], "part": 2},
    )
    topic.once("--dead-letter", "bad", "--partition-by", "part")
    assert tuples(lakelet, "SELECT big, items, real FROM t ORDER BY part") == [
        (long, [{"big": long, "n": 1}], 0.5),
        (None, [{"big": None, "n": 0.5}], None),
    ]
    assert tuples(lakelet, 'SELECT "offset" FROM bad ORDER BY 1') == [(1,), (2,), (3,), (4,)]


def test_a_list_that_began_empty_holds_json(topic, lakelet):
    topic.send({"id": 1, "s": {"items": []}})
    with topic.running() as ingester:
        ingester.wait_for("committed")
        topic.send({"id": 2, "s": {"items": [{"a": "x"}]}}, {"id": 3})
        ingester.wait_for(lambda: lakelet.value("SELECT count(*) FROM t") == 3)
    assert tuples(lakelet, "SELECT s FROM t ORDER BY id") == [({"items": []},), ({"items": ['{"a":"x"}']},), (None,)]


def test_nanoseconds_reach_a_column_that_has_them(topic, lakelet):
    lakelet.run("CREATE TABLE t (ts TIMESTAMP_NS) USING iceberg TBLPROPERTIES ('format-version' = '3')")
    topic.send({"ts": "1970-01-01T01:00:01.0000012+01:00"}, {"ts": -1001})
    topic.once("--option", "time_unit=ns")
    assert tuples(lakelet, "SELECT epoch_ns(ts) FROM t ORDER BY ts") == [(-1001,), (1_000_001_200,)]


def test_a_truncate_has_no_place_among_several_partitions(kafka, lakelet):
    topic = Topic(kafka, lakelet, partitions=2)
    topic.send(envelope("t"), partition=0)
    assert "it truncates the table" in topic.once(status=1)


def test_debezium_without_schemas(topic, lakelet):
    big = "__debezium_unavailable_value"

    def send(*changes):
        topic.send(*(value for _, value in changes), keys=[{"id": key} for key, _ in changes])

    send(*((i, envelope("r", after={"id": i, "n": 0, "text": f"text {i}"})) for i in (1, 2, 3, 4)))
    topic.once()
    send(
        (1, envelope("u", after={"id": 1, "n": 1, "text": big})),
        (1, envelope("u", after={"id": 1, "n": 2, "text": big})),
        (5, envelope("u", {"id": 2}, {"id": 5, "n": 5, "text": big})),
        (5, envelope("u", {"id": 5}, {"id": 6, "n": 6, "text": big})),
        (2, envelope("c", after={"id": 2, "n": 0, "text": "new"})),
        (2, envelope("u", after={"id": 2, "n": 1, "text": big})),
        (3, envelope("d", {"id": 3, "n": None})),
        (3, None),
        (4, envelope("d")),
    )
    topic.once()
    assert tuples(lakelet, "FROM t ORDER BY id") == [(1, 2, "text 1"), (2, 1, "new"), (6, 6, "text 2")]
    send((7, envelope("c", after={"id": 7})), (0, envelope("t")), (8, envelope("c", after={"id": 8})))
    topic.once()
    assert tuples(lakelet, "SELECT id FROM t") == [(8,)]


def test_debeziums_tombstones_need_not_hold_the_tables_key(topic, lakelet):
    rows = [{"id": 1, "email": "a"}, {"id": 2, "email": "b"}]
    topic.send(
        *(envelope("c", after=row) for row in rows), envelope("d", rows[0]), keys=[{"id": 1}, {"id": 2}, {"id": 1}]
    )
    topic.once("--key", "email")
    topic.send(None, keys=[{"id": 1}])
    topic.once()
    assert lakelet.rows("FROM t") == rows[1:]


@every_format
def test_without_a_key_a_delete_takes_one_equal_row(topic, lakelet, format):
    a, b = {"x": 1, "y": None}, {"x": 2, "y": "b"}
    topic.send(*(envelope("c", after=row) for row in (a, a, a, b)))
    topic.once("--using", format)
    topic.send(envelope("d", a), envelope("u", a, b), envelope("c", after=b), envelope("d", b))
    topic.once()
    assert tuples(lakelet, "FROM t ORDER BY x") == [(1, None), (2, "b"), (2, "b")]


def test_debezium_with_its_logical_types(topic, lakelet):
    def encoded(number):
        return base64.b64encode(number.to_bytes(20, "big", signed=True)).decode()

    decimal = {
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2", "connect.decimal.precision": "10"},
    }
    variable = [{"field": "scale", "type": "int32"}, {"field": "value", "type": "bytes"}]
    columns = {
        "id": ({"type": "int32"}, 1, "INTEGER", "1"),
        "price": ({"type": "bytes", **decimal}, encoded(-1205), "DECIMAL(10,2)", "-12.05"),
        "free": (
            {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": variable},
            {"scale": 41, "value": encoded(10**40 + 1)},
            "VARCHAR",
            "0.1" + "0" * 39 + "1",
        ),
        "day": ({"type": "int32", "name": "io.debezium.time.Date"}, -1, "DATE", "1969-12-31"),
        "clock": ({"type": "int64", "name": "io.debezium.time.MicroTime"}, 3_723_500_000, "VARCHAR", "01:02:03.5"),
        "ms": ({"type": "int64", "name": "io.debezium.time.Timestamp"}, 1500, "TIMESTAMP", "1970-01-01 00:00:01.5"),
        "us": (
            {"type": "int64", "name": "io.debezium.time.MicroTimestamp"},
            -1,
            "TIMESTAMP",
            "1969-12-31 23:59:59.999999",
        ),
        "zoned": (
            {"type": "string", "name": "io.debezium.time.ZonedTimestamp"},
            "2026-08-09T01:00:00Z",
            "TIMESTAMP WITH TIME ZONE",
            "2026-08-09 01:00:00+00",
        ),
        "bytes": ({"type": "bytes"}, "aGk=", "BLOB", "hi"),
        "list": ({"type": "array", "items": {"type": "int16"}}, [1, 2], "SMALLINT[]", "[1, 2]"),
        "absent": ({"type": "double"}, None, "DOUBLE", None),
    }

    def send(op, row):
        fields = [{"field": name, **schema} for name, (schema, *_) in columns.items()]
        images = [{"field": image, "type": "struct", "fields": fields} for image in ("before", "after")]
        value = {"schema": {"type": "struct", "fields": images}, "payload": envelope(op, after=row)}
        topic.send(value, keys=[{"schema": {"type": "struct", "fields": fields[:1]}, "payload": {"id": row["id"]}}])

    send("c", {name: column[1] for name, column in columns.items()})
    topic.once()
    assert types_of(lakelet) == {name: column[2] for name, column in columns.items()}
    assert lakelet.rows("SELECT COLUMNS(*)::VARCHAR FROM t") == [{name: column[3] for name, column in columns.items()}]
    columns["list"] = ({"type": "array", "items": {"type": "int64"}},)
    send("u", {"id": 1, "list": [2**40]})
    topic.once()
    assert tuples(lakelet, "SELECT id, list, price FROM t") == [(1, [2**40], None)]


def test_avro_with_a_registry(topic, lakelet):
    def record(name, **fields):
        return {"type": "record", "name": name, "fields": [{"name": key, "type": type} for key, type in fields.items()]}

    first = {
        "id": "int",
        "price": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
        "ts": {"type": "long", "logicalType": "timestamp-millis"},
        "state": {"type": "enum", "name": "State", "symbols": ["NEW", "DONE"]},
        "counts": {"type": "map", "values": "long"},
        "either": ["null", "long", "string"],
    }
    value = record("Value", id="long", born=["null", {"type": "int", "connect.name": "io.debezium.time.Date"}])
    schemas = {
        1: record("Order", **first),
        2: record("Envelope", before=["null", value], after=["null", "Value"], op="string"),
        3: record("Key", id="long"),
    }

    def framed(id, datum):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, schemas[id], datum)
        return struct.pack(">bI", 0, id) + body.getvalue()

    outages = [Response(503)]

    def answer(request):
        if request.headers["authorization"] != "Basic " + base64.b64encode(b"me:open sesame").decode():
            return Response(401)
        schema = schemas.get(int(request.path.removeprefix("/schemas/ids/")))
        return outages.pop() if outages else Response(200, {"schema": json.dumps(schema)}) if schema else Response(404)

    time = datetime.datetime(2026, 8, 9, tzinfo=datetime.UTC)
    order = {"price": Decimal("-1.50"), "ts": time, "state": "DONE", "counts": {"a": 1}, "either": 7}
    topic.send(*(framed(1, {"id": i, **order}) for i in (1, 2)), framed(1, {"id": 3, **order})[:-1], b"\0\0\0\0\x09")
    topic.send(framed(2, {"before": None, "after": {"id": 2**40, "born": 1}, "op": "c"}))
    topic.send(None, keys=[framed(3, {"id": 2})])
    with http_server(answer) as registry:
        flags = ("--key", "id", "--dead-letter", "bad", "--option", f"schema.registry.url={registry.url}", "--option")
        refusal = topic.once(*flags, "basic.auth.user.info=me:guess", status=1)
        assert "HTTP 401" in refusal and "guess" not in refusal
        assert "HTTP 503. Trying again" in topic.once(*flags, "basic.auth.user.info=me:open sesame")
    assert tuples(lakelet, "SELECT COLUMNS(*)::VARCHAR FROM t ORDER BY 1") == [
        ("1", "-1.50", "2026-08-09 00:00:00+00", "DONE", "{a=1}", "7", None),
        (str(2**40), None, None, None, None, None, "1970-01-02"),
    ]
    assert tuples(lakelet, 'SELECT "offset" FROM bad ORDER BY 1') == [(2,), (3,)]
