"""Indexes spare a write its data files, and whatever happens to them, results stay the same."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest

from support.command import Lakelet
from support.faulty_proxy import faulty_proxy
from support.session import Session
from support.table_kinds import DELTA, KINDS, TableKind, every_format

ROWS = 20_000
KEY = "md5(i::VARCHAR)::UUID::VARCHAR"
MERGED = [kind for kind in KINDS if kind.write_mode == "merge_on_read"]
MERGED_DELTA = TableKind(DELTA, "merge_on_read")


def rows(numbers, value):
    return f"SELECT {KEY} AS id, {value} AS seq, i AS n FROM range({numbers}) r(i)"


def create(lakelet, kind, name="t"):
    """Two files, both of which span all the keys."""
    clauses = kind.clauses().replace("TBLPROPERTIES (", "TBLPROPERTIES ('ordering_field' = 'seq', ")
    lakelet.run(f"""CREATE TABLE {name} (id VARCHAR PRIMARY KEY, seq INT, n BIGINT) {clauses};
                    INSERT INTO {name} {rows(f"0, {ROWS}, 2", 5)}; INSERT INTO {name} {rows(f"1, {ROWS}, 2", 5)}""")


def index_files(lakelet, table="t"):
    return sorted(Path(lakelet.location(table), "_lakelet").rglob("*.idx"))


def data_files(lakelet):
    return {row["path"] for row in lakelet.rows("FROM lake_files('t')")}


def unindexed(lakelet, table="t"):
    return sum(row["unindexed_files"] for row in lakelet.rows(f"SHOW INDEXES FROM {table}"))


def rows_by_seq(lakelet):
    return {row["seq"]: row["rows"] for row in lakelet.rows("SELECT seq, count(*) AS rows FROM t GROUP BY seq")}


@contextmanager
def unreadable(paths):
    """Some formats know their files by listing them, so the names and sizes stay."""
    contents = {path: Path(path).read_bytes() for path in paths}
    for path, content in contents.items():
        Path(path).write_bytes(bytes(len(content)))
    yield
    for path, content in contents.items():
        Path(path).write_bytes(content)


@pytest.mark.parametrize("kind", MERGED, ids=str)
def test_a_whole_row_upsert_reads_no_data_file(lakelet, kind):
    create(lakelet, kind)
    before = data_files(lakelet)
    with unreadable(before):
        lakelet.run(f"""INSERT OR REPLACE INTO t {rows("0, 100", 6)};
                        INSERT OR REPLACE INTO t {rows("50, 200", 4)};
                        MERGE INTO t USING ({rows("90, 110", 7)}) s ON t.id = s.id
                        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
        assert "Duplicate key" in lakelet.fails(f"INSERT INTO t {rows('300, 301', 9)}")
        assert "Cannot read" in lakelet.fails(f"SET use_indexes = false; INSERT OR REPLACE INTO t {rows('0, 9', 9)}")
    assert before <= data_files(lakelet)
    assert rows_by_seq(lakelet) == {5: ROWS - 110, 6: 90, 7: 20}


@pytest.mark.parametrize("kind", [kind for kind in MERGED if str(kind).startswith(("delta", "iceberg3"))], ids=str)
def test_the_deletion_vectors_of_a_commit_share_a_file(lakelet, kind):
    create(lakelet, kind)
    lakelet.run(f"INSERT OR REPLACE INTO t {rows('0, 10', 6)}")
    assert lakelet.value("SELECT count(*) FROM lake_files('t') WHERE deleted_rows = 5") == 2
    assert len([path for path in Path(lakelet.location("t")).rglob("*") if path.suffix in (".bin", ".puffin")]) == 1


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_share_the_search_of_one_index(lakelet, threads):
    """Each stored row has an ordering value of its own, which the index carries."""
    lakelet.run(f"""CREATE TABLE t (id VARCHAR PRIMARY KEY, seq INT, n BIGINT) TBLPROPERTIES ('ordering_field' = 'seq');
                    INSERT INTO t {rows(3 * ROWS, "i")}""")
    with unreadable(data_files(lakelet)):
        lakelet.run(
            f"INSERT OR REPLACE INTO t {rows(f'0, {4 * ROWS}, 3', 'i + 1 - 2 * (i % 2)')}", "--threads", threads
        )
    changes = lakelet.rows("SELECT seq - n AS change, count(*) AS rows FROM t GROUP BY ALL")
    assert {row["change"]: row["rows"] for row in changes} == {1: 13_334, 0: 50_000, -1: 3333}


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]


def test_a_damaged_index_changes_no_result(lakelet):
    create(lakelet, MERGED_DELTA)
    victim, sibling = index_files(lakelet)
    sound = victim.read_bytes()
    size, random = len(sound), Random(1)
    pages = int.from_bytes(sound[-24:-16], "little")
    damages = [
        b"",
        sibling.read_bytes(),
        bytes(size),
        sound + b"\0",
        sound[1:],
        *(sound[:end] for end in (10, pages, size - 1)),
        sound[:pages] + sound[pages + 256 : pages + 512] + sound[pages : pages + 256] + sound[pages + 512 :],
        sibling.read_bytes()[:pages] + sound[pages:],
        *(flipped(sound, place) for place in range(size - 56, size, 7)),
        *(flipped(sound, random.randrange(*part)) for part in [(0, pages), (pages, size - 56)] * 3),
    ]
    upsert = f"BEGIN; INSERT OR REPLACE INTO t {rows(f'-9, {ROWS}', 6)}; SELECT count(*) FROM t; ROLLBACK"
    for damage in damages:
        victim.write_bytes(damage)
        assert lakelet.value(upsert) == ROWS + 9
        assert not victim.exists(), "the damage went unnoticed"

    victim.write_bytes(flipped(sound, 1000))
    lakelet.run("ALTER TABLE t ADD PRIMARY KEY (id)")
    assert "Indexes searched: 2" in lakelet.run(f"EXPLAIN ANALYZE INSERT OR REPLACE INTO t {rows(ROWS, 4)}")


