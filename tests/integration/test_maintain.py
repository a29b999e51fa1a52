"""`lakelet maintain`, and the compaction that follows commits."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from support.table_kinds import DELTA, TableKind, every_mode

DAY = 24 * 3600


def maintain_command(lakelet, *words):
    return [str(lakelet.binary), "maintain", "--lake", str(lakelet.lake), *map(str, words)]


def maintain(lakelet, *words, status=0):
    process = subprocess.run(
        maintain_command(lakelet, *words), capture_output=True, text=True, timeout=300, check=False
    )
    assert process.returncode == status, process.stderr
    return process.stdout + process.stderr


def inserts(table, count, start=0):
    return "".join(f"INSERT INTO {table} VALUES ({i}, 0);" for i in range(start, start + count))


def create(lakelet, table, clauses="", files=6):
    lakelet.run(f"CREATE TABLE {table} (id BIGINT, n BIGINT) {clauses}; {inserts(table, files)}")


def count_files(lakelet, table):
    return lakelet.value(f"SELECT count(*) FROM lake_files('{table}')")


def stored(lakelet):
    return {path: path.stat().st_mtime_ns for path in Path(lakelet.lake).rglob("*") if path.is_file()}


def test_only_own_tables_are_maintained_unasked(lakelet):
    lakelet.run("CREATE NAMESPACE sales; CREATE VIEW v AS SELECT 1")
    create(lakelet, "sales.own", "USING iceberg")
    create(lakelet, "opted_out", "TBLPROPERTIES ('lakelet.maintain' = 'false')")
    for table in ("foreign_a", "foreign_b"):
        for i in range(6):
            write_deltalake(lakelet.location(table), pa.table({"id": [i]}), mode="append")
    tables = ["sales.own", "opted_out", "foreign_a", "foreign_b"]

    before = stored(lakelet)
    assert maintain(lakelet, "--dry-run") == "sales.own: compact due: small_files is 6 (OPTIMIZE sales.own)\n"
    assert stored(lakelet) == before
    assert maintain(lakelet) == "sales.own: compact done: 6 files rewritten as 1\n"
    assert [count_files(lakelet, table) for table in tables] == [1, 6, 6, 6]
    assert maintain(lakelet) == "Nothing is due.\n"

    lakelet.run("ALTER TABLE foreign_a SET TBLPROPERTIES ('lakelet.maintain' = 'true')")
    maintain(lakelet)
    assert [count_files(lakelet, table) for table in tables] == [1, 6, 1, 6]
    maintain(lakelet, "opted_out", lakelet.location("foreign_b"))
    assert [count_files(lakelet, table) for table in tables] == [1, 1, 1, 1]
    assert {path for path in before if path.suffix == ".parquet"} <= stored(lakelet).keys()


def test_a_failing_table_does_not_stop_the_rest(lakelet):
    for table in "abc":
        create(lakelet, table)
    (Path(lakelet.location("a")) / "_delta_log/00000000000000000002.json").write_text("{")
    Path(lakelet.value("SELECT min(path) FROM lake_files('b')")).unlink()
    report = maintain(lakelet, status=1)
    assert "Error: main.a: open failed" in report
    assert "Error: main.b: compact failed" in report
    assert count_files(lakelet, "c") == 1

    create(lakelet, "d")
    assert "missing does not exist" in maintain(lakelet, "missing", "d", status=1)
    assert count_files(lakelet, "d") == 1
    for words in (["--interval", "5s"], ["--watch", "--interval", "soon"], ["--watch", "--interval", "0"]):
        assert "--interval needs" in maintain(lakelet, *words, status=2)


@pytest.mark.parametrize("format", ["delta", "iceberg"])
def test_indexes_and_old_orphans(lakelet, format):
    lakelet.run(f"CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) USING {format}; INSERT INTO t VALUES (1, 1)")
    folder = Path(lakelet.location("t"))
    shutil.rmtree(folder / "_lakelet/index")
    [live] = [Path(file["path"]) for file in lakelet.rows("FROM lake_files('t')")]
    old, young = live.with_name("old.tmp"), live.with_name("young.tmp")
    for orphan, days in ((old, 8), (young, 6)):
        orphan.write_text("12345")
        os.utime(orphan, (time.time() - days * DAY,) * 2)
    due = lakelet.rows("SELECT metric, value, action FROM lake_health('t') WHERE action IS NOT NULL")
    assert {row["metric"]: row["value"] for row in due} == {"unindexed_files": 1, "orphan_bytes": 5}

    lakelet.run("ALTER TABLE t SET TBLPROPERTIES ('lakelet.maintain.orphans' = 'false')")
    assert maintain(lakelet) == "main.t: index done: 1 file indexed\n"
    lakelet.run(";".join(row["action"] for row in due))
    assert (old.exists(), young.exists()) == (False, True)
    assert lakelet.value("SELECT count(action) FROM lake_health('t')") == 0


def test_checkpoint_and_expiry_follow_the_table(lakelet):
    create(lakelet, "t", "TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')", files=25)
    folder = Path(lakelet.location("t"))
    (folder / "running-write.parquet").write_text("")
    tasks = [line.split()[1] for line in maintain(lakelet).splitlines()]
    assert tasks == ["compact", "expire", "checkpoint"]
    assert len(list(folder.glob("*.parquet"))) == 2
    assert lakelet.value("SELECT count(*) FROM t") == 25


def test_watch_goes_on_until_it_is_stopped(lakelet):
    create(lakelet, "a")
    create(lakelet, "b", "TBLPROPERTIES ('lakelet.maintain' = 'false')")
    command = maintain_command(lakelet, "--watch", "--interval", "0.05s")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert watch.stdout.readline().startswith("main.a: compact done")
            lakelet.run("ALTER TABLE b SET TBLPROPERTIES ('lakelet.maintain' = 'true')")
            assert watch.stdout.readline().startswith("main.b: compact done")
        finally:
            watch.send_signal(signal.SIGTERM)
        assert watch.wait(timeout=300) == 0


@every_mode
def test_upserts_keep_a_table_compact(lakelet, kind):
    upserts = "".join(f"INSERT OR REPLACE INTO t VALUES ({i}, 0), (-1, {i});" for i in range(1, 51))
    lakelet.run(
        f"CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) {kind.clauses()}; INSERT INTO t VALUES (-1, 0), (0, 0)"
    )
    first = lakelet.value("SELECT version FROM lake_history('t') LIMIT 1")
    report = lakelet.run(upserts)
    assert lakelet.rows("SELECT count(*) AS c, sum(n) AS n FROM t") == [{"c": 52, "n": 50}]
    assert lakelet.value("SELECT sum(value) FROM lake_health('t') WHERE metric IN ('files', 'log_files')") < 40
    # Each statement reports its own version, and nothing was deleted.
    own = lakelet.rows("SELECT version FROM lake_history('t') WHERE rows_updated > 0")
    assert {row["version"] for row in own} <= {int(line.rsplit(maxsplit=1)[1]) for line in report.splitlines()}
    assert lakelet.value(f"SELECT sum(id) FROM t VERSION AS OF {first}") == -1


def test_compaction_is_tiered(lakelet):
    lakelet.run("CREATE TABLE t (id BIGINT, n BIGINT); INSERT INTO t SELECT hash(i) // 2, 0 FROM range(100000) r(i)")
    large = lakelet.value("SELECT path FROM lake_files('t')")
    lakelet.run(inserts("t", 60))
    assert count_files(lakelet, "t") == 61
    lakelet.run(inserts("t", 90, 60))
    assert lakelet.value("SELECT count(*) FROM lake_history('t') WHERE operation = 'OPTIMIZE'") == 2
    assert count_files(lakelet, "t") < 30
    assert large in [file["path"] for file in lakelet.rows("FROM lake_files('t')")]
    assert lakelet.value("SELECT count(*) FROM t") == 100150


@pytest.mark.parametrize("table_format", ["delta", "iceberg"])
@pytest.mark.parametrize(("deleted", "left_early", "left_late"), [(9, 54000, 54000), (11, 66000, 0), (31, 0, 0)])
def test_the_more_rows_of_a_file_are_deleted_the_sooner_it_is_rewritten(
    lakelet, table_format, deleted, left_early, left_late
):
    lakelet.run(f"""
        CREATE TABLE t USING {table_format} TBLPROPERTIES ('write_mode' = 'merge_on_read')
        AS SELECT (hash(i) // 2)::BIGINT AS id, i AS n FROM range(600000) r(i);
        DELETE FROM t WHERE n % 100 < {deleted}
    """)
    for commits, left in ((110, left_early), (30, left_late)):
        lakelet.run(inserts("t", commits, 1))
        assert (
            lakelet.value("SELECT sum(row_count) FROM lake_files('t')")
            == lakelet.value("SELECT count(*) FROM t") + left
        )
    assert lakelet.value("SELECT count(*) FROM t") == 6000 * (100 - deleted) + 140


@pytest.mark.parametrize(("rows", "is_merged"), [(1, True), (3000, False)], ids=["tiny groups", "filled groups"])
def test_hudi_merges_only_tiny_groups_at_the_price_of_archival(lakelet, rows, is_merged):
    properties = "TBLPROPERTIES ('hoodie.parquet.small.file.limit' = '0')"
    insert = f"INSERT INTO t SELECT hash(i) // 2, hash(-i) // 2 FROM range({rows}) r(i);"
    lakelet.run(f"CREATE TABLE t (id BIGINT, n BIGINT) USING hudi {properties}; {insert * 110}")
    active = list((Path(lakelet.location("t")) / ".hoodie/timeline").glob("*commit"))
    assert (count_files(lakelet, "t") < 110) == is_merged
    assert (len(active) > 31) == is_merged
    assert lakelet.value("SELECT count(*) FROM t") == 110 * rows


@pytest.mark.parametrize("table_format", ["delta", "hudi"])
def test_files_that_leave_a_table_leave_the_memory(lakelet, table_format):
    lakelet.run(f"CREATE TABLE t USING {table_format} AS SELECT 1::BIGINT AS id, 0::BIGINT AS n")
    updates = "UPDATE t SET n = n + 1;" * 10
    cached = "SELECT count(DISTINCT path) AS files FROM duckdb_external_file_cache() WHERE path LIKE '%.parquet'"
    assert lakelet.rows(f"{updates} SELECT n FROM t; {cached}") == [{"n": 10}, {"files": 1}]


def test_a_base_file_that_gains_a_log_stays_in_memory(lakelet):
    lakelet.run("""
        CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) USING hudi TBLPROPERTIES ('type' = 'mor');
        INSERT INTO t SELECT i, i FROM range(100000) r(i)
    """)
    cached = "SELECT count(DISTINCT path) AS files FROM duckdb_external_file_cache() WHERE path LIKE '%.parquet'"
    assert lakelet.rows(f"UPDATE t SET n = n + 1 WHERE n = 5; {cached}") == [{"files": 1}]


@pytest.mark.parametrize(
    "off", ["SET auto_compact = false", "ALTER TABLE t SET TBLPROPERTIES ('lakelet.auto-compact' = 'false')", "foreign"]
)
def test_compaction_after_commits_can_be_off(lakelet, off):
    if off == "foreign":
        write_deltalake(lakelet.location("t"), pa.table({"id": [0], "n": [0]}))
        off = ""
    else:
        create(lakelet, "t", files=1)
    lakelet.run(f"{off}; {inserts('t', 75)}")
    assert count_files(lakelet, "t") == 76


def test_a_failed_compaction_is_only_a_warning(lakelet):
    create(lakelet, "t", files=60)
    Path(lakelet.value("SELECT min(path) FROM lake_files('t')")).unlink()
    process = lakelet.attempt(inserts("t", 5, 60))
    assert process.returncode == 0
    assert "Warning: The commit stands, but table main.t could not be compacted" in process.stderr
    assert count_files(lakelet, "t") == 65
    assert len(list(Path(lakelet.location("t")).glob("*.parquet"))) == 64


def test_a_tag_holds_back_the_trimming_of_a_delta_log(lakelet):
    create(lakelet, "t", TableKind(DELTA, "copy_on_write").clauses(checkpoint_interval=2), files=5)
    log = Path(lakelet.location("t")) / "_delta_log"

    def oldest_after_a_month():
        for file in log.iterdir():
            os.utime(file, (time.time() - 31 * DAY,) * 2)
        lakelet.run(inserts("t", 2))
        return min(int(file.stem) for file in log.glob("*.json"))

    lakelet.run("ALTER TABLE t CREATE TAG three AS OF VERSION 3")
    assert oldest_after_a_month() == 2
    assert lakelet.value("SELECT count(n) FROM t VERSION AS OF 'three'") == 3
    # Its RETAIN runs out.
    tags = log.parent / "_lakelet/tags.json"
    content = json.loads(tags.read_text())
    content["tags"][0]["expiresMicros"] = 1
    tags.write_text(json.dumps(content))
    lakelet.run("VACUUM t")
    assert oldest_after_a_month() == 6

    tags.write_text("{")
    assert "tags.json are damaged" in lakelet.fails("VACUUM t RETAIN 0 HOURS FORCE")
