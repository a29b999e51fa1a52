"""Hudi tables' definitions and commits: what Hudi has no place for, what is refused, and writers that die."""

import shutil
from pathlib import Path

import pytest

from support.session import Session

every_version = pytest.mark.parametrize("version", [6, 8, 9])


def timeline(lakelet, pattern):
    return sorted(Path(lakelet.location("t"), ".hoodie").rglob(pattern))


def stored_paths(lakelet):
    return {path for path in lakelet.lake.rglob("*") if path.suffix != ".idx"}


def stored_properties(lakelet):
    return Path(lakelet.location("t"), ".hoodie/hoodie.properties").read_text().splitlines()


@every_version
def test_the_definition_outlasts_a_new_process(lakelet, version):
    lakelet.run(f"""
        CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n SMALLINT DEFAULT 7 COMMENT 'a count',
                        twice INTEGER GENERATED ALWAYS AS (n * 2), CONSTRAINT small CHECK (n < 100 OR n IS NULL))
          USING hudi COMMENT 'é'
          TBLPROPERTIES ('format-version' = '{version}', 'owner' = 'ada', 'hoodie.x' = ' é😀:\\');
        INSERT INTO t (n) VALUES (1), (DEFAULT)""")
    lakelet.run("INSERT INTO t (n) VALUES (3); ALTER TABLE t ALTER COLUMN n SET NOT NULL")
    assert lakelet.value("SELECT list([id, n, twice] ORDER BY id) FROM t") == [[1, 1, 2], [2, 7, 14], [3, 3, 6]]
    assert "small" in lakelet.fails("INSERT INTO t (n) VALUES (100)")
    assert "NOT NULL" in lakelet.fails("INSERT INTO t (n) VALUES (NULL)")
    properties = {row["key"]: row["value"] for row in lakelet.rows("SHOW TBLPROPERTIES t")}
    assert {"owner": "ada", "hoodie.x": " é😀:\\", "hoodie.table.version": str(version)}.items() <= properties.items()


def test_takes_the_keys_of_spark_sql(lakelet):
    lakelet.run("""CREATE TABLE t (id INT, ts INT, p VARCHAR) USING hudi PARTITIONED BY (p, bucket(4, id))
                   TBLPROPERTIES ('type' = 'mor', 'primaryKey' = 'id', 'preCombineField' = 'ts',
                                  'hoodie.write.table.version' = '8')""")
    assert {
        "hoodie.table.type=MERGE_ON_READ",
        "hoodie.table.recordkey.fields=id",
        "hoodie.table.precombine.field=ts",
        "hoodie.record.merge.mode=EVENT_TIME_ORDERING",
        "hoodie.table.partition.fields=p",
        "hoodie.index.type=BUCKET",
        "hoodie.bucket.index.num.buckets=4",
        "hoodie.table.version=8",
    } <= set(stored_properties(lakelet))


def test_refuses_by_name_what_hudi_cannot_hold(lakelet):
    lakelet.run("""CREATE TABLE t (id INT PRIMARY KEY, ts INT, v INT, gone INT, p DATE) USING hudi PARTITIONED BY (p)
                     TBLPROPERTIES ('ordering_field' = 'ts');
                   INSERT INTO t VALUES (1, 1, 1, 1, NULL), (2, 1, 1, 1, NULL); UPDATE t SET v = 2 WHERE id = 1;
                   ALTER TABLE t DROP COLUMN gone""")
    before = stored_paths(lakelet)
    for sql, cause in [
        ("ALTER TABLE t ADD COLUMN GONE INT", "values of a dropped one"),
        ("ALTER TABLE t RENAME COLUMN id TO w", "cannot rename the column 'id'"),
        ("ALTER TABLE t ALTER COLUMN ts TYPE BIGINT", "which its ordering uses"),
        ("ALTER TABLE t ADD PARTITION FIELD v", "partition field"),
        ("ALTER TABLE t SET TBLPROPERTIES ('write_mode' = 'copy_on_write')", "write_mode"),
        ("ALTER TABLE t SET TBLPROPERTIES ('ordering_field' = 'v')", "Run OPTIMIZE first"),
        ("ALTER TABLE t SET TBLPROPERTIES ('hoodie.index.type' = 'BUCKET')", "not in the buckets"),
        ("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '6')", "hoodie.table.version"),
        ("ALTER TABLE t UNSET TBLPROPERTIES ('hoodie.datasource.write.hive_style_partitioning')", "hive_style"),
        ('CREATE TABLE u ("a b" INT) USING hudi', "cannot name a column 'a b'"),
        ("CREATE TABLE u (_hoodie_record_key INT) USING hudi", "reserves"),
        ("CREATE TABLE u (a TIME) USING hudi", "no type TIME"),
        ("CREATE TABLE u (a MAP(INT, INT)) USING hudi", "keys of type INTEGER"),
        ("CREATE TABLE u (a VARCHAR, b INT) USING hudi PARTITIONED BY (truncate(2, a))", "truncate(2, a)"),
        ("CREATE TABLE u (a DOUBLE, b INT) USING hudi PARTITIONED BY (a)", "partition fields (a)"),
        ("CREATE TABLE u (a INT) USING hudi TBLPROPERTIES ('format-version' = '7')", "6, 8 or 9"),
        (
            "CREATE TABLE u (a INT) USING hudi "
            "TBLPROPERTIES ('hoodie.table.multiple.base.file.formats.enable' = 'true')",
            "several",
        ),
        ("CREATE TABLE u USING hudi AS SELECT if(range < 299999, 1, error('late')) AS a FROM range(300000)", "late"),
    ]:
        assert cause in lakelet.fails(sql), sql
    assert stored_paths(lakelet) == before


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_a_renamed_column_keeps_its_values_and_frees_its_name(lakelet, key):
    lakelet.run(f"""CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY {key}, v INT, s STRUCT(a INT)) USING hudi;
                    INSERT INTO t (v) VALUES (10), (20); UPDATE t SET v = 21, s = {{a: 1}} WHERE v = 20""")
    past = lakelet.value("SELECT max(version) FROM lake_history('t')")
    lakelet.run("ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t ADD COLUMN v INT; INSERT INTO t (w) VALUES (30)")
    rows = lakelet.value("SELECT list([id, w, v, s.a] ORDER BY id) FROM t")
    assert rows == [[1, 10, None, None], [2, 21, None, 1], [3, 30, None, None]]
    assert lakelet.value(f"SELECT sum(v) FROM t VERSION AS OF {past}") == 31
    assert "nested field 's.a'" in lakelet.fails("ALTER TABLE t RENAME COLUMN s.a TO b")


