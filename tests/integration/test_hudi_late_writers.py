"""Hudi's instants that complete after later ones, and runs of a plan that were overtaken."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from support.command import Lakelet
from support.faces import publish_and_compare
from support.faulty_proxy import Fault, faulty_proxy
from support.session import Session

both_versions = pytest.mark.parametrize("version", [6, 9])
COMPACT = "CALL run_compaction(op => 'execute', table => 't')"
SCHEDULE = "CALL run_compaction(op => 'schedule', table => 't')"
ARCHIVE = "CALL archive_commits(table => 't', min_commits => 2, max_commits => 2)"


def create(lakelet, version=9, mode="merge_on_read"):
    lakelet.run(f"""CREATE TABLE t (id INT PRIMARY KEY, n INT, p INT) USING hudi PARTITIONED BY (p)
                      TBLPROPERTIES ('format-version' = '{version}', 'write_mode' = '{mode}');
                    INSERT INTO t VALUES (0, 0, 0), (1, 0, 1); UPDATE t SET n = 1 WHERE p = 0""")


def values(lakelet, source="t"):
    return lakelet.value(f"SELECT list(n ORDER BY id) FROM {source}")


@pytest.mark.parametrize("face", ["delta", "iceberg"])
def test_a_face_gets_the_rows_of_a_write_that_completed_late(lakelet, face):
    create(lakelet, mode="copy_on_write")
    with Session(lakelet) as late:
        late.rows("BEGIN; INSERT INTO t VALUES (5, 5, 5)")
        lakelet.run("INSERT INTO t VALUES (6, 6, 6)")
        publish_and_compare(lakelet, face)
        late.rows("COMMIT")
    assert publish_and_compare(lakelet, face)[1].num_rows == 4


@both_versions
def test_cleaning_keeps_what_a_savepoint_gained_from_an_earlier_plan(lakelet, version):
    create(lakelet, version)
    lakelet.run(f"""{SCHEDULE}; UPDATE t SET n = 2 WHERE p = 1; CALL create_savepoint('t'); {COMPACT};
                    UPDATE t SET n = 3; OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE; CALL rollback_to_savepoint('t')""")
    assert values(lakelet) == [1, 2]


@both_versions
def test_a_rollback_passes_through_versions_that_were_cleaned(lakelet, version):
    create(lakelet, version)
    lakelet.run("CALL create_savepoint('t');" + "UPDATE t SET n = n + 1; OPTIMIZE t;" * 3)
    lakelet.run("VACUUM t RETAIN 0 HOURS FORCE; CALL rollback_to_savepoint('t')")
    assert values(lakelet) == [1, 0]


@both_versions
def test_archival_keeps_the_definition_of_a_write_that_completed_late(lakelet, version):
    create(lakelet, version)
    with Session(lakelet) as late:
        late.rows("BEGIN; INSERT INTO t VALUES (5, 5, 5); ALTER TABLE t SET TBLPROPERTIES ('team' = 'night shift')")
        lakelet.run("UPDATE t SET n = n + 1 WHERE p = 1;" * 3)
        late.rows("COMMIT")
    lakelet.run(ARCHIVE)
    assert "night shift" in lakelet.run("SHOW TBLPROPERTIES t")
    lakelet.run(f"UPDATE t SET n = 9 WHERE p = 1; {ARCHIVE}")
    assert len(lakelet.rows("CALL show_commits('t')")) == 2
    assert "night shift" in lakelet.run("SHOW TBLPROPERTIES t")


@both_versions
def test_a_long_write_outlasts_the_archival_of_a_busy_table(lakelet, version):
    create(lakelet, version)
    with Session(lakelet) as busy, Session(lakelet) as late:
        busy.rows("BEGIN; UPDATE t SET n = 1 WHERE p = 1")
        late.rows("BEGIN; INSERT INTO t VALUES (5, 5, 5)")
        busy.rows("COMMIT;" + "UPDATE t SET n = n + 1 WHERE p = 1;" * 3 + ARCHIVE)
        late.rows("COMMIT")
    assert values(lakelet) == [1, 4, 5]


def test_archival_removes_the_heartbeat_of_a_writer_that_died_after_its_commit(lakelet):
    create(lakelet)
    oldest = lakelet.value("SELECT min(version) FROM lake_history('t')")
    heartbeat = Path(lakelet.location("t"), ".hoodie", ".heartbeat", str(oldest))
    heartbeat.parent.mkdir(exist_ok=True)
    heartbeat.touch()
    lakelet.run(ARCHIVE)
    assert not heartbeat.exists()


def run_with_pause(lakelet, minio, sql, meanwhile):
    """Runs `meanwhile` just before the first base file of `sql` is stored."""
    with faulty_proxy(minio, re.compile(r"_\d{17}\.parquet[ ?]")) as proxy:
        proxy.faults, proxy.before_losing = [Fault.LOSE_REQUEST], meanwhile
        process = Lakelet(lakelet.binary, lakelet.lake, proxy.env).attempt(sql)
        assert not proxy.faults
    return process


@pytest.mark.parametrize("mode", ["merge_on_read", "copy_on_write"])
def test_an_upsert_that_loses_the_group_that_it_filled_is_not_run_again(lakelet_s3, minio, mode):
    create(lakelet_s3, mode=mode)
    upsert = """CREATE TEMP SEQUENCE runs;
                INSERT OR REPLACE INTO t SELECT *, id // 2 FROM (VALUES (0, 10 * nextval('runs')), (2, 20)) v(id, n)"""
    process = run_with_pause(lakelet_s3, minio, upsert, lambda: lakelet_s3.run("INSERT INTO t VALUES (3, 30, 1)"))
    assert process.returncode == 0, process.stderr
    assert values(lakelet_s3) == [10, 0, 20, 30]
    assert lakelet_s3.value("SELECT count(DISTINCT _hoodie_file_name) FROM t WHERE p = 1") == 2


