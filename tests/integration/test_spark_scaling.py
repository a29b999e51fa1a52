"""Spark, set up as docs/scaling.md says, shares a lake with distributed jobs."""

import re
from contextlib import contextmanager

import pyarrow as pa
import pytest

from support.jobs import Workers, orders
from support.rows import assert_same_rows
from tools import packages
from tools.process import ROOT

PAGE = (ROOT / "docs/scaling.md").read_text()
MODES = ["copy_on_write", "merge_on_read"]
EXPECTED = pa.concat_tables([orders(range(20), "old"), orders(range(20, 60))])


def documented(word):
    """The settings of the page's block that has the word."""
    [block] = [block for block in re.findall(r"```properties\n(.*?)```", PAGE, re.DOTALL) if word in block]
    return dict(line.split(maxsplit=1) for line in block.splitlines())


@contextmanager
def configured(spark, lake):
    """The session began with the settings that need a new JVM, and takes the catalog's now."""
    settings = documented("delta-spark")
    assert settings.pop("spark.jars.packages") == ",".join(packages.SPARK_JARS)
    catalog = {key: settings.pop(key) for key in list(settings) if key.startswith("spark.sql.catalog.lake")}
    assert {key: spark.conf.get(key) for key in settings} == settings
    for key, value in catalog.items():
        spark.conf.set(key, value.replace("/data/lake", lake.options["lake"]))
    try:
        yield
    finally:
        for key in catalog:
            spark.conf.unset(key)


def write_by_jobs(workers, table, **options):
    parts = [orders(range(20), "old"), orders(range(20, 40), "old")]
    workers.write(table, parts, attempts=2, key="id", partition_by="part", **options)
    workers.write(table, [orders(range(20, 50)), orders(range(50, 60))], attempts=2, mode="upsert")


def test_spark_takes_turns_with_jobs_on_delta_and_iceberg(spark, package, lake):
    workers = Workers(package, lake)
    with configured(spark, lake):
        for table_format, mode in ((name, mode) for name in ("delta", "iceberg") for mode in MODES):
            table = f"{table_format}_{mode}"
            name = f"delta.`{lake.options['lake']}/main/{table}`" if table_format == "delta" else f"lake.main.{table}"
            write_by_jobs(workers, table, format=table_format, properties={"write_mode": mode})
            assert_same_rows(spark.sql(f"SELECT * FROM {name}").toArrow(), EXPECTED)
            spark.sql(f"DELETE FROM {name} WHERE id = 0")
            assert_same_rows(workers.scan(table), EXPECTED.slice(1))
            assert workers.optimize(table).version is not None
            assert_same_rows(spark.sql(f"SELECT * FROM {name}").toArrow(), EXPECTED.slice(1))


@pytest.mark.parametrize("mode", MODES)
def test_spark_reads_what_jobs_write_to_hudi(spark35, package, lake, mode):
    settings = documented("hudi-spark")
    assert settings.pop("spark.jars.packages") == ",".join(packages.HUDI_JARS)
    running = spark35.sql("SET").to_pydict()
    assert settings.items() <= dict(zip(running["key"], running["value"], strict=True)).items()

    workers, location = Workers(package, lake), f"{lake.options['lake']}/main/t"
    write_by_jobs(workers, "t", format="hudi", properties={"write_mode": mode})
    for _ in range(2):
        assert_same_rows(spark35.read_hudi(location).select(EXPECTED.column_names), EXPECTED)
        workers.optimize("t")
