"""Lakelet and Spark read the same change feed, whichever of them wrote the table."""

import json
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.feeds import read_feed, read_state, replay
from support.spark import spark_name
from tools.spark import iceberg_catalog

# Both engines run these. `range` has a column of another name in each.
CHANGES = (
    "INSERT INTO $t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0), (4, 'd', 1), (5, 'e', 1), (6, 'f', 2)",
    "UPDATE $t SET v = 'B' WHERE id = 2",
    "DELETE FROM $t WHERE id = 4",
    """MERGE INTO $t t USING (SELECT * FROM (VALUES (1, 'x'), (2, 'y'), (7, 'g')) s(id, v)) s ON t.id = s.id
       WHEN MATCHED AND s.v = 'x' THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v
       WHEN NOT MATCHED THEN INSERT (id, v, p) VALUES (s.id, s.v, 1)""",
    "DELETE FROM $t WHERE p = 2",
)
EXPECTED = [
    [("insert", id, v) for id, v in enumerate("abcdef", 1)],
    [("update_preimage", 2, "b"), ("update_postimage", 2, "B")],
    [("delete", 4, "d")],
    [("delete", 1, "a"), ("update_preimage", 2, "B"), ("update_postimage", 2, "y"), ("insert", 7, "g")],
    [("delete", 6, "f")],
]
UNPAIRED = {"update_preimage": "delete", "update_postimage": "insert"}


def changes(rows, names=None):
    kinds = [(names or {}).get(row["_change_type"], row["_change_type"]) for row in rows]
    return Counter((kind, row["_commit_version"], row["id"], row["v"]) for kind, row in zip(kinds, rows, strict=True))


def expected(versions, names=None):
    commits = zip(versions, EXPECTED, strict=False)
    return Counter(((names or {}).get(kind, kind), at, id, v) for at, commit in commits for kind, id, v in commit)


def own_changes(lakelet):
    return changes(lakelet.rows("FROM table_changes('t', 0)"))


def versions_of(lakelet):
    return [row["version"] for row in reversed(lakelet.rows("DESCRIBE HISTORY t"))]


def test_deltas_change_data_feed(lakelet, spark):
    table = spark_name(lakelet.location("t"))
    spark.sql(f"""CREATE TABLE {table} (id INT, v STRING, p INT) USING delta PARTITIONED BY (p)
                  TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = 'true',
                                 'delta.columnMapping.mode' = 'id')""")
    for statement in (*CHANGES, "UPDATE $t SET v = v WHERE id = 3", "RESTORE TABLE $t TO VERSION AS OF 2"):
        spark.sql(statement.replace("$t", table))
    lakelet.run(
        "; ".join(["TRUNCATE t", *CHANGES, "OPTIMIZE t", "RESTORE TABLE t TO VERSION AS OF 3"]).replace("$t", "t")
    )
    lakelet.run("INSERT OVERWRITE t FROM t WHERE id > 2")
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    feed = spark.read.format("delta").options(readChangeFeed=True, startingVersion=0).load(lakelet.location("t"))
    assert own_changes(lakelet) == changes(feed.toArrow().to_pylist()) >= expected(range(1, 6))


def test_sparks_deletion_vectors_and_row_tracking_without_a_feed(lakelet, spark):
    table = spark_name(lakelet.location("t"))
    spark.sql(f"""CREATE TABLE {table} (id INT, v STRING, p INT) USING delta PARTITIONED BY (p)
                  TBLPROPERTIES ('delta.enableRowTracking' = 'true', 'delta.enableDeletionVectors' = 'true')""")
    for statement in (*CHANGES, "OPTIMIZE $t"):
        spark.sql(statement.replace("$t", table))
    assert own_changes(lakelet) == expected(range(1, 6))


@pytest.mark.parametrize("writer", ["spark", "lakelet"])
def test_icebergs_changelog(lakelet, spark, writer):
    """Spark's has only tables without delete files."""
    catalog = iceberg_catalog(spark, {"type": "hadoop", "warehouse": lakelet.lake})
    lakelet.run("""CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR, p INT) USING iceberg PARTITIONED BY (p)
                   TBLPROPERTIES ('write_mode' = 'copy_on_write')""")
    for statement in CHANGES:
        if writer == "spark":
            spark.sql(statement.replace("$t", f"{catalog}.main.t"))
        else:
            lakelet.run(statement.replace("$t", "t"))
    spark.sql(
        f"CALL {catalog}.system.create_changelog_view('main.t', changelog_view => 'log', compute_updates => true)"
    )
    rows = spark.sql("SELECT *, _commit_snapshot_id AS _commit_version FROM log").toArrow().to_pylist()
    names = {
        "INSERT": "insert",
        "DELETE": "delete",
        "UPDATE_BEFORE": "update_preimage",
        "UPDATE_AFTER": "update_postimage",
    }
    assert own_changes(lakelet) == changes(rows, names) == expected(versions_of(lakelet))


