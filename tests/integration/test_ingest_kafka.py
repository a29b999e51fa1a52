"""Pipelines from a real Kafka broker. They are in one file so that one broker serves them all."""

import base64
import datetime
import io
import json
import random
import socket
import struct
from decimal import Decimal

import fastavro
import pytest

from support.command import Lakelet
from support.http_server import Response, http_server
from support.ingest import Ingester, assert_another_engine_agrees, ingest, kill_repeatedly
from support.kafka import USER, WAIT_SECONDS

every_format = pytest.mark.parametrize("format", ["delta", "iceberg", "hudi"])
FAST = ("--interval", "20ms", "--verbose")


def tuples(lakelet, query):
    return [tuple(row.values()) for row in lakelet.rows(query)]


def types_of(lakelet, table="t"):
    return {row["column_name"]: row["column_type"] for row in lakelet.rows(f"DESCRIBE {table}")}


def envelope(op, before=None, after=None, millis=1_700_000_000_000):
    return {"before": before, "after": after, "source": {"ts_ms": millis}, "op": op, "ts_ms": millis + 5}


class Topic:
    """A topic, and the pipeline from it into the table t."""

    def __init__(self, kafka, lakelet, partitions=1):
        self.kafka = kafka
        self.lakelet = lakelet
        self.name = kafka.fresh_topic(partitions)
        self.arguments = (kafka.uri(self.name), "--into", "t")

    def send(self, *values, keys=None, **options):
        self.kafka.produce(self.name, values, keys, **options)

    def once(self, *arguments, status=0):
        return ingest(self.lakelet, *self.arguments, "--once", *arguments, status=status)

    def running(self, *arguments):
        return Ingester(self.lakelet, *self.arguments, *FAST, *arguments)


@pytest.fixture
def topic(kafka, lakelet):
    return Topic(kafka, lakelet)