@every_version
def test_a_replaced_table_has_its_old_keys_and_folders_in_the_past(lakelet, version):
    lakelet.run(f"""CREATE TABLE t (id INT PRIMARY KEY, ts INT, p VARCHAR) USING hudi PARTITIONED BY (p)
                      TBLPROPERTIES ('format-version' = '{version}', 'ordering_field' = 'ts');
                    INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'b'); UPDATE t SET ts = 2 WHERE id = 2""")
    past = lakelet.value("SELECT max(version) FROM lake_history('t')")
    lakelet.run("CREATE OR REPLACE TABLE t USING hudi AS SELECT 'x' AS name; INSERT INTO t VALUES ('y')")
    assert lakelet.value("SELECT list(name ORDER BY name) FROM t") == ["x", "y"]
    assert lakelet.value(f"SELECT list(ts ORDER BY id) FROM t VERSION AS OF {past} WHERE p = 'b'") == [2, 1]
    assert {"hoodie.table.type=COPY_ON_WRITE", f"hoodie.table.version={version}"} <= set(stored_properties(lakelet))


@every_version
@pytest.mark.parametrize("write_mode", ["copy_on_write", "merge_on_read"])
def test_a_killed_write_is_rolled_back_and_a_live_one_is_not(lakelet, version, write_mode):
    lakelet.run(f"""CREATE TABLE t (id INT PRIMARY KEY, n INT, p INT) USING hudi PARTITIONED BY (p)
                      TBLPROPERTIES ('format-version' = '{version}', 'write_mode' = '{write_mode}');
                    INSERT INTO t SELECT range, 0, range % 3 FROM range(9)""")
    with Session(lakelet) as live, Session(lakelet) as doomed:
        live.rows("BEGIN; UPDATE t SET n = 1 WHERE id = 1 AND p = 1")
        before = set(lakelet.lake.glob("main/t/p=0/*"))
        doomed.rows("BEGIN; UPDATE t SET n = 100 WHERE id = 0 AND p = 0; INSERT INTO t VALUES (20, 100, 0)")
        assert set(lakelet.lake.glob("main/t/p=0/*")) > before
        doomed.process.kill()
        doomed.close()
        lakelet.run("UPDATE t SET n = 10 WHERE id = 2 AND p = 2")
        assert set(lakelet.lake.glob("main/t/p=0/*")) == before
        live.rows("COMMIT")
    assert lakelet.value("SELECT sum(n) FROM t") == 11
    assert len(timeline(lakelet, "*.rollback")) == 1
    assert not timeline(lakelet, ".heartbeat/*") + timeline(lakelet, ".temp/*") + timeline(lakelet, ".locks/*")


def test_a_new_table_does_not_take_in_the_files_of_an_old_one(lakelet):
    lakelet.run("CREATE TABLE t USING hudi AS SELECT 1 AS id")
    shutil.rmtree(Path(lakelet.location("t"), ".hoodie"))
    [file] = lakelet.lake.rglob("*.parquet")
    assert str(lakelet.location("t")) in lakelet.fails("CREATE TABLE t (id INT) USING hudi")
    assert file.exists()


def test_a_newer_record_of_lakelets_is_refused(lakelet):
    lakelet.run("CREATE TABLE t (id INT) USING hudi TBLPROPERTIES ('format-version' = '6')")
    [commit] = timeline(lakelet, "*.commit")
    commit.write_text(commit.read_text().replace(r"{\"version\":1", r"{\"version\":2"))
    assert "newer Lakelet" in lakelet.fails("FROM t")