def delete_equal(spark, location, ids):
    """Commits equality deletes, as Flink does."""
    path = Path(location, "data", f"equal-{ids[0]}.parquet")
    pq.write_table(pa.table([ids], pa.schema([pa.field("id", pa.int32(), metadata={"PARQUET:field_id": "1"})])), path)
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.hadoop.HadoopTables(spark._jsc.hadoopConfiguration()).load(location)
    fields = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    fields[0] = 1
    file = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(fields).withPath(str(path))
    table.newRowDelta().addDeletes(
        file.withFileSizeInBytes(path.stat().st_size).withRecordCount(len(ids)).build()
    ).commit()


@pytest.mark.parametrize("version", [2, 3])
def test_sparks_merge_on_read_iceberg(lakelet, spark, version):
    catalog = iceberg_catalog(spark, {"type": "hadoop", "warehouse": lakelet.lake})
    modes = ", ".join(f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("update", "delete", "merge"))
    spark.sql(f"""CREATE TABLE {catalog}.main.t (id INT, v STRING, p INT) USING iceberg
                  TBLPROPERTIES ('format-version' = '{version}', {modes})""")
    for statement in CHANGES:
        spark.sql(statement.replace("$t", f"{catalog}.main.t"))
    delete_equal(spark, lakelet.location("t"), [3, 4])
    delete_equal(spark, lakelet.location("t"), [2, 3])
    spark.sql(f"CALL {catalog}.system.rewrite_data_files('main.t', options => map('rewrite-all', 'true'))")
    versions = versions_of(lakelet)
    by_value = Counter([("delete", versions[5], 3, "c"), ("delete", versions[6], 2, "y")])
    assert own_changes(lakelet) == expected(versions, UNPAIRED if version == 2 else None) + by_value


def hudis_changes(spark35, location):
    options = {"hoodie.datasource.query.type": "incremental", "hoodie.datasource.query.incremental.format": "cdc"}
    rows = spark35.read_hudi(location, options | {"hoodie.datasource.read.begin.instanttime": "0"}).to_pylist()
    images = {"i": ["", "insert"], "u": ["update_preimage", "update_postimage"], "d": ["delete", ""]}
    return [
        json.loads(row[image]) | {"_change_type": kind, "_commit_version": int(row["ts_ms"])}
        for row in rows
        for kind, image in zip(images[row["op"]], ("before", "after"), strict=True)
        if kind
    ]


@pytest.mark.parametrize(
    ("type_", "mode", "version"),
    [
        ("cow", "data_before_after", 9),
        ("cow", "data_before", 6),
        ("cow", "op_key_only", 9),
        ("mor", "data_before_after", 9),
    ],
)
def test_hudis_change_logs(lakelet, spark35, type_, mode, version):
    location = lakelet.location("t")
    lakelet.run(f"""CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR, p INT) USING hudi PARTITIONED BY (p)
                    TBLPROPERTIES ('type' = '{type_}', 'format-version' = '{version}',
                                   'hoodie.table.cdc.enabled' = 'true',
                                   'hoodie.table.cdc.supplemental.logging.mode' = '{mode}')""")
    lakelet.run("; ".join(CHANGES).replace("$t", "t"))
    assert own_changes(lakelet) == expected(versions_of(lakelet)[1:])
    options = {"hoodie.table.name": "t", "hoodie.metadata.enable": "false", "hoodie.write.auto.upgrade": "false"}
    options |= {"hoodie.write.table.version": version}
    for operation, rows in [("upsert", "(2, 'spark', 0), (8, 'h', 0)"), ("delete", "(3, 'c', 0)")]:
        query = f"SELECT * FROM VALUES {rows} s(id, v, p)"
        spark35.write_hudi(location, query, options | {"hoodie.datasource.write.operation": operation})
    assert type_ == "mor" or len(list(Path(location).rglob(".*.cdc"))) >= 6
    assert own_changes(lakelet) == changes(hudis_changes(spark35, location))
    assert replay({}, read_feed(lakelet, "table_changes('t', 0)")) == read_state(lakelet, "t")


def test_spark_reads_every_type_in_a_change_log(lakelet, spark35):
    lakelet.run("""CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(20,4), f FLOAT, b BOOLEAN, day DATE, ts TIMESTAMPTZ,
                                   s STRUCT(a BIGINT, l VARCHAR[]), m MAP(VARCHAR, DOUBLE))
                   USING hudi PARTITIONED BY (day(ts))
                   TBLPROPERTIES ('type' = 'cow', 'hoodie.table.cdc.enabled' = 'true');
                   INSERT INTO t VALUES (1, -1.25, 0.5, true, '2024-02-29', '2024-03-01',
                                         {a: 7, l: ['x']}, MAP {'k': 2});
                   UPDATE t SET id = id""")
    inserted, before, after = sorted(
        hudis_changes(spark35, lakelet.location("t")), key=lambda row: row["_commit_version"]
    )
    for image in (before, after):
        # Spark gives a logged decimal as its bytes, and the meta columns only of a row in a base file.
        assert int.from_bytes(bytes(byte % 256 for byte in image["d"]), signed=True) == -12500
        for column in ("id", "f", "b", "day", "ts", "s", "m"):
            assert image[column] == inserted[column] is not None