def test_an_index_may_change_under_a_running_process(lakelet):
    create(lakelet, MERGED_DELTA)
    first, second = index_files(lakelet)
    lookup = "SELECT sum(n) AS total FROM t WHERE id IN (md5('7')::UUID::VARCHAR, md5('8')::UUID::VARCHAR)"
    with Session(lakelet) as session:
        for change in (first.touch, lambda: shutil.copy(second, first), second.unlink):
            change()
            assert session.rows(lookup) == [{"total": 15}]
    assert first.exists(), "a query removed a file"


@every_format
def test_a_write_that_fails_leaves_no_index(lakelet, kind):
    create(lakelet, kind)
    before = index_files(lakelet)
    lakelet.run(f"BEGIN; INSERT INTO t {rows('-5, 0', 1)}; ROLLBACK")
    assert index_files(lakelet) == before
    assert unindexed(lakelet) == 0


def test_indexes_move_with_their_table_and_can_be_turned_off(lakelet):
    create(lakelet, MERGED_DELTA, "old")
    lakelet.run("ALTER TABLE old RENAME TO t")
    assert "Indexes searched: 2" in lakelet.run("EXPLAIN ANALYZE FROM t WHERE id = '7'")
    lakelet.run(f"""ALTER TABLE t SET TBLPROPERTIES ('lakelet.indexes.enabled' = 'false');
                    INSERT OR REPLACE INTO t {rows("0, 10", 6)}""")
    assert index_files(lakelet) == []
    lakelet.run("ALTER TABLE t UNSET TBLPROPERTIES ('lakelet.indexes.enabled')")
    assert len(index_files(lakelet)) == 3


def test_more_keys_than_fit_in_memory(lakelet):
    lakelet.options = ("--memory-limit", "64MB", "--threads", 2)
    many = "SELECT md5(i::VARCHAR) AS id, i AS n FROM range(300000) r(i)"
    lakelet.run("CREATE TABLE t (id VARCHAR PRIMARY KEY, n BIGINT)")
    repeated = lakelet.fails(f"INSERT INTO t {many} UNION ALL SELECT md5('123456'), 0")
    assert "(id) = (e10adc3949ba59abbe56e057f20f883e)" in repeated
    lakelet.run(f"INSERT INTO t {many}")
    upsert = "INSERT OR REPLACE INTO t SELECT md5(i::VARCHAR), -1 FROM range(0, 300000, 30) r(i)"
    with unreadable(data_files(lakelet)):
        lakelet.run(upsert)
    assert lakelet.rows("SELECT count(*) AS kept, count_if(n % 30 = 0) AS stale FROM t") == [
        {"kept": 300_000, "stale": 0}
    ]


def test_a_common_value_is_scanned_for(lakelet):
    lakelet.run("""CREATE TABLE t AS SELECT CASE WHEN i % 1000 = 0 THEN i::VARCHAR WHEN i % 10 = 1 THEN 'frequent'
                   ELSE repeat('most', 10) END AS v, i FROM range(400000) r(i); CREATE INDEX by_v ON t (v)""")
    for value, count, searched in [("'7000'", 1, 1), ("'frequent'", 40_000, 0), ("repeat('most', 10)", 359_600, 0)]:
        query = f"SELECT count(i) FROM t WHERE v = {value}"
        assert lakelet.value(query) == count
        assert f"Indexes searched: {searched}" in lakelet.run(f"EXPLAIN ANALYZE {query}")


def test_few_requests_reach_an_object_store(lakelet_s3, minio):
    create(lakelet_s3, MERGED_DELTA)
    requests = []
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        proxy.fault_for = lambda data: requests.extend(re.findall(rb"^(?:GET|HEAD) \S+\.(idx|parquet)\b", data))
        with Session(Lakelet(lakelet_s3.binary, lakelet_s3.lake, proxy.env)) as session:
            session.rows(f"INSERT OR REPLACE INTO t {rows('0, 1000', 6)}")
            assert requests == [b"idx"] * 4
            session.rows(f"INSERT OR REPLACE INTO t {rows('500, 1500', 7)}")
            assert requests == [b"idx"] * 6
    assert rows_by_seq(lakelet_s3) == {5: ROWS - 1500, 6: 500, 7: 1000}


def test_a_large_remote_index_is_read_in_pieces_until_the_whole_costs_less(lakelet_s3, minio):
    lakelet_s3.run(f"CREATE TABLE t PRIMARY KEY (id) AS {rows(250_000, 5)}")
    requests = []
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        proxy.fault_for = lambda data: requests.extend(re.findall(rb"^GET \S+\.idx\b", data))
        with Session(Lakelet(lakelet_s3.binary, lakelet_s3.lake, proxy.env)) as session:
            counts = []
            for n in range(0, 200_000, 5000):
                requests.clear()
                assert session.rows(f"SELECT n FROM t WHERE id = md5('{n}')::UUID::VARCHAR") == [{"n": n}]
                counts.append(len(requests))
    assert counts[:3] == [2, 1, 1]
    assert counts[-10:] == [0] * 10
