"""The built command under SIGKILL, on a full disk, and while its object store restarts."""

import itertools
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random

from support.command import TIMEOUT_SECONDS, Lakelet
from support.minio import Minio
from support.session import Session, StatementError
from support.small_disk import small_disk
from support.table_kinds import FORMATS, TableKind, every_mode
from tools.minio import BUCKET, running_server

ROWS = 300
# A finding would be a second row.
AUDIT = "CALL system.check_table('t'); SELECT count(*) AS rows, min(n) AS least, max(n) AS most FROM t"


def create(lakelet, kind):
    lakelet.run(f"""CREATE TABLE t (id BIGINT PRIMARY KEY, p INT, n BIGINT) {kind.clauses("p", checkpoint_interval=2)};
                    INSERT INTO t SELECT range, range % 2, 0 FROM range({ROWS})""")


def updates_in(lakelet):
    """The table must be sound, and each update must have reached all rows or none."""
    [found] = lakelet.rows(AUDIT)
    assert (found["rows"], found["least"]) == (ROWS, found["most"])
    return found["most"]


@every_mode
def test_kills_during_writes_and_maintenance(lakelet, kind):
    create(lakelet, kind)
    random = Random(str(kind))
    steps = ["UPDATE t SET n = n + 1", "OPTIMIZE t ZORDER BY (n, id)", "VACUUM t RETAIN 0 HOURS FORCE"]
    updates = 0
    for victim in steps:
        with Session(lakelet) as session:
            try:
                for number, sql in enumerate(itertools.cycle(steps)):
                    if number == len(steps) + steps.index(victim):
                        threading.Timer(random.uniform(0, 0.01), session.process.kill).start()
                    session.rows(sql)
                    updates += sql == steps[0]
            except StatementError as error:
                status = error.status
        assert status == -9
        acknowledged, updates = updates, updates_in(lakelet)
        assert updates - acknowledged in ((0, 1) if sql == steps[0] else (0,))
    lakelet.run(";".join(steps))
    assert updates_in(lakelet) == updates + 1


def test_vacuum_outlasts_a_hudi_tag_that_a_kill_left_without_its_savepoint(lakelet):
    lakelet.run(
        "CREATE TABLE t USING hudi AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2); ALTER TABLE t CREATE TAG a"
    )
    file = Path(lakelet.location("t"), "_lakelet/tags.json")
    stored = json.loads(file.read_text())
    first = lakelet.value("SELECT min(version) FROM lake_history('t')")
    lakelet.run("ALTER TABLE t DROP TAG a; VACUUM t RETAIN 0 HOURS FORCE")
    stored["tags"][0] |= {"name": "", "version": first}
    file.write_text(json.dumps(stored))
    assert "cleaned" in lakelet.fails(f"FROM t VERSION AS OF {first}")
    assert lakelet.value("VACUUM t RETAIN 0 HOURS FORCE; FROM t") == 2


@every_mode
def test_a_disk_that_fills_at_each_point_of_a_write(lakelet_binary, tmp_path, kind):
    with small_disk(lakelet_binary, tmp_path) as (lakelet, leave):
        create(lakelet, kind)
        for pages in itertools.count():
            leave(pages)
            process = lakelet.attempt("UPDATE t SET n = n + 1")
            if process.returncode == 0:
                break
            assert process.returncode == 1 and re.search("disk is full|size limit", process.stderr), process.stderr
        assert pages > 0 and updates_in(lakelet) == 1
        leave(None)
        lakelet.run("UPDATE t SET n = n + 1; OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
        assert updates_in(lakelet) == 2


def test_writers_while_minio_restarts(lakelet_binary, tmp_path):
    all_are_writing = threading.Barrier(len(FORMATS) + 1)
    has_written, has_restarted = threading.Event(), threading.Event()

    def write(format):
        lakelet = Lakelet(lakelet_binary, minio.fresh_uri(), minio.env)
        acknowledged = unknown = since_restart = 0
        try:
            create(lakelet, TableKind(format, "merge_on_read"))
        finally:
            all_are_writing.wait(TIMEOUT_SECONDS)
        with Session(lakelet) as session:
            while since_restart < 2:
                began_in_calm = has_restarted.is_set()
                try:
                    session.rows("UPDATE t SET n = n + 1")
                    acknowledged += 1
                    since_restart += began_in_calm
                    has_written.set()
                except StatementError as error:
                    if began_in_calm or error.status not in (1, 3, 4):
                        raise
                    unknown += error.status == 4
        assert acknowledged <= updates_in(lakelet) <= acknowledged + unknown

    with ExitStack() as running, ThreadPoolExecutor(len(FORMATS)) as pool:
        minio = Minio(running.enter_context(running_server(tmp_path)))
        minio.filesystem.create_dir(BUCKET)
        writers = [pool.submit(write, format) for format in FORMATS]
        try:
            all_are_writing.wait(TIMEOUT_SECONDS)
            assert has_written.wait(TIMEOUT_SECONDS)
            running.close()  # by SIGKILL
            running.enter_context(running_server(tmp_path, minio.server))
        finally:
            has_restarted.set()
        for writer in writers:
            writer.result()
