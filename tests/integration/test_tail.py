"""`lakelet tail`, as a service would run it."""

import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from support.command import TIMEOUT_SECONDS
from support.handmade_hudi import HudiTable, instant
from support.table_kinds import every_format


@contextmanager
def tailing(lakelet, *options):
    command = [lakelet.binary, "tail", "--lake", lakelet.lake, "--interval", "20ms", *options]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(list(map(str, command)), env=os.environ | lakelet.env, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def once(lakelet, *options, status=0):
    """The changes, or for another status the message."""
    with tailing(lakelet, "--once", *options) as process:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == status, errors
    return errors if status else [json.loads(line) for line in output.splitlines()]


def brief(changes):
    return [(change["_change_type"], change["id"]) for change in changes]


def read(process, count):
    return [json.loads(process.stdout.readline()) for _ in range(count)]


def stop(process):
    process.terminate()
    rest = [json.loads(line) for line in process.stdout]
    assert process.wait(TIMEOUT_SECONDS) == 0
    return rest


@every_format
def test_a_consumer_follows_stops_and_resumes(lakelet, kind):
    lakelet.run(f"CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR) {kind.clauses()}")
    with tailing(lakelet, "t", "--consumer", "a") as process:
        assert "from its next commit" in process.stderr.readline()
        lakelet.run("INSERT INTO t VALUES (1, 'a\n\"'), (2, NULL)")
        seen = read(process, 2)
        lakelet.run("UPDATE t SET v = 'b' WHERE id = 2")
        seen += read(process, 2)
        assert stop(process) == []
    first = seen[0]["_commit_version"]
    lakelet.run(f"OPTIMIZE t; DELETE FROM t WHERE id = 1; RESTORE TABLE t TO VERSION AS OF {first}")
    seen += once(lakelet, "t", "--consumer", "a", "--from", first)
    lakelet.run("DELETE FROM t WHERE id = 2")
    seen += once(lakelet, lakelet.location("t"), "--consumer", "a")
    assert seen == lakelet.rows("FROM table_changes('t', 0)") == once(lakelet, "t", "--from", first)
    assert once(lakelet, "t", "--consumer", "a") == once(lakelet, "t") == []
    assert once(lakelet, "t", "--consumer", "a", "--reset", "--from", "2000-01-01") == seen

    lakelet.run("INSERT INTO t VALUES (3, 'c'); INSERT OVERWRITE t VALUES (4, 'd'); VACUUM t RETAIN 0 HOURS FORCE")
    for _ in range(2):
        assert once(lakelet, "t", "--consumer", "a", status=1)


@every_format
def test_a_consumer_that_has_had_no_change_yet_keeps_its_start(lakelet, kind):
    lakelet.run(f"CREATE TABLE t (id INT) {kind.clauses()}")
    assert once(lakelet, "t", "--consumer", "a", "--from", 0) == []
    lakelet.run("INSERT INTO t VALUES (1)")
    after = lakelet.value("SELECT max(timestamp) + INTERVAL 1 MICROSECOND FROM lake_history('t')")
    assert once(lakelet, "t", "--consumer", "b", "--from", after) == []
    lakelet.run("INSERT INTO t VALUES (2)")
    assert brief(once(lakelet, "t", "--consumer", "a")) == [("insert", 1), ("insert", 2)]
    assert brief(once(lakelet, "t", "--consumer", "b")) == [("insert", 2)]
    assert once(lakelet, "t", "--from", "2999-01-01") == []


def test_an_iceberg_rollback_keeps_the_columns_that_came_since(lakelet):
    lakelet.run("CREATE TABLE t (id INT PRIMARY KEY) USING iceberg; INSERT INTO t VALUES (1)")
    first = lakelet.value("SELECT version FROM lake_history('t')")
    lakelet.run(f"""ALTER TABLE t ADD COLUMN v INT; UPDATE t SET v = 5;
                    CALL system.rollback_to_snapshot('t', {first})""")
    assert [change["v"] for change in once(lakelet, "t", "--from", 0)] == [None, None, 5, 5, None]


def test_a_signal_ends_the_commit_and_a_crash_repeats_it(lakelet):
    rows = 20_000  # more than a pipe holds
    lakelet.run("CREATE TABLE t (id INT);" + f"INSERT INTO t FROM range({rows});" * 3)
    with tailing(lakelet, "t", "--consumer", "a", "--from", 1) as process:
        read(process, 1)
    with tailing(lakelet, "t", "--consumer", "a") as process:
        seen = read(process, 1) + stop(process)
    assert Counter(change["_commit_version"] for change in seen) == {1: rows}
    with tailing(lakelet, "t", "--consumer", "a") as process:
        assert read(process, 1)[0]["_commit_version"] == 2
        process.send_signal(signal.SIGKILL)
    with tailing(lakelet, "t", "--consumer", "a") as process:
        read(process, 1)
        process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == 0
    assert Counter(change["_commit_version"] for change in once(lakelet, "t", "--consumer", "a")) == {2: rows, 3: rows}


def test_a_position_is_guarded(lakelet):
    lakelet.run("CREATE TABLE t AS SELECT 1 AS id")
    assert once(lakelet, "t", "--from", 1) == []
    assert "does not exist" in once(lakelet, "t", "--from", 2, status=1)
    assert "cannot be called" in once(lakelet, "t", "--consumer", "../a", status=1)
    assert "--reset needs" in once(lakelet, "t", "--reset", status=2)
    file = Path(lakelet.location("t"), "_lakelet/consumers/a.json")
    with tailing(lakelet, "t", "--consumer", "a") as process:
        process.stderr.readline()
        stored = file.read_text()
        file.write_text(stored + " ")
        lakelet.run("INSERT INTO t VALUES (2)")
        assert process.wait(TIMEOUT_SECONDS) == 3

    lakelet.run("DROP TABLE t; CREATE TABLE t AS SELECT 3 AS id; INSERT INTO t VALUES (4)")
    file.parent.mkdir(parents=True)
    for text, cause in [(stored, "made again"), (stored[:9], "damaged"), ('{"formatVersion": 2}', "newer Lakelet")]:
        file.write_text(text)
        assert cause in once(lakelet, "t", "--consumer", "a", status=1)
    assert brief(once(lakelet, "t", "--consumer", "a", "--reset", "--from", 1)) == [("insert", 4)]


def test_a_position_is_kept_on_s3(lakelet_s3):
    lakelet_s3.run("CREATE TABLE t (id INT PRIMARY KEY) USING iceberg; INSERT INTO t VALUES (1), (2)")
    assert len(once(lakelet_s3, "t", "--consumer", "a", "--from", 0)) == 2
    lakelet_s3.run("DELETE FROM t WHERE id = 1")
    assert brief(once(lakelet_s3, "t", "--consumer", "a")) == [("delete", 1)]
    assert once(lakelet_s3, "t", "--consumer", "a") == []


def test_a_hudi_write_that_completes_late_is_not_missed(lakelet, tmp_path):
    table = HudiTable(tmp_path / "t")
    first = table.commit(1, table.base("a", 1, [(1, "first")]))
    table.pending(2, "deltacommit")
    log = table.log("a", 2, [(1, "late")])
    table.commit(3, table.base("b", 3, [(3, "early")]))
    assert brief(once(lakelet, table.folder, "--consumer", "a", "--from", 0)) == [("insert", 1), ("insert", 3)]
    late = table.commit(2, log, completion=4)
    (table.timeline / f"{instant(2)}.deltacommit.requested").unlink()
    table.archive(first, late)
    assert brief(once(lakelet, table.folder, "--consumer", "a")) == [("update_preimage", 1), ("update_postimage", 1)]


def test_without_completion_times_it_waits_for_a_pending_hudi_write(lakelet, tmp_path):
    table = HudiTable(tmp_path / "t", version=6)
    table.commit(1, table.base("a", 1, [(1, "first")]))
    table.pending(2, "deltacommit")
    log = table.log("a", 2, [(2, "late")], slice_time=1)
    table.commit(3, table.log("a", 3, [(3, "early")], slice_time=1, number=2))
    assert brief(once(lakelet, table.folder, "--consumer", "a", "--from", 0)) == [("insert", 1)]
    table.commit(2, log)
    assert brief(once(lakelet, table.folder, "--consumer", "a")) == [("insert", 2), ("insert", 3)]


def test_changes_reach_kafka_in_the_order_of_each_key(lakelet, kafka):
    topic = kafka.fresh_topic(3)
    lakelet.run("CREATE TABLE t (v INT, id INT PRIMARY KEY); INSERT INTO t SELECT 0, range FROM range(50)")
    for change in ("UPDATE t SET v = 1 WHERE id % 2 = 0", "DELETE FROM t WHERE id < 10"):
        lakelet.run(change)
        assert once(lakelet, "t", "--from", 0, "--consumer", "k", "--into", kafka.uri(topic)) == []
    messages = [(json.loads(key), json.loads(value)) for key, value in kafka.consume(topic)]
    expected = [({"id": change["id"]}, change) for change in lakelet.rows("FROM table_changes('t', 0)")]
    assert sorted(messages, key=lambda message: message[0]["id"]) == sorted(expected, key=lambda m: m[0]["id"])
