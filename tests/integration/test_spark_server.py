"""Spark, through the server's REST catalog."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.command import Lakelet
from tools.spark import iceberg_catalog


@pytest.fixture(params=["directory", "sqlite"])
def lakelet(request, lakelet_binary, tmp_path):
    options = ["--catalog", f"sqlite:{tmp_path}/catalog.db"] if request.param == "sqlite" else []
    return Lakelet(lakelet_binary, tmp_path / "lake", options=options)


def test_spark_creates_writes_evolves_races_and_drops(spark, server, lakelet):
    options = {"type": "rest", "uri": server.url, "credential": f"admin:{server.token}", "rest-page-size": 1}
    catalog = iceberg_catalog(spark, options | {"io-impl": "org.apache.iceberg.hadoop.HadoopFileIO"})

    def run(*statements):
        return [[tuple(row) for row in spark.sql(sql.replace("@", catalog)).collect()] for sql in statements][-1]

    def assert_ids(table, expected):
        assert run(f"SELECT id FROM @.sales.{table} ORDER BY id") == [(number,) for number in expected]
        assert lakelet.value(f"SELECT list(id ORDER BY id) FROM sales.{table}") == expected

    run(
        "CREATE NAMESPACE @.sales WITH PROPERTIES ('a' = '1')",
        "CREATE TABLE @.sales.t USING iceberg PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ('format-version' = '3', "
        "'write.delete.mode' = 'merge-on-read', 'commit.retry.num-retries' = '1000') AS SELECT id FROM range(3)",
        "ALTER TABLE @.sales.t ADD COLUMN v STRING",
        "ALTER TABLE @.sales.t DROP PARTITION FIELD bucket(2, id)",
        "ALTER TABLE @.sales.t WRITE ORDERED BY id",
        "ALTER TABLE @.sales.t CREATE TAG first",
        "DELETE FROM @.sales.t WHERE id = 0",
    )
    ours = []
    with ThreadPoolExecutor() as pool:
        sparks = pool.submit(run, *(f"INSERT INTO @.sales.t VALUES ({number}, 'spark')" for number in range(3, 6)))
        while not ours or (not sparks.done() and len(ours) < 100):
            ours.append(10 + len(ours))
            lakelet.run(f"INSERT INTO sales.t VALUES ({ours[-1]}, 'command')")
        sparks.result()
    assert_ids("t", [1, 2, 3, 4, 5, *ours])
    assert_ids("t VERSION AS OF 'first'", [0, 1, 2])

    run(
        "CREATE TABLE @.sales.u (n INT) USING iceberg",
        "REPLACE TABLE @.sales.u USING iceberg AS SELECT 7L AS id",
        "ALTER TABLE @.sales.u RENAME TO sales.renamed",
        "CREATE VIEW @.sales.v AS SELECT 0 AS id",
        "CREATE OR REPLACE VIEW @.sales.v AS SELECT id + 1 AS id FROM @.sales.renamed",
        "ALTER VIEW @.sales.v SET TBLPROPERTIES ('a' = '1')",
        "ALTER VIEW @.sales.v RENAME TO @.sales.w",
    )
    assert_ids("renamed", [7])
    assert run("SELECT * FROM @.sales.w") == [(8,)]
    assert "another engine" in lakelet.fails("FROM sales.w")
    assert [row[1] for row in run("SHOW TABLES IN @.sales")] == ["renamed", "t"]
    run("DROP VIEW @.sales.w", "DROP TABLE @.sales.t PURGE", "DROP TABLE @.sales.renamed", "DROP NAMESPACE @.sales")
    assert run("SHOW NAMESPACES IN @") == [("main",)]