def test_an_upsert_fills_no_group_beside_a_running_write(lakelet):
    create(lakelet)
    with Session(lakelet) as slow:
        slow.rows("BEGIN; INSERT OR REPLACE INTO t VALUES (1, 5, 1)")
        lakelet.run("INSERT OR REPLACE INTO t VALUES (0, 10, 0), (2, 20, 1)")
        slow.rows("COMMIT")
    assert values(lakelet) == [10, 5, 20]


def test_a_creation_that_fails_before_any_upload_leaves_nothing(lakelet_s3):
    rows = "SELECT if(range < 999999, range::VARCHAR, 'x')::INT AS n FROM range(1000000)"
    assert "'x'" in lakelet_s3.fails(f"SET threads = 1; CREATE SCHEMA s; CREATE TABLE s.t USING hudi AS {rows}")
    lakelet_s3.run("DROP SCHEMA s")


def test_a_compaction_that_was_taken_for_dead_spares_the_files_of_the_next_run(lakelet_s3, minio):
    create(lakelet_s3)
    time = lakelet_s3.rows(SCHEDULE)[0]["timestamp"]
    home = lakelet_s3.location("t").removeprefix("s3://") + "/.hoodie"

    def take_over():
        for name in (f".heartbeat/{time}", f"timeline/{time}.compaction.inflight"):
            minio.filesystem.delete_file(f"{home}/{name}")
        lakelet_s3.run(COMPACT)

    run_with_pause(lakelet_s3, minio, COMPACT, take_over)
    assert values(lakelet_s3, f"lake_scan('{lakelet_s3.location('t')}', read_optimized := true)") == [1, 0]


def test_a_compaction_leaves_out_a_group_that_an_earlier_write_ended_meanwhile(lakelet_s3, minio):
    create(lakelet_s3)
    with Session(lakelet_s3) as late:
        late.rows("BEGIN; INSERT OVERWRITE t VALUES (7, 7, 7)")
        lakelet_s3.run(SCHEDULE)
        process = run_with_pause(lakelet_s3, minio, COMPACT, lambda: late.rows("COMMIT"))
    assert process.returncode == 0, process.stderr
    lakelet_s3.run(f"INSERT INTO t VALUES (8, 8, 8); VACUUM t RETAIN 0 HOURS FORCE; {ARCHIVE}")
    assert len(lakelet_s3.rows("CALL show_commits('t')")) == 2
    assert values(lakelet_s3) == [7, 8]


def test_local_instants_do_not_run_ahead_of_the_zone_of_the_other_writers(lakelet):
    create(lakelet)
    home = Path(lakelet.location("t"), ".hoodie")
    properties = home / "hoodie.properties"
    properties.write_text(properties.read_text().replace("timezone=UTC", "timezone=LOCAL"))
    for file in home.glob("timeline/*.requested"):
        requested = datetime.strptime(file.name[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
        os.utime(file, (requested, requested))

    lakelet.env = {**lakelet.env, "TZ": "JST-9"}
    lakelet.run("UPDATE t SET n = 2")
    newest = lakelet.value("SELECT max(version) FROM lake_history('t')")
    assert str(newest)[:12] <= f"{datetime.now(UTC):%Y%m%d%H%M}"