@pytest.fixture
def dead_broker():
    """The address of a port that the test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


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


def test_a_start_at_the_end_is_kept(topic, lakelet):
    topic.send({"n": 0})
    lakelet.run("CREATE TABLE t (n INT)")
    topic.once("--option", "start=latest")
    topic.send({"n": 1})
    topic.once("--option", "start=latest")
    assert lakelet.rows("FROM t") == [{"n": 1}]

    # Without a table, the first message must outlast a failed attempt.
    lakelet.run("DROP TABLE t")
    schema = {"type": "record", "name": "Row", "fields": [{"name": "n", "type": "int"}]}
    answers = [Response(200, {"schema": json.dumps(schema)}), Response(503)]
    with (
        http_server(lambda _: answers.pop()) as registry,
        topic.running("--option", "start=latest", "--option", f"schema.registry.url={registry.url}") as ingester,
    ):
        ingester.wait_for("no table to hold the position")
        topic.send(b"\0\0\0\0\1\4")
        ingester.wait_for("committed")
    assert lakelet.rows("FROM t") == [{"n": 2}]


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


def test_added_partitions_transactions_and_a_clean_stop(topic, lakelet, kafka):
    producer = kafka.producer(**{"transactional.id": topic.name, "transaction.timeout.ms": 600_000})
    producer.init_transactions(WAIT_SECONDS)
    for n, end in enumerate([producer.commit_transaction, producer.abort_transaction, producer.commit_transaction]):
        producer.begin_transaction()
        topic.send({"n": n}, producer=producer)
        end(WAIT_SECONDS)
    with topic.running("--option", f"group.id={topic.name}") as ingester:
        ingester.wait_for(lambda: "at 0=6" in ingest(lakelet, *topic.arguments, "--status"))
        kafka.add_partitions(topic.name, 2)
        topic.send({"n": 3}, partition=1)
        ingester.wait_for(lambda: lakelet.value("SELECT count(*) FROM t") == 3)
        group = kafka.client.Consumer({**kafka.settings, "group.id": topic.name})
        partition = kafka.client.TopicPartition(topic.name, 1)
        ingester.wait_for(lambda: group.committed([partition], WAIT_SECONDS)[0].offset == 1)
        group.close()
        assert "in all, 3 rows" in ingester.stop()
    # Neither the purge of all that was read, nor an open transaction, holds up the next run.
    kafka.purge(topic.name, 0, 6)
    producer.begin_transaction()
    topic.send({"n": 4}, producer=producer, partition=0)
    topic.once()
    producer.abort_transaction(WAIT_SECONDS)
    assert tuples(lakelet, "FROM t ORDER BY n") == [(0,), (2,), (3,)]


def test_a_purged_position_and_another_topic_are_errors(topic, lakelet, kafka):
    topic.send({"n": 0})
    topic.once()
    topic.send({"n": 1}, {"n": 2})
    assert ", 2 unread" in ingest(lakelet, *topic.arguments, "--status")
    kafka.purge(topic.name, 0, 2)
    assert "up to offset 1, but it now holds offsets 2 to 3" in topic.once(status=1)
    topic.once("--resnapshot")
    assert lakelet.rows("FROM t") == [{"n": 2}]

    other = Topic(kafka, lakelet)
    other.send(*({"n": n} for n in range(10, 14)))
    assert "is not the topic that the table has read" in other.once("--position-name", f"kafka/{topic.name}", status=1)
    other.once()
    assert lakelet.value("SELECT count(*) FROM t") == 5
    assert "does not exist" in ingest(lakelet, kafka.uri("absent"), "--into", "t", "--once", status=1)


@every_format
def test_a_restore_stops_the_pipeline_until_it_starts_anew(topic, lakelet, format):
    topic.send({"n": 1})
    topic.once("--using", format)
    version = lakelet.value("SELECT version FROM lake_history('t') LIMIT 1")
    topic.send({"n": 2})
    with topic.running() as ingester:
        ingester.wait_for("committed")
        lakelet.run(f"RESTORE TABLE t TO VERSION AS OF {version}")
        topic.send({"n": 3})
        assert "--resnapshot" in ingester.wait(1)
    assert "restored" in topic.once(status=1)
    assert lakelet.rows("FROM t") == [{"n": 1}]
    topic.once("--resnapshot")
    topic.send({"n": 4})
    lakelet.run("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    topic.once()
    assert tuples(lakelet, "FROM t ORDER BY n") == [(1,), (2,), (3,), (4,)]


@every_format
def test_two_copies_double_no_row(topic, lakelet, format):
    sent = []

    def have_met():
        sent.append(len(sent))
        topic.send({"n": sent[-1]})
        return "Trying again" in first.output + second.output and len(sent) > 10

    with topic.running("--using", format) as first, topic.running("--using", format) as second:
        first.wait_for(have_met)
        first.stop()
        second.stop()
    topic.once()
    assert tuples(lakelet, "FROM t ORDER BY n") == [(n,) for n in sent]


@pytest.mark.parametrize(
    ("format", "flags"),
    [
        ("delta", ("--key", "id")),
        ("iceberg", ("--key", "id", "--property", "write_mode=copy_on_write")),
        ("hudi", ("--key", "id")),
        ("iceberg", ()),
    ],
    ids=["delta", "iceberg", "hudi", "appends"],
)
def test_the_table_equals_the_topic_after_twenty_kills(kafka, lakelet, format, flags):
    topic = Topic(kafka, lakelet, partitions=3)
    chance = random.Random(format)
    producer = kafka.producer()
    rows = {}
    counts = {"sent": 0, "bad": 0}

    def change():
        for _ in range(5):
            counts["sent"] += 1
            id = chance.randrange(200) if flags else counts["sent"]
            if counts["sent"] % 100 == 2:
                value = b"not json"
                counts["bad"] += 1
            elif chance.random() < 0.2 and flags:
                value = None
                rows.pop(id, None)
            else:
                rows[id] = (id, counts["sent"])
                value = json.dumps({"id": id, "n": counts["sent"]}).encode()
            producer.produce(topic.name, value, str(id))
        assert producer.flush(WAIT_SECONDS) == 0

    kill_repeatedly(lakelet, [*topic.arguments, "--using", format, "--dead-letter", "bad", *flags], change)
    assert tuples(lakelet, "FROM t ORDER BY id") == sorted(rows.values())
    assert lakelet.value("SELECT count(*) FROM bad") == counts["bad"]


def test_a_backlog_is_committed_in_batches_that_fit_in_memory(topic, lakelet):
    topic.send(*({"id": i % 5000, "n": i, "text": "x" * 2000} for i in range(20_000)))
    output = topic.once("--key", "id", "--memory-limit", "100MB", "--interval", "1h", "--verbose")
    assert output.count("committed") >= 3
    assert tuples(lakelet, "SELECT count(*), min(n) FROM t") == [(5000, 15_000)]


@every_format
def test_scd2_keeps_each_version(topic, lakelet, format):
    def change(second, op, id, city=None):
        row = {"id": id, "city": city}
        return envelope(op, row if op == "d" else None, row if op != "d" else None, second * 1000)

    flags = ("--using", format, "--key", "id", "--scd2")
    topic.send(
        change(1, "c", 1, "Oslo"), change(1, "c", 2, "Rome"), change(2, "u", 1, "Bern"), change(2, "u", 1, "Graz")
    )
    topic.once(*flags)
    topic.send(change(3, "u", 1, "Graz"), change(4, "d", 2), change(5, "d", 2), change(5, "d", 9))
    topic.once(*flags)
    topic.send(
        change(1, "u", 1, None), change(6, "c", 2, "Rome"), envelope("t", millis=7000), change(8, "c", 2, "Pisa")
    )
    topic.once(*flags)
    assert tuples(lakelet, "SELECT id, city, epoch(valid_from), epoch(valid_to) FROM t ORDER BY id, valid_from") == [
        (1, "Oslo", 1, 2),
        (1, "Bern", 2, 2.000001),
        (1, "Graz", 2.000001, 2.000002),
        (1, None, 2.000002, 7),
        (2, "Rome", 1, 4),
        (2, "Rome", 6, 7),
        (2, "Pisa", 8, None),
    ]
    topic.send({"id": 1, "valid_from": "2026-08-09"})
    assert "PRIMARY KEY is (id, valid_from)" in topic.once("--key", "id", status=1)


@every_format
def test_each_day_is_tagged_with_its_final_state(kafka, lakelet, format):
    topic = Topic(kafka, lakelet, partitions=2)
    flags = ("--using", format, "--key", "id", "--snapshot-by", "day(event_time)")

    def send(partition, *events):
        topic.send(
            *({"id": id, "event_time": f"2026-08-{day:02}T23:59:59Z"} for id, day in events), partition=partition
        )

    def state(day):
        return dict(tuples(lakelet, f"SELECT id, day(event_time) FROM t VERSION AS OF '2026-08-{day:02}'"))

    send(0, (1, 8), (1, 9), (3, 9), (1, 11))
    send(1, (2, 8), (4, 8), (2, 9))
    topic.once(*flags)
    assert state(11) == {1: 11, 2: 9, 3: 9, 4: 8}
    send(1, (5, 9), (2, 11), (2, 12))
    topic.once(*flags)
    assert state(8) == {1: 8, 2: 8, 4: 8}
    assert state(9) == {1: 9, 2: 9, 3: 9, 4: 8}
    assert state(11) == {1: 11, 2: 11, 3: 9, 4: 8, 5: 9}
    assert state(12) == {1: 11, 2: 12, 3: 9, 4: 8, 5: 9}


def test_sasl_over_tls_leaves_its_password_nowhere(topic, lakelet, kafka):
    def once(password, *arguments, status):
        address = f"kafka://{USER}:{password}@{kafka.secure_address}/{topic.name}"
        output = ingest(lakelet, address, "--into", "t", "--once", "--dead-letter", "bad", *arguments, status=status)
        assert password not in output
        return output

    topic.send({"n": 1}, "?")
    trust = ("--option", f"ssl.ca.location={kafka.certificate}")
    assert "ssl.ca.location" in once(kafka.password, status=1)
    assert "Cannot log in" in once("not-the-password", *trust, status=1)
    assert "no.such.setting" in once(kafka.password, "--option", "no.such.setting=1", status=1)
    once(kafka.password, *trust, status=0)
    assert lakelet.rows("FROM t") == [{"n": 1}]
    assert kafka.password not in lakelet.run("FROM bad")
    assert not any(kafka.password.encode() in file.read_bytes() for file in lakelet.lake.rglob("*") if file.is_file())


def test_a_broker_that_is_down_is_tried_again(lakelet, dead_broker):
    arguments = (f"kafka://{dead_broker}/t", "--into", "t")
    assert "Cannot reach" in ingest(lakelet, *arguments, "--once", "--retry-for", "100ms", status=1)
    with Ingester(lakelet, *arguments) as ingester:
        ingester.wait_for("Trying again in 0.2 s")
        ingester.stop()


def test_a_configuration_runs_many_pipelines(topic, lakelet, kafka, tmp_path):
    topic.send({"a": 1, "b": 1, "c": 1}, {"a": 1, "b": 1, "c": 2})
    config = tmp_path / "pipelines.toml"
    config.write_text(f"""
        [pipelines.latest]
        source = "kafka://${{BROKER}}/{topic.name}"
        into = "shop.latest"
        using = "iceberg"
        key = ["a", "b"]
        properties.write_mode = "copy_on_write"

        [pipelines.all]
        source = "{kafka.uri(topic.name)}"
        into = "delta.`{tmp_path}/all`"
        exclude = "a, b"
        [pipelines.all.options]
        fetch.wait.max.ms = 10

        [pipelines.broken]
        source = "{kafka.uri("absent")}"
        into = "broken"
    """)
    assert "needs the variable BROKER" in ingest(lakelet, "--config", config, "--once", status=2)
    lakelet = Lakelet(lakelet.binary, lakelet.lake, {"BROKER": kafka.address})
    assert "Error: Pipeline broken" in ingest(lakelet, "--config", config, "--once", status=1)
    ingest(lakelet, "--config", config, "--once", "--pipeline", "all,latest")
    assert tuples(lakelet, f"FROM shop.latest; FROM delta.`{tmp_path}/all` ORDER BY c") == [(1, 1, 2), (1,), (2,)]


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--into", "t", "--using", "csv"),
        ("--into", "t", "--interval", "soon"),
        ("--into", "t", "--key", "a,,b"),
        ("--into", "t", "--snapshot-by", "week(ts)"),
        ("--into", "t", "--dead-letter", "T"),
        ("--into", "a b"),
    ],
)
def test_bad_flags_are_usage_errors(lakelet, dead_broker, flags):
    assert "hunter2" not in ingest(lakelet, f"kafka://me:hunter2@{dead_broker}/t", "--once", *flags, status=2)
