"""Pipelines from a real Kafka broker: their positions, faults, histories and settings."""

import json
import random
import socket

import pytest

from support.command import Lakelet
from support.http_server import Response, http_server
from support.ingest import Ingester, ingest, kill_repeatedly
from support.kafka import USER, WAIT_SECONDS
from support.topics import Topic, envelope, every_format, tuples


@pytest.fixture
def dead_broker():
    """The address of a port that the test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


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
